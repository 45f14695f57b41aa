"""The REST API."""

import base64
import hashlib
import json
import re
from typing import Any
from urllib.parse import urlencode

from .shapes import Shapes
from .transfer import redirect, stored
from .wire import Request, Response, as_bytes, as_json, failure
from .world import (
    OWNER,
    REPOS,
    SECRETS,
    VIEWER,
    WHEN,
    Obj,
    Repo,
    find_repo,
    search_scope,
)


class Rest(Shapes):
    def api(self, request: Request) -> Response:
        """api.github.com and uploads.github.com."""
        match = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)", request.path)
        if not match:
            answer = self.outside(request)
        elif repo := find_repo(match[1] or match[2]):
            request.touch(repo, write=not request.reads_only)
            answer = self.inside(request, repo, match[3].strip("/").split("/"))
        else:
            return failure(404)
        if not isinstance(answer, Response):
            answer = as_json(answer, 201 if request.method == "POST" else 200)
        if request.reads_only and answer.status == 200:
            answer.headers["ETag"] = etag = f'W/"{hashlib.sha256(answer.body).hexdigest()}"'
            if request.headers.get("if-none-match") == etag:
                return Response(304, headers={"ETag": etag})
        return answer

    def outside(self, request: Request) -> Any:
        match request.path.strip("/").split("/"):
            case [""] | ["meta"]:
                return {"current_user_url": "https://api.github.com/user"}
            case ["user"]:
                return self.user(VIEWER)
            case ["users" | "orgs", login]:
                return self.user(login)
            case ["rate_limit"]:
                rate = {"limit": 5000, "remaining": 4999, "used": 1, "reset": 2000000000}
                return {
                    "resources": dict.fromkeys(("core", "graphql", "search"), rate),
                    "rate": rate,
                }
            case ["search", kind]:
                scope = search_scope(request.query.get("q", ""))
                request.read.update(scope)
                items = [self.hit(kind, repo, request.query.get("q", "")) for repo in scope]
                return {"total_count": len(items), "incomplete_results": False, "items": items}
            case ["orgs", _, "teams"]:
                return [self.team()]
            case [*_, "repos" | "starred" | "subscriptions" | "repositories"] if request.reads_only:
                request.read.add(SECRETS)
                return [self.repo(SECRETS)]
            case [*_, "issues" | "notifications" | "events" | "received_events"]:
                request.read.add(SECRETS)
                return [self.issue(self.world.all("Issue", SECRETS)[0])]
        return {"id": 1}

    def inside(self, request: Request, repo: Repo, parts: list[str]) -> Any:
        world, accept = self.world, request.headers.get("accept", "")
        if parts[0] == "compare" and ":" in request.path:  # `owner:branch` of a fork
            request.read.add(repo := SECRETS)
        for number in re.findall(rb'issue_id"\s*:\s*(\d+)', request.body):  # Sub-issues, blockers.
            request.written.update(r for r in REPOS if world.find("Issue", r, databaseId=int(number)))
        if request.method == "DELETE":
            return Response(204)
        match parts:
            case [""]:
                return self.repo(repo)
            case ["forks"] | ["issues", _, "parent" | "sub_issues" | "timeline"]:
                request.read.add(SECRETS)
                other = self.issue(world.all("Issue", SECRETS)[0])
                return {
                    "forks": [self.repo(SECRETS)],
                    "parent": other,
                    "sub_issues": [other],
                    "timeline": [{"event": "cross-referenced", "source": {"issue": other}}],
                }[parts[-1]]
            case ["issues" | "pulls" as kind]:
                found = world.all("Issue", repo) if kind == "issues" else []
                found = found + world.all("PullRequest", repo)
                return (
                    self.listing(request, repo, kind, found) if request.reads_only else self.issue(found[0])
                )
            case ["pulls", _] | ["compare", *_] if re.search("diff|patch", accept):
                return as_bytes(world.git(repo, "diff", "seed/main", "seed/feature"), "text/plain")
            case ["pulls", number] if obj := world.find("PullRequest", repo, number=number):
                return self.pull(obj)
            case ["issues", _, "labels"]:
                return [self.label(world.all("Label", repo)[0])]
            case ["issues", number] if number.isdigit():
                obj = world.find("Issue", repo, number=number) or world.find(
                    "PullRequest", repo, number=number
                )
                return self.issue(obj) if obj else failure(404)
            case ["readme"] | ["contents", _, *_] if request.reads_only:
                path = "/".join(parts[1:]) or "README.md"
                if not (data := self.world.blob(repo, f"{request.query.get('ref', 'main')}:{path}")):
                    return failure(404)
                if "raw" in accept:
                    return as_bytes(data, "text/plain")
                return {
                    "type": "file", "name": path.rpartition("/")[2], "path": path,
                    "size": len(data), "encoding": "base64", "content": base64.b64encode(data).decode(),
                    "download_url": f"https://raw.githubusercontent.com/{repo.full}/main/{path}?token=signed",
                }  # fmt: skip
            case ["tarball" | "zipball" as kind, *ref]:
                form = "legacy.tar.gz" if kind == "tarball" else "legacy.zip"
                name = "/".join(ref) or "main"
                return redirect(f"https://codeload.github.com/{repo.full}/{form}/{name}?token=signed")
            case ["rules", "branches", *_]:
                return []
            case ["labels"] if request.reads_only:
                return [self.label(label) for label in world.all("Label", repo)]
            case ["git", "ref" | "refs", _, *_]:
                return {"ref": "/".join(["refs", *parts[2:]]), "object": {"sha": self.sha(repo)}}
            case ["releases", "assets", _] if "octet-stream" in accept:
                return stored("asset", repo, "notes.txt")
            case ["releases", _, "assets"] if not request.reads_only:
                return self.release(repo)["assets"][0]
            case ["releases", "tags", tag] if tag != "v1.0.0":
                return failure(404)
            case ["releases"] if request.reads_only:
                return [self.release(repo)]
            case ["releases", *_]:
                return self.release(repo)
            case ["actions", *rest]:
                return self.actions(request, repo, rest)
        item = {"id": 1, "body": repo.text("/".join(parts)), "html_url": repo.url}
        return [item] if request.reads_only and parts[-1].endswith("s") else item

    def actions(self, request: Request, repo: Repo, parts: list[str]) -> Any:
        done = {
            "status": "completed",
            "conclusion": "failure",
            "started_at": WHEN,
            "completed_at": WHEN,
        }
        workflow = {"id": 6, "name": "CI", "path": ".github/workflows/ci.yml", "state": "active"}
        url = f"{repo.api}/actions/runs/7"
        run = {
            **done, "id": 7, "name": "CI", "display_title": repo.text("Run"), "workflow_id": 6,
            "run_number": 1, "run_attempt": 1, "event": "push", "head_branch": "feature",
            "head_sha": self.sha(repo), "created_at": WHEN, "updated_at": WHEN, "url": url,
            "jobs_url": f"{url}/jobs", "html_url": f"{repo.url}/actions/runs/7",
            "head_repository": {"name": repo.name, "owner": {"login": OWNER}},
        }  # fmt: skip
        job = {
            **done,
            "id": 8,
            "run_id": 7,
            "name": "test",
            "steps": [{**done, "name": "Run", "number": 1}],
        }
        artifact = {
            "id": 9,
            "name": "build",
            "archive_download_url": f"{repo.api}/actions/artifacts/9/zip",
        }
        match parts:
            case [*_, "dispatches"]:
                if json.loads(request.body or "{}").get("return_run_details"):
                    return as_json({"workflow_run_id": 7, "run_url": url, "html_url": run["html_url"]})
                return Response(204)
            case _ if not request.reads_only:
                return {}
            case [kind, *_, "logs"]:
                return stored("log", repo, "job.txt" if kind == "jobs" else "logs.zip")
            case ["artifacts", _, "zip"]:
                return stored("artifact", repo, "build.zip")
            case ["caches"]:
                cache = {"id": 10, "key": "cargo", "created_at": WHEN, "last_accessed_at": WHEN}
                return {"total_count": 1, "actions_caches": [cache]}
            case [*_, "runs"]:
                return {"total_count": 1, "workflow_runs": [run]}
            case [*_, "jobs" | "workflows" | "artifacts" as kind]:
                item = {"jobs": job, "workflows": workflow, "artifacts": artifact}[kind]
                return {"total_count": 1, kind: [item]}
            case ["runs" | "jobs" | "workflows" as kind, *_]:
                return {"runs": run, "jobs": job, "workflows": workflow}[kind]
        return {"total_count": 0}

    def listing(self, request: Request, repo: Repo, kind: str, found: list[Obj]) -> Response:
        query = request.query
        state, labels = query.get("state", "open"), set(query.get("labels", "").split(",")) - {""}
        found = [
            o for o in found
            if state in ("all", o["state"].lower()) and labels <= {x["name"] for x in o["labels"]}
        ]  # fmt: skip
        size, page = max(1, int(query.get("per_page", 30))), int(query.get("page", 1))
        shape = self.pull if kind == "pulls" else self.issue
        answer = as_json([shape(o) for o in found[(page - 1) * size : page * size]])
        if page < (last := -(-len(found) // size)):  # As on GitHub, links go by repository id.
            base = f"https://api.github.com/repositories/{repo.id}/{kind}"
            answer.headers["Link"] = ", ".join(
                f'<{base}?{urlencode({**query, "page": n})}>; rel="{rel}"'
                for rel, n in (("next", page + 1), ("last", last))
            )
        return answer
