"""A package index and a model hub on loopback, with the faults of real ones."""

import hashlib
import http.server
import io
import platform
import threading
import zipfile
from contextlib import contextmanager

PROXY_PAGE = b"<!DOCTYPE html><html><body>Please sign in. <a href='/help'>Help</a></body></html>" + b" " * 40_000


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, headers=()):
        self.send_response(status)
        for key, value in (self.server.headers | dict(headers)).items():
            self.send_header(key, str(value))
        self.end_headers()

    def do_HEAD(self):
        site = self.server
        site.logins.add(self.headers["Authorization"])
        if site.login and self.headers["Authorization"] != site.login:
            self.answer(401)
        elif self.path in site.refusals:
            self.answer(*site.refusals[self.path])
        elif self.path in site.redirects:
            self.answer(302, site.redirects[self.path])
        elif self.path not in site.files:
            self.answer(404)
        elif self.command == "HEAD":
            self.answer(200, {"Content-Length": len(site.files[self.path]), **site.tags.get(self.path, {})})
        else:
            self.send_file(site.files[self.path])

    def do_GET(self):
        self.server.requests.append(self.path)
        self.do_HEAD()

    def send_file(self, body):
        site = self.server
        faults = site.faults.get(self.path.rsplit(".", 1)[-1], [])
        fault = faults.pop(0) if faults else None
        if fault == "busy":
            return self.answer(503)
        if fault == "silent":
            return self.rfile.read()  # until the client gives up
        status, headers = 200, {}
        if fault == "page":
            body = PROXY_PAGE
        elif self.headers["Range"] and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            site.resumed_at.append(start)
            if start >= len(body):
                return self.answer(416)
            status, headers = 206, {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            body = body[start:]
        half = len(body) // 2
        body = {"short": body[:half], "changed": body[:-1] + bytes([body[-1] ^ 1])}.get(fault, body)
        self.answer(status, {"Content-Length": len(body), **headers})
        self.wfile.write(body[:half])
        if not self.path.endswith("/"):
            site.go_on.wait(30)
        if fault != "cut":
            self.wfile.write(body[half:])

    def log_message(self, *args):
        pass


class Site(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.tags, self.redirects = {"/simple/onnxruntime/": b""}, {}, {}
        self.faults = {}  # by a file's extension: what goes wrong with each of the next downloads
        self.headers, self.refusals = {}, {}  # of every answer; and by path, a status and its headers
        self.login = None  # the Authorization that it asks for
        self.requests, self.resumed_at, self.logins = [], [], set()
        self.go_on = threading.Event()
        self.go_on.set()

    def handle_error(self, request, client_address):
        pass  # a client that the test killed

    def publish(
        self,
        version,
        member="capi/libonnxruntime.so.1",
        sha256=None,
        storage=None,
        attributes="",
        package="onnxruntime",
        content=None,
    ):
        wheel = io.BytesIO()
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(member, content or version)
        name = f"{package.replace('-', '_')}-{version}-cp312-cp312-manylinux_2_28_{platform.machine()}.whl"
        (storage or self).files[f"/files/{name}"] = wheel.getvalue()
        digest = hashlib.sha256(wheel.getvalue()).hexdigest() if sha256 is None else sha256
        link = f"{storage.address if storage else '../..'}/files/{name}#sha256={digest}"
        page = f"/simple/{package}/"
        self.files[page] = self.files.get(page, b"") + f'<a href="{link}" {attributes}>{name}</a>'.encode()

    def upload(self, path, body, storage=None):
        """With `storage` it is a file in Git LFS, to which the hub redirects."""
        (storage or self).files[path] = body
        if storage:
            tag = hashlib.sha256(body).hexdigest()
            linked = {"X-Linked-Etag": f'"{tag}"', "X-Linked-Size": len(body)}
            self.redirects[path] = {"Location": storage.address + path, "Content-Length": 0, **linked}
        else:
            tag = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
            self.tags[path] = {"ETag": f'W/"{tag}"'}

    def push(self, commit, files, storage=None):
        """Moves the main branch of me/repo."""
        self.headers["X-Repo-Commit"] = commit
        for name, body in files.items():
            for revision in ("main", commit):
                self.upload(f"/me/repo/resolve/{revision}/{name}", body, storage)

    def downloads(self):
        return [path for path in self.requests if not path.endswith("/")]


@contextmanager
def serving(tls=None):
    with Site() as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
            site.address = site.address.replace("http", "https")
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield site
        finally:
            site.go_on.set()
            site.shutdown()
