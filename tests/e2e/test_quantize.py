"""`tune --quantize` and `--save`, on the makers' own quantisers."""

import hashlib
import json
import re
import shutil
import subprocess

import numpy as np
import onnx as proto
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from tests.e2e.harness import QUANTIZERS_PYTHON
from tests.models import llama, onnx, quantized, resnet, speech, text, tflite

ARTICLE = " ".join(np.random.default_rng(0).choice(["the", "moon", "makes", "tides"], 60))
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


@pytest.fixture
def convolutional(tmp_path):
    model = resnet.to_onnx(tmp_path / "net.onnx", resnet.small(), 16)
    np.save(tmp_path / "pictures.npy", np.concatenate([resnet.picture(seed, 16) for seed in range(6)]))
    smaller = ("--limit", f"size_bytes<={model.stat().st_size - 1}B")
    return (model, "--input", "pictures.npy", "--max-error", "30%", *ORT, *smaller)


def chosen(document):
    return document["results"][document["choice"]["result"]]


def names_in(document):
    return {result["name"] for result in document["results"]}


def operators_in(file):
    return [node.op_type for node in proto.load(file).graph.node]


def answers(file, samples):
    session = onnxruntime.InferenceSession(file)
    return np.array([session.run(None, {"x": sample[None]})[0][0] for sample in samples])


def wrap_quantizer(nndyno, folder, line):
    python = folder / "python"
    python.write_text(f'#!/bin/sh\n{line}\nexec {QUANTIZERS_PYTHON} "$@"\n')
    python.chmod(0o755)
    nndyno.env["NNDYNO_PYTHON"] = str(python)


def remade(folder, name):
    again = folder / f"again_{name}"
    subprocess.run([QUANTIZERS_PYTHON, *folder.glob("ship/remake/*.py"), folder / name, again], check=True)
    return again


def test_the_saved_file_is_the_one_that_was_judged_on_unseen_samples(nndyno, tmp_path, dense, rows):
    wrap_quantizer(nndyno, tmp_path, f'[ "$1" = -c ] || cp -r "${{1%/*}}/calibration" {tmp_path}')
    document = nndyno.document("tune", *dense, "--recipe", "int8_static", "--max-error", "9%", *SMALL, "--save", "ship")
    result, saved = chosen(document), tmp_path / "ship/net.onnx"
    assert (result["name"], result["model"]["recipes"]) == ("net_int8_static", ["int8_static"])
    assert hashlib.sha256(saved.read_bytes()).hexdigest() == result["model"]["sha256"]
    fitted = [np.load(file)[0] for file in tmp_path.glob("calibration/*/0.npy")]
    unseen = [row for row in rows if not any(np.array_equal(row, each) for each in fitted)]
    assert (document["search"]["calibration_samples"], len(unseen), result["evaluation"]["images"]) == (4, 8, 8)
    assert {file.name for file in tmp_path.glob("ship/remake/*")} == {"quantize_net.py", "ranges.json"}
    ours, theirs = answers(saved, unseen), answers(dense[0], unseen)
    errors = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    assert result["metrics"]["relative_error"] == pytest.approx(errors.mean(), rel=0.05)
    assert json.loads((tmp_path / "ship/result.json").read_text()) == document
    assert "net_int8_static" in (tmp_path / "ship/report.html").read_text()

    np.testing.assert_array_equal(answers(remade(tmp_path, "net.onnx"), rows), answers(saved, rows))


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(12):
        pixels = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"photos/{seed}.png")
    return (resnet.to_onnx(tmp_path / "net.onnx", resnet.small(), 16), "--input", "photos", *ORT)


def test_labelled_images_that_calibration_used_are_not_judged(nndyno, tmp_path, photos):
    (tmp_path / "truth.csv").write_text("".join(f"{seed}.png,{seed % 3}\n" for seed in range(12)))
    flags = ("--task", "classify", "--truth", "truth.csv", "--label-offset", 0, "--preprocess", "torchvision")
    ran = nndyno("tune", *photos, "--quantize", *flags, "--limit", "top_1>=0%", "--json", "out.json", status=None)
    document = json.loads((tmp_path / "out.json").read_text())
    judged = {result["evaluation"]["images"] for result in document["results"] if result.get("evaluation")}
    assert (document["search"]["calibration_samples"], judged) == (4, {8})
    assert "torchvision" in ran.stdout


