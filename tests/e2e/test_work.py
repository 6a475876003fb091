"""Multiply-accumulates and bytes. Each expected count is worked out by hand, or from the runtime's own tensors."""

import csv
import io
import json

import numpy as np
import onnx as onnx_package
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.models import onnx, resnet, speech, tflite
from tests.models.onnx import node, value
from tests.models.tflite import table


def work_of(nndyno, model, *flags):
    return nndyno.results("inspect", model, *flags)[0]["work"]


def counts(work, key="macs"):
    return {layer["node"]: layer.get(key) for layer in work["layers"]}


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.sanitize
def test_onnx_products_by_hand(nndyno, tmp_path):
    nodes = [
        node("Conv", ["x", "w1", "b1"], ["a"], "grouped", group=2, strides=[2, 2], pads=[1] * 4),  # 1x6x5x5
        node("Conv", ["a", "w2"], ["b"], "dilated", dilations=[2, 1]),  # 1x2x3x4
        node("ConvTranspose", ["b", "w3"], ["c"], "up", strides=[2, 2]),  # 1x5x6x8
        node("MatMul", ["c", "w4"], ["d"], "batched"),  # 1x5x6x7
        node("Flatten", ["d"], ["e"], "flat", axis=2),  # 5x42
        node("Gemm", ["e", "w5", "b5"], ["y"], "gemm", transA=1, transB=1),  # 42x3
    ]
    weights = {"w1": ones(6, 2, 3, 3), "b1": ones(6), "w2": ones(2, 6, 2, 2), "w3": ones(2, 5, 2, 2)}
    weights |= {"w4": ones(8, 7), "w5": ones(3, 5), "b5": ones(3)}
    x, y = value("x", np.float32, ["n", 4, 10, 10]), value("y", np.float32, None)
    work = work_of(nndyno, onnx.build(tmp_path / "net.onnx", nodes[::-1], [x], [y], weights))
    expected = {"grouped": 150 * 18, "dilated": 24 * 24, "up": 24 * 20, "batched": 210 * 8, "flat": 0, "gemm": 126 * 5}
    assert counts(work) == expected and work["macs"] == 6066
    assert counts(work, "bytes")["grouped"] == 4 * (400 + 108 + 6 + 150)
    assert (work["layers_without_macs"], work["layers_without_bytes"]) == (0, 0)
    assert "6066 multiply-accumulates" in nndyno("inspect", "net.onnx").stdout


@pytest.mark.sanitize
def test_what_is_not_known_gets_no_count_and_the_total_says_so(nndyno, tmp_path):
    nodes = [
        node("MatMul", ["x", "w"], ["a"], "first"),
        node("MatMul", ["a", "w"], ["b"], "foreign", domain="example"),
        node("MatMul", ["b", "w"], ["y"], "last"),
    ]
    x, y = value("x", np.float32, ["n", "length", 4]), value("y", np.float32, None)
    model = onnx.build(tmp_path / "net.onnx", nodes, [x], [y], {"w": ones(4, 4)})
    assert counts(work_of(nndyno, model)) == {"first": None, "foreign": None, "last": None}
    assert "multiply-accumulates unknown; bytes unknown; give the open sizes" in nndyno("inspect", model).stdout
    work = work_of(nndyno, model, "--dim", "length=5", "--dim", "n=2")
    assert counts(work) == {"first": 160, "foreign": None, "last": None} and work["layers_without_macs"] == 2
    assert "80 multiply-accumulates, leaving out 2 layers" in nndyno("inspect", model, "--dim", "length=5").stdout
    assert "did you mean 'length'" in nndyno.refusal("inspect", model, "--dim", "lenght=5")


