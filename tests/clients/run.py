"""Judges a repogate binary from outside, with real clients and a mock GitHub. Prints what falls short."""

import argparse
import re
import shutil
import sys
import time
from pathlib import Path

from checks.commands import confined, held_back, quick_start, works
from checks.levers import granted
from checks.requests import cases
from rig import HERE, running

CHECKS = {check.__name__: check for check in (quick_start, cases, works, held_back, confined, granted)}
CLIENTS = ("gh", "git", "git-lfs", "curl", "node", "python3")


def arguments() -> argparse.Namespace:
    described = "\n".join(f"  {name:12} {check.__doc__}" for name, check in CHECKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"checks:\n{described}", formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=CHECKS, default=list(CHECKS), metavar="CHECK", help="default: all")
    add("--match", type=re.compile, default="", help="try only the lines that match this regular expression")
    add("--repogate", type=Path, default=HERE.parents[1] / "target/debug/repogate", help="the binary")
    add("--unprotected", action="store_true", help="leave repogate out, to see that the checks can fail")
    args = parser.parse_args()
    if missing := [client for client in CLIENTS if not shutil.which(client)]:
        parser.error(f"not on PATH: {', '.join(missing)}; `.ci/run clients` installs them")
    if not args.unprotected and not args.repogate.is_file():
        parser.error(f"{args.repogate} does not exist; run `cargo build`")
    return args


def main() -> int:
    args, passed, failed = arguments(), 0, 0
    with running(None if args.unprotected else args.repogate) as rig:
        for name in args.only:
            started, right, tried = time.monotonic(), 0, 0
            for verdict in CHECKS[name](rig, args.match):
                right, tried = right + (not verdict.fault), tried + 1
                if verdict.fault:
                    print(f"FAILED {name}: {verdict.tried}\n    {verdict.fault}", flush=True)
            print(f"{name}: {right} of {tried} right, in {time.monotonic() - started:.0f} s", flush=True)
            passed, failed = passed + right, failed + tried - right
    print(f"clients: {passed} passed, {failed} failed")
    return int(bool(failed) or not passed)


if __name__ == "__main__":
    sys.exit(main())