def test_labelled_texts_that_calibration_used_are_not_judged(nndyno, tmp_path):
    text.tokenizer(tmp_path)
    model = quantized.transformer(tmp_path / "model.onnx")
    rows = [f"{sentence},{'ab'[i % 2]}" for i, sentence in enumerate(text.sentences(12))]
    (tmp_path / "rows.csv").write_text("\n".join(["text,kind", *rows]))
    (tmp_path / "labels.txt").write_text("\n".join("abcdefghijklmnop"))
    flags = ("--task", "classify", "--input", "rows.csv", "--label-column", "kind", "--labels", "labels.txt", *ORT)
    document = nndyno.document("tune", model, "--recipe", "int8_static", *flags, "--limit", "top_1>=0%", status=None)
    judged = {result["evaluation"]["images"] for result in document["results"] if result.get("evaluation")}
    assert (document["search"]["calibration_samples"], judged) == (4, {8})


def test_nothing_is_calibrated_on_a_guessed_scale(nndyno, tmp_path, photos):
    flags = ("--quantize", "--max-error", "30%")
    assert "--preprocess" in nndyno.refusal("tune", *photos, *flags)
    config = {
        "do_normalize": True,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
        "size": {"height": 16, "width": 16},
    }
    (tmp_path / "preprocessor_config.json").write_text(
        json.dumps({"image_processor_type": "ViTImageProcessor", **config})
    )
    assert "net_int8_static" in names_in(nndyno.document("tune", *photos, *flags))


def test_a_mix_brings_back_a_function_that_the_quantiser_inlined(nndyno, tmp_path, rows):
    random = np.random.default_rng(0)
    nodes = [
        onnx.node("MatMul", ["x", "w0"], ["a"], "m0"),
        onnx.node("HardSwish", ["a"], ["b"], "swish"),
        onnx.node("MatMul", ["b", "w1"], ["c"], "m1"),
        onnx.node("HardSwish", ["c"], ["d"], "swish1"),
        onnx.node("MatMul", ["d", "w2"], ["y"], "m2"),
    ]
    ends = [[onnx.value(name, np.float32, (1, 256))] for name in "xy"]
    weights = {f"w{i}": np.float32(random.normal(size=(256, 256)) / 8) for i in range(3)}
    model = onnx.build(tmp_path / "net.onnx", nodes, *ends, weights)
    flags = ("--recipe", "int8_static", "--input", "rows.npy", "--max-error", "50%", "--limit", "size_bytes<=400kB")
    nndyno("tune", model, *flags, *ORT, "--save", "int8")
    int8 = tmp_path / "int8/net.onnx"
    assert operators_in(int8).count("HardSigmoid") == 2
    ran = nndyno("diff", model, int8, "--input", "rows.npy", "--max-error", "0.01%", status=1)
    assert "met it only with no layer left quantised" in ran.stdout


def uneven_chain(path, layers=5, width=384):
    """Whole steps of 1/127 of a column's largest weight are exact in int8. Only m1's and m3's weights are not."""
    random = np.random.default_rng(0)
    weights = random.integers(-63, 64, (layers, width, width)).astype(np.float32)
    weights[:, 0] = 63
    weights[[1, 3], 1] = 2000  # which meets an input of 0, and so only coarsens the others
    weights[[0, 2], :, 1] = 0
    names = ["x", *(f"h{i}" for i in range(layers - 1)), "y"]
    nodes = [onnx.node("MatMul", [names[i], f"w{i}"], [names[i + 1]], f"m{i}") for i in range(layers)]
    ends = [[onnx.value(name, np.float32, (1, width))] for name in "xy"]
    return onnx.build(path, nodes, *ends, {f"w{i}": each / 700 for i, each in enumerate(weights)})


