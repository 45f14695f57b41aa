"""Compares the proxy's reading of generated GraphQL requests with graphql-core's.

Usage: graphql_core.py [COUNT [SEED]]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import graphql as gql

ROOT = Path(__file__).resolve().parent.parent
GAPS = [" "] * 6 + ["\t", "\n", "\r\n", "\r", ",", "\ufeff", ' # "é {\n', '#"""\r\n', "#\u2028}\n"]
PADDING = ["", "", "", "\n", "\n  ", "\r\n\t", " \n \n", "\r", " ", "\u00a0", "\u2028"]
DAMAGE = [
    '"',
    '""',
    '"""',
    "\\",
    '\\"""',
    "#",
    "\r",
    "\n",
    "{",
    "}",
    "$",
    ":",
    "\0",
    "\\u",
    "\u00a0",
    "1",
    "",
]
NAMES = {
    "owner": ["acme", "Other"],
    "name": ["widgets", "design", "secret"],
    "branchName": ["agent/x", "main", "agent/é😀", 'agent/"#{'],
    "path": ["a.txt", "docs/# {é}.md", 'a"""b', ".github/workflows/ci.yml"],
}

Request = dict[str, Any]
Reading = set[tuple[str, str]]


class Writer:
    """Writes one valid request, in as odd a spelling as the grammar allows."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.declared: list[str] = []
        self.variables: dict[str, Any] = {}
        self.fragments: list[str] = []
        self.aliases = 0

    def join(self, *tokens: str) -> str:
        return "".join(token + self.rng.choice(GAPS) for token in tokens)

    def escaped(self, char: str) -> str:
        units = char.encode("utf-16-be").hex(" ", 2).split()
        plain = json.dumps(char, ensure_ascii=False)[1:-1]
        odd = ["".join(f"\\u{unit}" for unit in units), f"\\u{{{ord(char):X}}}", plain.replace("/", "\\/")]
        return self.rng.choice([plain] * 9 + odd)

    def literal(self, value: Any, constant: bool) -> str:
        if isinstance(value, list):
            items = [self.literal(item, constant) for item in value]
            return items[0] if len(items) == 1 and self.rng.random() < 0.5 else self.join("[", *items, "]")
        if isinstance(value, dict):
            return self.join("{", self.pairs(value, constant), "}")
        if self.rng.random() < 0.25:
            before, after = self.rng.choices(PADDING, k=2)
            return '"""' + before + str(value).replace('"""', '\\"""') + after + '"""'
        return '"' + "".join(map(self.escaped, value)) + '"'

    def pairs(self, fields: dict[str, tuple[str, Any]], constant: bool = False) -> str:
        shuffled = self.rng.sample(sorted(fields), len(fields))
        return self.join(*(self.join(key, ":", self.value(*fields[key], constant)) for key in shuffled))

    def value(self, kind: str, value: Any, constant: bool) -> str:
        """A literal, a variable, a default, or a variable whose default is a decoy."""
        way = "literal" if constant else self.rng.choice(["literal"] * 5 + ["given", "default", "both"])
        if way == "literal":
            return self.literal(value, constant)
        name = f"v{len(self.declared)}"
        declaration = [f"${name}", ":", kind]
        if way != "default":
            self.variables[name] = untyped(value)
        if way == "default" or way == "both" and isinstance(value, str):
            declaration += ["=", self.literal(value if way == "default" else "decoy", constant=True)]
        self.declared.append(self.join(*declaration))
        return f"${name}"

    def named(self, key: str) -> dict[str, tuple[str, Any]]:
        return {key: ("String!", self.rng.choice(NAMES[key]))}

    def field(self, on: str, name: str, *rest: str) -> str:
        self.aliases += 1
        text = self.join(f"{self.rng.choice(['on', 'query', 'name', '_'])}{self.aliases}", ":", name, *rest)
        while (way := self.rng.randrange(6)) < 3:
            if way == 0:
                self.fragments.append(
                    self.join("fragment", f"F{len(self.fragments)}", "on", on, "{", text, "}")
                )
                text = self.join("...", f"F{len(self.fragments) - 1}")
            else:
                text = self.join("...", *(["on", on] if way == 1 else ["@include(if:true)"]), "{", text, "}")
        return text

    def repository(self, depth: int = 0) -> str:
        name = self.rng.choice(["name", "tempCloneToken", "parent", "forks"][: 4 if depth < 2 else 2])
        below = self.repository(depth + 1) if name in ("parent", "forks") else ""
        below = self.join("{", "edges", "{", "node", below, "}", "}") if name == "forks" else below
        return self.join("{", self.field("Repository", name, below), "}")

    def read(self) -> str:
        arguments = self.pairs(self.named("owner") | self.named("name"))
        return self.field("Query", "repository", "(", arguments, ")", self.repository())

    def commit(self) -> str:
        branch = {"repositoryNameWithOwner": ("String", "acme/widgets")} | self.named("branchName")
        deletions = [self.named("path") for _ in range(self.rng.randint(1, 2))]
        given = {
            "branch": ("CommittableBranch!", branch),
            "expectedHeadOid": ("GitObjectID!", "a" * 40),
            "message": ("CommitMessage!", {"headline": ("String!", '} # "\\b')}),
            "fileChanges": ("FileChanges", {"deletions": ("[FileDeletion!]", deletions)}),
        }
        arguments = self.pairs({"input": ("CreateCommitOnBranchInput!", given)})
        below = self.join("{", "ref", "{", "repository", self.repository(), "}", "}")
        return self.field("Mutation", "createCommitOnBranch", "(", arguments, ")", below)

    def request(self) -> Request:
        keyword, root = self.rng.choice([("query", self.read), ("mutation", self.commit)])
        roots = [root() for _ in range(self.rng.randint(1, 2))]
        declared = ["(", *self.declared, ")"] if self.declared else []
        definitions = [self.join(keyword, *declared, "{", *roots, "}"), *self.fragments]
        self.rng.shuffle(definitions)
        return {"query": self.join(*definitions), "variables": self.variables}


def untyped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: untyped(inner) for key, (_, inner) in value.items()}
    return [untyped(item) for item in value] if isinstance(value, list) else value


def damaged(request: Request, rng: random.Random) -> Request:
    text = request["query"]
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randrange(2) :]
    return request | {"query": text}


def their_reading(schema: gql.GraphQLSchema, request: Request) -> Reading | None:
    """What graphql-core's resolvers are asked for. None if it runs nothing."""
    reading: Reading = set()

    def repository(_info: Any, owner: str, name: str, **_rest: Any) -> None:
        reading.add(("repo", f"{owner}/{name}".lower()))

    def commit(_info: Any, input: dict[str, Any]) -> None:
        reading.add(("repo", input["branch"].get("repositoryNameWithOwner", "").lower()))
        reading.add(("ref", "refs/heads/" + input["branch"].get("branchName", "")))
        # The proxy judges a path without the space around it.
        reading.update(("path", f["path"].strip()) for f in input.get("fileChanges", {}).get("deletions", []))

    try:
        document = gql.parse(request["query"])
    except gql.GraphQLSyntaxError:
        return None
    # Without validation, so that a lenient server is covered too.
    roots = {"repository": repository, "createCommitOnBranch": commit}
    gql.execute_sync(schema, document, roots, variable_values=request["variables"])
    return reading or None


