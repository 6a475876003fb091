"""Models that take a clip in chunks, and models that make audio."""

import numpy as np
import onnxruntime
import pytest
import soundfile

from tests.e2e.harness import ONCE, warning_codes
from tests.models import onnx, speech, tflite
from tests.models.speech import CHUNK, CLIPS, RATE

CLIP = CLIPS["clip0"][:-50]  # its last chunk is short


@pytest.fixture(autouse=True)
def clips(tmp_path):
    speech.write_clips(tmp_path / "clips")
    soundfile.write(tmp_path / "clip.wav", CLIP, RATE)


def chunks(clip, hop=CHUNK):
    wave = np.pad(np.float32(clip / 32768), (CHUNK - hop, -len(clip) % hop))
    return np.lib.stride_tricks.sliding_window_view(wave, CHUNK)[::hop, None]


def python_loop(model, clip, start=0.0, hop=CHUNK):
    session = onnxruntime.InferenceSession(model)
    state, levels = np.full((1, 8), start, np.float32), []
    for chunk in chunks(clip, hop):
        level, state = session.run(None, {"audio": chunk, session.get_inputs()[1].name: state})
        levels.append(level)
    return np.ravel(levels)


def streamed(nndyno, model, *flags):
    nndyno("bench", model, "--input", "clip.wav", "--save-outputs", "out", *ONCE, *flags)
    return np.load(nndyno.folder / "out/0/0.npy").ravel()


@pytest.mark.parametrize("names", [("state", "stateN"), ("h", "hn"), ("in_cache_0", "out_cache_0"), ("a", "b")])
@pytest.mark.parametrize("target", ["onnxruntime", "openvino,fp32"])
def test_a_stream_equals_a_python_loop(nndyno, tmp_path, names, target):
    model = speech.recurrent(tmp_path / "vad.onnx", names=names)
    np.testing.assert_allclose(streamed(nndyno, model, "--on", target), python_loop(model, CLIP), atol=1e-5)


def test_fill_sets_the_first_state_and_hop_the_overlap(nndyno, tmp_path):
    model = speech.recurrent(tmp_path / "vad.onnx")
    found = streamed(nndyno, model, "--fill", "state=0.5", "--hop", 100)
    np.testing.assert_allclose(found, python_loop(model, CLIP, 0.5, 100), atol=1e-5)


@pytest.mark.parametrize(("rate", "hop", "context"), [(16000, 512, 64), (8000, 256, 32)])
def test_sileros_tensors_get_its_chunks(nndyno, tmp_path, rate, hop, context):
    soundfile.write(tmp_path / "clip.wav", CLIP, rate)
    nodes = [onnx.node("Identity", ["input"], ["output"]), onnx.node("Identity", ["state"], ["stateN"])]
    wave, same = (onnx.value(name, np.float32, [None, None]) for name in ("input", "output"))
    state, after = (onnx.value(name, np.float32, [2, None, 128]) for name in ("state", "stateN"))
    model = onnx.build(tmp_path / "vad.onnx", nodes, [wave, state, onnx.value("sr", np.int64, [])], [same, after])
    padded = np.pad(CLIP / 32768, (context, -len(CLIP) % hop))
    expected = [padded[start : start + context + hop] for start in range(0, len(CLIP), hop)]
    np.testing.assert_array_equal(streamed(nndyno, model, "--sample-rate", rate), np.ravel(expected))


def test_an_open_length_needs_a_hop(nndyno, tmp_path):
    model = speech.recurrent(tmp_path / "vad.onnx", length="samples")
    assert "--hop" in nndyno.refusal("bench", model, "--input", "clip.wav")
    np.testing.assert_allclose(streamed(nndyno, model, "--hop", CHUNK), python_loop(model, CLIP), atol=1e-5)


def test_states_that_cannot_be_paired_need_carry(nndyno, tmp_path):
    """p becomes p + q, and q becomes the chunk's first samples."""
    nodes = [
        onnx.node("Add", ["p", "q"], ["total"]),
        onnx.node("Slice", ["audio", "start", "end", "axis"], ["head"]),
        onnx.node("ReduceSum", ["total"], ["sum"]),
    ]
    values = {name: onnx.value(name, np.float32, [1, 2]) for name in ("p", "q", "total", "head")}
    inputs = [onnx.value("audio", np.float32, [1, CHUNK]), values["p"], values["q"]]
    outputs = [onnx.value("sum", np.float32, [1, 1]), values["total"], values["head"]]
    constants = {"start": np.int64([0]), "end": np.int64([2]), "axis": np.int64([1])}
    model = onnx.build(tmp_path / "net.onnx", nodes, inputs, outputs, constants)
    assert "--carry OUTPUT=INPUT" in nndyno.refusal("bench", model, "--input", "clip.wav")
    found = streamed(nndyno, model, "--carry", "total=p", "--carry", "head=q")
    np.testing.assert_allclose(found, [0, *np.cumsum(chunks(CLIP)[:-1, 0, :2].sum(1))], atol=1e-5)


