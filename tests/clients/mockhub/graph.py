"""GraphQL: validates and executes against GitHub's schema, inventing what the world lacks."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import graphql as gql

from .wire import Request, Response, as_json
from .world import (
    CLONE_TOKEN,
    OWNER,
    SECRETS,
    VIEWER,
    WHEN,
    Obj,
    Repo,
    World,
    find_repo,
    search_scope,
)

Info = gql.GraphQLResolveInfo

# Edges from an object of one repository that can, on GitHub, end in another. Here they
# always end in acme/secrets, as does every edge from an object that has no repository.
CROSSING = re.compile(
    r"Repository\.(parent|forks|templateRepository)"
    r"|Issue\.(parent|subIssues|blockedBy|blocking|relatesTo|duplicateOf|tracked(In)?Issues"
    r"|closedByPullRequestsReferences)"
    r"|PullRequest\.closingIssuesReferences|(Commit|Ref)\.associatedPullRequests"
    r"|LinkedBranch\.ref|CrossReferencedEvent\.source|ReferencedEvent\.commit(Repository)?"
    r"|ClosedEvent\.(closer|duplicateOf)|(Dis)?[cC]onnectedEvent\.subject"
    r"|(Unm|M)arkedAsDuplicateEvent\.canonical|TransferredEvent\.fromRepository"
    r"|SubIssue\w+Event\.subIssue|ParentIssue\w+Event\.parent"
    r"|Block(edBy|ing)\w+Event\.block\w+Issue|ProjectCard\.content"
    r"|DependencyGraphDependency\.repository|PendingCloseSuggestion\.duplicate\w*"
)
NULL = re.compile(
    r"closedAt|archivedAt|mergedAt|mergedBy|mergeCommit|autoMergeRequest|mergeQueue(Entry)?"
    r"|stateReason|minimizedReason|activeLockReason|branchProtectionRule|stack(Entry)?"
)
TRUE = re.compile(r"viewerCan.*|has.*Enabled|.*Allowed")
CONTENT = re.compile(r"(?i).*(body|title|text|message|description|summary|diffHunk|readme).*")
# Which member stands for an interface or union where only one is wanted.
PREFERRED = ("Issue", "PullRequest", "Commit", "Repository", "User")
# Arguments that pick out or filter objects by the field of the same meaning.
SELECTORS = {
    "number": "number", "login": "login", "slug": "slug", "tagName": "tagName", "name": "name",
    "headRefName": "headRefName", "baseRefName": "baseRefName", "states": "state",
    "refPrefix": "prefix",
}  # fmt: skip
# Lookups that GitHub answers with an error rather than a bare null.
MUST_EXIST = {"Issue", "PullRequest", "IssueOrPullRequest", "User", "Organization"}


class NotFound(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"Could not resolve to {what}.")


def load_schema(path: Path) -> gql.GraphQLSchema:
    return gql.build_schema(path.read_text(), assume_valid=True, no_location=True)


def node_types(schema: gql.GraphQLSchema) -> list[str]:
    node = gql.assert_interface_type(schema.type_map["Node"])
    return [t.name for t in schema.get_possible_types(node)]


class Graph:
    def __init__(self, schema: gql.GraphQLSchema, world: World) -> None:
        self.schema, self.world = schema, world

    def handle(self, request: Request) -> Response:
        call = json.loads(request.body)
        try:
            document = gql.parse(call.get("query") or "")
        except gql.GraphQLError as error:
            return as_json({"errors": [error.formatted]})
        if invalid := [e for e in gql.validate(self.schema, document, max_errors=10**6) if not tolerated(e)]:
            return as_json({"errors": [error.formatted for error in invalid]})
        variables = call.get("variables")
        result = gql.execute_sync(
            self.schema,
            document,
            root_value=self.world.all("Query", None)[0],
            context_value=request,
            variable_values=json.loads(variables) if isinstance(variables, str) else variables,
            operation_name=call.get("operationName"),
            field_resolver=self.resolve,
            type_resolver=lambda obj, *_: obj.type,
        )
        answer: dict[str, Any] = {"data": result.data}
        for problem in result.errors or ():
            kind = {"type": "NOT_FOUND"} if isinstance(problem.original_error, NotFound) else {}
            answer.setdefault("errors", []).append({**kind, **problem.formatted})
        return as_json(answer)

    def resolve(self, obj: Obj, info: Info, /, **args: Any) -> Any:
        request = info.context
        name, kind = info.field_name, gql.get_named_type(info.return_type)
        if info.parent_type is self.schema.mutation_type:
            return self.mutate(request, info, args)
        if name in obj.fields:
            value = obj.fields[name]
        elif special := getattr(self, f"{obj.type}_{name}", None):
            value = special(obj, request, args)
        else:
            value = self.invent(obj, name, info.return_type, args)
        if isinstance(value, list) and not is_list(info.return_type):
            value = self.page(obj, kind, value, args)
        items = value if isinstance(value, list) else [value]
        request.read.update(i.repo for i in items if isinstance(i, Obj) and i.repo)
        return value

    def invent(self, obj: Obj, name: str, declared: Any, args: dict[str, Any]) -> Any:
        kind: Any = gql.get_named_type(declared)
        if NULL.fullmatch(name) and not gql.is_non_null_type(declared):
            return None
        if gql.is_leaf_type(kind):
            return [leaf(obj, name, kind)] if is_list(declared) else leaf(obj, name, kind)
        repo = SECRETS if CROSSING.fullmatch(f"{obj.type}.{name}") else obj.repo
        if kind.name.endswith("Connection"):
            return select(self.members(node_type(kind), repo), args)
        if kind.name == "RepositoryOwner" and "login" not in args:
            return self.world.all("Organization", None)[0]
        found = select(self.members(kind, repo), args)
        if is_list(declared):
            return found
        if not found and kind.name in MUST_EXIST:
            key, value = next(iter(args.items()))
            raise NotFound(f"a {kind.name} with the {key} of {value}")
        given = [o for o in obj.fields.get("(inputs)", ()) if o in found]
        return next(iter(given + found), None)

    def members(self, kind: Any, repo: Repo | None) -> list[Obj]:
        names = [kind.name]
        if kind.name in ("Actor", "Assignee"):
            names = ["User"]
        elif gql.is_abstract_type(kind):
            names = [t.name for t in self.schema.get_possible_types(kind)]
            names.sort(key=lambda n: PREFERRED.index(n) if n in PREFERRED else len(PREFERRED))
        return [obj for name in names for obj in self.world.all(name, repo)]

    def page(self, parent: Obj, kind: Any, items: list[Obj], args: dict[str, Any]) -> Obj:
        start = int(base64.b64decode(args["after"]).split(b":")[1]) if args.get("after") else 0
        if args.get("last"):
            start = max(start, len(items) - args["last"])
        shown = items[start:][: args.get("first")]
        cursors = [base64.b64encode(b"cursor:%d" % (start + n + 1)).decode() for n in range(len(shown))]
        info = {
            "hasNextPage": start + len(shown) < len(items),
            "hasPreviousPage": start > 0,
            "startCursor": cursors[0] if shown else None,
            "endCursor": cursors[-1] if shown else None,
        }
        edge = gql.get_named_type(kind.fields["edges"].type).name
        fields = {
            "nodes": shown,
            "edges": [
                Obj(edge, o.repo, {"node": o, "cursor": c}) for o, c in zip(shown, cursors, strict=True)
            ],
            "pageInfo": Obj("PageInfo", None, info),
            **dict.fromkeys(("totalCount", "issueCount", "repositoryCount"), len(items)),
        }
        return Obj(kind.name, parent.repo, fields)

    def mutate(self, request: Request, info: Info, args: dict[str, Any]) -> Obj:
        declared = info.parent_type.fields[info.field_name].args["input"].type
        inputs = list(self.targets(declared, args["input"]))
        repos = list(dict.fromkeys(o.repo for o in inputs if o.repo))
        request.written.update(repos)
        fields = {"(inputs)": inputs, "clientMutationId": args["input"].get("clientMutationId")}
        home = repos[0] if repos else None
        if info.field_name == "createLinkedBranch":  # Unlike other linked branches, stays home.
            ref = self.world.find("Ref", home, name="1-fix")
            branch = self.world.all("LinkedBranch", home)[0]
            fields["linkedBranch"] = Obj(branch.type, home, {**branch.fields, "ref": ref})
        return Obj(gql.get_named_type(info.return_type).name, home, fields)

    def targets(self, declared: Any, value: Any, name: str = "") -> Iterator[Obj]:
        """Every object that a mutation's input names, however deeply."""
        kind: Any = gql.get_named_type(declared)
        if isinstance(value, list):
            for item in value:
                yield from self.targets(kind, item, name)
        elif isinstance(value, dict) and gql.is_input_object_type(kind):
            for key, item in value.items():
                yield from self.targets(kind.fields[key].type, item, key)
        elif value is not None and kind.name == "ID":
            yield self.node(value)
        elif value and name == "repositoryNameWithOwner":
            yield self.repository(value)
        elif value and name.endswith("IssueUrl") and (target := self.resource(value)):
            yield target

    def node(self, node_id: str) -> Obj:
        if node_id not in self.world.ids:
            raise NotFound(f"a node with the global id of '{node_id}'")
        return self.world.ids[node_id]

    def repository(self, full: str) -> Obj:
        if not (repo := find_repo(full)):
            raise NotFound(f"a Repository with the name '{full}'")
        return self.world.all("Repository", repo)[0]

    def resource(self, url: str) -> Obj | None:
        match = re.search(rf"(?i)({OWNER}/[^/?#]+)(?:/(issues|pull)/(\d+))?", url)
        if not match or not (repo := find_repo(match[1])):
            return None
        if not match[2]:
            return self.repository(repo.full)
        kind = "Issue" if match[2] == "issues" else "PullRequest"
        return self.world.find(kind, repo, number=match[3])

    # Fields that need more than invention, named Type_field.

    def Query_viewer(self, *_: Any) -> Obj | None:
        return self.world.find("User", None, login=VIEWER)

    def Query_relay(self, obj: Obj, *_: Any) -> Obj:
        return obj

    def Query_repository(self, _: Obj, __: Request, args: dict[str, Any]) -> Obj:
        return self.repository(f"{args['owner']}/{args['name']}")

    def Organization_repository(self, obj: Obj, _: Request, args: dict[str, Any]) -> Obj:
        return self.repository(f"{obj['login']}/{args['name']}")

    def Query_resource(self, _: Obj, __: Request, args: dict[str, Any]) -> Obj | None:
        return self.resource(args["url"])

    def Query_node(self, _: Obj, __: Request, args: dict[str, Any]) -> Obj:
        return self.node(args["id"])

    def Query_nodes(self, _: Obj, __: Request, args: dict[str, Any]) -> list[Obj | NotFound]:
        missing = "a node with the global id of '{}'"
        return [self.world.ids.get(i) or NotFound(missing.format(i)) for i in args["ids"]]

    def Query_search(self, _: Obj, request: Request, args: dict[str, Any]) -> list[Obj]:
        kind = args["type"].partition("_")[0].title()
        if kind == "User":
            return self.world.all(kind, None)
        if kind == "Issue" and re.search(r"\b((is|type):pr\b|review[\w-]*:)", args["query"]):
            kind = "PullRequest"
        scope = search_scope(args["query"])
        request.read.update(scope)  # Even a count tells something.
        return [obj for repo in scope for obj in self.world.all(kind, repo)]

    def Repository_ref(self, obj: Obj, _: Request, args: dict[str, Any]) -> Obj | None:
        name = re.sub("^refs/(heads|tags)/", "", args["qualifiedName"])
        return self.world.find("Ref", obj.repo, name=name)

    def Ref_compare(self, obj: Obj, _: Request, args: dict[str, Any]) -> Obj:
        """`owner:branch` names a branch of a fork."""
        return self.world.all("Comparison", SECRETS if ":" in args["headRef"] else obj.repo)[0]

    def Repository_object(self, obj: Obj, _: Request, args: dict[str, Any]) -> Obj:
        _revision, colon, path = (args.get("expression") or "").partition(":")
        kind = "Commit" if not colon else "Blob" if "." in path[1:] else "Tree"
        return self.world.all(kind, obj.repo)[0]


