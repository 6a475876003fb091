"""Runtimes and models from a server that the test runs on loopback, and one real model from the hub."""

import base64
import fcntl
import hashlib
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from tests.devices.ssh import free_port, program
from tests.e2e.harness import ONCE, fake, wait_until
from tests.e2e.servers import PROXY_PAGE, serving
from tests.models import onnx, text

INSTALL = ("runtimes", "install", "onnxruntime@1.2")
MODEL = "hf:me/repo/net.onnx"


@pytest.fixture
def site(nndyno, tmp_path):
    with serving() as server:
        theirs = ("PIP_", "HF_", "HUGGING", "XDG_", "VIRTUAL_ENV", "CONDA_PREFIX")
        nndyno.env = {key: value for key, value in nndyno.env.items() if not key.startswith(theirs)} | {
            "HOME": str(tmp_path / "user"),
            "NNDYNO_HOME": str(tmp_path / "home"),
            "PIP_INDEX_URL": f"{server.address}/simple",
            "HF_ENDPOINT": server.address,
            "no_proxy": "*",
        }
        yield server


@pytest.fixture
def storage():
    """Another origin."""
    with serving() as server:
        yield server


@pytest.fixture
def repository(site, storage, tmp_path):
    """A model in Git, and its weights in Git LFS. Returns their bytes by name."""
    onnx.dense(tmp_path / "net.onnx", external_data=True)
    files = {name: (tmp_path / name).read_bytes() for name in ("net.onnx", "net.onnx.data")}
    for revision in ("main", "refs%2Fpr%2F1"):
        site.upload(f"/me/repo/resolve/{revision}/net.onnx", files["net.onnx"])
        site.upload(f"/me/repo/resolve/{revision}/net.onnx.data", files["net.onnx.data"], storage)
    return files


def cached(nndyno):
    return {path.name: path.read_bytes() for path in nndyno.folder.glob("home/models/me/repo/resolve/main/*")}


def said(nndyno, *args, status=0):
    done = nndyno(*args, status=status)
    return " ".join((done.stdout + done.stderr).split())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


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
    site.faults["whl"] = ["cut", *["busy"] * 9]
    assert "cannot download" in nndyno(*INSTALL, "--timeout", "1s", status=3).stderr
    site.faults.clear()
    site.requests.clear()
    site.go_on.clear()
    with nndyno.start(*INSTALL) as killed:
        wait_until(site.downloads)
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
    assert {file["name"]: file["sha256"] for file in result["model"]["files"]} == {
        name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in ("net.onnx", "net.onnx.data")
    }
    assert len(site.requests) == 2
    assert "HTTP 404" in nndyno.refusal("bench", "hf:me/repo/absent.onnx")
    assert "hf:OWNER/REPO/FILE" in nndyno.refusal("bench", "hf:me/repo/../../x")


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", ["page", "changed"])
@pytest.mark.parametrize("name", ["net.onnx", "net.onnx.data"])
def test_a_wrong_file_is_not_kept(nndyno, site, storage, repository, name, fault):
    site.faults = storage.faults = {name.split(".")[-1]: [fault] * 2}
    assert ("web page" if fault == "page" else "has the wrong") in said(nndyno, "inspect", MODEL, status=3)
    assert name not in cached(nndyno)
    nndyno("inspect", MODEL)
    assert cached(nndyno) == repository


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("faults", "resumed_at"),
    [(["busy"], []), (["cut", "short"], [16384, 24576]), (["cut", "no ranges"], []), (["cut", "page"], [])],
)
def test_a_download_is_tried_again_from_where_it_stopped(nndyno, storage, repository, faults, resumed_at):
    storage.faults["data"] = faults
    nndyno("inspect", MODEL)
    assert (cached(nndyno), storage.resumed_at) == (repository, resumed_at)


@pytest.mark.sanitize
def test_a_silent_server_meets_the_timeout_and_the_next_run_resumes(nndyno, storage, repository):
    storage.faults["data"] = ["cut", "silent"]
    assert "raise --timeout" in said(nndyno, "bench", MODEL, "--timeout", "1s", status=3)
    nndyno("inspect", MODEL)
    assert cached(nndyno) == repository and storage.resumed_at == [16384]


@pytest.mark.sanitize
@pytest.mark.parametrize("damage", [lambda _: PROXY_PAGE, lambda data: data[:99], lambda data: data[:-1] + b"!"])
@pytest.mark.parametrize("name", ["net.onnx", "net.onnx.data"])
def test_what_was_cached_unchecked_is_checked_once(nndyno, site, repository, tmp_path, name, damage):
    for each, data in repository.items():
        write(tmp_path / "home/models/me/repo/resolve/main" / each, damage(data) if each == name else data)
    nndyno("inspect", MODEL)
    assert (cached(nndyno), [Path(path).name for path in site.downloads()]) == (repository, [name])
    site.logins.clear()
    assert not nndyno("inspect", MODEL).stderr and not site.logins


