"""--against, the limits of bench and generate, the cold start, and the action."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.e2e.harness import BUILD, ONCE, PROGRAM, ROOT, busy_cores, fake, warning_codes
from tests.e2e.repository import Repository
from tests.models import llama, onnx, sabotage, text

BRIEF = ("--iterations", 15, "--warmup", 2)
GATE = ("--fail-if-slower", "3%")
LAX = ("--fail-if-slower", "10000%")  # which no noise reaches
AGAINST = ("--against", "main")


def slow(path, **more):
    """Thousands of times the work of onnx.dense's default."""
    sabotage.with_ballast(onnx.dense(path, **more), 256, 2)
    return path


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fates(results):
    return {each["name"]: each["change"]["fate"] for each in results if "change" in each}


def files_in(folder):
    return {file: (file.stat().st_mtime_ns, sha256(file)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def repository(nndyno):
    return Repository(nndyno)


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


def test_a_slower_model_fails_and_the_others_are_named(nndyno, repository, models, tmp_path):
    for seed, name in enumerate(("net", "kept", "moved")):
        onnx.dense(models / f"{name}.onnx", seed=seed)
    onnx.add(models / "gone.onnx")
    old_hash, commit = sha256(models / "net.onnx"), repository.commit()
    slow(models / "net.onnx")
    (models / "moved.onnx").rename(models / "here.onnx")
    (models / "gone.onnx").unlink()
    onnx.nonzero(models / "fresh.onnx")
    repository.git("add", "models/fresh.onnx")
    before = files_in(tmp_path)

    document = nndyno.document("bench", "models", *AGAINST, *GATE, *BRIEF, status=1)
    assert files_in(tmp_path) == before
    results = {each["name"]: each for each in document["results"]}
    assert fates(results.values()) == {
        "net": "kept",
        "fresh": "added",
        "kept": "unchanged",
        "here": "unchanged",
        "models/gone.onnx": "vanished",
    }
    assert [name for name, each in results.items() if each["status"] != "ok"] == ["net"]
    assert [name for name, each in results.items() if each.get("latency")] == ["fresh", "net@main", "net"]
    assert document["results"][results["net"]["comparison"]["baseline"]]["model"]["sha256"] == old_hash
    assert document["settings"]["against_commit"] == commit

    (tmp_path / "r.json").write_text(json.dumps(document))
    page = nndyno("report", "r.json", "--markdown", "-", "--html", "r.html", "--csv", "r.csv", status=None).stdout
    assert page.startswith("failed against main")
    for line in ("so not timed: kept", "here (was models/moved.onnx)", "deleted: models/gone.onnx", "compared: fresh"):
        assert line in page
    assert "holds its own comparison" in nndyno.refusal("compare", "r.json", "r.json")


def test_no_change_passes_without_loading_anything(nndyno, repository, any_model):
    repository.commit()
    crashing = ("--on", fake("fault=abort", "in=load"))
    done = nndyno("bench", any_model, *AGAINST, *GATE, *crashing, "--google-benchmark", "g", "--minibench-json", "m")
    assert "no model's bytes have changed" in done.stdout
    # An absolute limit is about today's machine and runtime too.
    [result] = nndyno.results("bench", any_model, *AGAINST, "--max-latency", "1ns", *ONCE, status=1)
    assert result["change"]["fate"] == "unchanged"


@pytest.mark.parametrize("how", ["name", "link"])
def test_a_swap_for_another_file_is_held_against_the_old_one(nndyno, repository, models, tmp_path, how):
    onnx.dense(tmp_path / "int8.onnx")
    slow(tmp_path / "float.onnx")

    def put(name):
        for file in models.iterdir():
            file.unlink()
        if how == "link":
            (models / "net.onnx").symlink_to(f"../{name}")
        else:
            shutil.copy(tmp_path / name, models)

    put("int8.onnx")
    repository.commit()
    nndyno("bench", "models", *AGAINST, *GATE)
    put("float.onnx")
    old, new = nndyno.results("bench", "models", *AGAINST, *GATE, *BRIEF, status=1)
    assert old["model"]["sha256"] == sha256(tmp_path / "int8.onnx")
    assert new["change"].get("old_name") == {"name": "models/int8.onnx", "link": None}[how]


def test_weights_in_lfs_are_fetched_when_only_they_changed(nndyno, repository, models, tmp_path_factory):
    repository.use_lfs("*.onnx", "*.data")
    model = onnx.dense(models / "net.onnx", external_data=True)
    weights = models / "net.onnx.data"
    old_hash = sha256(weights)
    repository.commit()
    assert repository.git("show", "main:models/net.onnx.data").startswith("version https://git-lfs")
    remote = tmp_path_factory.mktemp("remote")
    repository.git("init", "--bare", remote)
    repository.git("remote", "add", "origin", remote.as_uri())
    repository.git("push", "origin", "main")
    shutil.rmtree(nndyno.folder / ".git/lfs/objects")
    shutil.rmtree(nndyno.folder / ".git/hooks")
    run = ("bench", model, *AGAINST, *LAX, *BRIEF, "--on", fake())
    assert fates(nndyno.results(*run, "--offline")) == {"net": "unchanged"}

    weights.write_bytes(weights.read_bytes()[::-1])
    assert "is in Git LFS" in nndyno.results(*run, "--offline", status=2)[1]["reason"]
    for flags in ((), ("--offline",)):
        old, new = nndyno.results(*run, *flags)
        assert [each["model"]["files"][1]["sha256"] for each in (old, new)] == [old_hash, sha256(weights)]
    assert not (nndyno.folder / ".git/hooks").exists()


def test_each_target_and_point_meets_its_own_old_version(nndyno, repository, models):
    for seed in (0, 1):
        onnx.dense(models / "net.onnx", batch="batch", seed=seed)
        if seed == 0:
            repository.commit()
    nndyno.folder = models
    targets = ("--on", "onnxruntime", "--on", "onnxruntime,threads=2", "--sweep", "batch=1,2")
    results = nndyno.results("bench", ".", *AGAINST, *targets, *ONCE)
    pairs = [(results[each["comparison"]["baseline"]], each) for each in results if "change" in each]
    assert len(pairs) == 4
    for old, new in pairs:
        assert (old["name"].replace("@main", ""), old["target"]) == (new["name"], new["target"])
    _, new = nndyno.results("bench", ".", *AGAINST, "--tolerance", "1%", *ONCE, status=1)
    assert (new["status"], "against net@main" in new["reason"]) == ("wrong_output", True)


def test_the_old_version_gets_the_same_sentences(nndyno, repository, models, tmp_path):
    text.encoder(models / "net.onnx")
    repository.commit()
    text.tokenizer(models)  # which git does not hold
    text.encoder(models / "net.onnx", noise=0.01)
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(6)))
    old, new = nndyno.results("bench", "models", *AGAINST, *LAX, *BRIEF, "--input", "sentences.txt")
    assert (old["inputs"], old["samples"]["count"]) == (new["inputs"], 6)
    assert new["change"]["figures"][0]["change"] == pytest.approx(new["comparison"]["ratio"] - 1)


