"""One tiny Llama, from each runtime's own exporter, against what `transformers` makes of it."""

import json
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnxruntime.quantization import quantize_dynamic
from scipy import special

from benchmarks._common import cost_of
from tests.e2e.harness import BUILD, PROGRAM, warning_codes
from tests.models import llama, onnx, text
from tests.models.llama import EXPECTED

LLAMA_CPP = f"llama.cpp@{llama.LLAMA_CPP}"
# The file, the target, and where the cache is then kept.
FORMS = {
    "genai": ("onnx", "onnxruntime", "in_place"),
    "genai on openvino": ("onnx", "openvino,fp32", "fed_back"),
    "growing": ("growing.onnx", "onnxruntime", "fed_back"),
    "growing on openvino": ("growing.onnx", "openvino,fp32", "fed_back"),
    "uncached": ("uncached.onnx", "onnxruntime", "none"),
    "openvino": ("openvino", "openvino,fp32", "inside"),
    "litert": ("plain.tflite", "litert", "in_place"),
    "litert with a mask": ("masked.tflite", "litert", "in_place"),
    "executorch": ("plain.pte", "executorch", "inside"),
    "gguf": ("llama.gguf", f"{LLAMA_CPP},cache_type=f32", "inside"),
}
each_form = pytest.mark.parametrize(("model", "target", "cache"), FORMS.values(), ids=FORMS)
TWICE = ("--iterations", 2, "--processes", 1, "--warmup", 0)
SHORT = ("--prompt-tokens", 8, "--new-tokens", 4, *TWICE)
TOKEN_BYTES = 2 * 2 * 16 * 4  # of keys and values, in two layers


@pytest.fixture(autouse=True)
def exports(nndyno):
    llama.lay_out(nndyno)


def saved(nndyno, ids):
    np.save(nndyno.folder / "ids.npy", np.array(ids))
    return "ids.npy"


@each_form
def test_a_worded_prompt_gives_the_tokens_and_the_text(nndyno, model, target, cache):
    expected = EXPECTED["worded"]
    tokenizer = () if model in ("onnx", "llama.gguf") else ("--tokenizer", "onnx")
    (result,) = nndyno.results(
        "generate", model, "--on", target, "--prompt", expected["words"], *tokenizer, "--new-tokens", 12, *TWICE
    )
    generation = result["generation"]
    assert [generation[key] for key in ("prompt", "tokens", "text")] == [
        expected[key] for key in ("prompt", "tokens", "text")
    ]
    assert (generation["cache"], generation["count"], result["latency"]["count"]) == (cache, 2, 22)
    assert "unsteady_tokens" not in warning_codes(result)
    assert ("no_cache" in warning_codes(result)) == (cache == "none")
    if cache != "none":  # 24 tokens, of which the last is not given to it
        assert generation["kv_cache_bytes"] == pytest.approx(TOKEN_BYTES * generation.get("capacity", 23), rel=0.1)


@pytest.mark.parametrize("form", ["genai", "openvino", "litert", "litert with a mask", "executorch", "gguf"])
def test_a_prompt_of_any_length_arrives_whole(nndyno, form):
    """LiteRT's prefills take 8 or 64 tokens, and ExecuTorch's up to 63."""
    model, target, _ = FORMS[form]
    for length, expected in EXPECTED["lengths"].items():
        ids = saved(nndyno, expected["prompt"])
        (result,) = nndyno.results("generate", model, "--on", target, "--prompt-ids", ids, "--new-tokens", 6, *TWICE)
        assert (result["generation"]["prompt_tokens"], result["generation"]["tokens"]) == (
            int(length),
            expected["tokens"],
        )


@each_form
def test_the_perplexity(nndyno, model, target, cache):
    scored = EXPECTED["scored"]
    flags = ("--task", "lm", "--input", saved(nndyno, scored["ids"]), "--window", scored["window"])
    first, second = nndyno.results("eval", model, "--on", target, "--on", target, *flags)
    assert first["metrics"] == {"perplexity": pytest.approx(scored["perplexity"], rel=1e-4), "tokens": 146}
    assert second["metrics"] == first["metrics"] | {"kl": 0, "agreement": 1, "perplexity_ratio": 1}


