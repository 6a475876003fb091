"""`tune --quantize` and `--save`, on the makers' own quantisers."""

import hashlib
import json
import subprocess

import numpy as np
import onnx as proto
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.e2e.harness import QUANTIZERS_PYTHON
from tests.models import llama, onnx, quantized, resnet, speech, text, tflite

ORT = ("--threads", 1, "--on", "onnxruntime,optimization=all,denormals=true")
SMALL = ("--limit", "size_bytes<=150kB")  # which only a quantised copy is, so that no choice rests on a time


@pytest.fixture
def rows(tmp_path):
    samples = np.random.default_rng(0).normal(size=(12, 256)).astype(np.float32)
    np.save(tmp_path / "rows.npy", samples)
    return samples


@pytest.fixture
def dense(tmp_path, rows):
    return (onnx.dense(tmp_path / "net.onnx", width=256, layers=1), "--input", "rows.npy", *ORT)


def chosen(document):
    return document["results"][document["choice"]["result"]]


def names_in(document):
    return {result["name"] for result in document["results"]}


def operators_in(file):
    return [node.op_type for node in proto.load(file).graph.node]


def answers(file, samples):
    session = onnxruntime.InferenceSession(file)
    return np.array([session.run(None, {"x": sample[None]})[0][0] for sample in samples])


def test_the_saved_file_is_the_one_that_was_judged_on_unseen_samples(nndyno, tmp_path, dense, rows):
    document = nndyno.document("tune", *dense, "--recipe", "int8_static", "--max-error", "9%", *SMALL, "--save", "ship")
    result, saved = chosen(document), tmp_path / "ship/net.onnx"
    assert (result["name"], result["model"]["recipes"]) == ("net_int8_static", ["int8_static"])
    assert hashlib.sha256(saved.read_bytes()).hexdigest() == result["model"]["sha256"]
    fitted = [np.load(file)[0] for file in tmp_path.glob("ship/remake/calibration/*/0.npy")]
    unseen = [row for row in rows if not any(np.array_equal(row, each) for each in fitted)]
    assert (document["search"]["calibration_samples"], len(unseen), result["evaluation"]["images"]) == (4, 8, 8)
    ours, theirs = answers(saved, unseen), answers(dense[0], unseen)
    errors = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    assert result["metrics"]["relative_error"] == pytest.approx(errors.mean(), rel=0.05)
    assert json.loads((tmp_path / "ship/result.json").read_text()) == document
    assert "net_int8_static" in (tmp_path / "ship/report.html").read_text()

    subprocess.run(
        [QUANTIZERS_PYTHON, "ship/remake/quantize_net.py", "net.onnx", "again.onnx"], cwd=tmp_path, check=True
    )
    np.testing.assert_array_equal(answers(tmp_path / "again.onnx", rows), answers(saved, rows))


def test_it_says_so_if_nothing_beats_float(nndyno, tmp_path, dense):
    done = nndyno("tune", *dense, "--quantize", "--max-error", "0.01%", "--save", "ship")
    assert done.stdout.startswith("Ship net on") and "No copy that --quantize made" in done.stdout
    assert (tmp_path / "ship/net.onnx").read_bytes() == dense[0].read_bytes()


def test_every_convolution_runs_in_integers_and_none_dynamically(nndyno, tmp_path):
    model = resnet.to_onnx(tmp_path / "net.onnx", resnet.small(), 16)
    np.save(tmp_path / "pictures.npy", np.concatenate([resnet.picture(seed, 16) for seed in range(6)]))
    smaller = ("--limit", f"size_bytes<={model.stat().st_size - 1}B")
    flags = ("--input", "pictures.npy", "--max-error", "30%", *ORT, *smaller)
    document = nndyno.document("tune", model, "--quantize", *flags, "--save", "ship")
    assert names_in(document) == {"net", "net_int8_static"}
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "ran.onnx")
    onnxruntime.InferenceSession(tmp_path / "ship/net.onnx", options)
    assert operators_in(tmp_path / "ran.onnx").count("QLinearConv") == operators_in(model).count("Conv")


@pytest.mark.parametrize(
    ("recipe", "operator"),
    [
        ("int8_dynamic", "MatMulInteger"),
        ("int4_weights", "MatMulNBits"),
        ("int8_weights", "MatMulNBits"),
        ("float16", "Cast"),
    ],
)
def test_each_recipe_takes_effect(nndyno, tmp_path, dense, recipe, operator):
    (theirs := tmp_path / "net-inferred.onnx").write_text("a name that ONNX Runtime's quantiser would use")
    nndyno("tune", *dense, "--recipe", recipe, "--max-error", "20%", *SMALL, "--save", "ship")
    assert theirs.exists()
    assert operator in operators_in(tmp_path / "ship/net.onnx")