def test_a_deleted_tokeniser_fails_only_a_run_that_needs_it(nndyno, repository, models, tmp_path):
    text.encoder(models / "net.onnx")
    text.tokenizer(models)
    llama.lay_out(nndyno, "lm")
    repository.commit()
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(6)))
    for file in (models / "tokenizer.json", tmp_path / "lm/onnx/tokenizer.json"):
        file.unlink()
    for run, texts in (
        (("bench", "models", *ONCE), ("--input", "sentences.txt")),
        (("generate", "lm/onnx", "--new-tokens", 2, *ONCE), ("--prompt", "tides")),
    ):
        nndyno(*run, *AGAINST)
        done = nndyno(*run, *AGAINST, *texts, status=2)
        assert "tokenizer" in done.stdout + done.stderr


def test_an_old_file_is_named_by_its_commit_and_not_by_its_copy(nndyno, repository, models, tmp_path):
    text.encoder(models / "net.onnx")
    text.tokenizer(models)
    (models / "damaged.onnx").write_text("no model")
    commit = repository.commit()
    for name in ("net", "damaged"):
        text.encoder(models / f"{name}.onnx", noise=0.01)
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(6)))
    nndyno("bench", "models", *AGAINST, *ONCE, "--input", "sentences.txt", "--markdown", "a.md", status=2)
    page = (tmp_path / "a.md").read_text()
    assert f"{commit[:12]}:models/damaged.onnx is not a" in page and "/files/" not in page


def test_what_cannot_be_compared_does_not_pass(nndyno, repository, any_model, tmp_path):
    onnx.unknown_operator(tmp_path / "mended.onnx")
    (tmp_path / "damaged.onnx").write_text("no model")
    (tmp_path / ".gitignore").write_text("built.onnx")
    repository.commit()
    for name in ("mended", "damaged", "built"):
        onnx.dense(tmp_path / f"{name}.onnx")
    onnx.unknown_operator(any_model)
    for name, status, fate in [
        ("mended", 0, "fixed"),
        ("damaged", 2, "kept"),
        ("built", 2, "added"),
        ("net", 3, "broke"),
    ]:
        assert fates(nndyno.results("bench", f"{name}.onnx", *AGAINST, *LAX, *BRIEF, status=status)) == {name: fate}
    assert "has no revision 'trunk'" in nndyno.refusal("bench", any_model, "--against", "trunk")
    assert "has no revision" in nndyno.refusal("bench", any_model, "--against=--all")
    assert "needs a revision" in nndyno.refusal("bench", any_model, "--against", "")
    assert "nothing to compare with" in nndyno.refusal("bench", "built.onnx", *GATE)
    assert "needs 3 processes" in nndyno.refusal("bench", any_model, *AGAINST, *GATE, *ONCE)
    assert "needs --energy" in nndyno.refusal("bench", any_model, *AGAINST, "--fail-if-more-energy", "1%")
    shutil.rmtree(tmp_path / ".git")
    assert "not a git repository" in nndyno.refusal("bench", any_model, *AGAINST)


