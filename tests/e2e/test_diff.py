import csv
import io
import subprocess
import sys

import numpy as np
import onnx as onnx_package
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.e2e.harness import ROOT, fake
from tests.models import faults, onnx, resnet, tflite
from tests.models.onnx import node, value

PLAIN, OPTIMISED = "onnxruntime,optimization=none", "onnxruntime"


@pytest.fixture(scope="module")
def planters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    return {suffix: faults.Planter(folder, resnet.small(), 32, suffix) for suffix in (".onnx", ".tflite")}


@pytest.fixture(params=[".onnx", ".tflite"])
def planter(planters, request):
    return planters[request.param]


def diff(nndyno, *args, status):
    return nndyno.results("diff", *args, status=status)[1]


def chain(path, *steps, shape=(1, 4)):
    """Each step is an operator's type, and the constant that it takes, if any."""
    names = ["x", *(f"t{i}" for i in range(len(steps) - 1)), "y"]
    nodes = [
        node(step[0], [names[i], *[f"c{i}"][: len(step) - 1]], [names[i + 1]], f"n{i}") for i, step in enumerate(steps)
    ]
    constants = {f"c{i}": np.float32(step[1]) for i, step in enumerate(steps) if len(step) > 1}
    return onnx.build(path, nodes, [value("x", np.float32, shape)], [value("y", np.float32, shape)], constants)


def test_the_measures_equal_numpys(nndyno, tmp_path):
    x, gains = np.float32([[1, -2, 3, 4]]), np.float32([1, 1.5, 1, 0.75])
    np.save(tmp_path / "x.npy", x)
    models = [chain(tmp_path / f"{i}.onnx", ("Neg",), ("Mul", gain), ("Neg",)) for i, gain in enumerate([1, gains])]
    result = diff(nndyno, *models, "--input", "x.npy", status=1)
    before, wrong, after = result["diff"]["layers"]
    a, b = -x[0].astype(float), -x[0] * gains.astype(float)
    relative = np.linalg.norm(b - a) / np.linalg.norm(a)
    expected = {"max_abs": 1, "mean_abs": 0.5, "relative": relative, "snr_db": -20 * np.log10(relative)}
    expected["cosine"] = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    assert {key: wrong["total"][key] for key in expected} == pytest.approx(expected)
    assert wrong["picture"] == {"histogram": [0] * 10 + [2] + [0] * 9 + [2], "rows": 4, "heat": [0, 255, 0, 255]}
    assert (before["total"]["max_abs"], after["total"]["max_abs"], after["own"]["max_abs"]) == (0, 1, 0)
    assert (result["status"], result["culprit"]["node"], result["culprit"]["tensor"]) == ("wrong_output", "n1", "t1")

    assert nndyno("diff", *models, status=1).stdout.startswith("culprit: n1 (Mul)")
    assert nndyno("diff", *models, "--input", "x.npy", "--atol", 1).stdout.startswith("same")
    nndyno("diff", *models, "--input", "x.npy", "--atol", 0.99, status=1)
    rows = csv.DictReader(io.StringIO(nndyno("diff", *models, "--rtol", 0.51, "--csv", "-").stdout))
    assert [row["node"] for row in rows] == ["n0", "n1", "n2"]


def test_a_new_nan_outranks_a_large_error(nndyno, tmp_path):
    good = chain(tmp_path / "good.onnx", ("Mul", 1), ("Add", 0), ("Abs",))
    bad = chain(tmp_path / "bad.onnx", ("Mul", 50), ("Add", [np.nan, np.inf, 0, 0]), ("Abs",))
    result = diff(nndyno, good, bad, status=1)
    assert [layer["at_fault"] for layer in result["diff"]["layers"]] == [True, True, False]
    assert result["culprit"]["node"] == "n1"
    assert result["culprit"]["error"]["candidate"] == {"nan": 1, "infinite": 1, "saturated": 0}
    assert diff(nndyno, bad, bad, status=1)["culprit"] is None


