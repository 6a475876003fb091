"""Which layers to keep in float. Every error that diff promises is checked by quantising again."""

import ast
import csv
import json
import re

import numpy as np
import onnx as onnx_package
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

from tests.e2e.harness import warning_codes
from tests.models import onnx, quantized, resnet, text, tflite
from tests.models.onnx import node, value

UNSIGNED = {"activation_type": QuantType.QUInt8}


class Case:
    """A float model, its samples, and a quantised copy."""

    def __init__(self, folder, kind, style, count=None, **options):
        self.folder, self.style, self.options = folder, style, options
        if kind == "text":
            self.float, self.input = quantized.transformer(folder / "float.onnx"), folder / "sentences.txt"
            sentences, tokenizer = text.sentences(count or 5), text.tokenizer(folder)
            self.input.write_text("\n".join(sentences))
            self.feeds = [text.feed(tokenizer.encode(sentence)) for sentence in sentences]
        else:
            self.float, self.input = resnet.to_onnx(folder / "float.onnx", resnet.small(8), 16), folder / "images"
            self.feeds = [{"image": resnet.picture(seed, 16)} for seed in range(count or 4)]
            self.input.mkdir()
            for i, feed in enumerate(self.feeds):
                np.save(self.input / f"{i:02}.npy", feed["image"])
        self.expected = quantized.outputs(self.float, self.feeds)
        self.quantize(self.float)

    def quantize(self, source):
        self.source = source
        self.int8 = quantized.quantize(self.style, source, self.folder / "int8.onnx", self.feeds, **self.options)
        self.args = "diff", self.float, self.int8, "--input", self.input

    def error(self, exclude=()):
        again = self.folder / "again.onnx"
        quantized.quantize(self.style, self.source, again, self.feeds, exclude, **self.options)
        return quantized.error(self.expected, again, self.feeds)

    def check(self, nndyno, each_layer=True):
        """Halves the error, and returns the result."""
        before = self.error()
        result = nndyno.results(*self.args, "--max-error", before / 2)[1]
        effects = result["diff"]["effects"]
        assert (effects["samples"], effects["error"]) == (len(self.feeds), pytest.approx(before, rel=1e-3))
        assert effects["all_float_error"] < 1e-5
        for layer in effects["layers"] if each_layer else []:
            assert layer["error"] == pytest.approx(self.error(layer["exclude"]), rel=0.01), layer["exclude"]
            assert layer["effect"] == pytest.approx(effects["error"] - layer["error"])
        assert [layer["error"] for layer in effects["layers"]] == sorted(layer["error"] for layer in effects["layers"])
        chosen = effects["keep_float"]
        assert chosen["met"] and chosen["error"] == pytest.approx(self.error(chosen["exclude"]), rel=0.01)
        assert chosen["error"] <= before / 2
        for layer in (layer for layer in effects["layers"] if layer["keep_float"]):
            assert self.error(set(chosen["exclude"]) - set(layer["exclude"])) > before / 2
        return result


@pytest.mark.parametrize(
    ("kind", "style", "options"),
    [
        ("text", "dynamic", {}),
        ("text", "QDQ", {}),
        ("text", "QDQ", {"op_types_to_quantize": ["MatMul", "Gemm"]}),
        ("text", "QOperator", UNSIGNED),
        ("image", "dynamic", {"weight_type": QuantType.QUInt8}),
        ("image", "QDQ", {"per_channel": True}),
        ("image", "QDQ", {"extra_options": {"ActivationSymmetric": True}}),
        ("image", "QOperator", UNSIGNED),
    ],
)
def test_the_quantiser_gives_the_errors_that_were_promised(nndyno, tmp_path, kind, style, options):
    Case(tmp_path, kind, style, **options).check(nndyno)


@pytest.mark.parametrize(("kind", "style", "options"), [("text", "dynamic", {}), ("image", "QDQ", UNSIGNED)])
def test_many_samples_are_ranked_on_a_few_and_the_mix_is_saved(nndyno, tmp_path, kind, style, options):
    case = Case(tmp_path, kind, style, count=24, **options)
    limit = case.error() / 2
    effects = nndyno.results(*case.args, "--max-error", limit, "--input-count", 24, "--save", "ship")[1]["diff"][
        "effects"
    ]
    saved = quantized.error(case.expected, tmp_path / "ship/float.onnx", case.feeds)
    assert effects["keep_float"]["error"] == pytest.approx(saved, rel=1e-3) and saved <= limit
    assert (effects["samples"], effects["ranked_samples"]) == (24, 8)
    assert (tmp_path / "ship/report.html").exists() and (tmp_path / "ship/tokenizer.json").exists() == (kind == "text")
    for layer in effects["layers"][:3] + effects["layers"][-3:]:
        again = quantized.quantize(style, case.float, tmp_path / "again.onnx", case.feeds, layer["exclude"], **options)
        assert layer["error"] == pytest.approx(quantized.error(case.expected[:8], again, case.feeds[:8]), rel=0.02)
    assert "--max-error" in nndyno.refusal(*case.args, "--save", "other")


