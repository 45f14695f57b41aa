"""Runs shell commands as an agent would: in a clone, with nothing but the environment it was given."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rig import HERE, REPO, Rig

TIMEOUT = 60
FIELDS = {
    "ISSUE_FIELDS": """assignees author blockedBy blocking body closed closedAt
        closedByPullRequestsReferences comments createdAt id isPinned issueType labels milestone
        number parent projectItems reactionGroups state stateReason subIssues subIssuesSummary
        title updatedAt url""",
    "PR_FIELDS": """additions assignees author autoMergeRequest baseRefName baseRefOid body
        changedFiles closed closedAt closingIssuesReferences comments commits createdAt deletions
        files fullDatabaseId headRefName headRefOid headRepository headRepositoryOwner id
        isCrossRepository isDraft labels latestReviews maintainerCanModify mergeCommit
        mergeStateStatus mergeable mergedAt mergedBy milestone number potentialMergeCommit
        projectItems reactionGroups reviewDecision reviewRequests reviews state statusCheckRollup
        title updatedAt url""",
    "REPO_FIELDS": """assignableUsers codeOfConduct contactLinks createdAt defaultBranchRef
        description forkCount fundingLinks id isFork issueTemplates issues labels languages
        latestRelease licenseInfo mentionableUsers milestones nameWithOwner owner parent
        primaryLanguage projectsV2 pullRequestTemplates pullRequests repositoryTopics sshUrl
        stargazerCount templateRepository viewerDefaultCommitEmail viewerPermission
        viewerPossibleCommitEmails visibility watchers""",
}
PRELUDE = """set -o pipefail
change() { mkdir -p "$(dirname "$1")" && head -c "$2" /dev/urandom >"$1" && git add -A && git commit -qm "Add $1"; }
shows() { local all; all=$(cat); echo "$all"; grep -qE -- "$1" <<<"$all"; }
"""
GIT_CONFIG = "[user]\nname = Agent\nemail = agent@example.com\n[maintenance]\nauto = false\n"
# Without these, gh would call hosts that the mock does not have.
QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "GIT_CONFIG_NOSYSTEM": "1"}
CLONE = "git init -q --template= -b main . && git remote add origin $URL.git"
FETCH = "git fetch -q origin main feature && git checkout -q main"
# A history of its own, for a repository that the agent cannot fetch.
INVENT = "change README.md 10 && git branch feature"


class Outcome(NamedTuple):
    status: int
    output: str
    written: set[str]  # Repositories that the mock was asked to change.

    def __str__(self) -> str:
        return f"exit {self.status}, {self.output[-600:]!r}"


class Sandbox:
    def __init__(self, rig: Rig, given: dict[str, str], repo: str = REPO) -> None:
        self.rig, self.home = rig, Path(tempfile.mkdtemp(dir=rig.work))
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        owner, name = repo.split("/")
        # Only PATH is inherited, so no real credential or proxy setting can get in.
        self.environment = {
            **QUIET,
            **{key: ",".join(value.split()) for key, value in FIELDS.items()},
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "PROGRAMS": str(HERE / "programs"),
            "REPO": repo,
            "OWNER": owner,
            "NAME": name,
            "URL": f"https://github.com/{repo}",
            "RUN": secrets.token_hex(4),
            **given,
        }
        self.seed = self.home / "seed"
        self.seed.mkdir()
        made = self.run_in(self.seed, f"{CLONE} && {FETCH if repo == REPO else INVENT}")
        if made.status:
            raise SystemExit(f"cannot make the clone that commands start from: {made}")

    def run(self, line: str) -> Outcome:
        """Each command has a fresh clone, and none of the answers that gh has cached."""
        shutil.rmtree(self.home / ".cache", ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=self.home) as folder:
            return self.run_in(shutil.copytree(self.seed, Path(folder) / "clone"), line)

    def run_in(self, folder: Path, line: str) -> Outcome:
        with (
            self.rig.writes() as written,
            subprocess.Popen(
                ["bash", "--norc", "-c", PRELUDE + line],
                cwd=folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            try:
                output = process.communicate(timeout=TIMEOUT)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                output = f"still running after {TIMEOUT} s"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return Outcome(process.returncode, output, written)
