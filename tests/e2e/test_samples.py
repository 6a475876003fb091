"""What each kind of sample becomes, in every command. Models that echo their inputs show what the runtime was given."""

import json
import shutil

import numpy as np
import onnx as onnx_package
import pytest
import soundfile
from PIL import Image
from tokenizers import Padding, Truncation

from tests.e2e.harness import ONCE, warning_codes
from tests.models import onnx, text


def echoes(nndyno, model, *flags):
    shutil.rmtree(nndyno.folder / "out", ignore_errors=True)
    (result,) = nndyno.results("bench", model, *flags, *ONCE, "--save-outputs", "out")
    return result, [np.load(file) for file in sorted((nndyno.folder / "out/0").glob("*.npy"))]


def echo_of(path, inputs):
    """`inputs` maps names to types and shapes."""
    nodes = [onnx.node("Identity", [name], [f"same_{name}"]) for name in inputs]
    values = [[onnx.value(prefix + name, *form) for name, form in inputs.items()] for prefix in ("", "same_")]
    return onnx.build(path, nodes, *values)


def recorded(nndyno, model, *flags, output=0):
    """That output for each sample, in order."""
    shutil.rmtree(nndyno.folder / "kept", ignore_errors=True)
    nndyno("suite", model, *flags, "--record", "kept", "--complete-input-set")
    (test,) = json.loads((nndyno.folder / "kept/suite.json").read_text())["models"]
    return [np.load(nndyno.folder / "kept" / [*pair["outputs"].values()][output]) for pair in test["inputOutputs"]]


def test_text_is_tokenised_by_the_tokeniser_beside_the_model(nndyno, tmp_path):
    (tmp_path / "clone/onnx").mkdir(parents=True)
    tokenizer, lines = text.tokenizer(tmp_path / "clone"), text.sentences(5)
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    found = recorded(nndyno, text.echo(tmp_path / "clone/onnx/m.onnx"), "--input", "lines.txt")
    assert [each.tolist() for each in found] == [[tokenizer.encode(line).ids] for line in lines]

    lone = text.echo(tmp_path / "m.onnx")
    assert "--tokenizer" in nndyno.refusal("bench", lone, "--input", "lines.txt")
    assert len(recorded(nndyno, lone, "--input", "lines.txt", "--tokenizer", "clone")) == 5


def test_a_pair_is_padded_or_cut_to_a_fixed_length(nndyno, tmp_path):
    tokenizer = text.tokenizer(tmp_path)
    (tmp_path / "pair.csv").write_text("premise,hypothesis\nthe cat sat,a dog\n")
    for length, warnings in [(12, []), (6, ["truncated_samples"])]:
        fixed = {"padding": Padding(length=length, pad_id=text.PAD), "truncation": Truncation(length)}
        result, outputs = echoes(nndyno, text.echo(tmp_path / "m.onnx", length), "--input", "pair.csv")
        np.testing.assert_array_equal(
            outputs, [*text.feed(tokenizer.encode(("the cat sat", "a dog"), **fixed)).values()]
        )
        assert warning_codes(result) == warnings


def test_a_batch_is_padded_to_its_longest_and_counts_items(nndyno, tmp_path):
    tokenizer, lines = text.tokenizer(tmp_path), ["the cat", "a dog ran under the tree", "good"]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    result, (ids, mask, _) = echoes(nndyno, text.echo(tmp_path / "m.onnx"), "--input", "lines.txt", "--dim", "batch=3")
    batch = tokenizer.encode_batch(lines, padding=Padding(pad_id=text.PAD))
    expected = [(each.ids, each.attention_mask) for each in batch]
    assert sorted(zip(ids.tolist(), mask.tolist(), strict=True)) == sorted(expected)
    assert result["costs"]["items_per_second"] == pytest.approx(3e9 / result["latency"]["mean_ns"])


def test_a_string_input_takes_the_text_itself_and_other_inputs_its_bytes(nndyno, tmp_path):
    (tmp_path / "lines.txt").write_text("naïve\nb\n")
    found = recorded(nndyno, onnx.identity(tmp_path / "m.onnx", str, ["n"]), "--input", "lines.txt")
    assert [each.tolist() for each in found] == [["naïve".encode()], [b"b"]]
    _, (raw,) = echoes(nndyno, onnx.identity(tmp_path / "m.onnx", np.uint8, ["n"]), "--input", "lines.txt")
    assert raw.tobytes() == "naïve\nb\n".encode()