@pytest.mark.sanitize
def test_offline_says_what_it_cannot_check(nndyno, site, repository, tmp_path):
    nndyno.env["HF_HUB_OFFLINE"] = "1"
    assert "HF_HUB_OFFLINE forbids" in said(nndyno, "inspect", MODEL, status=2)
    for name, data in repository.items():
        write(tmp_path / "home/models/me/repo/resolve/main" / name, data)
    assert "net.onnx.data was not checked" in said(nndyno, "inspect", MODEL)
    write(tmp_path / "home/models/me/repo/resolve/main/net.onnx.data", PROXY_PAGE)
    assert "is a web page" in said(nndyno, "inspect", MODEL, status=2)
    assert not site.logins


@pytest.mark.sanitize
def test_the_hubs_own_spellings(nndyno, site, repository):
    for name in ("hf://me/repo@refs/pr/1", "hf:me/repo@refs%2Fpr%2F1", "hf://models/me/repo@refs/pr/1"):
        nndyno("inspect", f"{name}/net.onnx")
    assert site.downloads() == [f"/me/repo/resolve/refs%2Fpr%2F1/{name}" for name in repository]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("variables", "file"),
    [
        ({}, "user/.cache/huggingface/token"),
        ({"XDG_CACHE_HOME": "xdg"}, "xdg/huggingface/token"),
        ({"HF_HOME": "~/hf"}, "user/hf/token"),
        ({"HF_HOME": "hf", "HF_TOKEN_PATH": "mine"}, "mine"),
    ],
)
def test_the_token_of_a_login_goes_to_the_hub_alone(nndyno, site, storage, repository, tmp_path, variables, file):
    site.login = "Bearer secret"
    nndyno.env |= variables
    assert "hf auth login" in said(nndyno, "inspect", MODEL, status=2)
    write(tmp_path / file, "secret\n")
    nndyno("inspect", MODEL)
    assert storage.logins == {None}


@pytest.mark.sanitize
def test_a_full_disk_is_not_blamed_on_the_network(nndyno, repository, tmp_path):
    nndyno.program = program(tmp_path / "limited", f'trap "" XFSZ; ulimit -f 8; exec {nndyno.program} "$@"')
    message = said(nndyno, "inspect", MODEL, status=3)
    assert "File too large; make room" in message and "network" not in message


@pytest.mark.sanitize
def test_a_proxys_page_is_neither_an_index_nor_a_wheel(nndyno, site):
    site.publish("1.2.0", sha256="")
    site.faults = {"/simple/onnxruntime/": ["page"], "whl": ["page"] * 2}
    for _ in site.faults:
        assert "web page" in said(nndyno, *INSTALL, status=3)
    nndyno(*INSTALL)


@pytest.mark.sanitize
def test_only_an_exact_pin_takes_a_yanked_wheel(nndyno, site):
    site.publish("1.2.0")
    site.publish("1.2.1", attributes='data-yanked="broken"')
    nndyno(*INSTALL)
    assert list(installed(nndyno)) == ["1.2.0"]
    assert "yanked" in said(nndyno, "runtimes", "install", "onnxruntime@1.2.1")
    assert list(installed(nndyno)) == ["1.2.0", "1.2.1"]


@pytest.mark.sanitize
def test_each_pip_conf_overrides_those_before_it(nndyno, site, tmp_path):
    index = nndyno.env.pop("PIP_INDEX_URL")
    nndyno.env |= {"VIRTUAL_ENV": "venv", "PIP_CONFIG_FILE": "named"}
    places = ["user/.pip/pip.conf", "user/.config/pip/pip.conf", "venv/pip.conf", "named"]
    for number, place in enumerate(places):
        write(tmp_path / place, f"# mine\n[global]\nindex_url : {site.address}/{number}\n[list]\nindex-url = none")
        assert "HTTP 404" in nndyno.refusal(*INSTALL)
        assert site.requests[-1] == f"/{number}/onnxruntime/"
    site.publish("1.2.0")
    write(
        tmp_path / "named", f"[install]\nindex-url={site.address}/a\nextra-index-url =\n  {site.address}/b\n  {index}"
    )
    nndyno(*INSTALL)
    assert site.requests[-4:-1] == [f"/{name}/onnxruntime/" for name in ("a", "b", "simple")]


