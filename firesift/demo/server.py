"""A small HTTP server on loopback, on which each stand-in speaks its service's protocol."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay_seconds: float = 0
    # Hang up after this many bytes of the body.
    cut_after: int | None = None


NOT_FOUND = Response(b"<html><title>404 Not Found</title></html>", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up
            raise


class StandIn:
    """Serves `respond` inside a `with` block. Tests set `tamper` to spoil its replies."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.bytes_sent = 0
        self.tamper: Callable[[Request, Response], Response] = lambda _, response: response

    def respond(self, request: Request) -> Response:
        raise NotImplementedError

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                stand_in._serve(self)

            do_POST = do_PATCH = do_HEAD = do_GET  # noqa: N815

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        address = urlsplit(handler.path)
        headers = {name.lower(): value for name, value in handler.headers.items()}
        body = handler.rfile.read(int(headers.get("content-length", 0)))
        request = Request(
            handler.command, address.path, dict(parse_qsl(address.query)), headers, body
        )
        self.requests.append(request)
        response = self.tamper(request, self.respond(request))
        time.sleep(response.delay_seconds)
        handler.close_connection |= response.cut_after is not None
        handler.send_response(response.status)
        for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        if request.method != "HEAD":
            self.bytes_sent += handler.wfile.write(response.body[: response.cut_after])
