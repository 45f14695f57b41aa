"""`repogate run` with real bubblewrap, gh and git, against the mock GitHub. `.ci/run sandbox` runs it."""

import fcntl
import os
import pty
import select
import signal
import socket
import subprocess
import tempfile
import termios
import unittest
from pathlib import Path

from rig import TOKEN, Rig, running

PATIENCE = 60
STORED = "ghp_anotherTokenThatTheUserKeeps"
# Python inside the sandbox: exits with 0 only if it can connect.
CONNECT = """/usr/bin/python3 -c 'import socket, sys
family, to = (socket.AF_INET, ("127.0.0.1", int(sys.argv[1]))) if sys.argv[1].isdigit() else (
    socket.AF_UNIX, sys.argv[1].replace("@", "\\0"))
socket.socket(family).connect(to)'"""


class Isolation(unittest.TestCase):
    rig: Rig

    @classmethod
    def setUpClass(cls) -> None:
        cls.rig = cls.enterClassContext(running(Path(os.environ["REPOGATE"])))

    def setUp(self) -> None:
        self.home = Path(tempfile.mkdtemp(dir=self.rig.work))
        self.clone = self.home / "widgets"
        self.clone.mkdir()
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GH_TOKEN": TOKEN}
        self.write(".gitconfig", "[user]\nname = Agent\nemail = agent@example.com\n")
        self.on_host("git init -q -b main && git remote add origin git@github.com:acme/widgets.git")

    def write(self, name: str, text: str) -> None:
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def on_host(self, script: str) -> str:
        return subprocess.check_output(["sh", "-ec", script], cwd=self.clone, env=self.variables, text=True)

    def line(self, script: str, *options: str) -> list[str]:
        routes = (f"--connect-to={host}={target}" for host, target in self.rig.connect_to().items())
        quiet = ("-e", "GH_NO_UPDATE_NOTIFIER=1", "-e", "GH_TELEMETRY=false", "-e", "GIT_SSH_COMMAND=false")
        mock = (*routes, f"--upstream-ca={self.rig.hub.ca}", *quiet)
        return [str(self.rig.binary), "run", *mock, *options, "--", "bash", "-ec", script]

    def start(self, script: str, *options: str, keep: tuple[int, ...] = ()) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            self.line(script, *options),
            cwd=self.clone,
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
            pass_fds=keep,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int = 0, typed: str = "") -> str:
        output = process.communicate(typed, timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, status, output[-3000:])
        return output

    def inside(self, script: str, *options: str, status: int = 0) -> str:
        return self.finish(self.start(script, *options), status)

    def ready(self, script: str, *options: str) -> subprocess.Popen[str]:
        process = self.start(script, *options)
        assert process.stdout
        self.assertIn("ready\n", iter(process.stdout.readline, ""))
        return process

    def test_gh_and_git_work_on_the_origin_and_nowhere_else(self) -> None:
        settings = (self.clone / ".git/config").read_text()
        with self.rig.writes() as written:
            output = self.inside(
                """git fetch -q; git checkout -q main; git checkout -qb agent/fix
                date >note; git add note; git commit -qm Note; git push -q; git pull -q origin agent/fix
                gh pr create --title Fix --body Fixed; gh issue view 1; gh repo clone acme/widgets /tmp/again
                if gh issue view 1 -R acme/secrets || git push origin HEAD:main; then exit 1; fi""",
                "--mode=prs",
            )
        self.assertEqual(written, {"acme/widgets"})
        for phrase in ("CANARY-acme/widgets", "2 denied", "repo-not-allowed: ", "branch-protected: "):
            self.assertIn(phrase, output)
        self.assertNotIn("error: could not", output)
        self.assertEqual(self.on_host("git log -1 --format='%an %s'"), "Agent Note\n")
        self.assertEqual((self.clone / ".git/config").read_text(), settings)

    def test_no_listener_of_the_hosts_can_be_reached(self) -> None:
        port = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        (self.clone / "node_modules").mkdir()
        paths = [self.home / "agent.sock", self.clone / "node_modules/dev.sock", f"@{self.home.name}"]
        for path in paths:
            self.enterContext(socket.create_server(str(path).replace("@", "\0"), family=socket.AF_UNIX))
        self.variables["SSH_AUTH_SOCK"] = str(paths[0])
        script = f"for to in {port} {' '.join(map(str, paths))}; do {CONNECT} $to && echo reached; done; :"
        self.assertEqual(self.inside(script, "--no-isolate").count("reached"), 4)
        self.assertNotIn("reached", self.inside(script))
        through_proxy = f"curl -si --noproxy '' http://127.0.0.1:{port}/; grep -c : /proc/net/dev"
        self.assertRegex(self.inside(through_proxy), r"(?is)x-repogate-denied: host-not-allowed.*1\nrepogate")

    def test_no_token_is_in_any_environment_or_file(self) -> None:
        for name in (".config/gh/hosts.yml", ".git-credentials", ".netrc", ".ssh/id", ".cargo/credentials"):
            self.write(name, STORED)
        self.write("widgets/.netrc", STORED)
        self.write("widgets/.env", f"PORT=80\nGH_TOKEN={TOKEN}\n")
        self.write("bin/deploy", f"TOKEN={TOKEN}")
        self.write("widgets/gh/hosts.yml", f"oauth_token: {STORED}")
        self.on_host(f"""git remote set-url origin https://me:{STORED}@github.com/acme/widgets
            git config http.extraheader 'Authorization: token {STORED}'
            git init -q nested; git -C nested remote add origin https://{STORED}@github.com/acme/design""")
        self.variables |= {"COPY": f"x{TOKEN}", "OTHER": STORED, "GH_CONFIG_DIR": str(self.clone / "gh")}
        self.variables["PATH"] += f":{self.home}/bin:{self.home}"
        inherited = self.enterContext((self.home / ".netrc").open()).fileno()
        high = fcntl.fcntl(inherited, fcntl.F_DUPFD, 200)
        self.addCleanup(os.close, high)
        script = f"""cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /dev/fd/{high} 2>&1 || :
            grep -rsIE 'ghp_|rga_|PRIVATE KEY' {self.rig.work} /run /tmp /var /etc || :
            cat .env; git fetch -q; gh auth token"""
        output = self.finish(self.start(script, "--state-dir=state", keep=(high,)))
        self.assertIn("PORT=80\nGH_TOKEN=repogate-placeholder", output)
        self.assertIn("HTTPS_PROXY=", output)
        # A key's header is a whole line. Manuals of tools on the PATH quote it within one.
        for secret in (TOKEN, STORED, ":rga_", ":-----BEGIN PRIVATE KEY-----\n"):
            self.assertNotIn(secret, output)
        self.assertIn(TOKEN, (self.clone / ".env").read_text())

    def test_the_token_can_come_from_ghs_own_store(self) -> None:
        del self.variables["GH_TOKEN"]
        account = (
            f"github.com:\n  user: a\n  oauth_token: {TOKEN}\n  users: {{a: {{oauth_token: {TOKEN}}}}}\n"
        )
        self.write(".config/gh/hosts.yml", account)
        self.write(".config/gh/config.yml", "version: 1\n")
        self.assertNotIn(TOKEN, self.inside("gh issue view 1; env; test ! -e ~/.config/gh/hosts.yml"))

    def test_nothing_is_left_for_the_host_to_run(self) -> None:
        self.write("bin/tool", "")
        self.write("shown/file", "")
        self.variables["PATH"] += f":{self.home}/bin"
        output = self.inside(
            """for file in .git/hooks/pre-commit .git/config ~/bin/tool ~/shown/file; do
              if echo planted >>$file; then exit 1; fi
            done
            if mv .git old || git config core.pager planted; then exit 1; fi
            grep -q 'CapEff:.0*$' /proc/self/status; grep -q ' /usr ro,' /proc/self/mountinfo
            echo planted | tee ~/.bashrc ../beside >kept; echo elsewhere >.git/commondir""",
            f"--ro={self.home}/shown",
        )
        self.assertEqual(self.on_host("grep -rl planted ~"), f"{self.clone}/kept\n")
        self.assertIn("commondir.quarantined", output)
        self.assertFalse((self.clone / ".git/commondir").exists())
        self.inside("git config user.name Other; touch ~/login", "--rw=.git", f"--home={self.home}/own")
        self.assertEqual(self.on_host("git config user.name; ls ~/own"), "Other\nlogin\n")

    def test_what_an_earlier_run_left_widens_nothing(self) -> None:
        self.write("private/notes", STORED)
        self.write("widgets/tools/bwrap", "#!/bin/sh\necho not the real one\n")
        self.on_host("""chmod +x tools/bwrap; ln -s ~/private bin; rm -r .git/hooks; ln -s ~/private .git/hooks
            ln -s widgets/bin ~/onward; git init -q ~/private
            mkdir sub; echo "gitdir: $HOME/private/.git" >sub/.git""")
        path = self.variables["PATH"]
        self.variables["PATH"] = f"{self.clone}/tools:{self.clone}/bin:{self.home}/onward:{path}"
        self.assertIn("sound", self.inside("test ! -e ~/private; echo sound"))
        self.clone, self.variables["PATH"] = self.clone / "sub", path
        self.inside("test ! -e ~/private", "--repo=acme/widgets")

    def test_programs_on_the_path_work_through_links(self) -> None:
        self.write("apps/1.0/tool", "#!/bin/sh\necho it works\n")
        self.on_host("cd; chmod +x apps/1.0/tool; ln -s 1.0 apps/now; mkdir bin; ln -s ~/apps/now/tool bin")
        self.variables["PATH"] += f":{self.home}/bin"
        self.assertIn("it works", self.inside("tool"))

    def test_a_linked_worktree_can_commit(self) -> None:
        self.on_host("git commit -q --allow-empty -m First; git worktree add -q ../linked -b agent/linked")
        main, self.clone = self.clone, self.home / "linked"
        self.inside(f"git fetch -q; git commit -q --allow-empty -m Second; ! touch {main}/.git/commondir")
        self.assertEqual(self.on_host("git log -1 --format=%s"), "Second\n")

    def test_it_will_not_show_a_whole_home_or_credentials(self) -> None:
        self.write(".ssh/id", STORED)
        self.assertIn("never shown", self.inside(":", f"--ro={self.home}/.ssh", status=1))
        self.clone = self.home
        self.assertIn("would show all of", self.inside(":", "--repo=acme/widgets", status=1))

    def test_input_status_and_signals_pass_through(self) -> None:
        self.assertIn("got this", self.finish(self.start("read -r it; echo got $it; exit 42"), 42, "this\n"))
        self.inside("kill -KILL $$", status=137)
        self.inside("exec no-such-program", status=127)
        for options in ((), ("--no-isolate",)):
            for which in (signal.SIGTERM, signal.SIGINT):
                handler = f"trap 'gh issue view 1 || exit; exit 9' {which.value}"
                process = self.ready(f"{handler}; echo ready; while sleep 0.1; do :; done", *options)
                os.killpg(process.pid, which)
                self.assertIn("0 denied", self.finish(process, 9))

    def test_nothing_outlives_a_killed_run(self) -> None:
        process = self.ready("sleep 600 & echo ready; wait")
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        watched = [os.pidfd_open(int(child)) for child in children]
        self.assertEqual(len(watched), 2)
        process.kill()
        self.finish(process, -signal.SIGKILL)  # Returns once `sleep` has let go of the pipe.
        for child in watched:
            self.assertTrue(select.select([child], [], [], PATIENCE)[0])
            os.close(child)

    def test_the_terminal_works_but_cannot_be_typed_into(self) -> None:
        self.write(
            "widgets/on_terminal.py",
            """import fcntl, signal, termios
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
try: fcntl.ioctl(0, termios.TIOCSTI, b" ")
except PermissionError: print("refused")
print("ready", flush=True)
signal.sigwait([signal.SIGINT]); print("interrupted", flush=True)
print("got", open("/dev/tty").readline())
if signal.sigtimedwait([signal.SIGINT], 0.5): print("interrupted again")""",
        )
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        line = ["setsid", "--ctty", *self.line("exec /usr/bin/python3 on_terminal.py")]
        process = subprocess.Popen(
            line, cwd=self.clone, env=self.variables, stdin=theirs, stdout=theirs, stderr=theirs
        )
        self.addCleanup(process.kill)
        interrupt, shown = termios.tcgetattr(theirs)[6][termios.VINTR], b""
        os.close(theirs)
        for awaited, typed in ((b"ready", interrupt), (b"interrupted", b"this\n"), (b"denied", b"")):
            while awaited not in shown:
                self.assertTrue(select.select([ours], [], [], PATIENCE)[0], shown)
                shown += os.read(ours, 4096)
            if typed:
                os.write(ours, typed)
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertRegex(shown, b"(?s)refused.*got this")
        self.assertEqual(shown.count(b"interrupted"), 1)

    def test_several_run_at_once(self) -> None:
        self.variables["XDG_STATE_HOME"] = str(self.home / ("long" * 40))
        script = "echo ready; read -r; gh api repos/acme/widgets"
        runs = [self.ready(script, f"--repo=acme/{name}") for name in ("widgets", "secrets", "widgets")]
        for process, status in zip(runs, (0, 1, 0), strict=True):
            self.assertIn(f"{status} denied", self.finish(process, status, "\n"))


if __name__ == "__main__":
    unittest.main()
