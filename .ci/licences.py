"""Reads lines of `LICENCE|CRATE`, and fails on any SPDX expression that the list cannot satisfy."""

import re
import sys

ACCEPTED = {
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Zlib",
}


def is_accepted(expression: str) -> bool:
    def flat(part: str) -> bool:
        choices = re.split(r" OR |/", part)
        return any(all(name.strip() in ACCEPTED for name in c.split(" AND ")) for c in choices)

    def reduce(group: re.Match[str]) -> str:
        return "MIT" if flat(group[1]) else "refused"

    while (reduced := re.sub(r"\(([^()]*)\)", reduce, expression)) != expression:
        expression = reduced
    return flat(expression)


def main() -> int:
    crates = {line.strip().removesuffix(" (*)") for line in sys.stdin if line.strip()}
    refused = sorted(crate for crate in crates if not is_accepted(crate.partition("|")[0]))
    for crate in refused:
        print(f"not an accepted licence: {crate}")
    print(f"licences: {len(crates) - len(refused)} passed, {len(refused)} failed")
    return int(bool(refused) or not crates)


if __name__ == "__main__":
    sys.exit(main())