def test_every_output_shows_the_list(nndyno, tmp_path):
    case = Case(tmp_path, "text", "dynamic")
    limit = case.error() / 4
    files = "--json", "diff.json", "--csv", "diff.csv", "--html", "diff.html"
    lines = nndyno(*case.args, "--max-error", limit, *files).stdout.splitlines()
    exclude = ast.literal_eval(lines[1].strip().removeprefix("nodes_to_exclude="))
    assert re.match("keep [34] of 5 layers in float: over 5 samples", lines[0]), "the third is at the limit"
    assert not re.search("agrees|differs", "\n".join(lines)), "the limit alone gives the verdict"
    assert "/head/Gemm_MatMul" in exclude and case.error(exclude) <= limit

    diff = json.loads((tmp_path / "diff.json").read_text())["results"][1]["diff"]
    assert diff["effects"]["keep_float"]["exclude"] == exclude
    # The first MatMul reads the embedding's integers, so the two are one layer.
    modules = {"embed", "blocks.0.down", "blocks.1.up", "blocks.1.down", "head"}
    assert {layer["module"] for layer in diff["effects"]["layers"]} == modules
    assert all(diff["layers"][layer["layer"]]["module"] == layer["module"] for layer in diff["effects"]["layers"])
    rows = [row for row in csv.DictReader((tmp_path / "diff.csv").open()) if row["effect"]]
    assert {row["module"] for row in rows} == modules
    assert [name for row in rows if row["keep_float"] == "yes" for name in json.loads(row["exclude"])] == exclude
    assert "<pre>nodes_to_exclude=" in (tmp_path / "diff.html").read_text()

    assert "effects" not in nndyno.results(*case.args, status=None)[1]["diff"]
    ranked = nndyno.results(*case.args, "--rank-by-effect", "--input-count", 2, "--layers", "pool", status=None)[1]
    assert ranked["diff"]["effects"]["samples"] == 2 and "keep_float" not in ranked["diff"]["effects"]
    assert nndyno(*case.args, "--max-error", "90%").stdout.startswith("keep none in float")


def test_weights_of_four_bits(nndyno, tmp_path):
    """The weights are whole steps but for the second layer's, so all the error is its."""
    random = np.random.default_rng(0)
    steps = random.integers(0, 16, (3, 32, 32), np.uint8)  # by output, and then by input
    exact = (steps.transpose(0, 2, 1) - np.float32(8)) / 32
    exact[1] += random.uniform(-1, 1, (32, 32)) / 64
    names, ends = ["x", "a", "b", "y"], [[value(name, np.float32, (1, 32))] for name in "xy"]
    nodes = [node("MatMul", [names[i], f"w{i}"], [names[i + 1]], f"m{i}") for i in range(3)]
    onnx.build(tmp_path / "float.onnx", nodes, *ends, {f"w{i}": exact[i] for i in range(3)})
    form = {"domain": "com.microsoft", "K": 32, "N": 32, "bits": 4, "block_size": 32}
    nodes = [node("MatMulNBits", [names[i], f"w{i}_Q4", "s"], [names[i + 1]], f"m{i}_Q4", **form) for i in range(3)]
    packed = {f"w{i}_Q4": (steps[i, :, ::2] | steps[i, :, 1::2] << 4)[:, None] for i in range(3)}
    onnx.build(tmp_path / "q4.onnx", nodes, *ends, packed | {"s": np.full(32, 1 / 32, np.float32)})
    result = nndyno.results("diff", "float.onnx", "q4.onnx", "--max-error", "0.01%", status=1)[1]
    assert result["diff"]["effects"]["keep_float"]["exclude"] == ["m1"]
    assert "generated_inputs" in warning_codes(result)


def test_external_weights_with_one_name(nndyno, tmp_path):
    case = Case(tmp_path, "text", "dynamic", use_external_data_format=True)
    (tmp_path / "other").mkdir()
    case.float = quantized.transformer(tmp_path / "other/int8.onnx", external_data=True)
    case.args = "diff", case.float, case.int8, "--input", case.input, "--tokenizer", tmp_path
    case.options = {}
    case.check(nndyno, each_layer=False)


