"""Users' texts, prompts and images go only where they are meant to, and a name is never a command."""

import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.e2e import documents
from tests.e2e.harness import ONCE, ROOT, children_of, fake, process_state, wait_for_runs, wait_until
from tests.e2e.repository import Repository
from tests.models import llama, onnx, text, vision

SECRET = "swordfish"
PAGES = ("--json", "r.json", "--markdown", "r.md", "--html", "r.html", "--csv", "r.csv")


def written(nndyno):
    return {name: (nndyno.folder / f"r.{name}").read_text() for name in ("json", "md", "html", "csv")}


def assert_private(nndyno, run, secrets, notice, status=0):
    """The Markdown never has them. With --private nothing has, whether measured now or stored."""
    nndyno(*run, *PAGES, status=status)
    files = written(nndyno)
    assert notice in files["html"] and all(secret in files["json"] for secret in secrets)
    (nndyno.folder / "r.json").rename(nndyno.folder / "stored.json")
    stored = [nndyno(command, "stored.json", "--markdown", "-", status=None).stdout for command in ("show", "report")]
    assert stored == [files["md"]] * 2
    shown = [files["md"], nndyno("report", "stored.json", "--private", "-o", "-").stdout]
    for command in (run, ("show", "stored.json")):
        done = nndyno(*command, *PAGES, "--private", status=status)
        shown += [done.stdout, done.stderr, *written(nndyno).values()]
    assert not any(secret in each for each in shown for secret in (*secrets, "This page holds"))
    nndyno.document("show", "r.json", status=status)
    return files["md"]


@pytest.fixture
def texts(tmp_path):
    text.tokenizer(tmp_path)
    lines = [f"{SECRET}: {line}" for line in text.sentences(20)]
    (tmp_path / "data.csv").write_text("text,label\n" + "".join(f"{line},{i % 3}\n" for i, line in enumerate(lines)))
    (tmp_path / "folder").mkdir()
    for i, line in enumerate(lines):
        (tmp_path / f"folder/{i}.txt").write_text(line)


@pytest.mark.parametrize(
    ("task", "make", "samples", "name"),
    [
        ("classify", text.classifier, "data.csv", r"line \d+"),
        ("agree", text.classifier, "data.csv", r"line \d+"),
        ("embed", text.encoder, "folder", r"\d+\.txt"),
    ],
)
def test_texts_are_named_and_not_quoted(nndyno, texts, tmp_path, task, make, samples, name):
    run = ("eval", make(tmp_path / "a.onnx"), make(tmp_path / "b.onnx", noise=1), "--task", task, "--input", samples)
    assert re.search(rf"\| {name} \|", assert_private(nndyno, run, [SECRET], "holds excerpts of your texts"))
    assert SECRET not in nndyno("compare", "stored.json", "r.json", "--private", "--html", "-").stdout


def test_a_model_of_strings_gives_none_away(nndyno, texts, tmp_path):
    echo = onnx.identity(tmp_path / "echo.onnx", str, ["n"])
    nndyno("suite", echo, "--input", "data.csv", "--input-count", 1, "--record", "kept")
    [golden] = tmp_path.glob("kept/*/*output*")
    np.save(golden, np.array([f"another {SECRET}"]))
    for run, status in ((("suite", "kept"), 1), (("bench", echo, "--input", "data.csv", *ONCE), 0)):
        nndyno(*run, *PAGES, status=status)
        assert not any(SECRET in each for each in written(nndyno).values())


def test_nor_does_a_failure_or_a_search_quote_one(nndyno, texts, tmp_path):
    models = [text.encoder(tmp_path / f"{i}.onnx", noise) for i, noise in enumerate((0, 0.001, np.nan))]
    runs = [("eval", "--task", "embed"), ("tune", "--on", "onnxruntime", "--threads", 1, "--goal", "memory")]
    for run in runs:
        done = nndyno(*run, *models, "--input", "data.csv", "--private", *PAGES, status=None)
        assert "NaN" in written(nndyno)["json"]
        assert not any(SECRET in each for each in (done.stdout, done.stderr, *written(nndyno).values()))


def test_nor_does_a_reason_that_the_first_release_stored(nndyno, tmp_path):
    reason = f"on line 3: {SECRET} swims, output 'y' holds NaN or infinity, here or in the first result"
    sound = documents.timed(samples={"kind": "text"}, inputs=[{"name": "ids", "dtype": "int64", "shape": [1, 4]}])
    failed = sound | {"status": "failed", "reason": reason, "fault": {"kind": "failed", "message": reason}}
    broke = sound | {"status": "failed", "reason": f"its status is now failed: {reason}", "change": {"fate": "broke"}}
    documents.write(tmp_path / "sound.json", sound, command="eval")
    documents.write(tmp_path / "failed.json", failed, command="eval")
    documents.write(tmp_path / "broke.json", broke, command="compare")
    for run in (("show", "failed.json"), ("show", "broke.json"), ("compare", "sound.json", "failed.json")):
        nndyno(*run, *PAGES, status=None)
        files = written(nndyno)
        assert SECRET in files["json"] and SECRET not in files["md"] and "excerpts of your texts" in files["html"]
        done = nndyno(*run, *PAGES, "--private", status=None)
        assert not any(SECRET in each for each in (done.stdout, done.stderr, *written(nndyno).values()))


