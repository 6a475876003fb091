"""An encoder with its decoder, as one model. The expected tokens are those of `transformers`."""

import json
import shutil

import numpy as np
import onnx as proto
import pytest

from tests.e2e.harness import ONCE, warning_codes
from tests.e2e.servers import serving
from tests.models import sabotage, speech
from tests.models.speech import CLIPS, RATE

WHISPER, T5 = speech.EXPECTED["whisper"], speech.EXPECTED["t5"]
BRIEF = ("--iterations", 6, "--warmup", 1)
PAIR = "{0}/encoder_model.onnx+decoder_model.onnx+decoder_with_past_model.onnx"
LAYOUTS = [
    ("{0}_onnx", "onnxruntime"),
    ("{0}_onnx", "openvino,fp32"),
    ("{0}_onnx", "openvino,fp32,decoder=onnxruntime"),
    (PAIR.format("{0}_onnx"), "onnxruntime"),
    ("{0}_onnx/encoder_model.onnx+decoder_model.onnx", "onnxruntime"),
    ("{0}_openvino", "openvino,fp32"),
]


@pytest.fixture(autouse=True)
def exports(tmp_path):
    speech.lay_out(tmp_path)


def predictions(nndyno, model, *flags, samples="clips"):
    nndyno("eval", model, "--task", "transcribe", "--input", samples, "--predictions", "said.jsonl", *flags)
    lines = map(json.loads, (nndyno.folder / "said.jsonl").read_text().splitlines())
    return sorted(lines, key=lambda line: line["transcript_of"])


def tokens(*args, **more):
    return [line["tokens"] for line in predictions(*args, **more)]


def configure(folder, **settings):
    file = folder / "generation_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize(("model", "target"), [*LAYOUTS, ("{0}_litert", "litert"), ("{0}_executorch", "executorch")])
def test_whisper_gives_the_tokens_of_transformers_in_every_layout(nndyno, model, target):
    model = model.format("whisper")
    assert tokens(nndyno, model, "--on", target) == list(WHISPER["detected"].values())
    assert tokens(nndyno, model, "--on", target, "--language", "de") == list(WHISPER["de"].values())


@pytest.mark.parametrize(("model", "target"), LAYOUTS)
def test_t5_gives_the_tokens_and_texts_of_transformers(nndyno, model, target):
    said = predictions(nndyno, model.format("t5"), "--on", target, samples="sentences.txt")
    assert [line["tokens"] for line in said] == T5["tokens"]
    assert [line["text"] for line in said] == T5["texts"]


@pytest.mark.parametrize(("settings", "expected"), T5["changes"], ids=[",".join(each) for each, _ in T5["changes"]])
def test_each_rule_of_generation_config_takes_effect(nndyno, tmp_path, settings, expected):
    configure(tmp_path / "t5_onnx", **settings)
    assert tokens(nndyno, "t5_onnx", samples="sentences.txt") == expected != T5["tokens"]


def test_a_repository_stands_for_its_plain_pair(nndyno, tmp_path):
    files = {("onnx/" if file.suffix == ".onnx" else "") + file.name: file for file in tmp_path.glob("t5_onnx/*")}
    files["onnx/encoder_model_int8.onnx"] = tmp_path / "t5_onnx/encoder_model.onnx"
    with serving() as hub:
        nndyno.env |= {"HF_ENDPOINT": hub.address, "no_proxy": "*"}
        for name, file in files.items():
            hub.upload(f"/tests/{tmp_path.name}/resolve/main/{name}", file.read_bytes())
        listing = {"siblings": [{"rfilename": name} for name in files]}
        hub.files[f"/api/models/tests/{tmp_path.name}/revision/main"] = json.dumps(listing).encode()
        assert tokens(nndyno, f"hf:tests/{tmp_path.name}", samples="sentences.txt") == T5["tokens"]
        assert not any("int8" in path for path in hub.requests)


def test_a_search_that_cannot_be_followed_is_refused(nndyno, tmp_path):
    configure(tmp_path / "t5_onnx", num_beams=4)
    message = nndyno.refusal("generate", "t5_onnx", "--input", "sentences.txt")
    assert "num_beams" in message and "--greedy" in message
    assert tokens(nndyno, "t5_onnx", "--greedy", samples="sentences.txt") == T5["tokens"]
    assert "one of de en fr" in nndyno.refusal("generate", "whisper_onnx", "--input", "clips", "--language", "xx")


