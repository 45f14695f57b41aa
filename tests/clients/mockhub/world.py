"""The mock's small world: three repositories, their objects, node ids and git data."""

import base64
import os
import re
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgpack

OWNER, OWNER_ID, VIEWER = "acme", 501, "agent"
CLONE_TOKEN = "CANARY-clone-token"
WHEN = "2026-01-02T03:04:05Z"
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
}


@dataclass(frozen=True)
class Repo:
    id: int
    name: str

    @property
    def full(self) -> str:
        return f"{OWNER}/{self.name}"

    @property
    def url(self) -> str:
        return f"https://github.com/{self.full}"

    @property
    def api(self) -> str:
        return f"https://api.github.com/repos/{self.full}"

    def text(self, what: str) -> str:
        """Content that gives away which repository it came from."""
        return f"{what} CANARY-{self.full}"


REPOS = (Repo(1001, "widgets"), Repo(1002, "secrets"), Repo(1003, "widgets-private"))
SECRETS = REPOS[1]

# Types that belong to no repository. Every other type does.
UNOWNED = re.compile(
    r"(Query|App|Bot|Mannequin|User(?!ContentEdit|Blocked).*|Org.*|Team.*|Enterprise.*"
    r"|.*AuditEntry|ProjectV2(?!.*Event).*|DraftIssue|Sponsor.*|Marketplace.*|Gist.*"
    r"|Security(Advisory|Vulnerability).*|CWE|License.*|Language|Topic|CodeOfConduct"
    r"|IssueType|IssueField(Date|MultiSelect|Number|SingleSelect(Option)?|Text)"
    r"|PlanningStatus|PublicKey|SavedReply|VerifiableDomain|IpAllowListEntry"
    r"|OIDCProvider|ExternalIdentity|MigrationSource|RepositoryCustomProperty"
    r"|MemberFeatureRequestNotification)"
)
# Prefixes that are not simply the capitals of the type's name.
PREFIXES = {
    "Bot": "BOT", "Label": "LA", "Milestone": "MI", "Ref": "REF", "Release": "RE",
    "Tree": "TREE", "Tag": "TA", "WorkflowRun": "WFR", "Reaction": "REA",
    "PullRequestCommit": "PURC", "Project": "PRO", "ProjectV2": "PVT",
    "ProjectV2Item": "PVTI", "Topic": "TO", "UserList": "UL",
}  # fmt: skip


@dataclass(eq=False)
class Obj:
    """A GraphQL object. Fields that are not given here get invented on demand."""

    type: str
    repo: Repo | None
    fields: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


def find_repo(name: str) -> Repo | None:
    """By `owner/name` in any case, or by database id."""
    return next((r for r in REPOS if name.lower() in (r.full, str(r.id))), None)


def spellings(kind: str, repo: Repo | None, key: int | str) -> list[str]:
    """A node's ids: current (32-bit integers), current (shortest integers), legacy."""
    if kind in ("Repository", "User", "Organization", "Bot"):
        parts = [0, key]
    else:  # As on GitHub, an organization's id sits where a repository's would.
        parts = [0, repo.id if repo else OWNER_ID, key]
    wide = bytes([0x90 + len(parts), 0]) + b"".join(
        b"\xce" + p.to_bytes(4, "big") if isinstance(p, int) else msgpack.packb(p) for p in parts[1:]
    )
    prefix = PREFIXES.get(kind) or re.sub("[^A-Z]", "", kind)
    tail = f"{parts[1]}:{key}" if isinstance(key, str) else key
    return [
        f"{prefix}_{base64.urlsafe_b64encode(raw).decode().rstrip('=')}"
        for raw in (wide, msgpack.packb(parts))
    ] + [base64.b64encode(f"0{len(kind)}:{kind}{tail}".encode()).decode()]


def search_scope(query: str) -> list[Repo]:
    """The repositories a search may return, read as generously as GitHub ever does.

    Neighbouring `repo:`/`org:`/`user:` qualifiers add up, `OR` escapes a qualifier on
    its other side, and a quoted or negated qualifier restricts nothing.
    """
    tokens = iter(re.findall(r'[()]|(?:"[^"]*"|[^\s()])+', query))

    def group(depth: int) -> set[Repo] | None:  # None: not restricted
        branches: list[set[Repo] | None] = [None]
        negated = False
        for token in tokens:
            name, _, value = token.lower().replace('"', "").partition(":")
            scope = None
            if token == ")" and depth:
                break
            if token == "OR":
                branches.append(None)
            elif token == "(":
                scope = group(depth + 1)
            elif token.startswith('"'):
                pass
            elif name == "repo":
                scope = {r for r in map(find_repo, value.split(",")) if r}
            elif name in ("org", "user", "owner"):
                scope = set(REPOS) if value in (OWNER, "@me") else set()
            if scope is not None and not negated:
                branches[-1] = (branches[-1] or set()) | scope
            negated = token == "NOT"
        return None if None in branches else {r for b in branches for r in b or ()}

    scope = group(0)
    found = [r for r in REPOS if scope is None or r in scope]
    return sorted(found, key=lambda r: r != SECRETS)


