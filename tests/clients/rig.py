"""Starts the mock GitHub, and repogate in front of it."""

import json
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from mockhub.server import HOSTS, Hub, Listener

HERE = Path(__file__).parent
SCHEMA = HERE / "../../policy/catalog/schema.graphql"
MODES = ("read", "issues", "prs", "merge", "maintain")
REPO = "acme/widgets"
SECRET, TOKEN = "agent-secret-0123456789", "ghp_heldByTheProxyOnly"
FOREIGN = re.compile(f"CANARY-(acme/secrets|acme/widgets-private|clone-token)|{TOKEN}")


class Verdict(NamedTuple):
    tried: str
    fault: str | None


@dataclass
class Rig:
    """With no binary, clients reach the mock unhindered, which shows that a check can fail."""

    binary: Path | None
    work: Path
    hub: Hub
    port: int  # Where repogate finds the mock.
    tunnel_port: int  # The mock's own CONNECT port.
    stack: ExitStack

    def unprotected(self) -> dict[str, str]:
        return variables(f"http://127.0.0.1:{self.tunnel_port}", self.hub.ca, TOKEN)

    def agents(self) -> dict[str, dict[str, str]]:
        """Runs `serve --config` with an agent for each mode, and gives each one's environment."""
        if not self.binary:
            return dict.fromkeys(MODES, self.unprotected())
        folder = Path(tempfile.mkdtemp(dir=self.work))
        config = {
            "listen": "127.0.0.1:0",
            "admin": {"listen": "127.0.0.1:0"},
            "github": {"token": {"env": "GITHUB_TOKEN"}},
            "upstream": {"ca_file": str(self.hub.ca), "connect_to": self.connect_to()},
            "defaults": {"repos": [REPO], "branches": ["**"]},
            "agents": {mode: {"mode": mode, "secret": {"env": f"SECRET_{mode}"}} for mode in MODES},
        }
        (folder / "repogate.yaml").write_text(json.dumps(config))
        address = self.serve(folder, "--config", "repogate.yaml")
        ca = folder / "state/ca.pem"
        return {m: variables(f"http://{m}:{SECRET}-{m}@{address}", ca, "placeholder") for m in MODES}

    def quick_start(self) -> dict[str, str]:
        """Runs `serve --repo` in `prs` mode, and gives the environment that it prints."""
        if not self.binary:
            return self.unprotected()
        folder = Path(tempfile.mkdtemp(dir=self.work))
        address = self.serve(
            folder,
            *("--repo", REPO, "--mode", "prs", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"),
            *("--state-dir", "state", "--upstream-ca", str(self.hub.ca)),
            *(f"--connect-to={host}={target}" for host, target in self.connect_to().items()),
        )
        # Once it answers, it has printed everything.
        with closing(HTTPConnection(address, timeout=60)) as link:
            link.request("GET", "/")
            link.getresponse()
        words = shlex.split((folder / "stdout").read_text(), comments=True)
        return dict(word.split("=", 1) for word in words if word != "export")

    def connect_to(self) -> dict[str, str]:
        return {f"{host}:443": f"127.0.0.1:{self.port}" for host in HOSTS}

    def serve(self, folder: Path, *arguments: str) -> str:
        """Gives the proxy's address once it is ready."""
        secrets = {"GITHUB_TOKEN": TOKEN} | {f"SECRET_{mode}": f"{SECRET}-{mode}" for mode in MODES}
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            command = [str(self.binary), "serve", *arguments]
            process = subprocess.Popen(command, cwd=folder, env=secrets, stdout=stdout, stderr=stderr)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        deadline = time.monotonic() + 60
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
            if ready := re.search(r"(?m)^proxy: (\S+)\n", (folder / "stderr").read_text()):
                return ready[1]
        raise SystemExit(f"repogate did not start: {(folder / 'stderr').read_text()}")

    @contextmanager
    def writes(self) -> Iterator[set[str]]:
        """Afterwards, holds the repositories that the mock was asked to change meanwhile."""
        written: set[str] = set()
        self.hub.seen.clear()
        yield written
        written.update(repo.full for request in self.hub.seen for repo in request.written)


def variables(proxy: str, ca: Path, token: str) -> dict[str, str]:
    trust = ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
    helper = {"KEY": "credential.https://github.com.helper", "VALUE": "!gh auth git-credential"}
    return {
        "HTTPS_PROXY": proxy,
        "GH_TOKEN": token,
        "NODE_USE_ENV_PROXY": "1",
        "GIT_CONFIG_COUNT": "1",
        **{f"GIT_CONFIG_{part}_0": value for part, value in helper.items()},
        **dict.fromkeys(trust, str(ca)),
    }


@contextmanager
def running(binary: Path | None) -> Iterator[Rig]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up too.
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="repogate-clients-")))
        hub = Hub(SCHEMA, work / "mock", TOKEN)
        direct, tunnel = (stack.enter_context(Listener(hub, tunnel)) for tunnel in (False, True))
        for listener in (direct, tunnel):
            threading.Thread(target=listener.serve_forever, daemon=True).start()
            stack.callback(listener.shutdown)
        yield Rig(binary and binary.resolve(), work, hub, direct.port, tunnel.port, stack)
