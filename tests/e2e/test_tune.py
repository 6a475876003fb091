"""tune's search on the fake adapter, whose costs and faults are known, and its limits and code on the real runtimes."""

import csv
import json
import signal

import numpy as np
import onnxruntime
import pytest
from scipy import stats

from tests.e2e.harness import fake, wait_until, warning_codes
from tests.e2e.servers import serving
from tests.e2e.test_energy import put_rapl, sysfs  # noqa: F401
from tests.e2e.test_eval import DETECT
from tests.e2e.test_eval_detect import CENTRES, SCORES, one_hot, table, truth  # noqa: F401
from tests.models import llama, onnx, text, tflite, vision

ONE_THREAD = ("--threads", 1)
ON_ORT = ("--on", "onnxruntime,threads=1,optimization=all,denormals=true")


def chosen(document):
    result = document["results"][document["choice"]["result"]]
    assert {key: result[key] for key in ("name", "target")}.items() <= document["choice"].items()
    assert (result["candidate"]["standing"], result["candidate"]["confirmed"]) == ("chosen", True)
    return result


def candidates_with(document, words):
    return [each["candidate"] for each in document["results"] if words in f"{each['name']} {each['target']}"]


@pytest.fixture
def tune(nndyno, any_model):
    def run(tunables, *options, flags=(), status=0):
        nndyno.env["FAKE_TUNABLES"] = tunables
        return nndyno.document("tune", any_model, "--on", fake(*options), *ONE_THREAD, *flags, status=status)

    return run


@pytest.mark.sanitize
def test_the_fastest_setting_wins_and_one_that_crashes_is_only_named(tune, nndyno, tmp_path):
    flags = ("--csv", "a.csv", "--markdown", "a.md", "--html", "a.html")
    document = tune("speed:shortcut:16ms speed:fault:segfault", "sleep=20ms", "log=log", flags=flags)
    result = chosen(document)
    assert "shortcut=16ms" in result["target"]
    assert {each["standing"] for each in candidates_with(document, "segfault")} == {"failed"}
    assert not document["partial"]
    assert (tmp_path / "a.md").read_text().count("crashed") == 1
    assert next(csv.DictReader((tmp_path / "a.csv").open()))["standing"] == "chosen"

    # Its figure is of processes that began after the search, and of those alone.
    assert len(result["processes"]) == 6
    assert result["latency"]["count"] == sum(each["count"] for one in result["processes"] for each in one["rounds"])
    assert document["results"][document["search"]["baseline"]]["candidate"]["ratio"] > 1.5

    (tmp_path / "a.json").write_text(json.dumps(document))
    assert "Ship net on fake:cpu" in nndyno("report", "a.json", "--markdown", "-").stdout


def test_a_setting_that_changes_the_answer_is_never_chosen(tune):
    """The adapter says that it is harmless, so only the check of the very winner can find it."""
    document = tune("speed:shortcut:16ms", "sleep=20ms", "careless=1")
    assert "shortcut" not in chosen(document)["target"]
    (faster,) = candidates_with(document, "shortcut")
    assert (faster["standing"], faster["ratio"] < 1) == ("rejected", True)
    assert "--max-error" in faster["why"]
    assert "generated_inputs" in warning_codes(document)


def test_a_setting_that_was_only_lucky_in_the_search_is_dropped(tune):
    """Its later launches vary so much that they show neither a gain nor a loss."""
    document = tune("speed:sleeps:10ms/16ms/28ms", "sleep=20ms")
    assert "sleeps" not in chosen(document)["target"]
    assert [each["confirmed"] for each in candidates_with(document, "sleeps")] == [True]


def test_more_threads_get_a_second_launch_after_an_unlucky_one(nndyno, any_model):
    targets = ("--on", fake("sleep=20ms", "threads=1"), "--on", fake("sleeps=28ms/8ms", "threads=2"))
    assert chosen(nndyno.document("tune", any_model, *targets))["runtime"]["threads"] == 2


def test_a_setting_that_saves_memory_brings_the_fastest_within_the_limit(nndyno, any_model):
    nndyno.env["FAKE_TUNABLES"] = "memory:spare:50"
    targets = ("--on", fake("sleep=20ms", "spare=0"), "--on", fake("sleep=4ms", "allocate=60"))
    document = nndyno.document("tune", any_model, *targets, *ONE_THREAD, "--max-memory", "30MB")
    assert "spare=50" in chosen(document)["target"]
    (rejected,) = (each for each in candidates_with(document, "allocate") if each["standing"] == "rejected")
    assert "more than the 30 MB of --max-memory" in rejected["why"]


