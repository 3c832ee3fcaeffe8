"""An empty cache for each test, and a loopback server that plays a host, GitHub or Hugging Face."""

import hashlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from thub import _cache, _download


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append((path, self.headers.get("Range")))
        fault = server.faults.pop(0) if server.faults else None
        if path not in server.files or isinstance(fault, int):
            self.send_error(fault or 404)
            return
        body, start = server.files[path], 0
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        headers = ({"ETag": tag} if server.tags else {}) | server.headers.get(path, {})
        span = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if span and server.ranges and self.headers.get("If-Range", tag) == tag:
            start = int(span[1])
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        self.send_response(206 if start else 200)
        for name, value in (headers | {"Content-Length": len(body) - start}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[start : start + 1000] if fault == "drop" else body[start:])

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """`faults` has the next requests' fates: an HTTP status, or "drop" after 1,000 bytes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.headers, self.requests, self.faults = {}, {}, [], []
        self.tags = self.ranges = True

    def publish(self, repo, files, ref="main"):
        """Serve a commit as Hugging Face does, and return its name."""
        commit, siblings = hashlib.sha1(repr(files).encode()).hexdigest(), []
        for name, body in files.items():
            is_large = name.endswith((".safetensors", ".bin", ".pt"))
            git = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
            tag = hashlib.sha256(body).hexdigest() if is_large else git
            lfs = {"lfs": {"sha256": tag, "size": len(body), "pointerSize": 130}}
            siblings.append({"rfilename": name, "blobId": git, **(lfs if is_large else {})})
            self.files[path := f"/{repo}/resolve/{commit}/{name}"] = body
            self.headers[path] = {"ETag": f'"{tag}"', "X-Repo-Commit": commit}
        listing = json.dumps({"id": repo, "sha": commit, "siblings": siblings}).encode()
        self.files[f"/api/models/{repo}/revision/{ref}"] = listing
        return commit

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "huggingface"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(_cache, "_chosen", None)
    monkeypatch.setattr(_download, "PAUSES", (0, 0))
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def server(monkeypatch):
    server = Server()
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("THUB_GITHUB_URL", server.url)
    yield server
    server.stop()