@pytest.mark.sanitize
def test_an_indexs_login_goes_to_it_alone_and_is_not_shown(nndyno, site, storage):
    site.login = "Basic " + base64.b64encode(b"me@work:secret/1").decode()
    site.publish("1.1.0", storage=site)
    site.publish("1.2.0", storage=storage)
    site.publish("1.3.0")
    path = list(site.files)[-1]
    storage.files[path], site.redirects[path] = site.files[path], {"Location": storage.address + path}
    index = nndyno.env["PIP_INDEX_URL"]
    nndyno.env["PIP_INDEX_URL"] = index.replace("//", "//me:secret@")
    assert "secret" not in said(nndyno, *INSTALL, status=2)
    nndyno.env["PIP_INDEX_URL"] = index.replace("//", "//me@work:secret%2F1@")
    assert "secret" not in said(nndyno, *INSTALL, "onnxruntime@1.1", "onnxruntime@1.3")
    assert (len(storage.downloads()), storage.logins) == (2, {None})


@pytest.fixture
def tls(tmp_path):
    """With a certificate that only the file `cert` vouches for."""
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    return context


@pytest.mark.sanitize
def test_a_trusted_host_is_not_checked_and_passes_on_neither_trust_nor_login(nndyno, site, tls):
    with serving(tls) as private, serving(tls) as other:
        private.publish("1.2.0")
        path = list(private.files)[-1]
        other.files[path], private.redirects[path] = private.files[path], {"Location": other.address + path}
        private.login = "Basic " + base64.b64encode(b"me:secret").decode()
        nndyno.env["PIP_INDEX_URL"] = f"{private.address}/simple".replace("//", "//me:secret@")
        nndyno.env["PIP_TRUSTED_HOST"] = f"elsewhere 127.0.0.1:{private.server_port}"
        assert "set SSL_CERT_FILE" in said(nndyno, *INSTALL, status=3)
        assert private.downloads() and not other.requests
        nndyno.env["PIP_TRUSTED_HOST"] = "127.0.0.1"
        nndyno(*INSTALL)
        assert other.logins == {None}


@pytest.mark.sanitize
@pytest.mark.parametrize("form", ["folder", "file address", "wheel", "page"])
def test_runtimes_come_from_find_links_with_no_index(nndyno, site, tmp_path, form):
    for version, package in [("1.2.0", "onnxruntime"), ("1.2.1", "onnxruntime"), ("1.2.9", "onnxruntime-gpu")]:
        site.publish(version, package=package)
    site.files["/flat/all.html"] = site.files["/simple/onnxruntime/"] + site.files["/simple/onnxruntime-gpu/"]
    wheels = tmp_path / "100%#wheels"
    for path in filter(lambda path: path.endswith(".whl"), site.files):
        write(wheels / Path(path).name, site.files[path])
    nndyno.env["PIP_NO_INDEX"] = "1"
    assert "no-index is set" in nndyno.refusal(*INSTALL)
    place = {"folder": wheels.name, "file address": wheels.as_uri(), "page": f"{site.address}/flat/all.html"}
    nndyno.env["PIP_FIND_LINKS"] = f"absent {place.get(form, next(wheels.glob('*-1.2.1-*')))}"
    nndyno(*INSTALL)
    assert list(installed(nndyno)) == ["1.2.1"] and len(site.requests) == (2 if form == "page" else 0)


@pytest.mark.sanitize
def test_an_index_has_what_find_links_lacks(nndyno, site, tmp_path):
    site.publish("1.2.0")
    nndyno.env["PIP_FIND_LINKS"] = str(tmp_path)
    nndyno(*INSTALL)
    assert "it has: 1.2.0" in nndyno.refusal("runtimes", "install", "onnxruntime@3")


@pytest.mark.sanitize
def test_a_repositorys_files_come_from_one_commit(nndyno, site, storage, tmp_path):
    versions = []
    for width in (8, 16):
        (tmp_path / str(width)).mkdir()
        onnx.dense(tmp_path / f"{width}/net.onnx", width=8 * width, external_data=True)
        versions.append({file.name: file.read_bytes() for file in (tmp_path / str(width)).iterdir()})
    site.push("a" * 40, versions[0], storage)
    nndyno("inspect", MODEL)
    folder = tmp_path / "home/models/me/repo/resolve/main"
    (folder / "net.onnx.data").unlink()
    site.push("b" * 40, versions[1], storage)
    nndyno("inspect", MODEL)
    assert cached(nndyno) == versions[0]
    assert (
        f"delete {folder} to get the newest" in nndyno.results("inspect", "hf:me/repo/new.onnx", status=2)[0]["reason"]
    )
    shutil.rmtree(folder)
    nndyno("inspect", MODEL)
    assert cached(nndyno) == versions[1]


