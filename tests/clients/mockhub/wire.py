"""Requests and responses as the handlers see them."""

import json
import posixpath
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from .world import Repo


@dataclass
class Request:
    method: str
    host: str
    target: str
    headers: dict[str, str]  # lower-case names
    body: bytes  # de-chunked and decompressed
    read: set[Repo] = field(default_factory=set)
    written: set[Repo] = field(default_factory=set)

    @property
    def path(self) -> str:
        """Decoded and normalised: the worst case for a proxy that checks the raw path."""
        return posixpath.normpath("/" + unquote(self.target.partition("?")[0]).lstrip("/"))

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def reads_only(self) -> bool:
        return self.method in ("GET", "HEAD")

    def touch(self, repo: Repo, write: bool) -> None:
        (self.written if write else self.read).add(repo)


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def as_json(value: Any, status: int = 200, kind: str = "application/json") -> Response:
    return Response(status, json.dumps(value).encode(), {"Content-Type": f"{kind}; charset=utf-8"})


def as_bytes(body: bytes, kind: str = "application/octet-stream") -> Response:
    return Response(200, body, {"Content-Type": kind})


def failure(status: int, message: str = "Not Found") -> Response:
    return as_json({"message": message, "status": str(status)}, status)
