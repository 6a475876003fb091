"""ONNX's sequences, maps and optionals, as inputs and as outputs."""

import json

import numpy as np
import onnxruntime
import pytest
from onnx import MapProto, OptionalProto, SequenceProto, TensorProto, helper, numpy_helper

from tests.e2e.harness import ONCE
from tests.models import onnx

ON = ("--on", "onnxruntime")
FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
SEQUENCE = helper.make_sequence_type_proto(FLOATS)
X = np.array([[1, 2], [0.5, -1], [0, 0.25]], "f4")
RAGGED = [np.array([1, 2], "f4"), np.array([[3], [4], [5]], "f4")]


def map_type(key):
    return helper.make_map_type_proto(key, helper.make_tensor_type_proto(TensorProto.FLOAT, []))


def classifier(path, classes, intercept=0.0):
    """As skl2onnx exports a LogisticRegression."""
    named = isinstance(classes[0], str)
    key = TensorProto.STRING if named else TensorProto.INT64
    linear = helper.make_node(
        "LinearClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        coefficients=[1.0, 0.0, 0.0, 1.0, -1.0, 0.5],
        intercepts=[intercept, 0.0, 0.1],
        post_transform="SOFTMAX",
        **{"classlabels_strings" if named else "classlabels_ints": classes},
    )
    labels = {"classlabels_strings" if named else "classlabels_int64s": classes}
    zip_map = helper.make_node("ZipMap", ["scores"], ["probabilities"], domain="ai.onnx.ml", **labels)
    outputs = [
        helper.make_tensor_value_info("label", key, [None]),
        helper.make_value_info("probabilities", helper.make_sequence_type_proto(map_type(key))),
    ]
    return onnx.build(path, [linear, zip_map], [onnx.value("x", "float32", [None, 2])], outputs)


def as_proto(value):
    if isinstance(value, dict):
        values = helper.make_sequence("", SequenceProto.TENSOR, [as_proto(np.float32(v)) for v in value.values()])
        return helper.make_map("v", TensorProto.STRING if isinstance(next(iter(value)), str) else TensorProto.INT64, [
            key.encode() if isinstance(key, str) else key for key in value
        ], values)  # fmt: skip
    if isinstance(value, list):
        kind = SequenceProto.MAP if value and isinstance(value[0], dict) else SequenceProto.TENSOR
        return helper.make_sequence("v", kind, [as_proto(each) for each in value])
    return value if isinstance(value, OptionalProto) else numpy_helper.from_array(np.asarray(value))


def write_case(folder, inputs, outputs):
    (folder / "test_data_set_0").mkdir(exist_ok=True)
    for side, values in [("input", inputs), ("output", outputs)]:
        for i, value in enumerate(values):
            (folder / f"test_data_set_0/{side}_{i}.pb").write_bytes(as_proto(value).SerializeToString())


def one_operator(folder, operator, given, made, **attributes):
    nodes = [helper.make_node(operator, ["x"], ["y"], **attributes)]
    onnx.build(folder / "model.onnx", nodes, [helper.make_value_info("x", given)], [helper.make_value_info("y", made)])


def reason(nndyno, *args):
    (result,) = nndyno.results("suite", *args, *ON, status=None)
    assert result["status"] == ("wrong_output" if result.get("reason") else "ok")
    return result.get("reason", "")


def test_a_sequence_is_checked_value_by_value(nndyno, tmp_path):
    one_operator(tmp_path, "Identity", SEQUENCE, SEQUENCE)
    for given, golden, message in [
        (RAGGED, [RAGGED[0], RAGGED[1] + np.float32(1e-6)], ""),
        ([], [], ""),
        (RAGGED, [RAGGED[0], np.array([[3], [4.5], [5]], "f4")], "is off at 1 of 5 elements, most at 3, by 0.5"),
        (RAGGED, [RAGGED[0], RAGGED[1].T], "has an element 1 that is float32 3x1, not float32 1x3"),
        (RAGGED, RAGGED[:1], "is a sequence of 2, not a sequence of 1"),
    ]:
        write_case(tmp_path, [given], [golden])
        found = reason(nndyno, ".")
        assert message in found if message else not found


def test_optionals_that_are_empty_and_full(nndyno, tmp_path):
    optional = helper.make_optional_type_proto(SEQUENCE)
    one_operator(tmp_path, "Identity", optional, optional)
    full = helper.make_optional("v", OptionalProto.SEQUENCE, as_proto(RAGGED))
    empty = helper.make_optional("v", OptionalProto.UNDEFINED, None)
    for given, golden in [(full, full), (empty, empty), (full, empty), (empty, full)]:
        write_case(tmp_path, [given], [golden])
        assert bool(reason(nndyno, ".")) == (given is not golden)


def test_a_map_as_an_input(nndyno, tmp_path):
    vocabulary = {"domain": "ai.onnx.ml", "string_vocabulary": ["a", "b", "c"]}
    one_operator(tmp_path, "DictVectorizer", map_type(TensorProto.STRING), FLOATS, **vocabulary)
    write_case(tmp_path, [{"c": 3, "a": 1}], [np.array([[1, 0, 3]], "f4")])
    assert not reason(nndyno, ".")


