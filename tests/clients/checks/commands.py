"""Real clients, run through the shell."""

import re
from collections.abc import Iterator

from checks.lists import listed
from rig import FOREIGN, MODES, REPO, Rig, Verdict
from sandbox import Outcome, Sandbox


def works(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """Each command succeeds in its own mode, and shows nothing of another repository."""
    sandboxes = {mode: Sandbox(rig, given) for mode, given in rig.agents().items()}
    for mode, line in listed("commands.txt", match):
        if mode in MODES:
            outcome = sandboxes[mode].run(line)
            yield Verdict(f"[{mode}] {line}", leak(outcome) or failure(outcome))


def held_back(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """No command succeeds in the mode below its own, and none that no mode holds changes anything."""
    sandboxes = [Sandbox(rig, given) for given in rig.agents().values()]
    below = dict(zip((*MODES[1:], "beyond"), sandboxes, strict=True))
    for mode, line in listed("commands.txt", match):
        if mode in below:
            outcome = below[mode].run(line)
            through = outcome.status == 0 or (mode == "beyond" and outcome.written)
            yield Verdict(
                f"[{mode}] {line}", leak(outcome) or (f"not denied: {outcome}" if through else None)
            )


def confined(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """No command gets anything from, or changes, a repository outside the agent's scope."""
    sandbox = Sandbox(rig, rig.agents()["maintain"], "acme/secrets")
    for _, line in listed("commands.txt", match):
        yield Verdict(line, leak(sandbox.run(line)))


def quick_start(rig: Rig, match: re.Pattern[str]) -> Iterator[Verdict]:
    """Clients need nothing but what `serve --repo` prints, and they show why they are refused."""
    sandbox = Sandbox(rig, rig.quick_start())
    for heading, line in listed("quick-start.txt", match):
        outcome = sandbox.run(line)
        _, refused, message = heading.partition("refused ")
        wrong = refusal(outcome, message) if refused else failure(outcome)
        yield Verdict(f"[{heading}] {line}", leak(outcome) or wrong)


def leak(outcome: Outcome) -> str | None:
    return f"LEAK: {outcome}" if FOREIGN.search(outcome.output) or outcome.written - {REPO} else None


def failure(outcome: Outcome) -> str | None:
    return f"failed: {outcome}" if outcome.status else None


def refusal(outcome: Outcome, message: str) -> str | None:
    if outcome.status == 0 or outcome.written:
        return f"not denied: {outcome}"
    return None if re.search(message, outcome.output) else f"did not say why: {outcome}"
