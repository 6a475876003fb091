"""Tiny decoders with sliding windows and recurrent states, against what `transformers` makes of them."""

import json

import numpy as np
import pytest

from tests.e2e.harness import warning_codes
from tests.models import hybrids, llama

LLAMA_CPP = f"llama.cpp@{llama.LLAMA_CPP},fp32"
TWICE = ("--iterations", 2, "--processes", 1, "--warmup", 0)
TOKEN = 2 * 16 * 4  # the bytes of its key and its value, in one layer
COLUMN = 32 * 4  # of the state of LFM2's convolution
# The model, the file, the target, and the bytes of the cache after a prompt of 75 tokens and 8 new ones.
FORMS = [
    ("gemma3", "onnx", "onnxruntime", TOKEN * (83 + 24 + 16)),
    ("gemma3", "openvino", "openvino,fp32", TOKEN * 82 * 2),
    ("gemma3", "litert.tflite", "litert", TOKEN * 160 * 2),
    ("gemma3", "model.gguf", LLAMA_CPP, TOKEN * 256 * 2),
    ("lfm2", "onnx", "onnxruntime", TOKEN * 83 + 2 * COLUMN),
    ("lfm2", "openvino", "openvino,fp32", TOKEN * 82 + 3 * COLUMN),
    ("lfm2", "litert.tflite", "litert", TOKEN * 160 + 2 * COLUMN),
    ("lfm2", "model.pte", "executorch", TOKEN * 160 + 2 * COLUMN),
    ("lfm2", "model.gguf", LLAMA_CPP, TOKEN * 256 + 2 * COLUMN),
    ("qwen3", "model.pte", "executorch", TOKEN * (160 + 2 * 24)),
    ("qwen3_5", "onnx", "onnxruntime", TOKEN * 83 + 4 * (64 * 3 + 2 * 8 * 16)),
    ("qwen3_5", "openvino", "openvino,fp32", TOKEN * 82 + 4 * (64 * 4 + 2 * 8 * 16)),
    ("qwen3_5", "litert.tflite", "litert", TOKEN * 160 + 4 * (64 * 3 + 2 * 8 * 16)),
    ("zamba2", "openvino", "openvino,fp32", 4 * TOKEN * 82 + 2 * 4 * (72 * 4 + 2 * 32 * 4)),
]
each_form = pytest.mark.parametrize(("name", "model", "target", "cache"), FORMS, ids=[f"{x[0]}/{x[1]}" for x in FORMS])


def expected_of(nndyno, name):
    hybrids.lay_out(nndyno, name)
    return json.loads((nndyno.folder / "expected.json").read_text())


def saved(nndyno, ids):
    np.save(nndyno.folder / "ids.npy", np.array(ids))
    return "ids.npy"


def generation_of(nndyno, model, target, *flags):
    (result,) = nndyno.results("generate", model, "--on", target, "--new-tokens", 8, *flags, *TWICE)
    assert "unsteady_tokens" not in warning_codes(result)
    return result["generation"]


@each_form
def test_the_tokens_and_the_cache_within_the_window_and_past_it(nndyno, name, model, target, cache):
    for run in expected_of(nndyno, name)["runs"]:
        generation = generation_of(nndyno, model, target, "--prompt-ids", saved(nndyno, run["prompt"]))
        assert generation["tokens"] == run["tokens"]
    assert generation["kv_cache_bytes"] == pytest.approx(cache, abs=10_000 if target == LLAMA_CPP else 0)


@each_form
def test_the_perplexity(nndyno, name, model, target, cache):
    expected = expected_of(nndyno, name)
    flags = ("--task", "lm", "--input", saved(nndyno, expected["texts"]))
    (result,) = nndyno.results("eval", model, "--on", target, *flags)
    assert result["metrics"] == {"perplexity": pytest.approx(expected["perplexity"], rel=2e-4), "tokens": 298}


@pytest.mark.parametrize("name", ["gemma3", "lfm2", "qwen3", "qwen3_5", "zamba2"])
def test_each_generation_at_a_depth_starts_from_the_same_state(nndyno, name):
    prompt = saved(nndyno, expected_of(nndyno, name)["runs"][0]["prompt"])
    # This seed's history lacks the padding token, which LiteRT's exports leave out of their state.
    flags = ("--depth", 50, "--seed", 1, "--prompt-ids", prompt, "--new-tokens", 40)
    answers = set()
    for _, model, target, _ in (form for form in FORMS if form[0] == name):
        (result,) = nndyno.results("generate", model, "--on", target, *flags, *TWICE)
        assert "unsteady_tokens" not in warning_codes(result), model
        answers.add(tuple(result["generation"]["tokens"][:8]))
    assert len(answers) == 1


@pytest.mark.parametrize("name", ["lfm2", "qwen3_5"])
def test_attention_stays_in_place_beside_a_state_that_is_fed_back(nndyno, name):
    hybrids.lay_out(nndyno, name)
    generation = generation_of(nndyno, "onnx", "onnxruntime", "--capacity", 250)
    assert (generation["cache"], generation["capacity"]) == ("in_place", 250)


def test_a_sliding_window_does_not_grow_with_the_capacity(nndyno):
    hybrids.lay_out(nndyno, "gemma3")
    assert generation_of(nndyno, "onnx", "onnxruntime", "--capacity", 250)["kv_cache_bytes"] == TOKEN * (250 + 40)
    # llama.cpp keeps the window and a batch, rounded up to 256.
    generation = generation_of(nndyno, "model.gguf", f"{LLAMA_CPP},batch=64", "--capacity", 2048, "--depth", 600)
    assert generation["kv_cache_bytes"] == pytest.approx(TOKEN * (2048 + 256), abs=10_000)


def test_optimum_executorchs_window_is_counted_and_gives_no_figure_past_its_end(nndyno):
    """That export writes at the token's own position, in a buffer as long as the window."""
    within, past = expected_of(nndyno, "gemma3")["runs"]
    generation = generation_of(nndyno, "optimum.pte", "executorch", "--prompt-ids", saved(nndyno, within["prompt"]))
    assert (generation["tokens"], generation["kv_cache_bytes"]) == (within["tokens"], TOKEN * (160 + 24))
    (result,) = nndyno.results("generate", "optimum.pte", "--prompt-ids", saved(nndyno, past["prompt"]), status=None)
    assert result["status"] == "failed" and "generation" not in result


@pytest.mark.parametrize("name", ["lfm2", "qwen3_5"])
def test_litert_pads_a_prefill_with_the_models_own_token(nndyno, name):
    hybrids.lay_out(nndyno, name)
    assert nndyno.results("inspect", "litert.tflite")[0]["summary"]["decoder"]["padding_token"] == 3


def test_a_window_of_unknown_length_is_refused(nndyno, tmp_path):
    hybrids.lay_out(nndyno, "gemma3")
    config = json.loads((tmp_path / "onnx/genai_config.json").read_text())
    del config["model"]["decoder"]["sliding_window"]
    (tmp_path / "onnx/genai_config.json").write_text(json.dumps(config))
    assert "sliding window of an unknown length" in nndyno("generate", "onnx", status=2).stdout


def test_a_limit_on_memory_counts_a_recurrent_state_once(nndyno):
    hybrids.lay_out(nndyno, "lfm2")
    generation = generation_of(nndyno, "openvino", "openvino,fp32", "--capacity", 250, "--max-memory", "100GB")
    assert generation["kv_cache_bytes"] == TOKEN * 250 + 3 * COLUMN