@pytest.mark.parametrize("quantized", [False, True])
def test_planted_faults_are_ranked_first(nndyno, planter, quantized):
    for seed in range(6 if quantized else 2):
        model, layer, kind = planter.plant(seed, quantized)
        culprit = diff(nndyno, planter.float, model, "--input", planter.input, status=1)["culprit"]
        assert (faults.layer_of(culprit["tensor"]), culprit["evidence"]) == (layer, "isolated"), kind
        assert kind != "output scale" or layer == "fc" or culprit["error"]["candidate"]["saturated"] > 0


def test_real_pairs_have_no_culprit(nndyno, planters):
    as_onnx, as_tflite = planters[".onnx"], planters[".tflite"]
    kernels = ["--on", "litert:reference", "--on", "litert:xnnpack"]
    for args in (
        [as_onnx.float, "--on", "onnxruntime", "--on", "openvino"],
        [as_onnx.float, "--on", PLAIN, "--on", OPTIMISED, "--input-count", 3],
        [as_onnx.int8, "--on", PLAIN, "--on", OPTIMISED],
        [as_onnx.float, as_onnx.int8, "--input", as_onnx.input],
        [as_tflite.float, *kernels],
        [as_tflite.int8, *kernels],
        [as_tflite.float, as_tflite.int8, "--input", as_tflite.input],
    ):
        result = diff(nndyno, *args, status=0)
        assert result["culprit"] is None and len(result["diff"]["layers"]) >= 10


def test_layouts_that_differ_and_tensors_that_one_side_lacks(nndyno, planters):
    # Its first layer's shape, 1x16x16x16, is the same in both layouts.
    result = diff(nndyno, planters[".onnx"].float, planters[".tflite"].float, status=0)["diff"]
    assert "conv1.linear" in result["only_in_reference"]
    assert result["only_in_candidate"] == ["conv1.padded", "maxpool.padded"]
    model, layer, _ = planters[".tflite"].plant(1, False)
    assert diff(nndyno, planters[".onnx"].float, model, status=1)["culprit"]["tensor"] == layer


def test_a_fault_that_watching_hides_is_found_by_bisection(nndyno, tmp_path):
    # ONNX Runtime folds the Mul into the Conv's weights, where the product overflows.
    steps = [("Neg",), ("Mul", 1e-30), ("Abs",), ("Conv", [[[[1e30]]]]), ("Mul", 1e30), ("Abs",), ("Sqrt",), ("Neg",)]
    model = chain(tmp_path / "net.onnx", *steps, shape=(1, 1, 2, 2))
    result = diff(nndyno, model, "--on", PLAIN, "--on", OPTIMISED, "--extract", "bug.onnx", status=1)
    assert result["diff"]["changed_by_watching"] and all(layer["total"]["passes"] for layer in result["diff"]["layers"])
    assert [result["culprit"][key] for key in ("node", "together_with", "evidence")] == ["n4", ["n3"], "bisected"]
    assert [each.name for each in onnx_package.load(tmp_path / "bug.onnx").graph.node] == ["n3", "n4"]
    nndyno("diff", "bug.onnx", "--on", PLAIN, "--on", OPTIMISED, "--input", "bug_data/input_0.npy", status=1)


def run_in_python(model, array):
    if model.suffix == ".onnx":
        onnx_package.checker.check_model(model, full_check=True)
        session = onnxruntime.InferenceSession(model)
        return session.run(None, {session.get_inputs()[0].name: array})[0]
    interpreter = Interpreter(str(model))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], array)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def test_the_extracted_model_shows_the_fault(nndyno, planter, tmp_path):
    faulty = planter.write("faulty", resnet.with_changed_weights(planter.layers, "layer1.1.conv1", 0), False)
    args = planter.float, faulty, "--extract", f"bug{planter.suffix}"
    extract = diff(nndyno, *args, status=1)["diff"]["extract"]
    assert (extract["operators"], extract["reproduces"]) == (1, True)
    bug, reference = tmp_path / extract["model"], tmp_path / extract["reference_model"]
    assert bug.stat().st_size < faulty.stat().st_size / 3
    x, expected = np.load(tmp_path / extract["inputs"][0]), np.load(tmp_path / extract["expected"])
    np.testing.assert_allclose(run_in_python(reference, x), expected, atol=1e-4)
    assert np.abs(run_in_python(bug, x) - expected).max() > 0.1
    assert "would overwrite" in nndyno.refusal("diff", *args)


