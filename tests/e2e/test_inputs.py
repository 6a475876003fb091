"""Inputs from files and generated ones. An identity model shows what the runtime was given."""

import numpy as np
import pytest

from tests.e2e.harness import ONCE, fake, warning_codes
from tests.models import onnx, tflite


def echoed(nndyno, model, *flags):
    nndyno("bench", model, *flags, *ONCE, "--save-outputs", "out")
    return np.load(nndyno.folder / "out/0/0.npy")


ARRAY = np.arange(6).reshape(2, 3)


@pytest.mark.parametrize(
    "saved", [ARRAY.astype("f4"), ARRAY.astype(">f4"), np.asfortranarray(ARRAY.astype("f4")), ARRAY.astype("f8")]
)
def test_npy_however_it_was_saved(nndyno, tmp_path, saved):
    np.save(tmp_path / "x.npy", saved)
    output = echoed(nndyno, onnx.identity(tmp_path / "m.onnx", np.float32, ["n", 3]), "--input", "x.npy")
    np.testing.assert_array_equal(output, ARRAY.astype("f4"), strict=True)


def test_raw_bytes_give_the_dynamic_dimension(nndyno, tmp_path):
    ARRAY.tofile(tmp_path / "a=b.bin")
    np.testing.assert_array_equal(
        echoed(nndyno, onnx.identity(tmp_path / "m.onnx", np.int64, ["n", 3]), "--input", "a=b.bin"), ARRAY
    )


def test_strings(nndyno, tmp_path):
    np.save(tmp_path / "x.npy", np.array(["naïve", ""]))
    model = onnx.identity(tmp_path / "m.onnx", str, [2])
    assert list(echoed(nndyno, model, "--input", "x=x.npy")) == ["naïve".encode(), b""]
    assert list(echoed(nndyno, model, "--fill", "x=a b")) == [b"a b", b"a b"]


def test_npz_by_name_or_position_and_named_dimensions_follow_a_file(nndyno, tmp_path):
    model = onnx.add(tmp_path / "m.onnx", ["n", 3], np.int32)
    np.savez_compressed(tmp_path / "named.npz", b=ARRAY)
    np.savez(tmp_path / "plain.npz", ARRAY, ARRAY)
    np.testing.assert_array_equal(echoed(nndyno, model, "--input", "named.npz", "--fill", "a=10"), ARRAY + 10)
    np.testing.assert_array_equal(echoed(nndyno, model, "--input", "plain.npz"), 2 * ARRAY)


def test_generated_values_are_seeded_and_in_range(nndyno, tmp_path):
    model = onnx.identity(tmp_path / "m.onnx", np.int32, [500])
    first, again, other = (echoed(nndyno, model, "--fill", "x=-2..3", "--seed", seed) for seed in (1, 1, 2))
    assert set(first) == set(range(-2, 4))
    assert (first == again).all() and (first != other).any()


def test_masks_are_ones_and_ids_are_small(nndyno, tmp_path):
    for name, values in {"attention_mask": {1}, "input_ids": set(range(10)), "token_type_ids": {0}}.items():
        x, y = (onnx.value(each, np.int64, [300]) for each in (name, "y"))
        assert (
            set(echoed(nndyno, onnx.build(tmp_path / "m.onnx", [onnx.node("Identity", [name], ["y"])], [x], [y])))
            == values
        )


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_dynamic_dimensions(nndyno, tmp_path, runtime):
    run = ("bench", onnx.add(tmp_path / "m.onnx", ["batch", "length"]), "--on", runtime, *ONCE)
    for flags, shape, warnings in [
        ([], [1, 1], ["default_shape"]),
        (["--dim", "batch=8", "--dim", "length=2"], [8, 2], []),
        (["--shape", "a=3x5"], [3, 5], []),
    ]:
        (result,) = nndyno.results(*run, *flags)
        assert ([each["shape"] for each in result["inputs"]], warning_codes(result)) == ([shape, shape], warnings)


def test_runtimes_that_name_inputs_differently_get_the_same_ones(nndyno, tmp_path):
    model = tflite.Model()
    b, a, y = (model.tensor(name, [1, 8]) for name in ("second", "first", "y"))
    model.operator("SUB", [b, a], [y], tflite.table("SubOptions"))
    model.finish({"b": b, "a": a}, {"difference": y}, signature="serve")
    results = nndyno.results("bench", model.save(tmp_path / "m.tflite"), "--on", "litert", "--on", "openvino", *ONCE)
    assert results[1]["output_checks"][0]["error"]["max_abs"] == 0


def test_a_random_model_is_not_called_wrong(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [64]) for name in "xy")
    model = onnx.build(tmp_path / "m.onnx", [onnx.node("RandomUniformLike", ["x"], ["y"])], [x], [y])
    results = nndyno.results("bench", model, "--on", "onnxruntime", "--on", "onnxruntime", *ONCE)
    assert warning_codes(results[1]) == ["random_outputs"]


def test_a_folder_runs_each_model_on_what_reads_it(nndyno, tmp_path):
    (tmp_path / "models/below").mkdir(parents=True)
    onnx.add(tmp_path / "models/add.onnx")
    tflite.add(tmp_path / "models/below/add.tflite")
    (tmp_path / "models/notes.xml").write_text("<notes/>")
    by_default = nndyno.results("bench", "models", *ONCE)
    assert [(each["name"], each["target"]) for each in by_default] == [
        ("add", "onnxruntime:cpu"),
        ("below/add", "litert:xnnpack"),
    ]
    assert [each["status"] for each in nndyno.results("bench", "models", "--on", "litert", *ONCE)] == ["skipped", "ok"]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--shape", "x=2x4"], "input 'x' takes the shape 1x4, not 2x4"),
        (["--shape", "z=1x4"], "unknown input 'z'"),
        (["--dim", "batch=2"], "unknown dimension 'batch'"),
        (["--fill", "x=5..1"], "a rising range"),
        (["--input", "wide.npy"], "wide.npy: input 'x' takes the shape 1x4, not 1x5"),
        (["--input", "ints.npy"], "takes float32, and these int64 values"),
        (["--input", "cut.npy"], "cut.npy: it is cut short"),
        (["--input", "objects.npy"], "pickled objects"),
        (["--input", "cut.npz"], "cut.npz is not a whole zip archive"),
        (["--input", "short.raw"], "it has 3, and input 'x' (float32 1x4) needs 16"),
        (["--input", "good.npy", "--input", "good.npy"], "no input is left"),
    ],
)
def test_bad_inputs_are_named(nndyno, any_model, tmp_path, flags, message):
    arrays = {
        "good": np.zeros((1, 4), "f4"),
        "wide": np.zeros((1, 5), "f4"),
        "ints": np.zeros((1, 4), int),
        "objects": np.array([{}]),
    }
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    (tmp_path / "short.raw").write_bytes(b"abc")
    assert message in nndyno.refusal("bench", any_model, "--on", fake(), *flags)
