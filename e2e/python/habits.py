"""Imitates the habits of hosted catalogs, in a proxy before Iceberg's REST servlet."""

import http.client
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, unquote, urlsplit

from servers import SECRETS

# Tokens and credentials are taken for longer than they say, or a slow machine would fail a test.
LIFETIME_SECONDS = 5
ACCEPTED_SECONDS = 12

Reply = tuple[int, dict[str, str], bytes]


def error(code: int, kind: str, message: str) -> Reply:
    body = {"error": {"code": code, "type": kind, "message": message}}
    return code, {}, json.dumps(body).encode()


def is_valid(token: str) -> bool:
    """A token is the time at which it was given."""
    return token.isdigit() and time.time() < int(token) / 1000 + ACCEPTED_SECONDS


def new_token() -> str:
    return str(int(time.time() * 1000))


class Proxy:
    """Passes requests on to a port of loopback."""

    def __init__(self, upstream: str) -> None:
        self.upstream = urlsplit(upstream).netloc
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def relay(self) -> None:
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                code, headers, body = answer(self.command, self.path, dict(self.headers), sent)
                self.send_response(code)
                if self.command != "HEAD" or "Content-Length" not in headers:
                    headers["Content-Length"] = str(len(body))
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

            do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = relay

            def log_message(self, *_: Any) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # A client that was killed.
        self.uri = f"http://127.0.0.1:{self.server.server_port}"

    def answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Reply:
        connection = http.client.HTTPConnection(self.upstream)
        try:
            left_out = ("accept-encoding", "expect")
            plain = {key: value for key, value in headers.items() if key.lower() not in left_out}
            connection.request(method, path, body, plain)
            reply = connection.getresponse()
            own = ("connection", "transfer-encoding", "date", "server")
            kept = {key: value for key, value in reply.getheaders() if key.lower() not in own}
            return reply.status, kept, reply.read()
        finally:
            connection.close()

    def __enter__(self) -> Self:
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.shutdown()
        self.server.server_close()


class VendedStorage(Proxy):
    """S3, for those alone whose session token is valid."""

    refused = 0

    def answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Reply:
        lower = {key.lower(): value for key, value in headers.items()}
        if is_valid(lower.get("x-amz-security-token", "")):
            return super().answer(method, path, headers, body)
        self.refused += 1
        return 400, {}, b"<Error><Code>ExpiredToken</Code><Message>Expired</Message></Error>"


@dataclass
class Habits:
    """What a server does that the servlet does not. A test may change them while it runs."""

    flat_and_strict: bool = False
    purge: bool | None = None
    lacks: tuple[str, ...] = ()
    soft_delete: bool = False
    hides_history: bool = False
    only_database: str | None = None
    oauth: bool = False
    vends: VendedStorage | None = None
    throttles: bool = False
    forbidden: set[str] = field(default_factory=set)
    corrupt: set[str] = field(default_factory=set)
    undroppable: str | None = None


class Catalog(Proxy):
    def __init__(self, upstream: str, habits: Habits) -> None:
        super().__init__(upstream)
        self.habits = habits
        self.requests: list[tuple[str, str, int]] = []

    def answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Reply:
        if path.startswith("/v1/oauth/tokens"):
            reply = self.token(parse_qs(body.decode()))
        else:
            sent = json.loads(body) if body else {}
            reply = self.refusal(method, path, headers, sent) or self.edit(
                super().answer(method, path, headers, body)
            )
        self.requests.append((method, unquote(urlsplit(path).path), reply[0]))
        return reply

    @staticmethod
    def token(form: dict[str, list[str]]) -> Reply:
        if form.get("client_secret") != [SECRETS["CATALOG_PASSWORD"]]:
            return 401, {}, b'{"error": "invalid_client", "error_description": "Unknown client"}'
        token = {
            "access_token": new_token(),
            "token_type": "bearer",
            "expires_in": LIFETIME_SECONDS,
        }
        return 200, {}, json.dumps(token).encode()

    def refusal(self, method: str, path: str, headers: dict[str, str], sent: Any) -> Reply | None:
        habits = self.habits
        parts = [unquote(part) for part in urlsplit(path).path.split("/")[2:]]
        named = parts[1].split("\x1f") if len(parts) > 1 and parts[0] == "namespaces" else []
        namespace = named or (sent.get("namespace", []) if parts == ["namespaces"] else [])
        table = parts[3] if len(parts) > 3 and parts[2] == "tables" else None
        drops = method == "DELETE" and table is not None
        if habits.oauth and not is_valid(headers.get("Authorization", "").removeprefix("Bearer ")):
            return error(401, "NotAuthorizedException", "The token has expired")
        if habits.throttles and table:
            return error(429, "TooManyRequestsException", "Slow down")
        if habits.only_database and namespace not in ([], [habits.only_database]):
            return error(403, "ForbiddenException", "No privilege on this namespace")
        if table in habits.forbidden:
            return error(403, "ForbiddenException", "No privilege TABLE_READ")
        if table in habits.corrupt:
            return error(500, "RuntimeIOException", "Cannot parse its metadata")
        if drops and habits.undroppable and re.fullmatch(habits.undroppable, table or ""):
            return error(403, "ForbiddenException", "No privilege TABLE_DROP")
        if habits.flat_and_strict and (
            len(namespace) > 1 or not re.fullmatch("[a-z0-9][a-z0-9_]*", sent.get("name", "x"))
        ):
            return error(400, "BadRequestException", "The name is not valid")
        if drops and habits.purge is not None and habits.purge != ("purgeRequested=true" in path):
            return error(400 if habits.purge else 403, "Exception", "Not this kind of drop")
        if habits.soft_delete and method == "DELETE" and len(parts) == 2:
            return error(409, "NamespaceNotEmptyException", "It has soft-deleted tables")
        return None

    def edit(self, reply: Reply) -> Reply:
        code, headers, body = reply
        if code != 200 or not body:
            return reply
        habits = self.habits
        content = json.loads(body)
        if "endpoints" in content:
            content["endpoints"] = [e for e in content["endpoints"] if not e.endswith(habits.lacks)]
        if "metadata" in content and habits.hides_history:
            metadata = content["metadata"]
            for key in ("snapshots", "snapshot-log"):
                metadata[key] = [
                    each
                    for each in metadata.get(key, [])
                    if each["snapshot-id"] == metadata.get("current-snapshot-id")
                ]
        if "metadata" in content and habits.vends:
            token = new_token()
            content["config"] = {
                "s3.endpoint": habits.vends.uri,
                "s3.access-key-id": "vended",
                "s3.secret-access-key": "vended",
                "s3.session-token": token,
                "s3.session-token-expires-at-ms": str(int(token) + LIFETIME_SECONDS * 1000),
            }
        return code, headers, json.dumps(content).encode()