def test_every_form_goes_on_alike_from_a_depth_that_nearly_fills_its_cache(nndyno):
    """The model with no cache is the reference. Padding past the end of LiteRT's would move what it wrote."""
    models = ("uncached.onnx", "growing.onnx", "onnx", "openvino", "plain.tflite", "masked.tflite", "plain.pte")
    flags = ("--depth", 140, "--prompt-tokens", 12, "--new-tokens", 8, *TWICE)
    results = nndyno.results("generate", *models, *flags)
    results += nndyno.results("generate", "llama.gguf", "--on", FORMS["gguf"][1], *flags)
    assert len({tuple(result["generation"]["tokens"]) for result in results}) == 1
    assert not any("unsteady_tokens" in warning_codes(result) for result in results)
    assert [result["name"] for result in results[2:4]] == ["onnx [depth=140]", "openvino [depth=140]"]


def test_kl_and_agreement_are_those_of_the_logits(nndyno, tmp_path):
    model = onnx.onnx.load(tmp_path / "uncached.onnx")
    head = next(each for each in model.graph.initializer if list(each.dims) == [32, 48])
    weights = onnx.numpy_helper.to_array(head)
    noisy = weights + np.random.default_rng(0).normal(0, 0.1, weights.shape).astype(np.float32)
    head.CopyFrom(onnx.numpy_helper.from_array(noisy, head.name))
    onnx.onnx.save(model, tmp_path / "noisy.onnx")
    ids = np.array(EXPECTED["scored"]["ids"]).reshape(3, 50)

    def logs(name):
        session = onnxruntime.InferenceSession(tmp_path / name)
        given = {"attention_mask": np.ones((1, 50), int), "position_ids": np.arange(50)[None]}
        logits = np.array([session.run(None, given | {"input_ids": row[None]})[0][0, :-1] for row in ids], float)
        return logits - np.log(np.exp(logits).sum(-1, keepdims=True))

    theirs, ours = logs("uncached.onnx"), logs("noisy.onnx")
    kl = (np.exp(theirs) * (theirs - ours)).sum(-1).mean(-1)
    _, result = nndyno.results("eval", "plain.pte", "noisy.onnx", "--task", "lm", "--input", saved(nndyno, ids))
    assert result["metrics"]["kl"] == pytest.approx(kl.mean(), rel=1e-4)
    assert result["metrics"]["agreement"] == pytest.approx((theirs.argmax(-1) == ours.argmax(-1)).mean())
    reach = 4.3027 * kl.std(ddof=1) / 3**0.5  # Student's t for three windows
    assert result["evaluation"]["intervals"]["kl"] == pytest.approx(
        {"low": kl.mean() - reach, "high": kl.mean() + reach}, rel=1e-3
    )


def test_memory_does_not_grow_with_the_text(nndyno, tmp_path):
    """The longer text's logits are 19 MB for each model."""
    peaks = []
    for length in (1000, 100_000):
        ids = tmp_path / saved(nndyno, np.arange(length) % 48)
        peaks.append(cost_of(PROGRAM, "eval", *[tmp_path / "onnx"] * 2, "--task", "lm", "--input", ids).megabytes)
    assert peaks[1] - peaks[0] < 8


def test_text_is_scored_as_its_tokens(nndyno, tmp_path):
    (tmp_path / "a.txt").write_text(EXPECTED["worded"]["words"])
    targets = ("--on", "onnxruntime", "--on", FORMS["gguf"][1])
    worded = nndyno.results("eval", "onnx", "llama.gguf", *targets, "--task", "lm", "--input", "a.txt")
    (listed,) = nndyno.results("eval", "onnx", "--task", "lm", "--input", saved(nndyno, EXPECTED["worded"]["prompt"]))
    assert worded[0]["metrics"] == listed["metrics"] and "foreign_tokenizer" not in warning_codes(worded[0])
    assert (worded[3]["metrics"]["agreement"], worded[3]["evaluation"]["images"]) == (1, 1)
    assert worded[3]["metrics"]["kl"] < 1e-6

    tokenizer = json.loads((tmp_path / "onnx/tokenizer.json").read_text())
    (tmp_path / "openvino/tokenizer.json").write_text(json.dumps(tokenizer | {"post_processor": None}))
    assert "different tokens" in nndyno.refusal("eval", "onnx", "openvino", "--task", "lm", "--input", "a.txt")