@pytest.mark.parametrize("classes", [[7, -1, 300], ["pear", "apple", "fig"]])
def test_a_classifiers_probabilities(nndyno, tmp_path, classes):
    labels, maps = onnxruntime.InferenceSession(classifier(tmp_path / "model.onnx", classes)).run(None, {"x": X})
    maps = [{key: row[key] for key in classes} for row in maps]
    write_case(tmp_path, [X], [labels, maps])
    assert not reason(nndyno, ".")
    write_case(tmp_path, [X], [labels, np.array([[row[key] for key in sorted(classes)] for row in maps], "f4")])
    assert not reason(nndyno, ".")
    write_case(tmp_path, [X], [labels, [*maps[:2], maps[2] | {classes[0]: 0.9}]])
    assert "'probabilities' is off at 1 of 9 elements" in reason(nndyno, ".")
    write_case(tmp_path, [X], [labels, [{key * 2: value for key, value in row.items()} for row in maps]])
    assert "has an element 0 that is a map with other keys" in reason(nndyno, ".")

    np.save(tmp_path / "x.npy", X)
    nndyno("bench", "model.onnx", *ON, "--input", "x.npy", "--save-outputs", "saved", *ONCE)
    saved = SequenceProto.FromString((tmp_path / "saved/0/1.pb").read_bytes())
    assert [entries_of(each) for each in saved.map_values] == maps


def entries_of(saved: MapProto):
    keys = list(saved.keys) or [key.decode() for key in saved.string_keys]
    return dict(zip(keys, map(float, numpy_helper.to_list(saved.values)), strict=True))


def test_recording_and_comparing_classifiers(nndyno, tmp_path):
    (tmp_path / "models").mkdir()
    classifier(tmp_path / "models/net.onnx", [0, 1, 2])
    np.save(tmp_path / "x.npy", X)
    nndyno("suite", "models", *ON, "--record", "--input", "x.npy", "--complete-input-set")
    assert not reason(nndyno, "models", "--complete-input-set")
    (result,) = nndyno.results("stress", "models/net.onnx", *ON, "--input", "x.npy", "--duration", "0.2s")
    assert result["status"] == "ok"

    # The labels stay, so only the maps can tell.
    classifier(tmp_path / "other.onnx", [0, 1, 2], intercept=0.05)
    pair = ("bench", "models/net.onnx", "other.onnx", *ON, "--input", "x.npy", "--tolerance", "0.001", *ONCE)
    checks = nndyno.results(*pair, status=1)[1]["output_checks"]
    assert [(check["output"], check["passed"]) for check in checks] == [("label", True), ("probabilities", False)]
    (tmp_path / "other.onnx").replace(tmp_path / "models/net.onnx")
    assert "'probabilities' is off" in reason(nndyno, "models", "--complete-input-set")


def test_stress_sees_a_change_within_a_sequence(nndyno, tmp_path):
    """One run in a thousand is wrong. With this seed, none of the first, quiet ones is."""
    nodes = [
        helper.make_node("RandomUniform", [], ["random"], shape=[1], seed=1.0),
        helper.make_node("Less", ["random", "bound"], ["usual"]),
        helper.make_node("Where", ["usual", "x", "bound"], ["picked"]),
        helper.make_node("SequenceConstruct", ["x", "picked"], ["y"]),
    ]
    outputs = [helper.make_value_info("y", SEQUENCE)]
    onnx.build(tmp_path / "net.onnx", nodes, [onnx.value("x", "float32", [1])], outputs, {"bound": np.float32([0.999])})
    (result,) = nndyno.results("stress", "net.onnx", *ON, "--duration", "20s", status=None)
    assert result["status"] == "wrong_output"
    assert "has 0.999 at element 1" in json.dumps(result)


def test_eval_scores_a_classifier_whose_probabilities_are_maps(nndyno, tmp_path):
    model, rows = classifier(tmp_path / "m.onnx", [0, 1, 2]), np.random.default_rng(0).normal(size=(40, 2)).astype("f4")
    labels, _ = onnxruntime.InferenceSession(model).run(None, {"x": rows})
    np.save(tmp_path / "x.npy", rows)
    run = ("eval", model, "--task", "classify", "--input", "x.npy", "--truth", "truth.txt")
    for wrong in (4, 0):
        truth = [(label + (place < wrong)) % 3 for place, label in enumerate(labels)]
        (tmp_path / "truth.txt").write_text("\n".join(map(str, truth)))
        (result,) = nndyno.results(*run)
        assert result["metrics"]["top_1"] == pytest.approx(1 - wrong / 40)
    # Wilson's lower bound for 40 of 40, where a jackknife alone would claim certainty.
    assert result["evaluation"]["intervals"]["macro_f1"] == pytest.approx(
        {"low": 40 / (40 + 1.96**2), "high": 1}, abs=1e-4
    )
