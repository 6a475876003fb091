import json
import shutil
import signal

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image

from tests.e2e.harness import PROGRAM, ROOT, fake, wait_until, warning_codes
from tests.models import onnx, resnet, tflite
from tests.models.onnx import node, value


def load(folder):
    """The manifest's entries, each with its array."""
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["version"] == 1
    return [entry | {"array": np.load(folder / entry["file"])} for entry in manifest["tensors"]]


def dump(nndyno, *args):
    return [load(nndyno.folder / result["dump"]["folder"]) for result in nndyno.results("dump", *args, "-o", "out")]


def test_onnx_tensors_equal_the_python_apis(nndyno, tmp_path):
    model = resnet.to_onnx(tmp_path / "net.onnx", resnet.small(), 16)
    before = model.read_bytes()
    (image, *ort), (_, *openvino) = dump(nndyno, model, "--on", "onnxruntime", "--on", "openvino,fp32")
    expected = resnet.activations(model, image["array"])
    assert [entry["name"] for entry in ort] == [entry["name"] for entry in openvino] == list(expected)
    assert [(entry["order"], entry["operator"]) for entry in ort[:3]] == [(0, "Conv"), (1, "Relu"), (2, "MaxPool")]
    for ours, theirs in zip(ort, openvino, strict=True):
        np.testing.assert_array_equal(ours["array"], expected[ours["name"]], strict=True)
        np.testing.assert_allclose(theirs["array"], ours["array"], atol=0.03 * np.abs(ours["array"]).max())
    assert (tmp_path / "out/net/onnxruntime_cpu/manifest.json").exists() and model.read_bytes() == before


def test_tflite_tensors_equal_the_python_apis(nndyno, tmp_path):
    layers = resnet.small()
    ranges = resnet.calibrate(resnet.to_onnx(tmp_path / "net.onnx", layers, 16), [resnet.picture(0, 16)])
    model = resnet.to_tflite(tmp_path / "net.tflite", layers, 16, ranges)
    ((image, *dumped),) = dump(nndyno, model, "--on", "litert:reference")
    options = {"experimental_op_resolver_type": OpResolverType.BUILTIN_REF, "experimental_preserve_all_tensors": True}
    interpreter = Interpreter(str(model), **options)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, image["array"])
    interpreter.invoke()
    details = {detail["name"]: detail for detail in interpreter.get_tensor_details()}
    assert len(dumped) == len(layers) + 2  # and two PADs
    for entry in dumped:
        detail, quantization = details[entry["name"]], entry["quantization"]
        np.testing.assert_array_equal(entry["array"], interpreter.get_tensor(detail["index"]), strict=True)
        assert (quantization["scales"][0], quantization["zero_points"][0]) == pytest.approx(detail["quantization"])


def test_executorch_shows_what_no_delegate_hides(nndyno):
    plain, delegated = nndyno.results(
        "dump", *(ROOT / f"tests/models/pte/dense{kind}.pte" for kind in ("", "_xnnpack")), "-o", "out"
    )
    entries = load(nndyno.folder / plain["dump"]["folder"])
    (relu,) = (i for i, entry in enumerate(entries) if "relu" in entry.get("operator", ""))
    np.testing.assert_array_equal(entries[relu]["array"], np.maximum(entries[relu - 1]["array"], 0))
    assert "hidden_by_delegate" in warning_codes(delegated) and "hidden_by_delegate" not in warning_codes(plain)