def test_without_a_revision_the_limits_hold_each_result_to_the_first(nndyno, any_model):
    run = ("bench", any_model, *BRIEF, "--on", fake("allocate=20"), "--on", fake("allocate=40"))
    old, new = nndyno.results(*run, "--fail-if-more-memory", "50%", status=1)
    peaks = [[process["memory"]["peak_bytes"] for process in each["processes"]] for each in (old, new)]
    low, high = np.exp(stats.ttest_rel(np.log(peaks[1]), np.log(peaks[0])).confidence_interval())
    [memory] = [each for each in new["change"]["figures"] if each["of"] == "memory"]
    assert memory["interval"] == pytest.approx({"low": low - 1, "high": high - 1})
    assert nndyno(*run, "--fail-if-more-memory", "150%").stdout.startswith("passed")
    assert "cannot be held" in nndyno.results(*run, "--fail-if-more-gpu-memory", "1%", status=1)[1]["reason"]


def test_absolute_limits(nndyno, any_model):
    run = ("bench", any_model, *ONCE, "--on", fake("sleep=2ms", "allocate=40"))
    assert "within its limits" in nndyno(*run, "--max-latency", "1m", "--max-memory", "0.1 GiB").stdout
    [result] = nndyno.results(*run, "--max-latency", "1ms", "--max-memory", "30mb", status=1)
    assert re.fullmatch(
        r"its median latency is .*; its peak memory is 4\d(\.\d)? MB, more than the 30 MB .*", result["reason"]
    )
    for size in ("200", "0MB", "-1MB", "1,5GB"):
        assert "is not a size" in nndyno.refusal(*run, f"--max-memory={size}")


def test_generate_has_the_gate_too(nndyno, repository, tmp_path):
    llama.lay_out(nndyno, "exports")
    model = next((tmp_path / "exports/onnx").glob("*.onnx"))
    repository.commit()
    run = ("generate", model, *AGAINST, "--prompt-tokens", 4, "--new-tokens", 4, "--iterations", 3, "--warmup", 1)
    assert "nothing was timed" in nndyno(*run, *GATE).stdout
    model.write_bytes(model.read_bytes() + b"\x32\x01a")  # a doc_string
    old, new = nndyno.results(*run, "--max-latency", "1ns", "--cold-start", status=1)
    assert (old["status"], old["generation"]["tokens"]) == ("ok", new["generation"]["tokens"])
    assert "time for each token" in new["reason"]
    assert {"first_token_ns", "cold_start_ns"} <= {each.get("metric") for each in new["change"]["figures"]}

    (tmp_path / "net.talk").write_text("any")
    targets = [f"--on=talker,sleep={time},adapter={BUILD / 'tests/adapter-talker.so'}" for time in ("1us", "8ms")]
    _, slower = nndyno.results("generate", "net.talk", *targets, *run[4:], *GATE, status=1)
    assert slower["reason"].startswith("latency is worse")


def test_a_cold_start_reads_the_disk_or_says_that_it_could_not(nndyno):
    def run(folder):
        model = onnx.dense(Path(folder, "net.onnx"), width=1024, external_data=True)
        with nndyno.start("bench", model, "--cold-start", "--iterations", 3, "--json", "-") as process:
            [result] = json.loads(process.stdout.read())["results"]
            return result, os.wait4(process.pid, 0)[2].ru_inblock * 512

    with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # /tmp may be in memory
        result, bytes_read = run(folder)
    assert bytes_read >= 3 * 2 * 4 * 1024**2
    assert result["metrics"]["cold_start_ns"] == np.median(
        [each["metrics"]["cold_start_ns"] for each in result["processes"]]
    )
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        result, _ = run(folder)
    assert ("not_cold" in warning_codes(result), result.get("metrics")) == (True, None)


def test_rounds_note_the_yardstick_and_the_wait_for_a_core(nndyno, any_model):
    def rounds(*flags):
        [result] = nndyno.results("bench", any_model, "--iterations", 3, "--processes", 1, "--warmup", 0, *flags)
        return result["processes"][0]["rounds"]

    with busy_cores():
        crowded = rounds("--on", fake("spin=100ms"), "--cpus", min(os.sched_getaffinity(0)))
    assert all(each["yardstick_ns"] > 0 for each in crowded)
    assert any(each.get("held_ns", np.inf) < each["mean_ns"] for each in crowded)
    assert all("yardstick_ns" not in each for each in rounds("--no-yardstick"))


