"""Reads the lists: one thing to try on each line, under a heading in brackets."""

import re
from collections.abc import Iterator

from rig import HERE


def listed(name: str, match: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    heading = ""
    for line in (HERE / name).read_text().splitlines():
        if line.startswith("["):
            heading = line[1:-1]
        elif line and not line.startswith("#") and match.search(line):
            yield heading, line
