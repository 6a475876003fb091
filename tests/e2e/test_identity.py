"""A result knows which bytes it is about, and its name does not follow from its neighbours."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from tests.e2e.documents import timed, write
from tests.e2e.harness import BUILD, ONCE, fake
from tests.e2e.test_inspect import IR
from tests.e2e.test_suite import PASS, X, entry, write_suite
from tests.models import onnx, tflite
from tests.models.cases import PTE

RESUMED = (PASS, "--json", "r.json", "--resume")


def flip_a_byte(file):
    data = bytearray(file.read_bytes())
    data[-1] ^= 0x40
    file.write_bytes(data)


def runs(folder):
    return len((folder / "runs").read_text().splitlines())


def names(results):
    return [each["name"] for each in results]


@pytest.mark.sanitize
@pytest.mark.parametrize("files", [("net.onnx", "net.onnx.data"), ("net.xml", "net.bin"), ("net.pte", "net.ptd")])
def test_the_hash_and_the_size_cover_the_weights_beside_a_model(nndyno, tmp_path, files):
    onnx.dense(tmp_path / "net.onnx", external_data=True)
    (tmp_path / "net.xml").write_text(IR)
    (tmp_path / "net.bin").write_bytes(b"12")
    for suffix in ("pte", "ptd"):
        shutil.copy(PTE / f"external.{suffix}", tmp_path / f"net.{suffix}")
    contents = [(tmp_path / name).read_bytes() for name in files]
    hashes = [hashlib.sha256(each).hexdigest() for each in contents]
    model = nndyno.results("inspect", files[0])[0]["model"]
    assert model["size_bytes"] == sum(map(len, contents))
    assert [(each["name"], each["sha256"]) for each in model["files"]] == list(zip(files, hashes, strict=True))
    assert model["sha256"] == hashlib.sha256("".join(hashes).encode()).hexdigest()


def test_compare_and_resume_see_other_weights(nndyno, tmp_path):
    onnx.dense(tmp_path / "net.onnx", external_data=True)
    nndyno("suite", "net.onnx", "--record", PASS)
    nndyno("suite", "recorded", *RESUMED)
    nndyno("bench", "net.onnx", *ONCE, "--json", "old.json")
    weights = tmp_path / "net.onnx.data"
    (2 * np.fromfile(weights, "f4")).tofile(weights)
    nndyno("suite", "recorded", *RESUMED, status=1)
    nndyno("bench", "net.onnx", *ONCE, "--json", "new.json")
    (result,) = nndyno.results("compare", "old.json", "new.json")
    assert [each["what"] for each in result["change"]["differences"]] == ["model hash"]

    # An earlier release stored the hash of the first file alone, which says nothing of the weights.
    old = json.loads((tmp_path / "old.json").read_text())
    model = old["results"][0]["model"]
    model["sha256"] = model.pop("files")[0]["sha256"]
    (tmp_path / "old.json").write_text(json.dumps(old))
    assert nndyno.results("compare", "old.json", "new.json")[0]["change"]["differences"] == []


@pytest.mark.sanitize
def test_compare_sees_other_contents_in_an_input_file(nndyno, any_model, tmp_path):
    for side, factor in {"old": 1, "new": 2}.items():
        np.save(tmp_path / "x.npy", factor * X)
        nndyno("bench", any_model, "--on", fake(), "--input", "x.npy", *ONCE, "--json", f"{side}.json")
    (result,) = nndyno.results("compare", "old.json", "new.json")
    assert [each["what"] for each in result["change"]["differences"]] == ["input files' hash"]


@pytest.mark.sanitize
@pytest.mark.parametrize("changed", ["nothing", "input", "golden", "tolerance", "adapter"])
def test_resume_runs_a_test_again_if_any_byte_of_it_changed(nndyno, any_model, tmp_path, changed):
    adapter = shutil.copy(BUILD / "tests/adapter-fake.so", tmp_path)
    suite = write_suite(tmp_path, entry("t", output="y.npy"), x=X, y=X)
    run = ("suite", suite, "--on", f"fake,log=runs,adapter={adapter}", *RESUMED)
    nndyno(*run)
    if changed in ("input", "golden"):
        flip_a_byte(tmp_path / ("x.npy" if changed == "input" else "y.npy"))
    elif changed == "tolerance":
        write_suite(tmp_path, entry("t", output="y.npy", atol=0))
    elif changed == "adapter":
        with open(adapter, "ab") as file:
            file.write(b"\0")
    nndyno(*run, status=int(changed in ("input", "golden")))
    assert runs(tmp_path) == (1 if changed == "nothing" else 2)


def test_resume_runs_again_what_failed_for_want_of_a_runtime(nndyno, any_model, tmp_path):
    run = ("suite", write_suite(tmp_path, entry("t"), x=X), *RESUMED)
    usual = dict(nndyno.env)
    nndyno.env["NNDYNO_HOME"] = str(tmp_path / "empty")
    nndyno(*run, "--offline", status=2)
    nndyno.env = usual
    nndyno(*run)


@pytest.mark.sanitize
def test_resume_with_a_longer_timeout_runs_again_what_hung(nndyno, any_model, tmp_path):
    run = ("suite", write_suite(tmp_path, entry("t"), x=X), "--on", fake("sleep=2s"), *RESUMED)
    assert "raise --timeout" in nndyno(*run, "--timeout", "1s", status=3).stdout
    nndyno(*run)


@pytest.mark.sanitize
@pytest.mark.parametrize("command", [("bench", *ONCE), ("suite", PASS)])
def test_a_new_neighbour_neither_renames_a_model_nor_fails_compare(nndyno, any_model, tmp_path, command):
    def run(file):
        nndyno(command[0], "models", *command[1:], "--on", fake(), "--json", file)
        return names(json.loads((tmp_path / file).read_text())["results"])

    for folder in ("a", "b"):
        (tmp_path / "models" / folder).mkdir(parents=True)
    shutil.copy(any_model, tmp_path / "models/a/model.onnx")
    shutil.copy(any_model, tmp_path / "models/net.onnx")
    assert run("old.json") == ["a/model", "net"]
    shutil.copy(any_model, tmp_path / "models/b/model.onnx")
    tflite.add(tmp_path / "models/net.tflite")
    assert run("new.json") == ["a/model", "b/model", "net.onnx", "net.tflite"]
    fates = {each["name"]: each["change"]["fate"] for each in nndyno.results("compare", "old.json", "new.json")}
    assert fates == {"a/model": "kept", "net.onnx": "kept", "b/model": "added", "net.tflite": "added"}


@pytest.mark.sanitize
def test_a_named_file_keeps_its_stem_unless_two_clash(nndyno, any_model, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(any_model, tmp_path / folder / "model.onnx")
    assert names(nndyno.results("inspect", "a/model.onnx", "net.onnx")) == ["model", "net"]
    assert names(nndyno.results("inspect", "a/model.onnx", "b/model.onnx")) == ["a/model.onnx", "b/model.onnx"]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("old", "new", "fates"),
    [
        ({"model": "m/a/model.onnx"}, {"a/model": "m/a/model.onnx"}, ["kept"]),
        ({"m/a/model.onnx": "m/a/model.onnx"}, {"a/model": "m/a/model.onnx"}, ["kept"]),
        (
            {"model": "main/a/model.onnx"},
            {"a/model": "pr/a/model.onnx", "b/model": "pr/b/model.onnx"},
            ["kept", "added"],
        ),
        ({"model": "m/a/model.onnx"}, {"model": "m/model.onnx", "a/model": "m/a/model.onnx"}, ["kept", "added"]),
        ({"a/model": "m/a/model.onnx"}, {"b/model": "m/b/model.onnx"}, ["vanished", "added"]),
        ({"first": "m/net.onnx"}, {"second": "m/net.onnx"}, ["vanished", "added"]),
    ],
)
def test_the_names_that_earlier_releases_gave_still_match(nndyno, tmp_path, old, new, fates):
    files = [
        write(tmp_path / f"{i}.json", *(timed(name, model={"source": source}) for name, source in side.items()))
        for i, side in enumerate((old, new))
    ]
    results = nndyno.results("compare", *files, status=int("vanished" in fates))
    assert [each["change"]["fate"] for each in results] == fates
    assert results[0]["model"]["source"].endswith(next(iter(old.values())).split("/", 1)[1])