def test_extract_takes_external_weights_along(nndyno, tmp_path):
    models = [onnx.dense(tmp_path / f"{seed}.onnx", seed=seed, external_data=True) for seed in (0, 1)]
    (tmp_path / "report").mkdir()
    diff(nndyno, *models, "--extract", "report/bug.onnx", status=1)
    x, actual = (np.load(tmp_path / f"report/bug_data/{name}.npy") for name in ("input_0", "actual"))
    np.testing.assert_allclose(run_in_python(tmp_path / "report/bug.onnx", x), actual, atol=1e-5)


def test_openvinos_own_format(nndyno, planters, tmp_path):
    faulty, layer, _ = planters[".onnx"].plant(1, False)
    save = "import sys, openvino as ov; ov.save_model(ov.Core().read_model(sys.argv[1]), sys.argv[2], False)"
    for model in (planters[".onnx"].float, faulty):
        subprocess.run([sys.executable, "-c", save, model, tmp_path / f"{model.stem}.xml"], check=True)
    culprit = diff(nndyno, "float.xml", "faulty.xml", status=1)["culprit"]
    assert layer in culprit["node"] and culprit["evidence"] == "isolated"


def test_two_dumps(nndyno, planters):
    planter = planters[".onnx"]
    faulty, layer, _ = planter.plant(1, False)
    nndyno("dump", planter.float, planter.int8, faulty, "--input", planter.input, "-o", "out")
    culprit = diff(nndyno, "out/float", "out/faulty", status=1)["culprit"]
    assert (faults.layer_of(culprit["tensor"]), culprit["evidence"]) == (layer, "estimated")
    assert diff(nndyno, "out/float", "out/int8", status=0)["diff"]["layers"][0]["total"]["snr_db"] > 25
    assert "several dumps" in nndyno.refusal("diff", "out", "out/int8")
    nndyno("dump", faulty, "-o", "other")
    assert "different inputs" in nndyno.refusal("diff", "out/float", "other")


def test_two_exports_for_executorch_share_only_their_outputs(nndyno):
    models = (ROOT / f"tests/models/pte/dense{kind}.pte" for kind in ("", "_xnnpack"))
    assert [layer["type"] for layer in diff(nndyno, *models, status=0)["diff"]["layers"]] == ["output"]


@pytest.mark.sanitize
def test_a_side_that_fails_is_a_result(nndyno, any_model):
    results = nndyno.results("diff", any_model, "--on", fake("fault=abort", "in=run"), "--on", fake(), status=3)
    assert [result["status"] for result in results] == ["crashed", "skipped"]
    assert diff(nndyno, any_model, "--on", fake(), "--on", fake("offset=1"), status=1)["culprit"]["tensor"] == "y"
    assert "--on twice" in nndyno.refusal("diff", any_model)


def test_the_headline_gives_an_error_that_is_tolerated(nndyno, tmp_path):
    """Steps of 1 turn 1.15 into 1."""
    np.save(tmp_path / "x.npy", np.full((1, 4), 1.15, np.float32))
    nodes = [node("QuantizeLinear", ["x", "one"], ["q"]), node("DequantizeLinear", ["q", "one"], ["y"])]
    x, y = (value(name, np.float32, (1, 4)) for name in "xy")
    rounded = onnx.build(tmp_path / "rounded.onnx", nodes, [x], [y], {"one": np.float32(1)})
    exact = chain(tmp_path / "exact.onnx", ("Abs",))
    assert nndyno("diff", exact, rounded, "--input", "x.npy").stdout.startswith(
        f"within tolerance: the outputs differ by {0.15 / 1.15:.0%}"
    )
    assert nndyno("diff", exact, exact).stdout.startswith("same: ")
    nan = chain(tmp_path / "nan.onnx", ("Add", np.nan))
    assert nndyno("diff", nan, nan, status=1).stdout.startswith("cannot tell")