def our_reading(accesses: list[dict[str, Any]]) -> Reading:
    reading = {(key, access[key]) for access in accesses for key in ("repo", "path") if key in access}
    return reading | {("ref", access["ref"]["name"]) for access in accesses if "ref" in access}


def is_probe(node: Any) -> bool:
    if isinstance(node, gql.InlineFragmentNode):
        return all(map(is_probe, node.selection_set.selections))
    return isinstance(node, gql.FieldNode) and bool(node.alias and node.alias.value.startswith("rgProbe"))


class WithoutProbes(gql.Visitor):
    def enter(self, node: Any, *_place: Any) -> Any:
        return gql.REMOVE if is_probe(node) else None


def is_plain(reading: Reading) -> bool:
    """Whether every name is one from the list, and not one that padding has changed."""
    repos = [f"{owner}/{name}".lower() for owner in NAMES["owner"] for name in NAMES["name"]]
    known = {*repos, *NAMES["path"], *(f"refs/heads/{name}" for name in NAMES["branchName"])}
    return all(name in known for _, name in reading)


def compare(schema: gql.GraphQLSchema, request: Request, ours: dict[str, Any], is_whole: bool) -> str:
    theirs = their_reading(schema, request)
    if theirs is None:
        assert not is_whole, "the generator wrote an invalid request"
        return "not run by graphql-core"
    if "refused" in ours:
        is_padded = not is_plain(theirs) or "control character" in ours["refused"]
        assert not is_whole or is_padded, f"a valid request was refused: {ours['refused']}"
        return "refused by the proxy alone"
    judged = our_reading(ours["accesses"])
    assert theirs == judged if is_whole else theirs <= judged, f"they read {theirs}, we read {judged}"
    sent = json.loads(ours["sent"])
    assert sent["variables"] == request["variables"]
    asked, probed = (gql.parse(each["query"], no_location=True) for each in (request, sent))
    assert gql.visit(probed, WithoutProbes()).to_dict() == asked.to_dict(), (
        "the probes changed something else"
    )
    assert not is_whole or not gql.validate(schema, probed), "the probes made the document invalid"
    return "read alike"


def our_readings(requests: list[Request]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "requests.json").write_text(json.dumps(requests))
        command = ["cargo", "test", "--locked", "--test", "corpus", "--", "--ignored", "readings"]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"GRAPHQL_REQUESTS": folder}, check=True)
        return json.loads(Path(folder, "readings.json").read_bytes())


def main(count: int = 600, seed: int = 1) -> None:
    rng = random.Random(seed)
    schema = gql.build_schema((ROOT / "policy/catalog/schema.graphql").read_text(), assume_valid=True)
    requests = [Writer(rng).request() for _ in range(count)]
    requests[1::2] = [damaged(request, rng) for request in requests[1::2]]
    outcomes: Counter[str] = Counter()
    for number, (request, ours) in enumerate(zip(requests, our_readings(requests), strict=True)):
        try:
            outcomes[compare(schema, request, ours, is_whole=number % 2 == 0)] += 1
        except AssertionError as error:
            sys.exit(f"{error}\n{json.dumps(request)}")
    print(dict(outcomes))
    if outcomes["read alike"] < count / 4:
        sys.exit("too few requests were compared")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