def test_line_endings_make_no_difference_and_a_foreign_tokeniser_is_named(nndyno, tmp_path):
    model = {"type": "BPE", "vocab": {piece: i for i, piece in enumerate("ab\n\r")}, "merges": []}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))
    (listed,) = nndyno.results("eval", "plain.pte", "--task", "lm", "--input", saved(nndyno, [0, 2, 1, 2, 2, 0]))
    for ending in ("\n", "\r\n", "\r"):
        (tmp_path / "a.txt").write_text("a\nb\n\na", "utf-8-sig", newline=ending)
        (worded,) = nndyno.results("eval", "plain.pte", "--task", "lm", "--input", "a.txt")
        assert worded["metrics"] == listed["metrics"] and "foreign_tokenizer" in warning_codes(worded)


def test_dynamic_quantisation_with_no_cache_is_judged_on_each_tokens_own_run(nndyno, tmp_path):
    quantize_dynamic(tmp_path / "uncached.onnx", tmp_path / "int8.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "int8.onnx")
    ids = np.random.default_rng(0).integers(0, 48, 40)

    def logits(count):
        feed = {"input_ids": ids[None, :count], "attention_mask": np.ones((1, count), int)}
        feed["position_ids"] = np.arange(count)[None]
        return session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})[0][0]

    def perplexity(rows):
        return np.exp(-special.log_softmax(np.float64(rows), axis=1)[range(39), ids[1:]].mean())

    generating = perplexity([logits(count)[-1] for count in range(1, 40)])
    (result,) = nndyno.results("eval", "int8.onnx", "--task", "lm", "--input", saved(nndyno, ids))
    assert perplexity(logits(39)) != pytest.approx(generating, rel=1e-4)
    assert result["metrics"]["perplexity"] == pytest.approx(generating, rel=1e-5)


def test_dynamic_quantisation_is_judged_one_token_at_a_time(nndyno, tmp_path):
    quantize_dynamic(tmp_path / "growing.onnx", tmp_path / "int8.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "int8.onnx")
    pasts = [each for each in session.get_inputs() if each.name.startswith("past")]
    ids = np.random.default_rng(0).integers(0, 48, 40)

    def perplexity(length):
        cache = {each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), "f4") for each in pasts}
        rows = []
        for at in range(0, len(ids) - 1, length):
            given = ids[None, at : min(at + length, len(ids) - 1)]
            end = at + given.size
            feed = {
                "input_ids": given,
                "position_ids": np.arange(at, end)[None],
                "attention_mask": np.ones((1, end), int),
            }
            logits, *presents = session.run(
                None, {each.name: (feed | cache)[each.name] for each in session.get_inputs()}
            )
            cache = dict(zip(cache, presents, strict=True))
            rows.extend(special.log_softmax(np.float64(logits[0]), axis=1))
        return np.exp(-np.mean([row[token] for row, token in zip(rows, ids[1:], strict=True)]))

    (result,) = nndyno.results("eval", "int8.onnx", "--task", "lm", "--input", saved(nndyno, ids))
    assert perplexity(64) != pytest.approx(perplexity(1), rel=1e-4)
    assert result["metrics"]["perplexity"] == pytest.approx(perplexity(1), rel=1e-5)


