"""Runs what can be run of `deploy` and `certs` without a container engine. `.ci/run deploy` runs it."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from rig import HERE, TOKEN, Rig, running

TOP = HERE.parents[1]
# Each script has a network and mounts of its own, and its processes end with it.
APART = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
PRELUDE = """set -euo pipefail
await() { for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return; sleep 0.1; done; "$@"; }
listen() { python3 -m http.server "$@" >/dev/null 2>&1 & }
try() { if "${@:2}" >/dev/null 2>&1; then echo "$1 open"; else echo "$1 shut"; fi; }
fetch=(curl --silent --max-time 10)
"""


class Deployment(unittest.TestCase):
    rig: Rig

    @classmethod
    def setUpClass(cls) -> None:
        cls.rig = cls.enterClassContext(running(Path(os.environ["REPOGATE"])))

    def shell(self, script: str, *wrapper: str) -> str:
        variables = {"PATH": os.environ["PATH"] + ":/usr/sbin", "TOP": str(TOP), "TOKEN": TOKEN}
        variables |= {
            "REPOGATE": str(self.rig.binary),
            "MOCK": str(self.rig.port),
            "ROOTS": str(self.rig.hub.ca),
        }
        ended = subprocess.run(
            [*wrapper, "bash", "-c", PRELUDE + script],
            cwd=tempfile.mkdtemp(dir=self.rig.work),
            env=variables,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)
        return ended.stdout

    def as_root_apart(self, script: str) -> list[str]:
        sudo = ("sudo", "--preserve-env") if os.geteuid() else ()
        return self.shell("ip link set lo up\n" + script, *sudo, *APART).splitlines()

    def test_the_images_files_serve_the_kubernetes_policy_read_only(self) -> None:
        output = self.shell(
            """"$TOP/deploy/container/rootfs.sh" "$REPOGATE" root
            "$TOP/certs/make-ca.sh" secrets
            openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=admin -keyout secrets/admin.key \\
              -out secrets/admin.pem
            echo "$TOKEN" >secrets/github-token; echo a-password-of-the-worker >secrets/worker
            chmod 440 secrets/*; mkdir -p state root/{run/secrets/repogate,proc,dev}
            cp "$ROOTS" root/etc/repogate/mock.pem
            { sed -E 's/0.0.0.0:312[89]/127.0.0.1:0/' "$TOP/deploy/kubernetes/repogate.yaml"
              echo "upstream: {ca_file: mock.pem, connect_to:"
              echo "  {'api.github.com:443': '127.0.0.1:$MOCK', 'github.com:443': '127.0.0.1:$MOCK'}}"
            } >root/etc/repogate/repogate.yaml
            image=(bwrap --unshare-user --uid 65532 --gid 65532 --unshare-pid --die-with-parent --clearenv
              --ro-bind root / --proc /proc --dev /dev --ro-bind secrets /run/secrets/repogate
              --bind state /var/lib/repogate --chdir /etc/repogate --setenv PATH /usr/local/bin:/usr/bin
              repogate)
            "${image[@]}" serve --config repogate.yaml >log 2>&1 &
            trap 'kill $!; cat log >&2' EXIT
            await grep -q '^admin: ' log
            "${fetch[@]}" --fail --insecure "https://$(sed -n 's/^admin: //p' log)"/{readyz,healthz}
            proxy=$(sed -n 's/^proxy: //p' log)
            eval "$("${image[@]}" env worker --proxy "$proxy" --ca "$PWD/secrets/ca.pem")"
            git clone https://github.com/acme/widgets; date >widgets/note; git -C widgets add note
            git -C widgets -c user.name=Agent -c user.email=agent@example.com commit -m Note
            git -C widgets push origin HEAD:agent/note
            "${fetch[@]}" -w '%{http_code} ' -o 1 -o 2 https://api.github.com/repos/acme/{widgets,secrets}
            """
        )
        self.assertRegex(output, "200 403 $")

    def test_a_sandbox_that_trusts_a_root_accepts_its_intermediate(self) -> None:
        output = self.shell(
            """openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=root -keyout root.key -out root.pem
            "$TOP/certs/make-ca.sh" ca root.pem root.key
            if "$TOP/certs/make-ca.sh" ca; then exit 1; fi
            echo '{listen: "127.0.0.1:0", admin: {listen: "127.0.0.1:0"}, ca: {cert: ca/ca.pem, key: ca/ca.key},
              agents: {worker: {secret: {env: TOKEN}}}}' >repogate.yaml
            "$REPOGATE" serve --config repogate.yaml >log 2>&1 &
            trap 'kill $!; cat log >&2' EXIT
            await grep -q '^admin: ' log
            eval "$("$REPOGATE" env worker --proxy "$(sed -n 's/^proxy: //p' log)" --ca root.pem)"
            "${fetch[@]}" --include https://repogate.internal/v1/ready"""
        )
        self.assertRegex(output, r"HTTP/\S+ 200")

    def test_the_agents_user_reaches_only_the_proxy_port(self) -> None:
        lines = self.as_root_apart(
            """listen 3128; listen 3129
            await "${fetch[@]}" 127.0.0.1:3128; await "${fetch[@]}" 127.0.0.1:3129
            agent=(setpriv --reuid 2000 --regid 2000 --clear-groups "${fetch[@]}")
            try before "${agent[@]}" 127.0.0.1:3129
            for _ in 1 2; do nft -f "$TOP/deploy/nftables/agent-user.nft"; done
            try proxy "${agent[@]}" 127.0.0.1:3128
            try admin "${agent[@]}" 127.0.0.1:3129
            try operator "${fetch[@]}" 127.0.0.1:3129"""
        )
        self.assertEqual(lines, ["before open", "proxy open", "admin shut", "operator open"])

    def test_a_guest_reaches_only_the_proxy_port(self) -> None:
        lines = self.as_root_apart(
            """mount -t tmpfs none /run; echo 1 >/proc/sys/net/ipv4/ip_forward
            for each in sandbox0:192.168.100 beyond0:192.168.101; do
              name=${each%:*} net=${each#*:}
              ip netns add $name; ip link add $name type veth peer eth0 netns $name
              ip address add $net.1/24 dev $name; ip link set $name up
              ip -n $name address add $net.2/24 dev eth0; ip -n $name link set eth0 up
              ip -n $name route add default via $net.1
              ip netns exec $name python3 -m http.server 80 >/dev/null 2>&1 &
            done
            listen 3128; listen 3129
            guest=(ip netns exec sandbox0 "${fetch[@]}")
            for to in 100.1:3128 100.1:3129 101.2; do await "${guest[@]}" 192.168.$to; done
            await "${fetch[@]}" 192.168.100.2
            for _ in 1 2; do nft -f "$TOP/deploy/nftables/vm-host.nft"; done
            try proxy "${guest[@]}" 192.168.100.1:3128
            try admin "${guest[@]}" 192.168.100.1:3129
            try beyond "${guest[@]}" 192.168.101.2
            try inward "${fetch[@]}" 192.168.100.2"""
        )
        self.assertEqual(lines, ["proxy open", "admin shut", "beyond shut", "inward open"])


if __name__ == "__main__":
    unittest.main()