def test_audio_follows_the_models_files_and_gives_its_length(nndyno, tmp_path):
    wave = np.random.default_rng(0).uniform(-0.5, 0.5, 800)
    soundfile.write(tmp_path / "a.flac", wave, 8000)
    wave = soundfile.read(tmp_path / "a.flac")[0]
    forms = {"audio": (np.float32, ["b", "t"]), "audio_len": (np.int64, ["b"]), "sr": (np.int64, [])}
    model = echo_of(tmp_path / "m.onnx", forms)
    result, (audio, length, rate) = echoes(nndyno, model, "--input", "a.flac")
    assert (audio.shape, length.tolist(), rate, warning_codes(result)) == ((1, 1600), [1600], 16000, [])

    (tmp_path / "preprocessor_config.json").write_text('{"sampling_rate": 8000, "do_normalize": true}')
    _, (audio, _, rate) = echoes(nndyno, model, "--input", "a.flac")
    np.testing.assert_allclose(audio[0], (wave - wave.mean()) / np.sqrt(wave.var() + 1e-7), atol=1e-6)
    assert rate == 8000

    _, (audio, length, _) = echoes(nndyno, model, "--input", "a.flac", "--normalize-audio", "off", "--dim", "t=900")
    np.testing.assert_allclose(audio[0], [*wave, *[0] * 100], atol=1e-7)
    assert length.tolist() == [800]
    spectral = onnx.identity(tmp_path / "m.onnx", np.float32, [1, 80, 3000])
    assert "not one waveform" in nndyno.refusal("bench", spectral, "--input", "a.flac")


ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)