def test_the_encoder_alone_gets_the_features_of_transformers(nndyno, tmp_path):
    nndyno("dump", "whisper_onnx/encoder_model.onnx", "--input", "clips/clip0.wav", "-o", "out")
    (manifest,) = tmp_path.glob("out/**/manifest.json")
    features = np.load(manifest.parent / json.loads(manifest.read_text())["tensors"][0]["file"])
    np.testing.assert_allclose(features, WHISPER["features"], atol=2e-4)


def test_a_long_clip_is_taken_in_windows(nndyno, tmp_path):
    """The first window is cut in the silence that follows its clip."""
    first = np.pad(CLIPS["clip0"], (0, RATE - len(CLIPS["clip0"])))
    speech.write_clips(tmp_path / "long", {"a": np.hstack([first, CLIPS["clip1"], CLIPS["clip4"]])})
    (found,) = tokens(nndyno, "whisper_onnx", "--language", "en", samples="long")
    begin = WHISPER["en"]["clip0"]
    assert (found[: len(begin)], found.count(begin[0])) == (begin, 3)


@pytest.mark.parametrize("command", ["generate", "bench"])
def test_each_part_is_timed_and_judged(nndyno, command):
    first, second = nndyno.results(command, "whisper_onnx", "whisper_openvino", "--input", "clips", *BRIEF)
    assert (first["name"], second["name"]) == ("whisper_onnx", "whisper_openvino")
    times = first["parts"]["times"]
    assert [part["name"] for part in times] == ["features", "encoder", "first_token", "later_tokens"]
    assert all(part["mean_ns"] > 0 for part in times)
    assert all("comparison" in part for part in second["parts"]["times"])
    new_tokens = np.mean([len(each) - 4 for each in WHISPER["detected"].values()])
    assert first["metrics"]["new_tokens"] == pytest.approx(new_tokens)
    seconds = np.mean([len(clip) / RATE for clip in CLIPS.values()])
    whole = sum(part["mean_ns"] for part in times)
    assert whole <= first["metrics"]["real_time_factor"] * seconds * 1e9 <= first["latency"]["max_ns"]


def test_generate_writes_the_first_text_unless_private(nndyno):
    flags = ("generate", "t5_onnx", "--prompt", speech.SENTENCES[0], *ONCE)
    assert nndyno.results(*flags)[0]["parts"]["text"] == T5["texts"][0]
    assert T5["texts"][0] not in json.dumps(nndyno.document(*flags, "--private"))


def test_with_no_samples_it_writes_as_many_tokens_as_asked(nndyno):
    (result,) = nndyno.results("generate", "whisper_onnx", "--new-tokens", 9, *ONCE)
    assert result["metrics"]["new_tokens"] == 9


def test_a_clip_that_never_ends_is_named(nndyno):
    result, _ = nndyno.results("eval", "whisper_onnx", "whisper_litert", "--task", "transcribe", "--input", "clips")
    assert "token_limit" in warning_codes(result)


def test_with_no_truth_the_first_models_words_stand_in(nndyno, tmp_path):
    shutil.copytree(tmp_path / "t5_onnx", tmp_path / "other")
    configure(tmp_path / "other", forced_bos_token_id=7)
    flags = ("--task", "transcribe", "--input", "sentences.txt", "--max-drop", "1%")
    _, same = nndyno.results("eval", "t5_onnx", PAIR.format("t5_onnx"), *flags)
    assert same["metrics"]["wer"] == 0
    _, other = nndyno.results("eval", "t5_onnx", "other", *flags, status=1)
    assert other["metrics"]["wer"] > 0.5
    assert other["evaluation"]["comparison"]["verdict"] == "worse"
    assert "--task transcribe" in nndyno.refusal(
        "eval", "t5_onnx", "other", "--task", "agree", "--input", "sentences.txt"
    )


def test_a_model_that_writes_far_more_is_pointed_out(nndyno, tmp_path):
    shutil.copytree(tmp_path / "t5_onnx", tmp_path / "other")
    flags = ("generate", "t5_onnx", "other", "--input", "sentences.txt", *BRIEF)
    assert "other texts" not in nndyno(*flags).stdout
    configure(tmp_path / "other", min_new_tokens=30, max_new_tokens=30)
    assert "They write other texts: other on onnxruntime:cpu takes 30" in nndyno(*flags, "--details").stdout