def test_shapes_that_a_graph_computes_are_those_that_the_runtime_finds(nndyno, tmp_path):
    speech.lay_out(tmp_path)
    for name, feeds in {
        "whisper_onnx/decoder_model.onnx": {"input_ids": (2, 3), "encoder_hidden_states": (2, 7, None)},
        "t5_onnx/encoder_model.onnx": {"input_ids": (2, 5), "attention_mask": (2, 5)},
    }.items():
        model = onnx_package.load(tmp_path / name)
        arrays = {}
        for each in model.graph.input:
            declared = each.type.tensor_type
            shape = [size or dim.dim_value for size, dim in zip(feeds[each.name], declared.shape.dim, strict=True)]
            arrays[each.name] = np.ones(shape, onnx_package.helper.tensor_dtype_to_np_dtype(declared.elem_type))
        names = [name for each in model.graph.node for name in each.output]
        model.graph.ClearField("output")
        model.graph.output.extend(onnx_package.ValueInfoProto(name=name) for name in names)
        tensors = dict(
            zip(names, onnxruntime.InferenceSession(model.SerializeToString()).run(None, arrays), strict=True)
        )
        tensors |= arrays | {each.name: onnx_package.numpy_helper.to_array(each) for each in model.graph.initializer}

        flags = [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in arrays.items()]
        work = work_of(nndyno, name, *flags)
        macs, sizes = counts(work), counts(work, "bytes")
        assert (work["layers_without_macs"], work["layers_without_bytes"]) == (0, 0)
        for each in model.graph.node:
            if each.op_type == "MatMul":
                assert macs[each.name] == tensors[each.output[0]].size * tensors[each.input[0]].shape[-1]
            if each.op_type not in ("Constant", "Gather", "Slice", "Shape"):
                assert sizes[each.name] == sum(tensors[name].nbytes for name in [*each.input, *each.output] if name)


def test_tflite_by_hand_and_at_the_sizes_that_were_run(nndyno, tmp_path):
    model = tflite.Model()
    x, a, b = (model.tensor(name, [1, -1, -1, size]) for name, size in zip("xab", (3, 4, 8), strict=True))
    c, y = model.tensor("c", [1, 8]), model.tensor("y", [1, 5])
    inputs = [x, model.constant("w1", ones(4, 3, 3, 3)), model.constant("b1", ones(4))]
    model.operator("CONV_2D", inputs, [a], table("Conv2DOptions", strideW=2, strideH=1))
    options = table("DepthwiseConv2DOptions", padding=1, strideW=1, strideH=1, depthMultiplier=2, dilationHFactor=2)
    inputs = [a, model.constant("w2", ones(1, 3, 2, 8)), model.constant("b2", ones(8))]
    model.operator("DEPTHWISE_CONV_2D", inputs, [b], options)
    model.operator("MEAN", [b, model.constant("axes", np.int32([1, 2]))], [c], table("ReducerOptions"))
    model.operator("FULLY_CONNECTED", [c, model.constant("w3", ones(5, 8)), -1], [y], table("FullyConnectedOptions"))
    path = model.finish([x], [y]).save(tmp_path / "net.tflite")
    assert list(counts(work_of(nndyno, path)).values()) == [None, None, 0, 40]

    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.resize_tensor_input(x, [1, 10, 9, 3])
    interpreter.allocate_tensors()
    assert [list(interpreter.get_tensor_details()[i]["shape"]) for i in (a, b)] == [[1, 10, 5, 4], [1, 6, 4, 8]]
    (result,) = nndyno.results("profile", path, "--shape", "1x10x9x3", "--iterations", 3)
    assert list(counts(result["work"]).values()) == [200 * 27, 192 * 6, 0, 40]
    assert [cost["macs"] for cost in result["profile"]["operators"] if "macs" in cost] == [5400, 1152, 40]


def test_an_operator_gets_its_layers_count_whatever_the_runtime_calls_it(nndyno, tmp_path):
    layers = resnet.small(blocks=1)
    models = resnet.to_onnx(tmp_path / "net.onnx", layers, 64), resnet.to_tflite(tmp_path / "net.tflite", layers, 64)
    expected = [32 * 32 * 16 * 27, 16 * 16 * 16 * 144, 16 * 16 * 16 * 144, 160]
    for model, target in ((models[0], "onnxruntime"), (models[0], "openvino"), (models[1], "litert")):
        table = nndyno("profile", model, "--on", target, "--iterations", 3, "--csv", "-").stdout
        rows = [row for row in csv.DictReader(io.StringIO(table)) if int(row["macs"] or 0) > 0]
        assert [int(row["macs"]) for row in rows] in (expected, expected[:3])  # OpenVINO may not time the last
        assert float(rows[0]["macs_per_second"]) == pytest.approx(1e9 * expected[0] / float(rows[0]["median_ns"]))
        assert rows[0]["node"] in ("conv1", "CONV_2D#1")