@pytest.mark.parametrize(
    ("recipe", "limit"),
    [("int8_static", ("--max-error", "7%")), ("int8_dynamic", ("--task", "embed", "--min-accuracy", "99.8%"))],
)
def test_layers_return_to_float_until_the_limit_holds(nndyno, tmp_path, recipe, limit):
    model = uneven_chain(tmp_path / "net.onnx")
    samples = np.random.default_rng(1).normal(size=(80, 384)).astype(np.float32)
    np.save(tmp_path / "rows.npy", samples[:60])
    smaller = ("--limit", f"size_bytes<={model.stat().st_size * 3 // 4}B")  # so that no choice rests on a time
    flags = ("--recipe", recipe, "--input", "rows.npy", *limit, *smaller, *ORT, "--save", "ship")
    document = nndyno.document("tune", model, *flags)
    plain = next(result for result in document["results"] if result["name"] == f"net_{recipe}")
    assert (plain["candidate"]["standing"], plain["evaluation"]["images"]) == ("rejected", 40)
    result, saved = chosen(document), tmp_path / "ship/net.onnx"
    assert result["model"]["float_layers"].items() >= {"count": 2, "of": 5, "exclude": ["m1", "m3"]}.items()
    assert "open" not in result["limits"][0]
    assert hashlib.sha256(saved.read_bytes()).hexdigest() == result["model"]["sha256"]
    ours, theirs = answers(saved, samples[60:]), answers(model, samples[60:])
    assert np.mean(np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)) < 0.07
    np.testing.assert_array_equal(answers(remade(tmp_path, "net.onnx"), samples[60:]), ours)


def test_no_copy_is_shipped_on_samples_too_few_to_settle_its_limit(nndyno, tmp_path):
    model = uneven_chain(tmp_path / "net.onnx")
    samples = np.random.default_rng(1).normal(size=(60, 384)).astype(np.float32)
    for i, (sample, scores) in enumerate(zip(samples, answers(model, samples), strict=True)):
        (tmp_path / f"rows/{scores.argmax()}").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"rows/{scores.argmax()}/{i}.npy", sample[None])
    flags = ("--recipe", "int8_static", "--task", "classify", "--input", "rows", "--label-offset", 0, *ORT)
    smaller = ("--limit", f"size_bytes<={model.stat().st_size - 1}B")
    # With no answer lost of n, Bonett and Price's interval reaches 1.96 * sqrt(2) / (n + 2), which is 6% at 44.2.
    assert re.search("are 40 samples.* take 45;", nndyno.refusal("tune", model, *flags, "--max-drop", "6%"))

    loose = nndyno.document("tune", model, *flags, *smaller, "--max-drop", "99%")
    drop = chosen(loose)["limits"][0]
    between = f"{50 * (drop['value'] + drop['interval']['high'])}%"
    ran = nndyno("tune", model, *flags, *smaller, "--max-drop", between, "--json", "r.json", status=None)
    results = json.loads((tmp_path / "r.json").read_text())["results"]
    plain = next(result for result in results if result["name"] == "net_int8_static")
    assert (plain["candidate"]["standing"], plain["limits"][0]["ruling"]) == ("rejected", "cannot_tell")
    assert re.search(r"^net_int8_static .* cannot tell$", ran.screen, re.MULTILINE)


def test_a_language_models_layers_are_chosen_on_other_windows(nndyno, tmp_path):
    llama.lay_out(nndyno)
    (tmp_path / "article.txt").write_text(ARTICLE)
    flags = ("--input", "article.txt", "--window", 8, "--new-tokens", 4, "--prompt-tokens", 4, *ORT)
    (whole,) = nndyno.results("eval", "onnx", "--task", "lm", *flags[:4])
    size = sum(file.stat().st_size for file in (tmp_path / "onnx").glob("*.onnx*"))
    limits = ("--limit", f"size_bytes<={size - 1}B", "--limit", "kl<=1e-12")  # with no leader, any mix is worth trying
    document = nndyno.document("tune", "onnx", "--recipe", "int4_weights", *flags, *limits, status=1)
    plain, mixed = (
        next(r for r in document["results"] if r["name"] == f"onnx_int4_weights{end}") for end in ("", "_mix1")
    )
    assert mixed["metrics"]["kl"] < plain["metrics"]["kl"]
    assert "failed" not in {result["candidate"]["standing"] for result in document["results"]}
    fitted, judged = document["search"]["calibration_samples"], mixed["evaluation"]["images"]
    assert fitted > 0 and fitted + judged == whole["evaluation"]["images"]


