import io
import json
import random
import struct
import zipfile

import numpy as np
import pytest

from tests.e2e.harness import ROOT
from tests.models import onnx, resnet, tflite
from tests.models.onnx import node, value

pytestmark = pytest.mark.sanitize
PTE = ROOT / "tests/models/pte"
IR = """<?xml version="1.0"?><net name="n" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="?,2" element_type="f32"/>
  <output><port id="0" precision="FP32" names="x"><dim>-1</dim><dim>2</dim></port></output></layer>
<layer id="1" name="w" type="Const" version="opset1"><data element_type="i8" shape="1,2" offset="0" size="2"/>
  <output><port id="0" precision="I8"><dim>1</dim><dim>2</dim></port></output></layer>
<layer id="2" name="sum" type="Add" version="opset1"><output><port id="2" precision="FP32" names="y"/></output></layer>
<layer id="3" name="out" type="Result" version="opset1"/></layers>
<edges><edge from-layer="2" from-port="2" to-layer="3" to-port="0"/></edges></net>"""


def summary_of(nndyno, model):
    return nndyno.results("inspect", model)[0]["summary"]


def typed(tensors):
    return [(tensor["name"], tensor["dtype"], tensor["shape"]) for tensor in tensors]


def test_onnx(nndyno, tmp_path):
    model = onnx.dense(tmp_path / "net.onnx", width=8, layers=3, batch="n", external_data=True)
    summary = summary_of(nndyno, model)
    assert summary["operators"] == {"MatMul": 3, "Relu": 3}
    assert (summary["weights"], summary["quantized"]) == ({"float32": 192}, False)
    assert (summary["version"], summary["external_files"]) == ("IR 8, opset 17", ["net.onnx.data"])
    assert typed(summary["signatures"][0]["inputs"]) == [("x", "float32", [-1, 8])]
    assert "n x 8" in nndyno("inspect", model).stdout

    weights = tmp_path / "net.onnx.data"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "needs 768 bytes" in nndyno.refusal("inspect", model)
    weights.unlink()
    assert "net.onnx.data, which is missing" in nndyno.refusal("inspect", model)


def test_onnx_quantisation_is_found_inside_a_subgraph(nndyno, tmp_path):
    inner = [node("DequantizeLinear", ["w", "s"], ["z"])]
    branch = onnx.helper.make_graph(inner, "branch", [], [value("z", np.float32, [2])])
    nodes = [node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)]
    constants = {"w": np.int8([1, 2]), "s": np.float32(1)}
    model = onnx.build(tmp_path / "if.onnx", nodes, [value("c", bool, [])], [value("y", np.float32, [2])], constants)
    summary = summary_of(nndyno, model)
    assert (summary["operators"], summary["quantized"]) == ({"If": 1, "DequantizeLinear": 2}, True)


def test_tflite(nndyno, tmp_path):
    summary = summary_of(nndyno, tflite.signatures(tmp_path / "named-like.onnx"))
    assert (summary["format"], summary["operators"]) == ("tflite", {"ADD": 1, "SUB": 1})
    assert [signature["name"] for signature in summary["signatures"]] == ["add", "subtract"]
    assert typed(summary["signatures"][1]["outputs"]) == [("result", "float32", [2])]

    text = nndyno("inspect", tflite.add(tmp_path / "q.tflite", dtype=np.int8, scale=0.5, zero_point=-3)).stdout
    assert "quantised: yes" in text and "scale 0.5, zero point -3" in text
    assert summary_of(nndyno, tflite.unary(tmp_path / "t.tflite", "edgetpu-custom-op"))["backends"] == {"Edge TPU": 1}


def test_an_operator_from_a_newer_tflite_is_counted_by_its_number(nndyno, tmp_path):
    model = tflite.Model()
    model.operator("ABS", [model.tensor("x", [1])], [model.tensor("y", [1])])
    model.model.operatorCodes[0].builtinCode = 999
    assert summary_of(nndyno, model.finish([0], [1]).save(tmp_path / "new.tflite"))["operators"] == {"BUILTIN_999": 1}


def test_pte(nndyno):
    assert [method["name"] for method in summary_of(nndyno, PTE / "methods.pte")["signatures"]] == [
        "forward",
        "subtract",
    ]
    summary = summary_of(nndyno, PTE / "partial_xnnpack.pte")
    assert summary["operators"] == {"XNNFullyConnected": 1, "aten::cumsum.out": 1}
    assert (summary["backends"], summary["weights"]) == ({"XnnpackBackend": 1}, {"float32": 72})
    assert typed(summary["signatures"][0]["inputs"]) == [("input_0", "float32", [1, 8])]
    assert "up to 8x2" in nndyno("inspect", PTE / "bounded.pte").stdout


def test_openvino(nndyno, tmp_path):
    (tmp_path / "net.xml").write_text("\ufeff" + IR.replace("\n", "\r\n"))
    assert "net.bin, which is missing" in nndyno.refusal("inspect", "net.xml")
    (tmp_path / "net.bin").write_bytes(b"ab")
    summary = summary_of(nndyno, "net.xml")
    assert (summary["operators"], summary["weights"], summary["quantized"]) == ({"Add": 1}, {"int8": 2}, True)
    signature = summary["signatures"][0]
    assert typed(signature["inputs"] + signature["outputs"]) == [("x", "float32", [-1, 2]), ("y", "float32", [])]


def zipped(name, text=""):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(name, text)
    return archive.getvalue()


def test_what_is_not_a_model_is_named(nndyno, tmp_path):
    header = json.dumps({"w": {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}}).encode()
    cases = {
        "is empty": b"",
        "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        "saved web page": b"\n<!DOCTYPE HTML><title>404</title>",
        "PyTorch checkpoint": zipped("model/data.pkl"),
        "Keras model": zipped("metadata.json", '{"keras_version": "3"}'),
        "zip archive": zipped("net.onnx"),
        "safetensors": struct.pack("<Q", len(header)) + header,
        ".ptd": (PTE / "external.ptd").read_bytes(),
        "not a TFLite, ONNX": onnx.numpy_helper.from_array(np.zeros(3)).SerializeToString(),
        "damaged ONNX": onnx.dense(tmp_path / "whole").read_bytes()[:-900],
        "damaged TFLite": tflite.dense(tmp_path / "whole").read_bytes()[:-900],
        "damaged ExecuTorch": (PTE / "dense_xnnpack.pte").read_bytes()[:-9],
        "damaged OpenVINO": IR[:-9].encode(),
    }
    for i, content in enumerate(cases.values()):
        (tmp_path / f"{i}.onnx").write_bytes(content)
    *results, missing = nndyno.results("inspect", *(f"{i}.onnx" for i in range(len(cases) + 1)), status=2)
    for i, (cause, result) in enumerate(zip(cases, results, strict=True)):
        assert cause in result["reason"] and f"{i}.onnx" in result["reason"]
    assert "No such file" in missing["reason"]


def test_no_damage_crashes_a_reader(nndyno, tmp_path):
    layers, chance = resnet.small(width=1, blocks=1), random.Random(0)
    models = resnet.to_onnx(tmp_path / "a", layers, 8), resnet.to_tflite(tmp_path / "b", layers, 8)
    (tmp_path / "damaged").mkdir()
    for i, model in enumerate([*models, PTE / "partial_xnnpack.pte"] * 200):
        content = bytearray(model.read_bytes())
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        (tmp_path / f"damaged/{i}.onnx").write_bytes(content)
    results = json.loads(nndyno("inspect", "damaged", "--json", "-", status=2).stdout)["results"]
    assert len(results) == 600 and {result["status"] for result in results} == {"ok", "failed"}