def save_pb(path, array, name=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(onnx_package.numpy_helper.from_array(array, name).SerializeToString())


@pytest.mark.parametrize("form", ["npy", "npz", "pb", "raw", "sets", "stack", "fortran", "archive"])
def test_arrays_in_every_form_are_the_same_samples(nndyno, tmp_path, form):
    (tmp_path / "all").mkdir()
    source = {"stack": "x.npy", "fortran": "x.npy", "archive": "x.npz"}.get(form, "all")
    np.save(tmp_path / "x.npy", np.asfortranarray(ROWS) if form == "fortran" else ROWS)
    np.savez(tmp_path / "x.npz", x=ROWS)
    for number, row in zip((1, 2, 10, 11), ROWS[:, None], strict=True):
        file = tmp_path / f"all/{number}.{form}"
        if form == "npy":
            np.save(file, row[0])
        elif form == "npz":
            np.savez(file, x=row)
        elif form == "pb":
            save_pb(file, row)
        elif form == "sets":
            save_pb(tmp_path / f"all/test_data_set_{number}/input_0.pb", row)
            save_pb(tmp_path / f"all/test_data_set_{number}/output_0.pb", -row)
        else:
            row.tofile(file)
    found = recorded(nndyno, onnx.identity(tmp_path / "m.onnx", np.float32, [1, 3]), "--input", source)
    np.testing.assert_array_equal(np.concatenate(found), ROWS)


def test_a_pb_is_never_raw_bytes_and_finds_its_input_by_name(nndyno, tmp_path):
    save_pb(tmp_path / "b.pb", np.uint8([1, 2, 3]), "b")
    model = echo_of(tmp_path / "m.onnx", {"a": (np.uint8, ["n"]), "b": (np.uint8, ["n"])})
    result, (_, b) = echoes(nndyno, model, "--input", "b.pb")
    assert (b.tolist(), warning_codes(result)) == ([1, 2, 3], ["guessed_inputs"])


def test_an_array_that_fits_as_a_batch_stays_one(nndyno, tmp_path):
    np.save(tmp_path / "x.npy", ROWS)
    model = onnx.identity(tmp_path / "m.onnx", np.float32, ["batch", 3])
    assert [each.shape for each in recorded(nndyno, model, "--input", "x.npy")] == [(4, 3)]
    halves = recorded(nndyno, model, "--input", "x.npy", "--dim", "batch=2")
    assert sorted(np.concatenate(halves).tolist()) == ROWS.tolist() and len(halves) == 2


def test_several_inputs_go_in_step(nndyno, tmp_path):
    for name, array in {"a": ROWS, "b": 10 * ROWS, "one": ROWS[:1], "short": ROWS[:2]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    model = onnx.add(tmp_path / "m.onnx", [1, 3])
    for other, expected in [("b.npy", 11 * ROWS), ("one.npy", ROWS + ROWS[0])]:
        found = recorded(nndyno, model, "--input", "a.npy", "--input", other)
        np.testing.assert_array_equal(np.concatenate(found), expected)
    assert "a.npy has 4 samples" in nndyno.refusal("bench", model, "--input", "a.npy", "--input", "short.npy")


def test_images_get_evals_preprocessing_and_it_is_printed(nndyno, tmp_path):
    Image.new("RGB", (8, 8), (255, 0, 0)).save(tmp_path / "red.png")
    model = onnx.identity(tmp_path / "m.onnx", np.float32, [1, 3, 4, 4])
    for flags, expected in [
        ([], [(1 - 0.485) / 0.229, -0.456 / 0.224, -0.406 / 0.225]),
        (["--preprocess", "inception"], [1, -1, -1]),
        (["--mean", "0", "--deviation", "255", "--channels", "bgr"], [0, 0, 1]),
    ]:
        _, (image,) = echoes(nndyno, model, "--input", "red.png", *flags)
        np.testing.assert_allclose(image[0, :, 0, 0], expected, atol=1e-6)
    shown = nndyno(
        "diff", model, "--on", "onnxruntime", "--on", "onnxruntime", "--input", "red.png", "--details"
    ).stdout
    assert "preprocessing: torchvision" in shown


def test_lengths_masks_and_positions_follow_the_other_inputs(nndyno, tmp_path):
    voice = {"input": (np.int64, ["b", "n"]), "input_lengths": (np.int64, ["b"]), "scales": (np.float32, [3])}
    model = echo_of(tmp_path / "voice.onnx", voice)
    np.save(tmp_path / "phonemes.npy", np.arange(37))
    for flags in (["--input", "phonemes.npy"], ["--shape", "input=1x37"]):
        result, (_, lengths, scales) = echoes(nndyno, model, *flags)
        assert (lengths.tolist(), scales.tolist(), warning_codes(result)) == ([37], [1, 1, 1], ["guessed_inputs"])
        assert "'scales' as 1,1,1" in result["warnings"][0]["message"]
    result, (*_, scales) = echoes(nndyno, model, "--input", "phonemes.npy", "--fill", "scales=0.5,1,0.25")
    assert (scales.tolist(), warning_codes(result)) == ([0.5, 1, 0.25], [])

    decoder = {
        "input_ids": (np.int64, ["b", "n"]),
        "attention_mask": (np.int64, ["b", "total"]),
        "position_ids": (np.int64, [None, None]),
        "past_key_values.0.key": (np.float32, ["b", 2, "past", 4]),
    }
    flags = ("--dim", "b=1", "--dim", "n=3", "--dim", "past=5")
    result, (_, mask, positions, _) = echoes(nndyno, echo_of(tmp_path / "lm.onnx", decoder), *flags)
    assert (mask.tolist(), positions.tolist(), warning_codes(result)) == ([[1] * 8], [[5, 6, 7]], [])


def test_a_generated_divisor_is_never_zero_and_the_shapes_are_printed(nndyno, tmp_path):
    a, b, y = (onnx.value(name, np.int32, [1, 64]) for name in "aby")
    nodes = [onnx.node("Identity", ["b"], ["y"]), onnx.node("Div", ["a", "y"], ["z"])]
    model = onnx.build(tmp_path / "m.onnx", nodes, [a, b], [y, onnx.value("z", np.int32, [1, 64])])
    assert echoes(nndyno, model)[1][0].min() >= 1
    assert "in: a int32 1x64, b int32 1x64; out: y int32 1x64" in nndyno("bench", model, *ONCE, "--details").stdout


@pytest.fixture
def encoder(tmp_path):
    text.tokenizer(tmp_path)
    (tmp_path / "lines.txt").write_text("\n".join(text.sentences(12)))
    return text.encoder(tmp_path / "encoder.onnx")


@pytest.mark.parametrize(
    ("command", "used"),
    [
        (["stress", "--duration", "100ms", "--threads", "2"], 12),
        (["profile", "--iterations", "12"], 12),
        (["dump", "-o", "dumps"], 1),
        (["dump", "-o", "dumps", "--input-index", "2", "--input-count", "5"], 5),
        (["diff", "--on", "onnxruntime", "--input-count", "12"], 12),
        (["suite", "--max-iterations", "15"], 12),
        (["bench", "--concurrency", "2", "--iterations", "12", "--processes", "2"], 12),
        (["bench", "--input-count", "4", "--iterations", "8", "--processes", "1"], 4),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else None,
)
def test_every_command_takes_samples_of_unlike_shapes(nndyno, encoder, command, used):
    *_, result = nndyno.results(*command, "--on", "openvino,reshape", encoder, "--input", "lines.txt")
    samples = result["samples"]
    assert (samples["kind"], samples["count"], samples["used"]) == ("text", 12, used)
    assert samples["fixed_shapes"] == (used == 1)


def test_a_suite_names_its_samples_and_records_each(nndyno, encoder, tmp_path):
    entry = {"name": "encoder", "modelFile": "encoder.onnx", "samples": "lines.txt", "maxTokens": 5}
    (tmp_path / "tests.json").write_text(json.dumps({"models": [entry]}))
    assert {each.shape[1] for each in recorded(nndyno, "tests.json")} <= {3, 4, 5}
    assert nndyno.results("suite", "kept", "--complete-input-set")[0]["test"]["inputs"] == 12
    text.encoder(encoder, noise=0.1)
    assert nndyno.results("suite", "kept", "--complete-input-set", status=1)[0]["status"] == "wrong_output"


def test_a_broken_sample_is_named_and_no_check_passes_without_it(nndyno, tmp_path):
    (tmp_path / "all").mkdir()
    for i, row in enumerate(ROWS):
        np.save(tmp_path / f"all/{i}.npy", row)
    (tmp_path / "all/2.npy").write_bytes(b"\x93NUMPY")
    (tmp_path / "all/notes.md").write_text("mine")
    run = (onnx.identity(tmp_path / "m.onnx", np.float32, [1, 3]), "--input", "all", "--on", "onnxruntime")
    (result,) = nndyno.results("bench", *run, *ONCE)
    assert (result["samples"]["broken"], warning_codes(result)) == (1, ["other_files", "broken_samples"])
    assert "2.npy" in result["warnings"][1]["message"]

    _, checked = nndyno.results("bench", *run, "--on", "onnxruntime", "--tolerance", "1%", *ONCE, status=1)
    assert "only 3 of the 4 samples" in checked["reason"]
    assert "2.npy" in nndyno.refusal("suite", *run, "--complete-input-set")
    agree = ("eval", *run, "--on", "onnxruntime", "--task", "agree")
    assert nndyno.results(*agree)[1]["evaluation"]["left_out"] == 1
    assert "2.npy" in nndyno.results(*agree, "--max-error", "1%", status=1)[1]["reason"]


def test_tolerance_is_held_on_every_sample(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 3]) for name in "xy")
    clip = onnx.build(tmp_path / "b.onnx", [onnx.node("Min", ["x", "most"], ["y"])], [x], [y], {"most": np.float32(9)})
    np.save(tmp_path / "x.npy", ROWS)  # only the last row is clipped
    plain = onnx.identity(tmp_path / "a.onnx", np.float32, [1, 3])
    for seed in range(4):
        flags = ("--input", "x.npy", "--tolerance", "1%", "--seed", seed, *ONCE)
        assert nndyno.results("bench", plain, clip, *flags, status=1)[1]["status"] == "wrong_output"


def test_a_flag_for_another_kind_of_sample_is_not_passed_over(nndyno, any_model):
    flags = (any_model, "--tokenizer", "t.json")
    assert "unused_option" in warning_codes(nndyno.document("bench", *flags, *ONCE))
    assert "--tokenizer needs text" in nndyno.refusal("dump", *flags, "-o", "dumps")