@pytest.mark.parametrize("rows", [f"the {SECRET} swims\nit is quick\n", f"a {SECRET},b c,1\nd e,f g,2\n"])
def test_nor_does_a_table_that_is_refused(nndyno, texts, tmp_path, rows):
    (tmp_path / "data.csv").write_text(rows)
    done = nndyno("bench", text.encoder(tmp_path / "a.onnx"), "--input", "data.csv", "--markdown", "-", status=2)
    assert "unclear" in done.stderr and SECRET not in done.stdout


def test_prompts_and_what_was_written_stay_out_and_a_changed_prompt_still_shows(nndyno):
    llama.lay_out(nndyno)
    run = ("generate", "onnx", "--new-tokens", 12, *ONCE, "--prompt")
    expected = llama.EXPECTED["worded"]
    prompt, wrote = expected["words"], json.dumps(expected["text"], ensure_ascii=False)[1:-1]
    markdown = assert_private(nndyno, (*run, prompt), [prompt, wrote], "holds your prompt and what a language model")
    assert ' wrote "' not in markdown
    generation = json.loads(written(nndyno)["json"])["results"][0]["generation"]
    assert (generation["prompt"], generation["tokens"], generation["new_tokens"]) == ([], [], 12)

    def differences(*files):
        document = nndyno.document("compare", *files)
        assert SECRET not in json.dumps(document) and prompt not in json.dumps(document)
        return {each["what"] for each in document["results"][0]["change"]["differences"]}

    assert differences("stored.json", "r.json") == set()
    nndyno(*run, SECRET, "--json", "other.json")
    assert "setting prompt" in differences("r.json", "other.json")


def test_images_stay_out(nndyno, tmp_path):
    for name, colour in (("0/a", vision.RED), ("1/b", vision.BLUE)):
        vision.plain(tmp_path / f"images/{name}.png", colour)
    run = ("eval", vision.by_colour(tmp_path / "net.onnx"), "--task", "classify", "--images", "images")
    assert "b.png" in assert_private(nndyno, run, ["/9j/4AAQ"], "holds copies of your images")


CALL = "nndyno.bench(sys.argv[1], on=sys.argv[2], inputs=[numpy.ones((1, 4), 'f4')] * 2, duration='1h')"


@pytest.mark.parametrize(
    ("code", "send", "ending"),
    [
        (CALL, os.kill, signal.SIGTERM),
        (CALL, os.killpg, signal.SIGTERM),
        (CALL, os.kill, signal.SIGKILL),
        (f"threading.Thread(target=lambda: {CALL}).start()", os.kill, signal.SIGTERM),
        (f"signal.signal(signal.SIGTERM, lambda *_: sys.exit(1)); {CALL}", os.kill, signal.SIGTERM),
    ],
    ids=["SIGTERM", "to the group", "SIGKILL", "in a thread", "with a handler"],
)
def test_the_end_of_python_leaves_no_process_and_no_samples(any_model, tmp_path, code, send, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-c", f"import nndyno, numpy, signal, sys, threading; {code}"]
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(ROOT / "python")}
    with subprocess.Popen(
        [*command, any_model, fake("sleep=1ms", "log=runs")], cwd=tmp_path, env=environment, start_new_session=True
    ) as python:
        try:
            wait_for_runs(tmp_path / "runs", 1)
            started = [*children_of(python.pid), int((tmp_path / "runs").read_text().split()[0])]
            assert list(scratch.rglob("*.npys"))
        finally:
            send(python.pid, ending)
    wait_until(lambda: not any(map(process_state, started)))
    assert list(scratch.iterdir()) == []


def commands_in(log):
    """As GitHub's runner finds them."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]


@pytest.mark.parametrize("name", ["::error::x", "\u3000 ::error::x", "a\n::error::x", "a\r::error::x", "a ##[error]x"])
def test_a_name_is_no_workflow_command(nndyno, tmp_path, tmp_path_factory, name):
    model = onnx.dense(tmp_path / f"{name}.onnx")
    Repository(nndyno).commit()
    onnx.dense(model, layers=1)
    done = nndyno("bench", model, "missing ##[error].onnx", *ONCE, status=2)
    assert "error" in done.screen and commands_in(done.screen + done.stderr) == []

    runner = tmp_path_factory.mktemp("runner")
    inputs = {"FAIL_IF_SLOWER": "", "COMMAND": "bench", "AGAINST": "HEAD", "MODELS": "."}
    inputs |= {"PROGRAM": nndyno.program, "FLAGS": "--iterations=3\n--warmup=0\n--csv=-"}
    environment = nndyno.env | {f"GATE_{key}": value for key, value in inputs.items()}
    environment |= {"RUNNER_TEMP": runner, "GITHUB_STEP_SUMMARY": runner / "summary", "GITHUB_OUTPUT": runner / "out"}
    log = subprocess.run([ROOT / "tools/action/gate"], cwd=tmp_path, env=environment, capture_output=True).stdout
    assert b"error" in log and commands_in(log.decode()) == []
