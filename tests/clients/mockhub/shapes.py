"""The world's objects as REST shows them."""

import re
from typing import Any

from .world import CLONE_TOKEN, OWNER, WHEN, Obj, Repo, World

Json = dict[str, Any]


class Shapes:
    def __init__(self, world: World) -> None:
        self.world = world

    def sha(self, repo: Repo) -> str:
        return str(self.world.all("Commit", repo)[0]["oid"])

    def user(self, login: str) -> Json:
        obj = self.world.find("User", None, login=login) or self.world.all("Organization", None)[0]
        return {**identity(obj), "login": obj["login"], "type": obj.type}

    def team(self) -> Json:
        return {**identity(self.world.all("Team", None)[0]), "name": "Core", "slug": "core"}

    def label(self, obj: Obj) -> Json:
        return {**identity(obj), "name": obj["name"], "color": obj["color"]}

    def repo(self, repo: Repo) -> Json:
        return {
            **identity(self.world.all("Repository", repo)[0]), "name": repo.name,
            "full_name": repo.full, "owner": self.user(OWNER), "private": True, "url": repo.api,
            "html_url": repo.url, "clone_url": f"{repo.url}.git", "default_branch": "main",
            "temp_clone_token": CLONE_TOKEN,
            "description": repo.text("Description"), "permissions": {"admin": True, "push": True, "pull": True},
        }  # fmt: skip

    def issue(self, obj: Obj) -> Json:
        assert obj.repo
        repo, number = obj.repo, obj["number"]
        shape = {
            **identity(obj), "number": number, "state": obj["state"].lower(),
            "title": repo.text(f"{obj.type} title"), "body": repo.text(f"{obj.type} body"),
            "user": self.user("alice"), "labels": [self.label(x) for x in obj["labels"]],
            "url": f"{repo.api}/issues/{number}", "html_url": obj["url"], "repository_url": repo.api,
            "assignees": [], "comments": 1, "created_at": WHEN, "updated_at": WHEN,
        }  # fmt: skip
        if obj.type == "PullRequest":
            shape["pull_request"] = {"url": f"{repo.api}/pulls/{number}", "html_url": obj["url"]}
        return shape

    def pull(self, obj: Obj) -> Json:
        shape = self.issue(obj)
        for end in ("base", "head"):
            home = obj.fields.get(f"{end}Repository", obj).repo
            ref, sha = obj[f"{end}RefName"], obj[f"{end}RefOid"]
            shape[end] = {"ref": ref, "sha": sha, "repo": self.repo(home)}
        return shape

    def release(self, repo: Repo) -> Json:
        obj = self.world.all("Release", repo)[0]
        path = f"releases/{obj['databaseId']}"
        asset = {
            "id": 5,
            "name": "notes.txt",
            "size": 1,
            "state": "uploaded",
            "url": f"{repo.api}/releases/assets/5",
        }
        return {
            **identity(obj), "tag_name": "v1.0.0", "name": "v1.0.0", "body": repo.text("Release"),
            "url": f"{repo.api}/{path}", "html_url": f"{repo.url}/releases/tag/v1.0.0",
            "upload_url": f"https://uploads.github.com/repos/{repo.full}/{path}/assets{{?name,label}}",
            "tarball_url": f"{repo.api}/tarball/v1.0.0", "zipball_url": f"{repo.api}/zipball/v1.0.0",
            "author": self.user("alice"), "created_at": WHEN, "published_at": WHEN, "assets": [asset],
        }  # fmt: skip

    def hit(self, kind: str, repo: Repo, query: str) -> Json:
        if kind == "issues":
            is_pr = re.search(r"\b(is|type):pr\b", query)
            return self.issue(self.world.all("PullRequest" if is_pr else "Issue", repo)[0])
        if kind == "repositories":
            return self.repo(repo)
        return {
            "name": "README.md", "path": "README.md", "sha": self.sha(repo), "repository": self.repo(repo),
            "commit": {"message": repo.text("Commit")},
            "text_matches": [{"fragment": repo.text("Code"), "matches": [{"text": "Code", "indices": [0, 4]}]}],
        }  # fmt: skip


def identity(obj: Obj) -> Json:
    return {"id": obj["databaseId"], "node_id": obj["id"]}