def test_a_model_that_was_optimised_before_it_was_quantised(nndyno, tmp_path):
    """ONNX Runtime fuses each MatMul and Add into a Gemm with a new name."""
    random = np.random.default_rng(0)
    case, nodes, constants, last = Case(tmp_path, "image", "QDQ"), [node("Flatten", ["image"], ["h"], "f")], {}, "h"
    for i, rows in enumerate([768, 16, 16, 16]):
        constants |= {f"w{i}": random.normal(0, rows**-0.5, (rows, 16)), f"b{i}": random.normal(0, 0.1, 16)}
        nodes.append(node("MatMul", [last, f"w{i}"], [f"p{i}"], f"m{i}"))
        nodes.append(node("Add", [f"p{i}", f"b{i}"], [last := f"s{i}"], f"a{i}"))
    constants["w2"][0, 0] = 9
    ends = [value("image", np.float32, (1, 3, 16, 16))], [value(last, np.float32, (1, 16))]
    onnx.build(case.float, nodes, *ends, {name: array.astype(np.float32) for name, array in constants.items()})
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(case.float, options)
    case.expected = quantized.outputs(case.float, case.feeds)
    case.quantize(tmp_path / "optimised.onnx")
    assert "renamed_layers" in warning_codes(case.check(nndyno))


def test_a_limit_that_no_set_meets_fails(nndyno, tmp_path):
    case = Case(tmp_path, "text", "dynamic")

    def reason(limit):
        result = nndyno.results(*case.args, "--max-error", limit, status=1)[1]
        assert result["diff"]["effects"]["keep_float"] == {"max_error": limit, "met": False, "exclude": []}
        return result["reason"]

    assert "no layer left quantised" in reason(1e-5)
    assert nndyno(*case.args, "--max-error", 1e-5, status=1).stdout.startswith("no set of layers meets 0.001%")
    case.quantize(quantized.edited(case.float, tmp_path / "nameless.onnx", lambda each: each.ClearField("name")))
    assert "5 of the 5 quantised layers have no name" in reason(1e-3)

    def other_activation(each):
        each.op_type = each.op_type.replace("Tanh", "Softsign")

    case.quantize(quantized.edited(case.float, tmp_path / "other.onnx", other_activation))
    assert "with every layer in float the error is still" in reason(1e-3)


def test_pairs_that_cannot_be_mixed_are_refused(nndyno, tmp_path):
    case = Case(tmp_path, "text", "dynamic")
    lite = tflite.dense(tmp_path / "net.tflite")

    def rename(each):
        for names in (each.input, each.output):
            names[:] = [name.replace("_output_0", "_out") for name in names]

    renamed = quantized.edited(case.float, tmp_path / "renamed.onnx", rename)
    for first, second, cause in [
        (lite, lite, "only on two ONNX files"),
        (case.int8, case.float, "first model must be the float one"),
        (case.float, case.float, "second model must be quantised"),
        (renamed, case.int8, "share no tensor's name"),
    ]:
        assert cause in nndyno.refusal("diff", first, second, "--max-error", "1%")


def test_pytorchs_module_names(nndyno, tmp_path):
    expected = {
        "/layer1/layer1.0/downsample/downsample.0/Abs": "layer1.0.downsample.0",
        "/layer1/layer1.0/relu/Abs": "layer1.0.relu",
        "/layer1/layer1.0/relu_1/Abs": "layer1.0.relu",
        "/h.0/ln_1/Abs_2": "h.0.ln_1",
        "/Abs": None,
        "model/dense/Abs": None,
        "node_abs": "blocks.2.mlp",
    }
    nodes = [node("Abs", [f"t{i}"], [f"t{i + 1}"], name) for i, name in enumerate(expected)]
    scopes = str(["", "blocks.2", "blocks.2.mlp", "abs_1"])
    onnx_package.helper.set_metadata_props(nodes[-1], {"pkg.torch.onnx.name_scopes": scopes})
    ends = ([value(f"t{i}", np.float32, [4])] for i in (0, len(nodes)))
    model = onnx.build(tmp_path / "net.onnx", nodes, *ends)
    layers = nndyno.results("diff", model, model)[1]["diff"]["layers"]
    assert {layer["node"]: layer.get("module") for layer in layers} == expected


def test_a_relu_that_the_quantiser_folded_away_is_no_fault(nndyno, tmp_path):
    image = resnet.picture(0, 32)
    np.save(tmp_path / "image.npy", image)
    original = resnet.to_onnx(tmp_path / "float.onnx", resnet.small(), 32)
    options = {"quant_format": quantization.QuantFormat.QOperator, "activation_type": quantization.QuantType.QUInt8}
    quantised = resnet.quantize_onnx(tmp_path / "int8.onnx", original, [image], **options, reduce_range=True)
    result = nndyno.results("diff", original, quantised, "--input", "image.npy")[1]
    assert result["culprit"] is None
    assert len(result["diff"]["layers"]) > 5