def test_an_output_that_the_candidate_lacks_fails(nndyno, tmp_path):
    x, y, z = (value(name, np.float32, (1, 4)) for name in "xyz")
    both = onnx.build(tmp_path / "both.onnx", [node("Abs", ["x"], ["y"]), node("Neg", ["x"], ["z"])], [x], [y, z])
    one = chain(tmp_path / "one.onnx", ("Abs",))
    assert "lacks 1 of the reference's outputs: z" in diff(nndyno, both, one, status=1)["reason"]
    nndyno("diff", both, one, "--layers", "y")
    assert "lacks 1 of the candidate's outputs: z" in diff(nndyno, one, both, status=1)["reason"]


def test_a_constant_output_counts(nndyno, tmp_path):
    def model(name, *anchors):
        nodes = [node("Abs", ["x"], ["y"])]
        x, *outputs = (value(each, np.float32, (1, 4)) for each in ("x", "y", "anchors"))
        return onnx.build(tmp_path / name, nodes, [x], outputs, {"anchors": np.float32([anchors])})

    right = model("right.onnx", 1, 2, 3, 4)
    nndyno("diff", right, model("same.onnx", 1, 2, 3, 4))
    page = nndyno("diff", right, model("wrong.onnx", 1, 2, 4, 3), status=1).stdout
    assert page.startswith("differ: the constant output anchors")
    assert "constant output anchors" in diff(nndyno, right, chain(tmp_path / "one.onnx", ("Abs",)), status=1)["reason"]


def test_outputs_in_another_order_are_matched_by_their_signatures_names(nndyno, tmp_path):
    x, age, mood = (value(name, np.float32, (1, 8)) for name in ("x", "age", "mood"))
    nodes = [node("Tanh", ["x"], ["age"]), node("Neg", ["x"], ["mood"])]
    source = onnx.build(tmp_path / "net.onnx", nodes, [x], [age, mood])

    def converted(name, *keys):
        model = tflite.Model()
        x, negated, bounded = (model.tensor(each, (1, 8)) for each in ("in:0", "call:1", "call:0"))
        model.operator("NEG", [x], [negated])
        model.operator("TANH", [x], [bounded])
        return model.finish({"x": x}, dict(zip(keys, (negated, bounded), strict=True)), "serve").save(tmp_path / name)

    right, swapped = converted("right.tflite", "mood", "age"), converted("swapped.tflite", "age", "mood")
    assert nndyno("diff", source, right).stdout.startswith("same")
    nndyno("dump", source, right, "-o", "out")
    nndyno("diff", *(tmp_path / "out").iterdir())
    nndyno("diff", source, swapped, status=1)
    nndyno("diff", right, swapped, status=1)


def test_outputs_with_other_names_are_matched_by_their_sizes(nndyno, tmp_path):
    def model(name, each, total, order):
        nodes = [node("Neg", ["x"], [each]), node("ReduceMax", ["x"], [total])]
        outputs = [value(each, np.float32, (1, 4)), value(total, np.float32, (1, 1))]
        return onnx.build(tmp_path / name, nodes, [value("x", np.float32, (1, 4))], outputs[::order])

    nndyno("diff", model("a.onnx", "a", "b", 1), model("b.onnx", "c", "d", -1))


@pytest.mark.parametrize(
    ("precision", "status"), [("float32", 1), ("tensorfloat32", 0), ("float16", 0), ("bfloat16", 0)]
)
def test_a_precisions_own_rounding_is_no_fault(nndyno, tmp_path, any_model, precision, status):
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    run = (any_model, "--input", "x.npy", "--on", fake(), "--on")
    diff(nndyno, *run, fake(f"precision={precision}", f"offset={2**-11}"), status=status)
    assert diff(nndyno, *run, fake(f"precision={precision}", "offset=0.2"), status=1)["culprit"]["tensor"] == "y"