@pytest.fixture
def on_text(site, tmp_path):
    """A command that looks for several configs beside its model, and the files that it finds."""
    text.tokenizer(tmp_path)
    files = {"net.onnx": text.encoder(tmp_path / "net.onnx"), "tokenizer.json": tmp_path / "tokenizer.json"}
    (tmp_path / "a.txt").write_text("\n".join(text.sentences(2)))
    run = ("bench", MODEL, "--on", f"onnxruntime@{sys.prefix}", "--input", "a.txt", *ONCE)
    return run, {name: file.read_bytes() for name, file in files.items()}


@pytest.mark.parametrize("names_commits", [True, False])
def test_a_command_that_ran_once_needs_no_network(nndyno, site, on_text, names_commits):
    run, files = on_text
    site.push("a" * 40, files)
    if not names_commits:
        site.headers.clear()
    nndyno("inspect", MODEL)
    assert "is not in the cache" in said(nndyno, *run, "--offline", status=2)
    nndyno(*run)
    site.logins.clear()
    nndyno(*run)
    assert bool(site.logins) != names_commits
    nndyno.env["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    nndyno(*run)
    nndyno(*run, "--offline")


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("tokenizer.json", (401,)),
        ("tokenizer_config.json", (403,)),
        ("tokenizer_config.json", (404, {"X-Error-Code": "RevisionNotFound"})),
    ],
)
def test_a_file_that_is_refused_is_not_taken_for_absent(nndyno, site, on_text, name, refusal):
    run, files = on_text
    site.push("a" * 40, files)
    site.refusals[f"/me/repo/resolve/{'a' * 40}/{name}"] = refusal
    assert f"{name}: the server answered HTTP {refusal[0]}" in said(nndyno, *run, status=2)
    site.refusals.clear()
    nndyno(*run)


@pytest.mark.sanitize
def test_the_hubs_rate_limit_says_how_long_to_wait(nndyno, site):
    site.refusals["/me/repo/resolve/main/net.onnx"] = (429, {"RateLimit": '"api";r=0;t=55'})
    assert "asks for a wait of 55" in said(nndyno, "bench", MODEL, "--timeout", "30s", status=3)


@pytest.mark.sanitize
def test_certificates(nndyno, site, tls):
    with serving(tls) as private:
        private.publish("1.2.0")
        usual = nndyno.env | {"PIP_INDEX_URL": f"{private.address}/simple"}
        nndyno.env = usual
        assert "set SSL_CERT_FILE" in said(nndyno, *INSTALL, status=3)
        for variable in ("SSL_CERT_FILE", "PIP_CERT"):
            nndyno.env = usual | {variable: "absent"}
            assert f"{variable} names absent" in nndyno.refusal(*INSTALL)
            nndyno.env = usual | {variable: "cert"}
            nndyno(*INSTALL)
            nndyno("runtimes", "remove", "onnxruntime")


def test_the_first_command_of_the_readme(nndyno):
    model = "hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"
    (result,) = nndyno.results(
        "bench", model, "--dim", "batch_size=1", "--dim", "sequence_length=128", "--iterations", 3
    )
    assert result["outputs"][0]["shape"] == [1, 128, 384]


def test_cuda_comes_with_nvidias_libraries_and_says_its_size_first(nndyno, site):
    site.publish("1.32.0", "onnxruntime/capi/libonnxruntime_providers_cuda.so", package="onnxruntime-gpu")
    majors = {"cuda-runtime": 13, "cublas": 13, "cuda-nvrtc": 13, "nvjitlink": 13, "curand": 10, "cufft": 12}
    for name, major in (majors | {"cudnn-cu13": 9}).items():
        for version in (f"{major}.1", f"{major + 1}.0"):
            site.publish(version, f"nvidia/{name}-{version}/lib.so", content=bytes(30_000), package=f"nvidia-{name}")
    message = nndyno("runtimes", "install", "onnxruntime-cuda").stderr
    megabytes = sum(len(site.files[path]) for path in site.downloads()) / 1e6
    assert f"installing onnxruntime-cuda 1.32.0, a download of {megabytes:.1f} MB," in message and megabytes > 0.05
    fetched = {path.name for path in Path(installed(nndyno)["1.32.0"], "nvidia").iterdir()}
    assert fetched == {f"{name}-{major}.1" for name, major in majors.items()} | {"cudnn-cu13-9.1"}
    nndyno("runtimes", "remove", "onnxruntime-cuda")
    assert not installed(nndyno)


@pytest.mark.parametrize("provider", ["cuda", "TensorrtExecutionProvider", "nvtensorrtrtx"])
def test_nothing_is_downloaded_for_a_gpu_that_is_absent(nndyno, site, any_model, provider):
    (result,) = nndyno.results("bench", any_model, "--on", f"onnxruntime:{provider}", status=None)
    has_gpu = any(map(os.path.exists, ["/dev/nvidiactl", "/dev/dxg"]))
    assert ("has no NVIDIA GPU" in result["reason"], bool(site.requests)) == (not has_gpu, has_gpu)