def test_a_text_model_is_saved_with_its_tokeniser(nndyno, tmp_path):
    (tmp_path / "bert").mkdir()
    text.tokenizer(tmp_path / "bert")
    quantized.transformer(tmp_path / "bert/model.onnx")
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(9)))
    flags = ("--input", "sentences.txt", "--max-error", "20%", *ORT, "--private", "--save", "ship")
    document = nndyno.document("tune", "bert/model.onnx", "--quantize", *flags)
    assert names_in(document) == {"model", "model_int8_static", "model_int8_dynamic"}
    assert {result["status"] for result in document["results"]} == {"ok"}
    assert (tmp_path / "ship/tokenizer.json").read_bytes() == (tmp_path / "bert/tokenizer.json").read_bytes()


@pytest.mark.parametrize("recipe", ["int8_static", "int8_dynamic"])
def test_a_tflite_model_keeps_its_float_inputs(nndyno, tmp_path, rows, recipe):
    model = tflite.dense(tmp_path / "net.tflite", width=256, layers=1)
    flags = ("--input", "rows.npy", "--max-error", "9%", *SMALL, "--threads", 1, "--on", "litert:xnnpack")
    nndyno("tune", model, "--recipe", recipe, *flags, "--private", "--save", "ship")
    saved = Interpreter(str(tmp_path / "ship/net.tflite"))
    assert [each["dtype"] for each in saved.get_input_details() + saved.get_output_details()] == [np.float32] * 2
    assert np.int8 in {each["dtype"] for each in saved.get_tensor_details()}
    assert not list(tmp_path.glob("ship/**/*.npy"))


def test_each_part_is_quantised_by_itself(nndyno, tmp_path):
    speech.lay_out(tmp_path)
    flags = ("--input", "sentences.txt", "--max-drop", "1%", *ORT, "--save", "ship")
    document = nndyno.document("tune", "t5_onnx", "--recipe", "int8_dynamic", *flags)
    merged = "decoder_model_merged"
    assert {f"encoder_model_int8_dynamic+{merged}", f"encoder_model+{merged}_int8_dynamic"} <= names_in(document)
    assert "failed" not in {result["candidate"]["standing"] for result in document["results"]}
    _, saved = nndyno.results("eval", "t5_onnx", "ship", "--task", "transcribe", "--input", "sentences.txt")
    assert saved["metrics"]["wer"] == 0


def test_a_language_model_gets_the_recipes_for_weights(nndyno, tmp_path):
    llama.lay_out(nndyno)
    (tmp_path / "article.txt").write_text("the moon makes the tides")
    flags = ("--input", "article.txt", "--new-tokens", 4, "--prompt-tokens", 4, "--max-drop", "50%", *ORT)
    document = nndyno.document("tune", "onnx", "--quantize", *flags, "--save", "ship")
    assert names_in(document) == {"onnx", "onnx_int8_dynamic", "onnx_int8_weights", "onnx_int4_weights"}
    assert "failed" not in {result["candidate"]["standing"] for result in document["results"]}
    nndyno("generate", "ship", "--prompt", "the moon", "--new-tokens", 2, "--iterations", 1)


def test_a_quantiser_that_crashes_is_a_result(nndyno, tmp_path, dense):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\ncase "$*" in *_static.onnx) kill -SEGV $$ ;; esac\nexec {QUANTIZERS_PYTHON} "$@"\n')
    python.chmod(0o755)
    nndyno.env["NNDYNO_PYTHON"] = str(python)
    document = nndyno.document("tune", *dense, "--quantize", "--max-error", "9%", *SMALL)
    assert (chosen(document)["name"], chosen(document)["evaluation"]["images"]) == ("net_int8_dynamic", 12)
    assert (document["results"][-1]["name"], document["results"][-1]["status"]) == ("net_int8_static", "failed")
    assert "SIGSEGV" in nndyno("tune", *dense, "--recipe", "int8_static", status=3).stderr


def test_what_is_refused(nndyno, tmp_path, dense):
    assert "--input" in nndyno.refusal("tune", dense[0], "--quantize")
    assert "int8_static" in nndyno.refusal("tune", *dense, "--recipe", "int8")
    nndyno.env["NNDYNO_PYTHON"] = "no-such-python"
    assert "pip install" in nndyno.refusal("tune", *dense, "--quantize")


def test_save_replaces_only_what_it_wrote(nndyno, tmp_path, dense):
    nndyno("tune", *dense, "--save", "ship")
    other = dense[0].rename(tmp_path / "other.onnx")
    nndyno("tune", other, *dense[1:], "--save", "ship")
    assert [file.name for file in tmp_path.glob("ship/*.onnx")] == ["other.onnx"]
    (tmp_path / "ship/notes.txt").write_text("mine")
    assert "notes.txt" in nndyno.refusal("tune", other, *dense[1:], "--save", "ship")
    assert "ship" in nndyno.refusal("tune", "ship/other.onnx", *dense[1:], "--save", "ship")
    assert (tmp_path / "ship/other.onnx").exists() and (tmp_path / "ship/notes.txt").exists()