def test_a_difference_is_not_blamed_for_the_rounding_of_what_it_reads(nndyno, tmp_path):
    """Near 64, float16 has steps of 1/16."""
    np.save(tmp_path / "x.npy", np.float32([[64.03, 64.09, 64.22, 63.95]]))
    exact = chain(tmp_path / "exact.onnx", ("Sub", 64), ("Add", 8))
    nodes = [
        node("Cast", ["x"], ["half"], to=10),
        node("Cast", ["half"], ["whole"], to=1),
        node("Cast", ["c0"], ["c"], to=1),
        node("Sub", ["whole", "c"], ["t0"]),
        node("Add", ["t0", "c1"], ["y"]),
    ]
    x, y = (value(name, np.float32, (1, 4)) for name in "xy")
    halved = onnx.build(tmp_path / "halved.onnx", nodes, [x], [y], {"c0": np.float16(64), "c1": np.float32(8)})
    difference = diff(nndyno, exact, halved, "--input", "x.npy", "--on", PLAIN, status=0)["diff"]["layers"][0]
    assert difference["total"]["relative"] > 0.1 and difference["own"]["relative"] == 0


def test_a_softmax_that_magnifies_a_small_error_is_named(nndyno, tmp_path):
    """Steps that are wide enough for the mask round nearly every score to 0."""
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(0, 3, (16, 16)).astype(np.float32))
    constants = {"mask": np.float32([0] * 10 + [-112] * 6), "step": np.float32(16), "zero": np.int8(0)}
    rounding = [
        node("QuantizeLinear", ["masked", "step", "zero"], ["q"]),
        node("DequantizeLinear", ["q", "step", "zero"], ["dq"]),
    ]

    def model(name, steps):
        softmax = node("Softmax", ["dq" if steps else "masked"], ["p"], "softmax")
        nodes = [node("Add", ["x", "mask"], ["masked"], "add"), *steps, softmax, node("Neg", ["p"], ["y"])]
        x, y = (value(each, np.float32, (16, 16)) for each in "xy")
        return onnx.build(tmp_path / name, nodes, [x], [y], constants)

    models = model("float.onnx", []), model("int8.onnx", rounding)
    nndyno("dump", *models, "--input", "x.npy", "--on", PLAIN, "-o", "out")
    for sides in ([*models, "--input", "x.npy", "--on", PLAIN], ["out/float", "out/int8"]):
        result = diff(nndyno, *sides, status=1)
        assert [result["culprit"][key] for key in ("node", "together_with")] == ["softmax", ["add"]]
        assert result["diff"]["layers"][0]["total"]["relative"] < 0.05 < 0.5 < result["culprit"]["error"]["relative"]
        assert "magnifies" in nndyno("diff", *sides, status=1).stdout


def with_signatures(path, **kinds):
    model = tflite.Model()
    for signature, kind in kinds.items():
        x, y = (model.tensor(f"{signature}_{name}", (1, 4)) for name in "xy")
        model.operator(kind, [x], [y])
        model.finish({"x": x}, {"y": y}, signature)
    return model.save(path)


def test_every_signature_is_compared(nndyno, tmp_path):
    old = with_signatures(tmp_path / "old.tflite", encode="TANH", serving_default="ABS", infer="TANH")
    turned = with_signatures(tmp_path / "turned.tflite", infer="TANH", encode="TANH", serving_default="ABS")
    assert nndyno.document("diff", old, turned)["settings"]["signatures"] == "encode, serving_default, infer"
    wrong = with_signatures(tmp_path / "wrong.tflite", encode="TANH", serving_default="ABS", infer="NEG")
    result = diff(nndyno, old, wrong, "--extract", "bug.tflite", status=1)
    assert (result["culprit"]["tensor"], result["diff"]["extract"]["reproduces"]) == ("infer_y", True)
    assert "signature=infer" in result["target"]
    nndyno("diff", old, wrong, "--on", "litert,signature=encode")
    methods = nndyno.document("diff", ROOT / "tests/models/pte/methods.pte", *["--on", "executorch"] * 2)
    assert "forward" in methods["settings"]["signatures"].split(", ")


def test_a_signature_that_cannot_be_compared_is_named(nndyno, tmp_path):
    both = with_signatures(tmp_path / "both.tflite", encode="TANH", infer="NEG")
    fewer = with_signatures(tmp_path / "fewer.tflite", encode="TANH")
    source = chain(tmp_path / "source.onnx", ("Tanh",))
    for sides, owner in [((both, fewer), "reference"), ((fewer, both), "candidate"), ((source, both), "candidate")]:
        page = nndyno("diff", *sides, status=1).stdout
        assert page.startswith("incomplete") and f"the {owner}'s signature infer" in page