def test_subgraphs_external_data_and_any_name(nndyno, tmp_path):
    names = ["../../up", "/a b:0", "/a_b:0", "é" * 300]
    branch = onnx.helper.make_graph([node("Mul", [names[2], "w"], ["z"])], "branch", [], [value("z", np.float32, [2])])
    nodes = [node("Neg", [source], [name]) for source, name in zip(["x", *names], names[:3], strict=False)]
    nodes.append(node("If", ["c"], names[3:], then_branch=branch, else_branch=branch))
    inputs, outputs = [value("x", np.float32, [2]), value("c", bool, [])], [value(names[3], np.float32, [2])]
    model = onnx.build(
        tmp_path / "net.onnx", nodes[::-1], inputs, outputs, {"w": np.float32([2, 3])}, external_data=True
    )
    ((_, _, *entries),) = dump(nndyno, model, "--fill", "x=1")
    assert [(e["name"], e["array"].tolist()) for e in entries] == [
        *zip(names, [[-1, -1], [1, 1], [-1, -1], [-2, -3]], strict=True)
    ]
    assert len(list(tmp_path.rglob("*.npy"))) == len(list(tmp_path.glob("out/net/*/*.npy"))) == 6


def test_a_signature_and_weights_beyond_the_flatbuffer(nndyno, tmp_path):
    model = tflite.Model()
    model.operator("ABS", [model.tensor("x", [4])], [model.tensor("y", [4])])
    model.finish({"x": 0}, {"y": 1}, "first")
    x, total, y = (model.tensor(name, [4]) for name in ("x", "", ""))
    model.operator("ADD", [x, model.constant("far", np.zeros(4, np.float32))], [total], tflite.table("AddOptions"))
    model.operator("NEG", [total], [y])
    model.model.buffers[-1] = tflite.table("Buffer", offset=4096, size=16)
    path = model.finish({"in": x}, {"out": y}, "second").save(tmp_path / "net.tflite")
    path.write_bytes(path.read_bytes().ljust(4096, b"\0") + np.float32([1, 2, 3, 4]).tobytes())
    (entries,) = dump(nndyno, path, "--on", "litert,signature=second", "--fill", "1")
    assert [entry["array"].tolist() for entry in entries[1:]] == [[2, 3, 4, 5], [-2, -3, -4, -5]]


def test_state_is_reset_for_each_input(nndyno, tmp_path):
    (entries,) = dump(nndyno, tflite.accumulator(tmp_path / "net.tflite"), "--input-index", 3, "--input-count", 2)
    assert [entry["input"] for entry in entries] == [3, 3, 4, 4]
    assert entries[0]["array"].tolist() == entries[1]["array"].tolist() != entries[2]["array"].tolist()
    assert entries[2]["array"].tolist() == entries[3]["array"].tolist()


def test_it_replaces_its_own_files_and_no_others(nndyno, tmp_path):
    model, folder = onnx.dense(tmp_path / "net.onnx"), tmp_path / "out/net/onnxruntime_cpu"
    folder.mkdir(parents=True)
    (folder / "mine.npy").write_text("mine")
    assert "did not write" in nndyno.refusal("dump", model, "-o", "out")
    (folder / "mine.npy").rename(tmp_path / "out/mine.npy")
    dump(nndyno, model)
    (tmp_path / "out/mine.npy").rename(folder / "mine.npy")
    (entries,) = dump(nndyno, model, "--layers", r"product_\d")
    assert [entry["name"] for entry in entries] == ["x", "product_0", "product_1"]
    assert {file.name for file in folder.glob("*.npy")} == {"mine.npy", *(entry["file"] for entry in entries)}
    assert "matches none" in nndyno.refusal("dump", model, "-o", "out", "--layers", "absent")
    assert "not a regular expression" in nndyno.refusal("dump", model, "-o", "out", "--layers", "(")