def test_bytes_are_spelt_as_text(nndyno, tmp_path):
    spelt = [f"Ġ{chr(97 + i % 26)}{'Ċ' * (i // 26)}Ã©" for i in range(48)]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    model = {"type": "BPE", "vocab": {piece: i for i, piece in enumerate(spelt)}, "merges": []}
    file = {"version": "1.0", "added_tokens": [], "pre_tokenizer": level, "decoder": level, "model": model}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    generation = nndyno.results("generate", "plain.pte", *SHORT)[0]["generation"]
    assert generation["text"] == "".join(" " + chr(97 + i % 26) + "\n" * (i // 26) + "é" for i in generation["tokens"])


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("onnx", "its genai_config.json"),
        ("openvino", "its config.json"),
        ("plain.tflite", "its cache"),
        ("masked.tflite", "its cache"),
        ("plain.pte", "its file"),
        ("llama.gguf", "its file"),
    ],
)
def test_a_prompt_past_the_context_is_refused(nndyno, model, source):
    target = ("--on", LLAMA_CPP) if model.endswith("gguf") else ()
    said = nndyno.refusal("generate", model, *target, "--depth", "0,29", "--new-tokens", 4)
    assert f"context of 160 tokens, by {source}" in said and "need 161" in said


def test_a_cache_that_may_not_be_shared_grows(nndyno, tmp_path):
    shutil.copytree(tmp_path / "onnx", tmp_path / "apart")
    config = json.loads((tmp_path / "onnx/genai_config.json").read_text())
    config["search"]["past_present_share_buffer"] = False
    (tmp_path / "apart/genai_config.json").write_text(json.dumps(config))
    shared, apart = nndyno.results("generate", "onnx", "apart", "--capacity", 100, *SHORT)
    assert (shared["generation"]["capacity"], shared["generation"]["kv_cache_bytes"]) == (100, 100 * TOKEN_BYTES)
    assert (apart["generation"]["cache"], apart["generation"]["shared_tokens"]) == ("fed_back", 4)
    assert "capacity_unused" in warning_codes(apart) and "capacity_unused" not in warning_codes(shared)


def test_what_is_no_decoder_is_named(nndyno, tmp_path):
    text.encoder(tmp_path / "openvino/encoder.onnx")
    document = nndyno.document("generate", "openvino", *SHORT)
    assert len(document["results"]) == 1
    assert "no decoders (1): encoder.onnx" in str(document["warnings"])
    assert "not a language model" in nndyno("generate", "openvino/encoder.onnx", status=2).stdout
    (tmp_path / "config.json").write_text('{"architectures": ["DistilBertForMaskedLM"]}')
    assert "DistilBertForMaskedLM" in nndyno("generate", "uncached.onnx", status=2).stdout
    assert "--tokenizer" in nndyno.refusal("generate", "plain.pte", "--prompt", "tides")
    assert "has no token 48" in nndyno.refusal("generate", "plain.pte", "--prompt-ids", saved(nndyno, [1, 48]))


def test_operators_that_executorchs_wheel_lacks_are_named(nndyno):
    (result,) = nndyno.results("generate", "fused.pte", *SHORT, status=3)
    assert result["status"] == "unsupported"
    for words in ("llama::custom_sdpa.out", "llama::update_cache.out", "without use_sdpa_with_kv_cache"):
        assert words in result["reason"]


def test_llama_cpps_options_take_effect_and_its_build_is_judged(nndyno):
    options = ("cache_type=f32,flash_attention=off", "batch=4,threads=2,flash_attention=on")
    targets = [word for each in options for word in ("--on", f"{LLAMA_CPP},{each}")]
    wide, narrow = nndyno.results("generate", "llama.gguf", *targets, "--capacity", 160, *SHORT)
    assert wide["generation"]["kv_cache_bytes"] == pytest.approx(2 * narrow["generation"]["kv_cache_bytes"], rel=0.1)
    assert [narrow["in_force"]["settings"][key] for key in ("batch", "threads", "capacity")] == ["4", "2", "256"]
    # conda-forge builds it for the oldest x86-64.
    lacks_avx2 = llama.LLAMA_CPP == llama.CONDA_BUILD and "avx2" in Path("/proc/cpuinfo").read_text().split()
    assert ("unused_instructions" in warning_codes(wide)) == lacks_avx2
    assert "f16, f32" in nndyno("generate", "llama.gguf", "--on", f"{LLAMA_CPP},cache_type=x", *SHORT, status=2).stdout