def test_a_language_models_layers_are_chosen_by_what_changes_its_chances(nndyno, tmp_path):
    """One layer adds the same large number to each token's logit, so its large error is harmless."""
    llama.lay_out(nndyno)
    shutil.copy(tmp_path / "onnx/tokenizer.json", tmp_path)
    (tmp_path / "article.txt").write_text(ARTICLE)
    random, size = np.random.default_rng(0), 48
    constants = {
        "table": random.normal(size=(size, 64)),
        "v": random.normal(0, 2, (64, 1)).repeat(size, 1),
        "w": random.normal(0, 0.2, (64, size)),
    }
    nodes = [
        onnx.node("Gather", ["table", "input_ids"], ["h"]),
        onnx.node("MatMul", ["h", "v"], ["a"], "offset"),
        onnx.node("MatMul", ["h", "w"], ["b"], "chances"),
        onnx.node("Add", ["a", "b"], ["logits"]),
    ]
    ends = [onnx.value("input_ids", np.int64, [1, "length"])], [onnx.value("logits", np.float32, [1, "length", size])]
    model = onnx.build(tmp_path / "net.onnx", nodes, *ends, {key: np.float32(each) for key, each in constants.items()})
    flags = ("--task", "lm", "--input", "article.txt", "--window", 8, "--new-tokens", 4, "--prompt-tokens", 4, *ORT)
    limits = ("--limit", f"size_bytes<={model.stat().st_size - 1}B", "--limit", "kl<=1e-6")
    document = nndyno.document("tune", model, "--recipe", "int4_weights", *flags, *limits)
    assert (chosen(document)["name"], chosen(document)["model"]["float_layers"]["exclude"]) == (
        "net_int4_weights_mix1",
        ["chances"],
    )


def test_copies_of_an_export_are_shown_by_its_folder(nndyno, tmp_path, rows):
    (tmp_path / "bert").mkdir()
    model = onnx.dense(tmp_path / "bert/model.onnx", width=256, layers=1)
    flags = ("--input", "rows.npy", *ORT, "--recipe", "int8_dynamic", "--max-error", "10%", *SMALL)
    screen = nndyno("tune", model, *flags).screen
    assert screen.startswith("Ship bert_int8_dynamic on")
    assert [line.split()[0] for line in screen.splitlines() if line.endswith("chosen")] == ["bert_int8_dynamic"]
    assert "model_int8" not in screen


def test_it_says_so_if_nothing_beats_float(nndyno, tmp_path, dense):
    done = nndyno("tune", *dense, "--quantize", "--max-error", "0.01%", "--save", "ship")
    assert done.stdout.startswith("Ship net on") and "No copy that --quantize made" in done.stdout
    assert (tmp_path / "ship/net.onnx").read_bytes() == dense[0].read_bytes()


def test_every_convolution_runs_in_integers_and_none_dynamically(nndyno, tmp_path, convolutional):
    model, *flags = convolutional
    document = nndyno.document("tune", model, "--quantize", *flags, "--save", "ship")
    assert names_in(document) == {"net", "net_int8_static"}
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "ran.onnx")
    onnxruntime.InferenceSession(tmp_path / "ship/net.onnx", options)
    assert operators_in(tmp_path / "ran.onnx").count("QLinearConv") == operators_in(model).count("Conv")


def test_without_vnni_only_the_weights_after_a_relu_keep_eight_bits(nndyno, tmp_path, convolutional):
    nndyno("tune", *convolutional, "--quantize", "--save", "ship")
    (script,) = tmp_path.glob("ship/remake/*.py")
    script.write_text(script.read_text().replace("SEVEN_BITS = False", "SEVEN_BITS = True"))
    graph = proto.load(remade(tmp_path, "net.onnx")).graph
    stored = {weight.name: proto.numpy_helper.to_array(weight) for weight in graph.initializer}
    source = {node.output[0]: node.input[0] for node in graph.node}
    first, *later = (abs(stored[source[node.input[1]]]).max() for node in graph.node if node.op_type == "Conv")
    assert (first, set(later)) == (64, {127})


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