def test_nodes_without_names_get_their_own_counts_on_parallel_branches(nndyno, tmp_path):
    nodes = [node("Constant", [], ["axes"], value_ints=[1])]
    nodes += [node("MatMul", ["x", f"w{size}"], [f"h{size}"]) for size in (3, 5)]
    nodes += [node("Concat", ["h5", "h3"], ["both"], axis=1), node("ReduceSum", ["both", "axes"], ["y"])]
    x, y = value("x", np.float32, [1, 4]), value("y", np.float32, [1, 1])
    model = onnx.build(tmp_path / "net.onnx", nodes, [x], [y], {"w3": ones(4, 3), "w5": ones(4, 5)})
    operators = nndyno.results("profile", model, "--iterations", 3)[0]["profile"]["operators"]
    assert {cost["name"]: cost["macs"] for cost in operators if cost.get("macs")} == {"MatMul_0": 12, "MatMul_1": 20}


def test_samples_of_unlike_sizes_give_the_mean_and_only_the_branch_that_ran_counts(nndyno, tmp_path):
    def branch(name, weights):
        product = node("MatMul", ["x", weights], [f"{name}_y"], name)
        return onnx.helper.make_graph([product], name, [], [value(f"{name}_y", np.float32, None)])

    choice = node("If", ["flag"], ["y"], then_branch=branch("wide", "w1"), else_branch=branch("narrow", "w2"))
    inputs = [value("x", np.float32, [1, "n", 4]), value("flag", bool, [1])]
    weights = {"w1": ones(4, 10), "w2": ones(4, 3)}
    model = onnx.build(tmp_path / "net.onnx", [choice], inputs, [value("y", np.float32, None)], weights)
    (tmp_path / "samples").mkdir()
    for rows in (2, 8):
        np.savez(tmp_path / f"samples/{rows}.npz", x=ones(1, rows, 4), flag=[False])
    (result,) = nndyno.results("profile", model, "--input", "samples", "--iterations", 4)
    assert counts(result["work"]) == {"narrow": 5 * 4 * 3}
    assert counts(work_of(nndyno, model, "--dim", "n=2")) == {"If#0": None}


def test_overlays_name_each_layer_as_its_viewer_does(nndyno, tmp_path):
    def overlays(*args):
        nndyno(*args, "--netron", "n.json", "--model-explorer", "m.json", status=None)
        netron, explorer = (json.loads((tmp_path / name).read_text()) for name in ("n.json", "m.json"))
        assert netron["signature"] == "netron:attachment" and len(explorer["gradient"]) == 2
        figures = {}
        for entry in netron["metrics"]:
            key = entry["kind"], entry.get("target"), entry.get("identifier")
            figures.setdefault(key, {})[entry["name"]] = entry["value"]
        return figures, {key: entry["value"] for key, entry in explorer["results"].items()}

    def scaling(name, gain):
        nodes = [node("MatMul", ["x", "w"], ["h"], "product"), node("Pow", ["h", "gain"], ["y"])]
        x, y = (value(name, np.float32, [2, 4]) for name in "xy")
        return onnx.build(tmp_path / name, nodes, [x], [y], {"w": ones(4, 4), "gain": np.float32(gain)})

    netron, explorer = overlays("profile", scaling("a.onnx", 2), "--iterations", 3)
    assert netron["node", "product", None]["multiply-accumulates"] == 32
    assert explorer["product"] == netron["node", "product", None]["time, µs"]
    netron, explorer = overlays("diff", "a.onnx", scaling("b.onnx", 3), "--fill", 1)  # 64 in place of 16
    assert explorer == {"product": 0} and netron["value", "y", None]["own error, %"] == 300
    netron, explorer = overlays("profile", tflite.dense(tmp_path / "net.tflite"), "--iterations", 3)
    assert set(netron) == {("node", None, "0"), ("node", None, "1")} and set(explorer) == {"hidden_0", "y"}
