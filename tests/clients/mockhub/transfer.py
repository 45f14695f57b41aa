"""Downloads, git smart HTTP and LFS."""

import io
import json
import re
import subprocess
import zipfile

from .shapes import Json
from .wire import Request, Response, as_bytes, as_json, failure
from .world import GIT_ENV, VIEWER, Repo, World, find_repo

# Where GitHub keeps bytes behind signed URLs.
STORAGE = {
    "asset": "release-assets.githubusercontent.com",
    "log": "results-receiver.actions.githubusercontent.com",
    "artifact": "productionresultssa0.blob.core.windows.net",
    "download": "github-cloud.githubusercontent.com",
    "upload": "github-cloud.s3.amazonaws.com",
    "verify": "lfs.github.com",
}
REMOTE_AUTH = "RemoteAuth granted"
LFS = "application/vnd.git-lfs+json"


def redirect(url: str) -> Response:
    return Response(302, headers={"Location": url})


def zipped(name: str, text: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def stored(kind: str, repo: Repo, name: str) -> Response:
    return redirect(f"https://{STORAGE[kind]}/{repo.id}/{name}?token=signed")


class Transfer:
    def __init__(self, world: World) -> None:
        self.world = world

    def stored_bytes(self, repo: Repo, name: str) -> Response:
        text = repo.text(name) + "\n"
        return as_bytes(zipped("test/1_Run.txt", text) if name.endswith(".zip") else text.encode())

    def storage(self, request: Request) -> Response:
        """The signed-URL hosts."""
        if request.host == STORAGE["verify"]:
            return as_json({}, kind=LFS)
        _, key, name = request.path.split("/", 2)
        if not (repo := find_repo(key)):
            return failure(404)
        if name.startswith("lfs/"):
            return self.lfs(request, repo, name.removeprefix("lfs/"))
        request.read.add(repo)
        return self.stored_bytes(repo, name)

    def web(self, request: Request) -> Response:
        """github.com, raw.githubusercontent.com and codeload.github.com."""
        match = re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?(?:/(.*))?", request.path)
        if not match or not (repo := find_repo(match[1])):
            return failure(404)
        rest = match[2] or ""
        if request.host == "github.com":
            if rest in ("info/refs", "git-upload-pack", "git-receive-pack"):
                return self.smart_http(request, repo, rest)
            if rest.startswith("info/lfs/"):
                return self.lfs(request, repo, rest.removeprefix("info/lfs/"))
        request.touch(repo, write=not request.reads_only)
        first, _, tail = re.sub("refs/(heads|tags)/", "", rest).partition("/")
        if request.host == "raw.githubusercontent.com":
            data = self.world.blob(repo, f"{first}:{tail}")
        elif request.host == "codeload.github.com":
            form = "zip" if first.endswith("zip") else "tar.gz"
            data = self.world.git(repo, "archive", f"--format={form}", "--end-of-options", tail)
        else:
            return as_bytes(repo.text(rest).encode(), "text/html")
        if not data:
            return failure(404)
        answer = as_bytes(data)
        if request.host == "codeload.github.com":
            answer.headers["Content-Disposition"] = f"attachment; filename={repo.name}.{form}"
        return answer

    def smart_http(self, request: Request, repo: Repo, rest: str) -> Response:
        env = GIT_ENV | {
            "GIT_PROJECT_ROOT": str(self.world.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "PATH_INFO": f"/{repo.full}.git/{rest}",
            "QUERY_STRING": request.target.partition("?")[2],
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": VIEWER,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "CONTENT_LENGTH": str(len(request.body)),
        }

        def refs() -> set[str]:
            listed = self.world.git(repo, "for-each-ref", "--format=%(refname) %(objectname)")
            return set(listed.decode().splitlines())

        pushing = rest == "git-receive-pack"
        before = refs() if pushing else set()
        output = subprocess.run(
            ["git", "http-backend"], input=request.body, env=env, capture_output=True, check=False
        ).stdout
        changed = {line.split()[0] for line in before ^ refs()} if pushing else set()
        changed = {ref for ref in changed if ref.encode() in request.body}  # Not another push's.
        request.touch(repo, write=bool(changed))
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        status = int(headers.pop("Status", "200" if output else "500")[:3])
        return Response(status, body, headers | {"Transfer-Encoding": "chunked"})

    def lfs(self, request: Request, repo: Repo, rest: str) -> Response:
        store = self.world.lfs_root / repo.full
        request.touch(repo, write=request.method == "PUT" or rest == "locks" and not request.reads_only)
        if rest == "objects/batch":
            batch = json.loads(request.body)
            objects = [self.lfs_object(repo, batch["operation"], o) for o in batch["objects"]]
            return as_json({"transfer": "basic", "objects": objects}, kind=LFS)
        if match := re.fullmatch(r"objects/([0-9a-f]{64})", rest):
            if request.method == "PUT":
                store.mkdir(parents=True, exist_ok=True)
                (store / match[1]).write_bytes(request.body)
                return Response(200)
            exists = (store / match[1]).exists()
            return as_bytes((store / match[1]).read_bytes()) if exists else failure(404)
        return as_json({"locks": [], "ours": [], "theirs": []}, kind=LFS)

    def lfs_object(self, repo: Repo, operation: str, wanted: Json) -> Json:
        def action(name: str, suffix: str = "") -> Json:
            path = f"lfs/objects/{wanted['oid']}{suffix}"
            if name == "verify":
                href = f"https://{STORAGE[name]}/{repo.full}/{path.removeprefix('lfs/')}"
                return {"href": href, "header": {"Authorization": REMOTE_AUTH}}
            return {"href": f"https://{STORAGE[name]}/{repo.id}/{path}?token=signed"}

        actions = {operation: action(operation)}
        if operation == "upload":
            actions["verify"] = action("verify", "/verify")
        return {**wanted, "authenticated": True, "actions": actions}