def test_a_build_of_llama_cpp_is_named_once(nndyno, tmp_path):
    nndyno.env["NNDYNO_HOME"] = str(tmp_path / "cache")
    assert "runtimes install llama.cpp@DIR" in nndyno("generate", "llama.gguf", status=2).stdout
    assert "BUILD_SHARED_LIBS" in nndyno.refusal("runtimes", "install", "llama.cpp@onnx")
    compiler = nndyno.env.pop("CXX", None)
    nndyno.env["CXX"] = "false"
    assert "C++20 compiler" in nndyno.refusal("runtimes", "install", LLAMA_CPP)
    nndyno.env["CXX"] = compiler or "c++"
    nndyno("runtimes", "install", LLAMA_CPP)
    assert nndyno.results("generate", "llama.gguf", *SHORT)[0]["runtime"]["name"] == "llama.cpp"
    assert {each["name"]: each.get("folder") for each in nndyno.document("runtimes", "list")["runtimes"]}[
        "llama.cpp"
    ] == os.path.realpath(llama.LLAMA_CPP)
    nndyno("runtimes", "remove", "llama.cpp")
    assert (llama.LLAMA_CPP / "include/llama.h").exists()
    nndyno("generate", "llama.gguf", status=2)


def test_a_gguf_file_is_summarised_and_a_cut_one_refused(nndyno, tmp_path):
    summary = nndyno.results("inspect", "llama.gguf")[0]["summary"]
    layer = 2 * 32 * 32 + 2 * 16 * 32 + 3 * 16 * 32 + 2 * 32
    assert (summary["format"], summary["weights"]) == ("gguf", {"float32": 2 * layer + 2 * 48 * 32 + 32})
    assert summary["decoder"] == {"context": 160, "has_tokenizer": True}
    whole = (tmp_path / "llama.gguf").read_bytes()
    for damaged in (whole[:10], whole[:500], whole[:-40], whole[:8] + struct.pack("<QQ", 2**62, 2**62) + whole[24:]):
        (tmp_path / "cut.gguf").write_bytes(damaged)
        assert "truncated or damaged GGUF" in nndyno.results("inspect", "cut.gguf", status=2)[0]["reason"]


@pytest.mark.parametrize("form", ["genai", "growing on openvino", "openvino", "litert", "executorch", "gguf"])
def test_stress_generates(nndyno, form):
    model, target, _ = FORMS[form]
    (result,) = nndyno.results("stress", model, "--on", target, "--threads", 2, "--shared", "--duration", "100ms")
    assert result["stress"]["checked"] > 0 and "unchecked" not in warning_codes(result)
    assert [(each["name"], each["shape"]) for each in result["inputs"]] == [("tokens", [24])]


def test_an_adapter_that_cannot_feed_back_says_so(nndyno):
    for name in ("released", "fake"):
        target = f"vendor,adapter={BUILD / f'tests/adapter-{name}.so'}"
        (result,) = nndyno.results("generate", "growing.onnx", "--on", target, *SHORT, status=3)
        assert "cannot feed a model's cache back" in result["reason"]


@pytest.mark.parametrize(
    ("path", "config"), [("onnx", "genai_config.json"), ("growing.onnx", "generation_config.json")]
)
def test_a_limit_on_memory_counts_the_cache_at_the_configs_max_length(nndyno, tmp_path, path, config):
    """The model keeps 256 bytes for each token: 2 layers of keys and values, each of 16 floats."""
    llama.lay_out(nndyno)
    length = 400_000
    if path == "onnx":
        stated = json.loads((tmp_path / path / config).read_text())
        stated["search"]["max_length"] = stated["model"]["context_length"] = length
        (tmp_path / path / config).write_text(json.dumps(stated))
    else:
        (tmp_path / config).write_text(json.dumps({"max_length": length}))
    run = ("generate", path, "--prompt-tokens", 4, "--new-tokens", 4, "--iterations", 1, "--warmup", 1)
    (result,) = nndyno.results(*run, "--max-memory", "90MB", status=1)
    assert (result["generation"]["capacity"], result["generation"]["kv_cache_bytes"]) == (length, 256 * length)
    assert result["costs"]["memory"]["peak_bytes"] >= 256 * length
    nndyno(*run, "--max-memory", "90MB", "--capacity", 100)
    assert nndyno.results(*run)[0]["generation"]["kv_cache_bytes"] <= 256 * 8

    np.save(tmp_path / "ids.npy", np.arange(3, 30))
    run = ("tune", path, "--on", "onnxruntime,optimization=all,denormals=true,arena=false", "--threads", 1)
    run += ("--input", "ids.npy", "--prompt-tokens", 4, "--new-tokens", 4, "--max-memory", "90MB")
    assert "No candidate keeps" in nndyno(*run, status=1).stdout
    nndyno(*run, "--capacity", 100)