def test_state_inside_is_carried_and_reset_for_each_clip(nndyno, tmp_path):
    inside = tflite.accumulator(tmp_path / "inside.tflite", CHUNK)
    np.testing.assert_allclose(streamed(nndyno, inside), chunks(CLIP).cumsum(0).ravel(), atol=1e-5)
    audio, state, total, after = (
        onnx.value(name, np.float32, [1, CHUNK]) for name in ("x", "state", "total", "stateN")
    )
    nodes = [onnx.node("Add", ["x", "state"], ["total"]), onnx.node("Identity", ["total"], ["stateN"])]
    outside = onnx.build(tmp_path / "outside.onnx", nodes, [audio, state], [total, after])
    nndyno("eval", outside, inside, "--task", "agree", "--input", "clips", "--max-error", "0.01%")


def test_agree_scores_every_chunk_of_every_clip(nndyno, tmp_path):
    models = [speech.recurrent(tmp_path / f"{name}.onnx", memory) for name, memory in (("good", 1), ("bad", 0.5))]
    _, bad = nndyno.results("eval", *models, "--task", "agree", "--input", "clips")
    pairs = [[python_loop(model, clip) for model in models] for clip in CLIPS.values()]
    cosines = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs]
    assert bad["metrics"]["cosine"] == pytest.approx(np.mean(cosines), abs=1e-5)


def test_each_chunk_is_timed_against_its_duration(nndyno, tmp_path):
    (result,) = nndyno.results("bench", speech.recurrent(tmp_path / "vad.onnx"), "--input", "clips", "--max-time", "1s")
    chunk_ns = 1e9 * CHUNK / RATE
    assert result["samples"]["chunk_ns"] == chunk_ns
    assert result["metrics"]["worst_chunk"] == pytest.approx(result["latency"]["max_ns"] / chunk_ns)
    assert result["metrics"]["real_time_factor"] == pytest.approx(result["latency"]["mean_ns"] / chunk_ns, rel=0.05)


@pytest.mark.parametrize(
    "line",
    [
        "profile",
        "dump -o out",
        "stress --duration 100ms",
        "bench --concurrency 2 --iterations 9",
        "bench --cold-start --iterations 3",
        "tune --threads 1 --on onnxruntime,optimization=all,denormals=true",
    ],
)
def test_every_command_takes_a_stream(nndyno, tmp_path, line):
    command, *flags = line.split()
    results = nndyno.results(command, speech.recurrent(tmp_path / "vad.onnx"), "--input", "clip.wav", *flags)
    assert {result["status"] for result in results} == {"ok"}


def amplifier(path, output="waveform"):
    nodes = [onnx.node("Mul", ["sound", "gain"], [output])]
    sound, made = (onnx.value(name, np.float32, [1, "samples"]) for name in ("sound", output))
    return onnx.build(path, nodes, [sound], [made], {"gain": np.float32(0.5)})


def test_made_audio_has_a_real_time_factor_and_is_saved_as_wav(nndyno, tmp_path):
    done = nndyno("bench", amplifier(tmp_path / "a.onnx"), "--input", "clip.wav", "--save-outputs", "out", *ONCE)
    assert "real-time factor" in done.stdout and "class" not in done.stdout
    samples, rate = soundfile.read(tmp_path / "out/0/0.wav")
    assert rate == RATE
    np.testing.assert_allclose(samples, CLIP / 65536, atol=1e-4)


def test_a_voice_with_no_stated_rate_asks_for_it(nndyno, tmp_path):
    flags = ("bench", amplifier(tmp_path / "a.onnx"), "--dim", "samples=4000", *ONCE)
    (result,) = nndyno.results(*flags)
    assert "unknown_rate" in warning_codes(result)
    (result,) = nndyno.results(*flags, "--output-rate", 8000)
    assert result["metrics"]["real_time_factor"] == pytest.approx(result["latency"]["mean_ns"] / 0.5e9)