def test_an_image_as_input(nndyno, tmp_path):
    Image.new("RGB", (20, 30), (255, 0, 51)).save(tmp_path / "red.png")
    model = onnx.identity(tmp_path / "net.onnx", np.float32, [1, 3, 8, 8])
    torchvision = (np.array([1, 0, 0.2]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    for flags, pixel in (([], torchvision), (["--preprocess", "letterbox"], [1, 0, 0.2])):
        ((_, output),) = dump(nndyno, model, "--input", "red.png", *flags)
        assert output["array"][0, :, 4, 4] == pytest.approx(pixel, abs=1e-6)


def test_a_suites_sequences_run_step_by_step(nndyno, tmp_path):
    tflite.accumulator(tmp_path / "sum.tflite")
    for i in range(3):
        np.full((3, 4), i + 1, np.float32).tofile(tmp_path / f"{i}.raw")
    files = [{"input": f"{i}.raw", "output": f"{i}.raw"} for i in range(3)]
    test = {"name": "sum", "baselineSec": 1, "inputSize": [1, 4], "dataSize": 4, "inputOutputs": files}
    (tmp_path / "models_list").mkdir()
    (tmp_path / "models_list/all.json").write_text(json.dumps({"models": [test, test | {"name": "absent"}]}))
    args = "models_list", "--filter", "^sum", "--input-index", 1, "--input-count", 5
    (entries,) = dump(nndyno, *args)
    totals = [(entry["input"], entry["step"], entry["array"][0, 0]) for entry in entries if entry["name"] == "total"]
    assert totals == [(1, 0, 2), (1, 1, 4), (1, 2, 6), (2, 0, 3), (2, 1, 6), (2, 2, 9)]
    assert nndyno.results("diff", *args, "--on", "litert:reference", "--on", "litert:builtin")[1]["diff"]["runs"] == 6
    assert "has 3 inputs" in nndyno.refusal("dump", *args[:3], "--input-index", 3, "-o", "out")


def test_each_name_has_its_own_folder_whatever_its_neighbours(nndyno, tmp_path):
    names = ["模型", "网络", "a b", "a_b", "a:b", "n" * 100 + "1", "n" * 100 + "2"]
    models = [onnx.identity(tmp_path / f"{name}.onnx", np.float32, [1]) for name in names]
    together = [result["dump"]["folder"] for result in nndyno.results("dump", *models, "-o", "out")]
    assert together == [nndyno.results("dump", model, "-o", "out")[0]["dump"]["folder"] for model in models]
    assert len(set(together)) == len(names) and together[3] == "out/a_b/onnxruntime_cpu"
    [plain] = nndyno.results("dump", models[3], "--on", "onnxruntime,optimization=none", "-o", "out")
    assert plain["dump"]["folder"] == "out/a_b/onnxruntime_cpu_optimization=none"


def test_each_target_has_its_own_folder(nndyno, any_model):
    runs = [nndyno.results("dump", any_model, "--on", fake(f"tag={tag}"), "-o", "out") for tag in ("a b", "a_b")]
    assert runs[0][0]["dump"]["folder"] != runs[1][0]["dump"]["folder"]


def assert_cut_short(nndyno, model):
    assert not list(nndyno.folder.glob("out/*/*/manifest.json"))
    assert "cut short" in nndyno.refusal("diff", "whole", "out")
    nndyno("dump", *model, "-o", "out")
    [manifest] = nndyno.folder.glob("out/*/*/manifest.json")
    listed = {".nndyno", manifest.name, *(entry["file"] for entry in load(manifest.parent))}
    assert {file.name for file in manifest.parent.iterdir() if file.suffix != ".part"} == listed
    assert nndyno("diff", "whole", "out").stdout.startswith("same")


def test_a_dump_that_does_not_fit_is_no_dump(nndyno, tmp_path):
    nodes = [node("Neg", ["x"], ["small"]), node("Tile", ["small", "times"], ["y"])]
    x, y = value("x", np.float32, [4]), value("y", np.float32, [4 << 20])
    model = onnx.build(tmp_path / "net.onnx", nodes, [x], [y], {"times": np.int64([1 << 20])})
    for folder in ("whole", "out"):
        nndyno("dump", model, "-o", folder)
    nndyno.program = "prlimit"
    message = nndyno(f"--fsize={1 << 20}", PROGRAM, "dump", model, "-o", "out", status=3).stderr
    nndyno.program = PROGRAM
    assert "y.npy: cannot write" in message and "ulimit -f" in message and "inputs" not in message
    assert_cut_short(nndyno, [model])
    assert "the disk is full" in nndyno("dump", model, "-o", "out", "--json", "/dev/full", status=3).stderr


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_dump_that_is_stopped_is_no_dump(nndyno, tmp_path, ending, status):
    model = onnx.dense(tmp_path / "net.onnx", layers=20)
    for folder in ("whole", "out"):
        nndyno("dump", model, "-o", folder)
    nndyno.env["TMPDIR"] = str(tmp_path)
    with nndyno.start("dump", model, "--input-count", 10000, "-o", "out") as process:
        wait_until(lambda: list(tmp_path.glob("out/*/*/2-0-*.npy")))
        process.send_signal(ending)
        process.communicate()
    assert process.returncode == status
    assert_cut_short(nndyno, [model])


def test_a_crash_leaves_no_earlier_dump_in_its_place(nndyno, tmp_path, any_model):
    target = ("--on", fake("fault=abort", "in=load", "only=bad/"))
    (tmp_path / "bad").mkdir()
    for folder in ("whole", "out"):
        nndyno("dump", any_model, *target, "-o", folder)
    nndyno("dump", shutil.copy(any_model, tmp_path / "bad"), *target, "-o", "out", status=3)
    assert_cut_short(nndyno, [any_model, *target])


def test_diff_names_what_a_dump_lacks(nndyno, tmp_path):
    model = onnx.dense(tmp_path / "net.onnx")
    for folder, flags in {"one": (), "three": ("--input-count", 3), "some": ("--layers", "product")}.items():
        nndyno("dump", model, *flags, "-o", folder)
    for other, gap in {
        "three": "lacks 2 of the other's runs: input 1 at step 0, input 2 at step 0",
        "some": "lacks 2 of the other's tensors: hidden_0, y",
    }.items():
        for sides in (("one", other), (other, "one")):
            text = nndyno("diff", *sides, status=1).stdout
            assert text.startswith("incomplete") and gap in text
    for args in (("some", "some"), ("one", "some", "--layers", "product")):
        assert nndyno("diff", *args).stdout.startswith("outputs not compared")
    for file in tmp_path.glob("one/*/*/*product*"):
        file.unlink()
    assert "lacks 2 of its 5 files" in nndyno.refusal("diff", "one", "three")


def test_a_dump_that_the_first_release_cut_short(nndyno, tmp_path):
    stored = ROOT / "tests/fixtures/schema-1/dump"
    manifest = json.loads((stored / "manifest.json").read_text())
    shutil.copytree(stored, tmp_path / "cut")
    (tmp_path / "cut/manifest.json").write_text(json.dumps(manifest | {"tensors": manifest["tensors"][:-1]}))
    assert nndyno("diff", stored, stored).stdout.startswith("same")
    for reference in (stored, "cut"):
        assert "cut was cut short" in nndyno.results("diff", reference, "cut", status=1)[1]["reason"]


def test_no_flag_is_ignored(nndyno, tmp_path, any_model):
    stored = ROOT / "tests/fixtures/schema-1/dump"
    for flags in (
        *("--input-index 0", "--input-count 2", "--filter net", "--extract bug.onnx", "--seed 1", "--fill 1"),
        *("--dim n=1", "--shape 1x4", "--device local", "--cpus 0", "--timeout 1s", "--layers absent"),
    ):
        assert flags.split()[0] in nndyno.refusal("diff", stored, stored, *flags.split())
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    for command in (("dump", "-o", "out"), ("diff", any_model), ("profile",)):
        assert "--preprocess" in nndyno.refusal(*command, any_model, "--preprocess", "ovic")
        assert "--seed" in nndyno.refusal(*command, any_model, "--input", "x.npy", "--seed", 1)
    assert "matches none" in nndyno.refusal("diff", any_model, any_model, "--layers", "absent")
    assert "`all`" in nndyno.refusal("diff", any_model, "--on", "onnxruntime", "--on", "all")