@pytest.mark.parametrize(
    ("goal", "worse", "better"),
    [
        ("memory", ["allocate=40"], ["allocate=10", "sleep=5ms"]),
        ("first-answer", ["compile_time=150ms"], ["sleep=5ms"]),
        ("throughput", ["sleep=5ms", "serial"], ["sleep=8ms"]),
    ],
)
def test_a_goal_can_choose_what_has_the_longer_latency(nndyno, any_model, goal, worse, better):
    flags = ("--concurrency", 6) if goal == "throughput" else ()
    targets = ("--on", fake(*worse, "tag=worse"), "--on", fake(*better, "tag=better"))
    document = nndyno.document("tune", any_model, *targets, *ONE_THREAD, "--goal", goal, *flags)
    assert "tag=better" in chosen(document)["target"]


def test_the_least_energy(nndyno, any_model, sysfs):  # noqa: F811
    put_rapl(sysfs)
    targets = ("--on", fake("energy=3000", "sleep=2ms"), "--on", fake("energy=1000", "sleep=5ms"))
    document = nndyno.document("tune", any_model, *targets, *ONE_THREAD, "--goal", "energy")
    assert "energy=1000" in chosen(document)["target"]
    assert document["results"][1]["candidate"]["ratio"] == pytest.approx(3, rel=0.01)


def test_there_is_no_choice_if_nothing_keeps_the_limits(tune):
    document = tune("speed:shortcut:2ms", "sleep=10ms", flags=("--max-latency", "7.9ms"), status=1)
    assert document["choice"] is None
    assert all("--max-latency" in each["candidate"]["why"] for each in document["results"])


def test_what_time_left_no_room_for_is_named(nndyno, any_model):
    targets = ("--on", fake("sleep=5ms"), "--on", fake("sleep=1ms"))
    document = nndyno.document("tune", any_model, *targets, *ONE_THREAD, "--max-time", "1ms", status=1)
    assert document["choice"] is None
    assert "sleep=1ms" in document["search"]["cannot_tell"]
    assert document["stop"]["reason"] == "max_time"
    assert "overran" in warning_codes(document)


def test_threads_are_tried_unless_the_target_sets_them(nndyno, any_model):
    targets = ("--on", fake("tag=free", "sleep=1ms"), "--on", fake("tag=set", "threads=1", "sleep=1ms"))
    document = nndyno.document("tune", any_model, *targets, "--threads", "1,3", "--goal", "memory")
    tried = {("tag=set" in each["target"], each["runtime"]["threads"]) for each in document["results"]}
    assert tried == {(False, 1), (False, 3), (True, 1)}


def test_ctrl_c_keeps_what_was_learnt_and_chooses_nothing(nndyno, any_model, tmp_path):
    targets = ("--on", fake("sleep=5ms"), "--on", fake("log=log", "fault=hang", "at=2"))
    with nndyno.start("tune", any_model, *targets, *ONE_THREAD, "--json", "-") as process:
        wait_until((tmp_path / "log").exists)
        process.send_signal(signal.SIGINT)
        document = json.loads(process.communicate()[0])
    assert (process.returncode, document["choice"], document["partial"]) == (130, None, True)


def encoders(folder):
    """A slow one, and a quick one with noise in its weights."""
    text.tokenizer(folder)
    (folder / "sentences.txt").write_text("\n".join(text.sentences(12)))
    return text.encoder(folder / "model.onnx"), text.encoder(folder / "model_noisy.onnx", noise=0.05)


def test_a_variant_is_held_to_the_error_that_onnx_runtime_gives_it(nndyno, tmp_path):
    models = onnx.dense(tmp_path / "slow.onnx", 256), onnx.dense(tmp_path / "other.onnx", 256, layers=1)
    samples = np.random.default_rng(0).normal(size=(5, 1, 256)).astype(np.float32)
    np.save(tmp_path / "x.npy", samples)
    theirs, ours = (
        np.array([onnxruntime.InferenceSession(model).run(None, {"x": x})[0][0] for x in samples]) for model in models
    )
    errors = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    error, (_, most) = errors.mean(), stats.ttest_1samp(errors, 0).confidence_interval()
    for limit, standings, status in (
        (error * 0.99, {"rejected"}, 0),
        (most * 0.99, {"rejected"}, None),  # there is no choice if it is ahead
        (most * 1.01, {"chosen", "tied", "behind"}, 0),
    ):
        document = nndyno.document(
            "tune", *models, *ON_ORT, "--input", "x.npy", "--max-error", f"{100 * limit}%", status=status
        )
        (other,) = (each for each in document["results"] if each["name"] == "other")
        assert other["metrics"]["relative_error"] == pytest.approx(error, rel=1e-4)
        assert other["candidate"]["standing"] in standings