def all_pairs(folder, length, cached=True):
    """It keeps 16 bytes for each token, and at each run makes a float for every pair of them."""
    (folder / "generation_config.json").write_text(json.dumps({"max_length": length}))
    nodes = [onnx.node("Gather", ["keys", "input_ids"], ["rows"]), onnx.node("Unsqueeze", ["rows", "one"], ["new"])]
    nodes += [
        onnx.node("Concat", ["past_key_values.0.key"] * cached + ["new"], ["present.0.key"], axis=2),
        onnx.node("Transpose", ["present.0.key"], ["turned"], perm=[0, 1, 3, 2]),
        onnx.node("MatMul", ["present.0.key", "turned"], ["pairs"]),
        onnx.node("ReduceMax", ["pairs"], ["most"], keepdims=0),
        onnx.node("Gather", ["table", "input_ids"], ["scores"]),
        onnx.node("Add", ["scores", "most"], ["logits"]),
    ]
    inputs = [onnx.value("input_ids", np.int64, [1, "n"])]
    inputs += [onnx.value("past_key_values.0.key", np.float32, [1, 1, "past", 4])] * cached
    outputs = [onnx.value("logits", np.float32, [1, "n", 48])]
    outputs += [onnx.value("present.0.key", np.float32, [1, 1, "all", 4])] * cached
    constants = {"keys": np.ones((48, 4), "f4"), "table": np.eye(48, dtype="f4"), "one": [1]}
    return onnx.build(folder / "pairs.onnx", nodes, inputs, outputs, constants)


FEW = ("--prompt-tokens", 4, "--new-tokens", 4)


@pytest.mark.parametrize("cached", [True, False])
def test_a_limit_on_memory_is_kept_only_by_a_run_at_the_whole_length(nndyno, tmp_path, cached):
    run = ("generate", all_pairs(tmp_path, 4001, cached), *FEW, "--iterations", 1, "--warmup", 1, "--max-memory")
    (result,) = nndyno.results(*run, "60MB", status=1)
    assert [each["ruling"] for each in result["limits"]] == ["broken"]
    (result,) = nndyno.results(*run, "4GB")
    assert result["limits"][0]["value"] == result["generation"]["peak_memory_bytes"] >= 4000 * 4000 * 4
    nndyno(*run, "60MB", "--capacity", 100)


def test_tune_measures_the_memory_of_its_choice_at_the_whole_length(nndyno, tmp_path):
    run = ("tune", all_pairs(tmp_path, 4001), "--on", "onnxruntime,optimization=all,denormals=true,arena=false")
    run += ("--threads", 1, "--input", saved(nndyno, range(20)), *FEW, "--max-memory", "60MB")
    assert "No candidate keeps" in nndyno(*run, status=1).stdout


def test_a_text_too_long_to_run_passes_no_limit_on_memory(nndyno, tmp_path):
    run = ("generate", all_pairs(tmp_path, 3_000_000), *FEW, "--iterations", 1, "--warmup", 1)
    (result,) = nndyno.results(*run, "--max-memory", "1000GB", status=1)
    assert [(each["ruling"], each["doubt"]) for each in result["limits"]] == [("cannot_tell", "uncounted_cache")]
    assert "--depth 2999992" in result["reason"]
    nndyno(*run, "--limit", "kv_cache_bytes<=48MB")
