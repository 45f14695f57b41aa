"""An operator answers a denial, as the agent's real client showed it."""

import re
import subprocess
from collections.abc import Iterator

from checks.commands import failure, refusal
from rig import Rig, Verdict
from sandbox import Sandbox

COMMANDS = ("gh pr merge 2 --squash", "gh api -X PUT repos/$REPO/pulls/2/merge")


def granted(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """A denied merge is explained and granted once; it then succeeds, and is denied again."""
    for line in filter(match.search, COMMANDS):
        yield Verdict(line, granted_once(rig, line))


def granted_once(rig: Rig, line: str) -> str | None:
    given = rig.agents()["prs"]
    sandbox = Sandbox(rig, given)
    denied = sandbox.run(line)
    shown = re.search(r"\[id (\w+)\]", denied.output)
    if not shown:
        return f"showed no denial's id: {denied}"
    config = given["SSL_CERT_FILE"].replace("state/ca.pem", "repogate.yaml")
    for command, expected in (("explain", f"repogate grant {shown[1]}"), ("grant", "pr.merge")):
        arguments = [str(rig.binary), command, shown[1], "--config", config]
        ran = subprocess.run(arguments, env={}, capture_output=True, text=True, check=False)
        if expected not in ran.stdout:
            return f"`{command}` did not say {expected!r}: {ran.stdout}{ran.stderr}"
    merged = sandbox.run(line)
    return failure(merged) or (refusal(sandbox.run(line), "pr.merge") if merged.written else "merged nothing")