def test_a_task_with_a_truth_can_reject_the_reference_itself(nndyno, tmp_path):
    for index, colour in enumerate((vision.RED, vision.GREEN, vision.BLUE)):
        vision.plain(tmp_path / f"val/{index}/a.png", colour)
    models = vision.by_colour(tmp_path / "wrong.onnx", classes=(0, 2, 1)), vision.by_colour(tmp_path / "right.onnx")
    flags = ("--task", "classify", "--images", "val", "--min-accuracy", "40%")  # 3 of 3 show 44%
    document = nndyno.document("tune", *models, *ON_ORT, *flags)
    assert (chosen(document)["name"], chosen(document)["metrics"]["top_1"]) == ("right", 1)
    assert chosen(document)["samples"]["count"] == 3

    (tmp_path / "val/0/broken.png").write_text("no image")
    assert "broken.png" in nndyno.refusal("tune", *models, *ON_ORT, *flags)


def test_a_hub_repository_stands_for_its_variants(nndyno, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    encoders(source)
    names = {"onnx/model_noisy.onnx", "onnx/model.onnx", "tokenizer.json"}
    flags = (*ON_ORT, "--input", source / "sentences.txt")
    with serving() as hub:
        nndyno.env |= {"HF_ENDPOINT": hub.address, "no_proxy": "*"}
        for name in names:
            hub.upload(f"/tests/{tmp_path.name}/resolve/main/{name}", (source / name.split("/")[-1]).read_bytes())
        listing = {"siblings": [{"rfilename": name} for name in sorted(names, reverse=True)]}
        hub.files[f"/api/models/tests/{tmp_path.name}/revision/main"] = json.dumps(listing).encode()
        document = nndyno.document("tune", f"hf:tests/{tmp_path.name}", *flags)
    assert [each["name"] for each in document["results"]] == ["model", "model_noisy"]
    assert document["search"] == {"goal": "latency", "reference": 0, "baseline": 0, "limits": ["--max-error 1%"]}
    assert chosen(nndyno.document("tune", f"hf:tests/{tmp_path.name}", *flags, "--offline"))["name"] == "model"


def test_a_language_model_can_be_held_to_the_perplexity_of_the_first(nndyno, tmp_path):
    llama.lay_out(nndyno)
    np.save(tmp_path / "ids.npy", np.array(llama.EXPECTED["scored"]["ids"]))
    targets = [
        word for kind in ("on", "off") for word in ("--on", f"llama.cpp@{llama.LLAMA_CPP},flash_attention={kind}")
    ]
    flags = ("llama.gguf", "--task", "lm", "--input", "ids.npy")
    if nndyno.results("eval", *flags, *targets)[1]["metrics"]["perplexity_ratio"] < 1:
        targets = targets[2:] + targets[:2]
    assert "perplexity is" in nndyno.results("eval", *flags, *targets, "--max-drop", "0%", status=1)[1]["reason"]
    nndyno("eval", *flags, *targets, "--max-drop", "1%", "--min-accuracy", "90%")
    assert "agreement is" in nndyno.results("eval", *flags, *targets, "--min-accuracy", "101%", status=1)[1]["reason"]


def test_a_language_model_is_tuned_for_its_decode_rate(nndyno, tmp_path):
    llama.lay_out(nndyno)
    np.save(tmp_path / "ids.npy", np.arange(1, 20))
    flags = ("--input", "ids.npy", "--prompt-tokens", 4, "--new-tokens", 4, *ON_ORT)
    document = nndyno.document("tune", "onnx", "growing.onnx", *flags)
    assert (document["search"]["goal"], document["search"]["limits"]) == ("decode", ["--max-drop 1%"])
    assert chosen(document)["candidate"]["value"] == chosen(document)["generation"]["decode_tokens_per_s"]
    assert [each["metrics"]["perplexity"] for each in document["results"]] == pytest.approx(
        [chosen(document)["metrics"]["perplexity"]] * 2, rel=1e-4
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("missing.onnx", "missing.onnx"),
        ("--threads 0", "from 1 to"),
        ("--concurrency 2", "needs --goal throughput"),
        ("--new-tokens 8", "for a language model"),
        ("--on litert", "no --on reads"),
        ("--on onnxruntime,sppinning=false", "did you mean"),
        ("folder", "which is the original"),
    ],
)
def test_bad_input_is_refused(nndyno, any_model, tmp_path, flags, words):
    (tmp_path / "folder").mkdir()
    for name in ("encoder", "decoder"):
        onnx.add(tmp_path / f"folder/{name}.onnx")
    assert words in nndyno.refusal("tune", *([] if flags == "folder" else [any_model]), *flags.split())


def applied(nndyno, model, target):
    """The variables that the result's code leaves."""
    (result,) = nndyno.results("bench", model, "--on", target, "--iterations", 1)
    variables = {"path": str(model)}
    exec(result["in_force"]["code"], variables)
    return variables