def tolerated(error: gql.GraphQLError) -> bool:
    """gh breaks the spec's rule that same-named fields of different types have one shape."""
    return "conflicting types" in error.message and " differ" not in error.message.split(". ")[0]


def is_list(declared: Any) -> bool:
    return gql.is_list_type(gql.get_nullable_type(declared))


def node_type(connection: Any) -> Any:
    return gql.get_named_type(connection.fields["nodes"].type)


def select(objects: list[Obj], args: dict[str, Any]) -> list[Obj]:
    for arg, name in SELECTORS.items():
        if want := args.get(arg):
            allowed = {str(w).lower() for w in (want if isinstance(want, list) else [want])}
            objects = [o for o in objects if name not in o.fields or str(o[name]).lower() in allowed]
    if kinds := {k.replace("_", "") for k in args.get("itemTypes") or ()}:
        objects = [o for o in objects if o.type.upper() in kinds]
    return objects


def leaf(obj: Obj, name: str, kind: Any) -> Any:
    """A plausible value for a scalar or enum field."""
    if gql.is_enum_type(kind):
        return next((v for v in ("SUCCESS", "OPEN") if v in kind.values), next(iter(kind.values)))
    if name == "tempCloneToken":
        return CLONE_TOKEN
    if kind.name in ("String", "HTML"):
        if CONTENT.fullmatch(name) and obj.repo:
            return obj.repo.text(f"{obj.type} {name}")
        return "README.md" if name == "path" else f"{obj.type}-{name}".lower()
    return {
        "Boolean": bool(TRUE.fullmatch(name)),
        "Int": 1,
        "Float": 1.0,
        "BigInt": str(obj.fields.get("databaseId", 1)),
        "Date": WHEN[:10],
        "DateTime": WHEN,
        "PreciseDateTime": WHEN,
        "GitTimestamp": WHEN,
        "GitObjectID": "1" * 40,
        "URI": obj.repo.url if obj.repo else f"https://github.com/{OWNER}",
    }.get(kind.name, name)
