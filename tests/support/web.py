"""A loopback HTTP server for corpora, with validators and ranges, that can be told to misbehave."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class CorpusServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # by path: bytes, a JSON value, or a function from the request's target to one of those
        self.faults = []  # for the next requests: a status, or "half"
        self.validator, self.retry_after = "ETag", "0"
        self.requests = []  # (target, headers, status)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def statuses(self):
        return [status for _, _, status in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = server.faults.pop(0) if server.faults else None
        body = server.files.get(self.path.partition("?")[0])
        if isinstance(fault, int) or body is None:
            return self.reply(fault or 404, {"X-Error-Code": "EntryNotFound", "Retry-After": server.retry_after}, b"")
        body = body(self.path) if callable(body) else body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        digest = hashlib.sha256(body)
        dated = f"Mon, 01 Jan 2024 00:{digest.digest()[0] % 60:02d}:{digest.digest()[1] % 60:02d} GMT"
        version = f'"{digest.hexdigest()}"' if server.validator == "ETag" else dated
        headers = {server.validator: version} if server.validator else {}
        if commit := next((part for part in self.path.split("/") if len(part) == 40), None):
            headers["X-Repo-Commit"] = commit
        if version in (self.headers["If-None-Match"], self.headers["If-Modified-Since"]):
            return self.reply(304, headers, b"")
        if self.headers["Range"] and self.headers["If-Range"] == version:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            return self.reply(206, headers, body[start:], fault)
        return self.reply(200, headers, body, fault)

    do_HEAD = do_POST = do_GET

    def reply(self, status, headers, body, fault=None):
        self.server.requests.append((self.path, self.headers, status))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if fault == "half" else body)

    def log_message(self, *_):
        pass