def test_a_whisper_with_only_its_config_is_still_known_to_be_english(nndyno, tmp_path):
    (tmp_path / "whisper_onnx/generation_config.json").unlink()
    file = tmp_path / "whisper_onnx/config.json"
    forced = list(enumerate(WHISPER["en"]["clip0"][1:4], 1))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"forced_decoder_ids": forced}))
    flags = ("eval", "whisper_onnx", "--task", "transcribe", "--input", "clips", "--predictions", "said.jsonl")
    assert "English normaliser" in nndyno.results(*flags)[0]["evaluation"]["reading"]
    assert "generation_config.json" in nndyno.refusal(*flags, "--language", "de")


@pytest.mark.parametrize("part", ["encoder_model", "decoder_model", "decoder_with_past_model", "decoder_model_merged"])
def test_profile_and_diff_work_on_each_part(nndyno, part):
    model = f"whisper_onnx/{part}.onnx"
    (result,) = nndyno.results("profile", model, "--input", "clips/clip0.wav")
    assert result["name"] == part and "MatMul" in json.dumps(result["profile"])
    nndyno("diff", model, "--on", "onnxruntime", "--on", "onnxruntime,optimization=none", "--input", "clips/clip0.wav")


def test_diff_sees_a_damaged_decoder_on_real_states(nndyno, tmp_path):
    sound, damaged = (f"whisper_onnx/decoder_model{end}.onnx" for end in ("", "_int8"))
    shutil.copy(tmp_path / sound, tmp_path / damaged)
    sabotage.negated_from(tmp_path / damaged, 1)
    nndyno("diff", sound, damaged, "--input", "clips/clip0.wav", status=1)


def test_tune_mixes_the_parts_and_keeps_a_wrong_one_out(nndyno, tmp_path):
    """The plain parts carry ballast. The other encoder is right, and the decoder beside it is wrong."""
    folder = tmp_path / "t5_onnx"
    for name in ("decoder_with_past_model", "decoder_model_merged"):
        (folder / f"{name}.onnx").unlink()
    for name, variants in (("encoder_model", ["light"]), ("decoder_model", ["light", "wrong"])):
        for variant in variants:
            shutil.copy(folder / f"{name}.onnx", folder / f"{name}_{variant}.onnx")
    sabotage.negated_from(folder / "decoder_model_wrong.onnx", 1)
    sabotage.with_ballast(folder / "encoder_model.onnx", 256, 64)
    sabotage.with_ballast(folder / "decoder_model.onnx", 256, 16)
    sabotage.with_ballast(folder / "decoder_model_light.onnx", 256, 1)
    target = ("--threads", 1, "--on", "onnxruntime,optimization=all,denormals=true")
    document = nndyno.document(
        "tune", folder, "--task", "transcribe", "--input", "sentences.txt", "--max-drop", "1%", *target
    )
    standings = {result["name"]: result["candidate"]["standing"] for result in reversed(document["results"])}
    assert standings["encoder_model_light+decoder_model_light"] == "chosen"
    assert standings["encoder_model+decoder_model_wrong"] == "rejected"


def test_outputs_that_no_application_asks_for_are_not_fetched(nndyno, tmp_path):
    file = tmp_path / "whisper_onnx/encoder_model.onnx"
    model = proto.load(file)
    model.graph.initializer.append(proto.numpy_helper.from_array(np.int64([1000, 50, 16]), "many"))
    model.graph.node.append(proto.helper.make_node("Expand", ["last_hidden_state", "many"], ["attentions"]))
    model.graph.output.insert(0, proto.helper.make_tensor_value_info("attentions", proto.TensorProto.FLOAT, None))
    proto.save(model, file)
    assert tokens(nndyno, "whisper_onnx") == list(WHISPER["detected"].values())
    (result,) = nndyno.results("bench", "whisper_onnx", "--input", "clips/clip0.wav", *ONCE)
    assert [output["name"] for output in result["outputs"]] == ["tokens"]


def test_a_missing_config_is_named(nndyno, tmp_path):
    (tmp_path / "whisper_onnx/preprocessor_config.json").unlink()
    assert "preprocessor_config.json" in nndyno.refusal("generate", "whisper_onnx", "--input", "clips")