@pytest.mark.parametrize("recipe", ["int4_weights", "int8_weights"])
def test_the_weights_of_a_gemm_are_quantised_too(nndyno, tmp_path, rows, recipe):
    weights = np.random.default_rng(0).normal(size=(2, 256, 256)).astype(np.float32)
    nodes = [onnx.node("Gemm", ["x", "v", "b"], ["h"], "first"), onnx.node("Gemm", ["h", "w"], ["y"], "last", transB=1)]
    ends = [[onnx.value(name, np.float32, (1, 256))] for name in "xy"]
    model = onnx.build(tmp_path / "net.onnx", nodes, *ends, {"v": weights[0], "w": weights[1], "b": weights[0, 0]})
    limits = ("--max-error", "30%", "--limit", f"size_bytes<={model.stat().st_size // 3}B")
    document = nndyno.document(
        "tune", model, "--recipe", recipe, "--input", "rows.npy", *ORT, *limits, "--save", "ship"
    )
    assert operators_in(tmp_path / "ship/net.onnx").count("MatMulNBits") == 2
    assert not [result["target"] for result in document["results"] if "fp32" in result["target"]]


def test_a_text_model_is_saved_with_its_tokeniser(nndyno, tmp_path):
    (tmp_path / "bert").mkdir()
    text.tokenizer(tmp_path / "bert")
    quantized.transformer(tmp_path / "bert/model.onnx")
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(9)))
    flags = ("--input", "sentences.txt", "--max-error", "20%", *ORT, "--save", "ship")
    document = nndyno.document("tune", "bert/model.onnx", "--quantize", *flags)
    assert names_in(document) == {"model", "model_int8_static", "model_int8_dynamic", "model_int8_weights"}
    assert {result["status"] for result in document["results"]} == {"ok"}
    assert (tmp_path / "ship/tokenizer.json").read_bytes() == (tmp_path / "bert/tokenizer.json").read_bytes()
    shipped = (tmp_path / "ship/result.json").read_text() + (tmp_path / "ship/report.html").read_text()
    assert not any(sentence[:20] in shipped for sentence in text.sentences(9) if len(sentence) > 20)


@pytest.mark.parametrize("recipe", ["int8_static", "int8_dynamic"])
def test_a_tflite_model_keeps_its_float_inputs(nndyno, tmp_path, rows, recipe):
    model = tflite.dense(tmp_path / "net.tflite", width=256, layers=1)
    flags = ("--input", "rows.npy", "--max-error", "9%", *SMALL, "--threads", 1, "--on", "litert:xnnpack")
    nndyno("tune", model, "--recipe", recipe, *flags, "--save", "ship")
    saved = Interpreter(str(tmp_path / "ship/net.tflite"))
    assert [each["dtype"] for each in saved.get_input_details() + saved.get_output_details()] == [np.float32] * 2
    assert np.int8 in {each["dtype"] for each in saved.get_tensor_details()}
    assert not list(tmp_path.glob("ship/**/*.npy"))
    if recipe == "int8_static":
        assert remade(tmp_path, "net.tflite").read_bytes() == (tmp_path / "ship/net.tflite").read_bytes()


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
    wrap_quantizer(nndyno, tmp_path, 'case "$*" in *_static.onnx) kill -SEGV $$ ;; esac')
    document = nndyno.document(
        "tune", *dense, "--recipe", "int8_static", "--recipe", "int8_dynamic", "--max-error", "9%", *SMALL
    )
    assert (chosen(document)["name"], chosen(document)["evaluation"]["images"]) == ("net_int8_dynamic", 8)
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
    before = {file: file.read_bytes() for file in (tmp_path / "ship").iterdir()}
    nndyno("tune", other, *dense[1:], "--limit", "size_bytes<=1B", "--save", "ship", status=1)
    assert {file: file.read_bytes() for file in (tmp_path / "ship").iterdir()} == before
    (tmp_path / "ship/notes.txt").write_text("mine")
    assert "notes.txt" in nndyno.refusal("tune", other, *dense[1:], "--save", "ship")
    assert "ship" in nndyno.refusal("tune", "ship/other.onnx", *dense[1:], "--save", "ship")
    assert (tmp_path / "ship/other.onnx").exists() and (tmp_path / "ship/notes.txt").exists()