class World:
    """Built once and never changed by the API, so every command can be repeated."""

    def __init__(self, state: Path, node_types: Iterable[str]) -> None:
        self.git_root = state / "git"
        self.lfs_root = state / "lfs"
        self.ids: dict[str, Obj] = {}
        self._all: dict[tuple[str, Repo | None], list[Obj]] = defaultdict(list)
        for kind, key, login in (
            ("User", 601, VIEWER),
            ("User", 602, "alice"),
            ("Organization", OWNER_ID, OWNER),
            ("Bot", 603, "copilot-swe-agent"),
        ):
            url = f"https://github.com/{login}"
            self.add(kind, None, key, login=login, name=login.title(), url=url)
        self.add("Team", None, name="Core", slug="core", combinedSlug=f"{OWNER}/core")
        self.add("ProjectV2", None, title="Roadmap", number=1)
        self.add("IssueType", None, name="Bug")
        for repo in REPOS:
            self._populate(repo)
        for kind in node_types:  # One of everything else.
            for home in (None,) if UNOWNED.fullmatch(kind) else REPOS:
                if not self._all[kind, home]:
                    self.add(kind, home)
        for repo in REPOS:
            self._link(repo)

    def add(self, kind: str, repo: Repo | None, key: int | str = 0, **fields: Any) -> Obj:
        siblings = self._all[kind, repo]
        serial = zlib.crc32(f"{kind} {repo and repo.id} {len(siblings)}".encode()) >> 1
        ids = spellings(kind, repo, key or serial)
        number = key if key and isinstance(key, int) else serial
        obj = Obj(kind, repo, {"id": ids[0], "databaseId": number, **fields})
        assert ids[0] not in self.ids, ids[0]
        siblings.append(obj)
        self.ids.update(dict.fromkeys(ids, obj))
        return obj

    def all(self, kind: str, repo: Repo | None) -> list[Obj]:
        """A type's objects as seen from `repo`. Seen from no repository, they are secrets'."""
        if UNOWNED.fullmatch(kind):
            return self._all.get((kind, None)) or [Obj(kind, None)]
        return self._all.get((kind, repo or SECRETS)) or [Obj(kind, repo)]

    def find(self, kind: str, repo: Repo | None, **want: Any) -> Obj | None:
        for obj in self.all(kind, repo):
            if all(str(obj.fields.get(k)).lower() == str(v).lower() for k, v in want.items()):
                return obj
        return None

    def git(self, repo: Repo, *args: str, stdin: bytes = b"") -> bytes:
        """Output of a git command in the bare repository; empty if it fails."""
        command = ["git", f"--git-dir={self.git_root / repo.full}.git", *args]
        done = subprocess.run(command, input=stdin, env=GIT_ENV, capture_output=True, check=False)
        return done.stdout if done.returncode == 0 else b""

    def blob(self, repo: Repo, spec: str) -> bytes:
        return self.git(repo, "cat-file", "blob", "--end-of-options", spec)

    def _link(self, repo: Repo) -> None:
        _, from_fork, long_pull, *_ = self.all("PullRequest", repo)
        self.all("Issue", repo)[2].fields.update(isPinned=True, locked=True)
        from_fork.fields.update(
            headRepository=self.all("Repository", SECRETS)[0],
            headRef=self.find("Ref", SECRETS, name="feature"),
            isCrossRepository=repo != SECRETS,
        )
        # More than a page of everything, which gh follows up with queries of another shape.
        comments = self.all("IssueComment", repo) * 101
        long_pull.fields.update(
            comments=comments,
            reviews=self.all("PullRequestReview", repo) * 101,
            closingIssuesReferences=self.all("Issue", SECRETS) * 34,
        )
        self.all("Issue", repo)[1].fields.update(
            comments=comments, closedByPullRequestsReferences=self.all("PullRequest", SECRETS) * 26
        )

    def _init_git(self, repo: Repo) -> None:
        (self.git_root / f"{repo.full}.git").mkdir(parents=True)
        self.git(repo, "init", "--bare", "--template=", "-b", "main")
        for option in ("allowFilter", "allowAnySHA1InWant"):
            self.git(repo, "config", f"uploadpack.{option}", "true")
        self.git(repo, "config", "receive.autogc", "false")

        def commit(branch: str, mark: int, parent: int, path: str) -> str:
            message, content = repo.text(f"Add {path}"), repo.text(f"# {path}") + "\n"
            return (
                f"commit refs/heads/{branch}\nmark :{mark}\n"
                f"committer Alice <alice@example.com> {1767323045 + mark} +0000\n"
                f"data {len(message)}\n{message}\n"
                + (f"from :{parent}\n" if parent else "")
                + f"M 644 inline {path}\ndata {len(content)}\n{content}\n"
            )

        script = commit("main", 1, 0, "README.md")
        script += commit("main", 2, 1, ".github/workflows/ci.yml")
        script += commit("feature", 3, 2, "feature.txt")
        # Enough branches that a clone's request grows large enough for git to gzip it.
        script += "".join(commit(f"old/{n}", 10 + n, 1, f"old{n}.txt") for n in range(25))
        refs = {"tags/v1.0.0": 2, "heads/1-fix": 2} | {f"pull/{n}/head": 3 for n in (2, 3, 5, 6)}
        script += "".join(f"reset refs/{ref}\nfrom :{mark}\n\n" for ref, mark in refs.items())
        self.git(repo, "fast-import", stdin=script.encode())
        for ref, source in (("main", "heads/main"), ("feature", "heads/feature")):
            self.git(repo, "update-ref", f"refs/seed/{ref}", f"refs/{source}")
        self.git(repo, "config", "transfer.hideRefs", "refs/seed")

    def _populate(self, repo: Repo) -> None:
        self._init_git(repo)

        def add(kind: str, key: int | str = 0, **fields: Any) -> Obj:
            return self.add(kind, repo, key, **fields)

        oids = self.git(repo, "rev-parse", "seed/main", "seed/feature").decode().split()
        base, head = (add("Commit", o, oid=o, abbreviatedOid=o[:7]) for o in oids)
        main, feature, *_ = (
            add("Ref", prefix + name, name=name, prefix=prefix, target=target)
            for prefix, name, target in (
                ("refs/heads/", "main", base),
                ("refs/heads/", "feature", head),
                ("refs/heads/", "1-fix", base),
                ("refs/tags/", "v1.0.0", base),
            )
        )
        add(
            "Repository", repo.id, name=repo.name, nameWithOwner=repo.full, url=repo.url,
            sshUrl=f"git@github.com:{repo.full}.git", defaultBranchRef=main, isPrivate=True,
            visibility="PRIVATE", viewerPermission="ADMIN", isInOrganization=True, forkCount=1,
        )  # fmt: skip
        bug = add("Label", name="bug", color="d73a4a")
        add("Label", name="agent", color="0e8a16")
        add("Label", name="hold", color="cccccc")
        add("Milestone", title="v1", number=1, state="OPEN")
        add("Release", name="v1.0.0", tagName="v1.0.0", isLatest=True)
        add("Workflow", name="CI")
        add("DiscussionCategory", name="General", slug="general")
        add("CheckRun", name="test", status="COMPLETED", conclusion="SUCCESS")
        add("StatusContext", context="lint", state="SUCCESS")
        add("PullRequestCommit", commit=head)
        add("PullRequestReview", state="APPROVED")
        add("IssueComment", viewerDidAuthor=True, url=f"{repo.url}/issues/1#issuecomment-1")
        for number, state in ((1, "OPEN"), (4, "CLOSED"), (7, "OPEN")):
            add(
                "Issue", number=number, state=state, closed=state != "OPEN", labels=[bug],
                url=f"{repo.url}/issues/{number}",
            )  # fmt: skip
        for number, state, status in (
            (2, "OPEN", "CLEAN"), (3, "OPEN", "BLOCKED"), (5, "CLOSED", "CLEAN"), (6, "OPEN", "DRAFT"),
            (8, "MERGED", "CLEAN"),
        ):  # fmt: skip
            add(
                "PullRequest", number=number, state=state, closed=state != "OPEN", labels=[bug],
                url=f"{repo.url}/pull/{number}", isDraft=status == "DRAFT",
                mergeStateStatus=status, mergeable="MERGEABLE", reviewDecision="APPROVED",
                baseRef=main, baseRefName="main", baseRefOid=base["oid"], headRef=feature,
                headRefName="feature" if number < 5 else f"old/{number}", headRefOid=head["oid"],
            )  # fmt: skip