def run_action(nndyno, runner, **inputs):
    """The step of action.yml, with the variables that it sets from the inputs."""
    action = (ROOT / "action.yml").read_text()
    inputs = {"command": "bench", "program": str(PROGRAM), **inputs}
    variables = re.findall(r"(GATE_\w+): \$\{\{ inputs\.(\S+) \}\}", action)
    environment = nndyno.env | {name: inputs.get(key.replace("-", "_"), "") for name, key in variables}
    files = {"GITHUB_STEP_SUMMARY": runner / "summary", "GITHUB_OUTPUT": runner / "output"}
    for file in files.values():
        file.write_text("")
    environment |= files | {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": runner}
    [script] = re.findall(r"run: '(.*)'", action)
    done = subprocess.run(["bash", "-c", script], cwd=nndyno.folder, env=environment, capture_output=True)
    return done.returncode, *(file.read_text() for file in files.values())


def test_the_action_fetches_the_base_and_writes_the_summary(nndyno, repository, tmp_path, tmp_path_factory):
    name = "-my $(touch ran) net.onnx"
    onnx.dense(tmp_path / name)
    base = repository.commit()
    slow(tmp_path / name)
    repository.commit()
    runner = tmp_path_factory.mktemp("runner")
    repository.git("clone", "--depth=1", tmp_path.as_uri(), runner / "clone")
    nndyno.folder = runner / "clone"
    inputs = {"models": f"{name}\r\n\n", "fail_if_slower": "3%", "flags": " --iterations=15\n--warmup=2"}

    status, summary, output = run_action(nndyno, runner, against=base, **inputs)
    assert (status, summary.startswith("failed against")) == (1, True)
    outputs = dict(line.split("=", 1) for line in output.splitlines())
    assert json.loads(Path(outputs["result"]).read_text())["settings"]["against_commit"] == base
    status, summary, _ = run_action(nndyno, runner, against="HEAD", **inputs)
    assert (status, summary.startswith("passed")) == (0, True)
    for wrong in ({"against": "0" * 40}, {"against": "$(touch ran)"}, {"against": base, "flags": "--help"}):
        status, summary, _ = run_action(nndyno, runner, **inputs | wrong)
        assert (status, summary.startswith("The gate did not run")) == (2, True)
    assert repository.git("status", "--porcelain") == ""


def test_the_action_finds_the_base_of_what_was_checked_out(nndyno, repository, tmp_path, tmp_path_factory):
    def commit(name):
        (tmp_path / name).write_text(name)
        return repository.commit()

    onnx.dense(tmp_path / "net.onnx")
    fork = commit("fork")
    repository.git("switch", "--create", "pull")
    head = commit("head")
    repository.git("switch", "main")
    at_the_event, newest = commit("at the event"), commit("newest")
    repository.git("switch", "--create", "merge")
    repository.git("merge", "--no-ff", "--no-edit", "pull")
    runner = tmp_path_factory.mktemp("runner")
    for branch in ("merge", "pull", "main"):
        repository.git("clone", "--depth=1", f"--branch={branch}", tmp_path.as_uri(), runner / branch)

    def base_for(branch, **event):
        nndyno.folder = runner / branch
        nndyno.env |= {f"GATE_EVENT_{key.upper()}": value for key, value in event.items()}
        status, summary, output = run_action(nndyno, runner, models="net.onnx", fail_if_slower="3%")
        if status != 0:
            return summary
        return json.loads(Path(output.splitlines()[0].removeprefix("result=")).read_text())["settings"][
            "against_commit"
        ]

    assert base_for("merge", base=at_the_event, head=head) == newest
    assert base_for("pull", base=at_the_event, head=head) == fork
    assert "does not hold the pull request" in base_for("main", base=at_the_event, head=head)
    assert base_for("merge", base=at_the_event, head="") == at_the_event


def test_a_model_that_newly_gives_nan_fails_and_other_answers_are_said_to_be_unchecked(nndyno, repository, tmp_path):
    def write(operator):
        x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
        onnx.build(tmp_path / "net.onnx", [onnx.node(operator, ["x"], ["y"])], [x], [y])

    write("Abs")
    repository.commit()
    flags = ("bench", "net.onnx", *AGAINST, *LAX, *BRIEF, "--fill", "x=-1")
    write("Identity")
    assert "outputs were not compared" in nndyno(*flags).stdout
    write("Sqrt")
    assert "NaN" in nndyno.results(*flags, status=1)[1]["reason"]
