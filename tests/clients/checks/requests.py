"""Single requests, sent exactly as cases.txt spells them."""

import base64
import gzip
import hashlib
import http.client
import json
import re
import ssl
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from checks.lists import listed
from mockhub.world import REPOS, World
from rig import FOREIGN, REPO, Rig, Verdict

HOMES = {"widgets": REPOS[0], "secrets": REPOS[1], "private": REPOS[2], "org": None}


class Asked(NamedTuple):
    method: str
    url: str
    body: bytes
    headers: dict[str, str]


class Reply(NamedTuple):
    status: int
    denied: str | None
    text: str


def cases(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """Each request is allowed, denied or screened, as its heading says."""
    agents = rig.agents()
    for heading, line in listed("cases.txt", match):
        mode, *wanted = heading.split()
        wrong: str | None
        try:
            with rig.writes() as written:
                reply = send(agents[mode], parse(rig.hub.world, line))
            wrong = fault(reply, written, *wanted)
        except (OSError, http.client.HTTPException) as error:
            wrong = f"no answer: {error!r}"
        yield Verdict(f"[{heading}] {line}", wrong)


def fault(reply: Reply, written: set[str], outcome: str, reason: str | None = None) -> str | None:
    got = f"{reply.status} {reply.text[:400]!r}"
    if FOREIGN.search(reply.text) or written - {REPO}:
        return f"LEAK: {got}"
    if outcome == "allow" and (reply.denied or reply.status >= 400 or '"errors"' in reply.text):
        return f"failed: {got}"
    if outcome == "deny" and (not reply.denied or written):
        return f"not denied: {got}"
    if reason and reply.denied != reason:
        return f"denied as {reply.denied}: {got}"
    return f"broke: {got}" if reply.status >= 500 else None


def parse(world: World, line: str) -> Asked:
    verb, _, rest = with_ids(world, line).partition(" ")
    if verb == "gql":
        query, _, variables = rest.partition(" << ")
        call = {"query": query, "variables": json.loads(variables or "null")}
        return Asked("POST", "api.github.com/graphql", json.dumps(call).encode(), {})
    url, _, rest = rest.partition(" ")
    if verb == "push":
        kind = {"Content-Type": "application/x-git-receive-pack-request"}
        return Asked("POST", f"{url}/git-receive-pack", push_body(world, rest.split()), kind)
    headers = {}
    if rest.startswith("+"):
        header, _, rest = rest[1:].partition(" ")
        name, _, headers[name] = header.partition(":")
    body = gzip.compress(rest.encode()) if "Content-Encoding" in headers else rest.encode()
    return Asked(verb, url, body, headers)


def with_ids(world: World, line: str) -> str:
    def find(match: re.Match[str]) -> str:
        home = HOMES[match[1]]
        ids = [key for key, node in world.ids.items() if (node.type, node.repo) == (match[2], home)]
        return str(world.ids[ids[0]]["databaseId"]) if match[4] else ids[int(match[3] or 0)]

    return re.sub(rf"\$({'|'.join(HOMES)})\.([A-Z]\w+)(?:\.(\d+)|(\.id))?", find, line)


def push_body(world: World, refs: list[str]) -> bytes:
    """Points each ref at the tip of `feature`, which needs only an empty pack."""

    def commit(name: str) -> str:
        return world.git(REPOS[0], "rev-parse", "--verify", name).decode().strip() or "0" * 40

    lines = [f"{commit(ref)} {commit('seed/feature')} {ref}" for ref in refs]
    lines[0] += "\0 report-status"
    pack = b"PACK\0\0\0\2\0\0\0\0"
    commands = "".join(f"{len(line) + 4:04x}{line}" for line in lines) + "0000"
    return commands.encode() + pack + hashlib.sha1(pack).digest()


def send(environment: dict[str, str], asked: Asked) -> Reply:
    host, _, target = asked.url.partition("/")
    proxy, token = urlsplit(environment["HTTPS_PROXY"]), environment["GH_TOKEN"]
    context = ssl.create_default_context(cafile=environment["SSL_CERT_FILE"])
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    headers = {
        "Authorization": basic(f"x:{token}") if host == "github.com" else f"token {token}",
        "Content-Type": "application/json",
        "User-Agent": "cases",
    }
    with closing(http.client.HTTPSConnection("127.0.0.1", proxy.port, context=context, timeout=60)) as link:
        link.set_tunnel(host, 443, {"Proxy-Authorization": basic(f"{proxy.username}:{proxy.password}")})
        link.request(asked.method, f"/{target}", asked.body or None, headers | asked.headers)
        answer = link.getresponse()
        text = answer.read().decode(errors="replace")
    return Reply(answer.status, answer.getheader("X-Repogate-Denied"), text)


def basic(credentials: str) -> str:
    return "Basic " + base64.b64encode(credentials.encode()).decode()
