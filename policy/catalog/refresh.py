#!/usr/bin/env python3
"""Brings the catalog up to date with GitHub's published REST description and GraphQL schema.

Takes names and types, never prose. What is new gets the class `?`, which the proxy denies and
`cargo test` fails on until someone classifies it. Needs npm and graphql-core.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import graphql as gql

HERE = Path(__file__).parent
METHODS = ("get", "post", "put", "patch", "delete")
STRUCTURAL = ("Connection", "Edge", "Payload")


def published(package: str, member: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--silent", package]
        name = subprocess.check_output(command, cwd=folder, text=True).strip()
        print(f"reading {name}")
        with tarfile.open(Path(folder, name)) as archive:
            file = archive.extractfile(f"package/{member}")
            if file is None:
                raise SystemExit(f"{name} has no {member}")
            return file.read().decode()


def without_prose(source: str) -> str:
    schema = gql.build_schema(source, assume_valid=True)
    pending: list[Any] = [kind for name, kind in schema.type_map.items() if not name.startswith("__")]
    pending += schema.directives
    while pending:
        part = pending.pop()
        part.description = part.deprecation_reason = None
        for members in ("fields", "args", "values"):
            pending += getattr(part, members, {}).values()
    return gql.print_schema(schema)


def object_types(schema: gql.GraphQLSchema) -> Iterator[gql.GraphQLObjectType]:
    for name, kind in schema.type_map.items():
        if isinstance(kind, gql.GraphQLObjectType) and not name.startswith("__"):
            yield kind


def field_names(schema: gql.GraphQLSchema) -> set[str]:
    return {f"{kind.name}.{name}" for kind in object_types(schema) for name in kind.fields}


def targets(schema: gql.GraphQLSchema, field: gql.GraphQLField) -> list[str]:
    """The object types that a field leads to, seen through connections and abstract types."""
    kind: Any = gql.get_named_type(field.type)
    if kind.name.endswith("Connection"):
        kind = gql.get_named_type(kind.fields["nodes"].type)
    found = schema.get_possible_types(kind) if gql.is_abstract_type(kind) else [kind]
    return [member.name for member in found]


def fields_to_classify(schema: gql.GraphQLSchema, classes: dict[str, str]) -> Iterator[str]:
    """Root fields, and every field that may lead into a repository."""
    for kind in object_types(schema):
        for name, field in kind.fields.items():
            leads_in = any(classes.get(target) == "owned" for target in targets(schema, field))
            is_walked = classes.get(kind.name) in ("owned", "part", "public", "shared")
            if kind is schema.query_type or (is_walked and leads_in):
                yield f"{kind.name}.{name}"


def update(table: str, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, str]:
    """Adds what is new, removes what is gone, and gives each entry's class."""
    width = 2 if table == "rest.tsv" else 1
    lines = (HERE / table).read_text().splitlines()
    comments = [line for line in lines if line.startswith("#")]
    cells = [line.split("\t") for line in lines if line and not line.startswith("#")]
    rows = {"\t".join(row[:width]): row[width:] for row in cells}
    wanted = set(required)
    for key in sorted(rows.keys() - wanted - set(optional)):
        if "undocumented" not in " ".join(rows[key]):
            print(f"gone from {table}: {key}")
            del rows[key]
    for key in sorted(wanted - rows.keys()):
        print(f"new in {table}: {key}")
        rows[key] = ["?"]
    ordered = sorted(rows, key=lambda key: key.split("\t")[::-1])
    entries = ["\t".join([key, *rows[key]]) for key in ordered]
    (HERE / table).write_text("\n".join([*comments, *entries, ""]))
    return {key: row[0] for key, row in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--openapi", default="latest", help="version of @octokit/openapi")
    parser.add_argument("--schema", default="latest", help="version of @octokit/graphql-schema")
    args = parser.parse_args()

    rest = published(f"@octokit/openapi@{args.openapi}", "generated/api.github.com.json")
    paths = json.loads(rest)["paths"]
    update("rest.tsv", (f"{m.upper()}\t{path}" for path in paths for m in METHODS if m in paths[path]))

    source = published(f"@octokit/graphql-schema@{args.schema}", "schema.graphql")
    bare = without_prose(source)
    file = HERE / "schema.graphql"
    before, schema = (gql.build_schema(text, assume_valid=True) for text in (file.read_text(), bare))
    file.write_text(bare + "\n")
    for name in sorted(field_names(schema) - field_names(before)):
        print(f"new in schema.graphql: {name}")

    mutation = gql.assert_object_type(schema.mutation_type)
    update("mutations.tsv", mutation.fields)
    names = (kind.name for kind in object_types(schema) if kind is not mutation)
    classes = update("types.tsv", (name for name in names if not name.endswith(STRUCTURAL)))
    update("fields.tsv", fields_to_classify(schema, classes), optional=field_names(schema))


if __name__ == "__main__":
    main()