def test_the_code_applies_the_settings_in_onnx_runtime(nndyno, any_model):
    target = "onnxruntime,threads=2,optimization=basic,arena=false,spinning=false"
    options = applied(nndyno, any_model, target)["session"].get_session_options()
    assert (options.intra_op_num_threads, options.enable_cpu_mem_arena) == (2, False)
    assert options.graph_optimization_level == onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_the_code_applies_the_settings_in_openvino(nndyno, any_model):
    compiled = applied(nndyno, any_model, "openvino,fp32,property.DYNAMIC_QUANTIZATION_GROUP_SIZE=64")["compiled"]
    assert compiled.get_property("DYNAMIC_QUANTIZATION_GROUP_SIZE") == 64
    assert compiled.get_property("INFERENCE_NUM_THREADS") == 1
    assert compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"


def test_openvino_is_tried_on_fixed_shapes_where_the_model_leaves_them_open(nndyno, any_model, tmp_path):
    model = onnx.dense(tmp_path / "open.onnx", batch="batch")
    assert applied(nndyno, model, "openvino,reshape")["compiled"].input(0).partial_shape.to_shape() == [1, 64]
    assert applied(nndyno, model, "openvino")["compiled"].input(0).partial_shape.is_dynamic
    for path, tried in ((model, 1), (any_model, 0)):
        document = nndyno.document("tune", path, "--on", "openvino,fp32", *ONE_THREAD)
        assert min(len(candidates_with(document, "reshape=true")), 1) == tried


def test_the_reference_for_the_gain_is_not_called_rejected(nndyno, any_model):
    document = nndyno.document(
        "tune", any_model, "--on", "onnxruntime,optimization=all,denormals=true", "--threads", 99
    )
    assert document["results"][document["search"]["baseline"]]["candidate"]["standing"] == "reference"


def test_a_detector_is_timed_at_the_size_at_which_it_is_scored(nndyno, tmp_path, truth):  # noqa: F811
    head = table(CENTRES * 10, SCORES / 0.9, one_hot(0.9))
    model = vision.fixed(tmp_path / "net.onnx", [head], shape=(1, 3, "height", "width"))
    (scored,) = nndyno.results("eval", model, *DETECT)
    result = chosen(nndyno.document("tune", model, *ON_ORT, *DETECT))
    assert result["inputs"][0]["shape"] == scored["inputs"][0]["shape"] == [1, 3, 640, 640]


def test_the_code_applies_the_settings_in_litert(nndyno, tmp_path):
    variables = applied(nndyno, tflite.dense(tmp_path / "net.tflite"), "litert:builtin,threads=2")
    options = variables["options"].cpu_options
    assert (options.num_threads, options.kernel_mode.name) == (2, "BUILTIN")
    assert variables["compiled"].get_num_signatures() == 1


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_each_setting_that_an_adapter_declares_is_one_that_it_takes(nndyno, any_model, runtime):
    (listed,) = nndyno.results("accelerators", "--on", runtime)
    settings = {
        f"{one['option']}={one['value']}" for one in listed["offers"]["tunables"] if one["accelerator"] == "cpu"
    }
    targets = [word for each in sorted(settings - {"="}) for word in ("--on", f"{runtime},{each}")]
    assert len(nndyno.results("bench", any_model, *targets, "--iterations", 1)) >= 2


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (
            "tune",
            (
                "--on",
                "onnxruntime,optimization=all,arena=true,session.disable_prepacking=0",
                *ONE_THREAD,
                "--max-time",
                "2s",
            ),
        ),
        ("bench", ("--iterations", 1, "--warmup", 0)),
    ],
)
def test_a_limit_on_memory_holds_for_the_one_large_sample(nndyno, tmp_path, command, flags):
    """x times its transpose takes 64 MB for that sample, which few draws of the others would include."""
    nodes = [
        onnx.node("Transpose", ["x"], ["t"]),
        onnx.node("MatMul", ["t", "x"], ["p"]),
        onnx.node("ReduceMax", ["p"], ["y"]),
    ]
    model = onnx.build(
        tmp_path / "net.onnx", nodes, [onnx.value("x", np.float32, [1, "n"])], [onnx.value("y", np.float32, [1, 1])]
    )
    (tmp_path / "samples").mkdir()
    for index in range(3000):
        np.save(tmp_path / f"samples/{index}.npy", np.full((1, 4000 if index == 5 else 4), index, np.float32))
    results = nndyno.results(command, model, "--input", "samples", "--max-memory", "40MB", *flags, status=1)
    assert results[0]["costs"]["memory"]["peak_bytes"] > 64e6
