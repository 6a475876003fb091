"""Runtimes and models from a server that the test runs on loopback, and one real model from the hub."""

import fcntl
import hashlib
import http.server
import io
import os
import platform
import threading
import zipfile

import pytest

from tests.e2e.harness import ONCE, fake, wait_until
from tests.models import onnx


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append(self.path)
        if self.path not in site.files:
            return self.send_error(404)
        body = site.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if not self.path.endswith("/"):
            site.go_on.wait(30)
        if self.path.endswith("/") or not site.cut_off:
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *args):
        pass


class Site(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.cut_off, self.go_on = (
            {"/simple/onnxruntime/": b""},
            [],
            False,
            threading.Event(),
        )
        self.go_on.set()

    def handle_error(self, request, client_address):
        pass  # a client that the test killed

    def publish(self, version, member="capi/libonnxruntime.so.1", sha256=None):
        wheel = io.BytesIO()
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(member, version)
        name = f"onnxruntime-{version}-cp312-cp312-manylinux_2_28_{platform.machine()}.whl"
        self.files[f"/files/{name}"] = wheel.getvalue()
        digest = sha256 or hashlib.sha256(wheel.getvalue()).hexdigest()
        self.files["/simple/onnxruntime/"] += f'<a href="../../files/{name}#sha256={digest}">{name}</a>'.encode()

    def downloads(self):
        return [path for path in self.requests if not path.endswith("/")]


@pytest.fixture
def site(nndyno, tmp_path):
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        nndyno.env |= {
            "NNDYNO_HOME": str(tmp_path / "home"),
            "PIP_INDEX_URL": f"{address}/simple",
            "HF_ENDPOINT": address,
            "no_proxy": "*",
        }
        yield server
        server.go_on.set()
        server.shutdown()


def installed(nndyno):
    return {
        each["version"]: each["folder"] for each in nndyno.document("runtimes", "list")["runtimes"] if "folder" in each
    }


@pytest.mark.sanitize
def test_install_list_and_remove(nndyno, site):
    for version in ("1.2.9", "1.2.10", "1.20.0"):
        site.publish(version)
    nndyno("runtimes", "install", "onnxruntime@1.2", "onnxruntime@1.20", "onnxruntime@1.2.10")
    assert list(installed(nndyno)) == ["1.2.10", "1.20.0"]
    assert len(site.downloads()) == 2
    assert "it has: 1.2.9, 1.2.10, 1.20.0" in nndyno.refusal("runtimes", "install", "onnxruntime@3")

    in_use = os.open(installed(nndyno)["1.2.10"], os.O_RDONLY)
    fcntl.flock(in_use, fcntl.LOCK_SH)
    assert "in use" in nndyno.refusal("runtimes", "remove", "onnxruntime")
    os.close(in_use)
    nndyno("runtimes", "remove", "onnxruntime@1.2")
    assert list(installed(nndyno)) == ["1.20.0"]
    assert "not installed" in nndyno.refusal("runtimes", "remove", "litert")


@pytest.mark.sanitize
def test_two_installs_at_once_download_once(nndyno, site):
    site.publish("1.2.0")
    site.go_on.clear()
    with (
        nndyno.start("runtimes", "install", "onnxruntime@1.2") as first,
        nndyno.start("runtimes", "install", "onnxruntime@1.2") as second,
    ):
        wait_until(site.downloads)
        assert not installed(nndyno)
        site.go_on.set()
        first.communicate()
        second.communicate()
    assert (first.returncode, second.returncode, len(site.downloads())) == (0, 0, 1)


@pytest.mark.sanitize
def test_a_download_that_is_cut_off_or_killed_installs_nothing(nndyno, site):
    site.publish("1.2.0")
    site.cut_off = True
    assert "cannot download" in nndyno("runtimes", "install", "onnxruntime@1.2", status=3).stderr
    site.cut_off = False
    site.go_on.clear()
    with nndyno.start("runtimes", "install", "onnxruntime@1.2") as killed:
        wait_until(lambda: len(site.downloads()) == 2)
        killed.kill()
    assert not installed(nndyno)
    site.go_on.set()
    nndyno("runtimes", "install", "onnxruntime@1.2")
    assert list(installed(nndyno)) == ["1.2.0"]


@pytest.mark.sanitize
def test_a_damaged_wheel_is_refused(nndyno, site):
    site.publish("1.0.0", sha256="0" * 64)
    site.publish("2.0.0", member="../outside")
    site.publish("3.0.0", member="only_python.py")
    assert "holds no libonnxruntime.so" in nndyno.refusal("runtimes", "install", "onnxruntime@3")
    assert "wrong SHA-256" in nndyno("runtimes", "install", "onnxruntime@1", status=3).stderr
    assert "points outside" in nndyno.refusal("runtimes", "install", "onnxruntime@2")
    assert not installed(nndyno)


def test_offline_downloads_nothing(nndyno, site, any_model):
    assert "nndyno runtimes install onnxruntime@" in nndyno.refusal("bench", any_model, "--offline")
    assert "--offline" in nndyno.refusal("bench", "hf:a/b/net.onnx", "--offline")
    assert "runs executorch 1.6.0 only" in nndyno.refusal("runtimes", "install", "executorch@1.5")
    assert not site.requests


@pytest.mark.sanitize
def test_a_hub_model_comes_once_with_its_weights(nndyno, site, tmp_path):
    onnx.dense(tmp_path / "net.onnx", external_data=True)
    for name in ("net.onnx", "net.onnx.data"):
        site.files[f"/me/repo/resolve/v2/a%20b/{name}"] = (tmp_path / name).read_bytes()
    for _ in range(2):
        (result,) = nndyno.results("bench", "hf:me/repo@v2/a b/net.onnx", "--on", fake(), *ONCE)
    assert result["model"]["sha256"] == hashlib.sha256((tmp_path / "net.onnx").read_bytes()).hexdigest()
    assert len(site.requests) == 2
    assert "HTTP 404" in nndyno.refusal("bench", "hf:me/repo/absent.onnx")
    assert "hf:OWNER/REPO/FILE" in nndyno.refusal("bench", "hf:me/repo/../../x")


def test_the_first_command_of_the_readme(nndyno):
    model = "hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"
    (result,) = nndyno.results(
        "bench", model, "--dim", "batch_size=1", "--dim", "sequence_length=128", "--iterations", 3
    )
    assert result["outputs"][0]["shape"] == [1, 128, 384]
