"""The Python package, on the built program. tests/exporters has what needs PyTorch."""

import dataclasses
import json
import os
import pickle
import re
import signal
import subprocess
import sys
from datetime import timedelta

import nbclient
import nbformat
import numpy as np
import pytest
from onnx import load, numpy_helper

import nndyno
from tests.e2e.harness import BUILD, PROGRAM, ROOT, fake, wait_for_runs, wait_until
from tests.models import onnx, text, tflite
from tests.models.cases import RUNTIMES, model

ONCE = {"iterations": 1, "warmup": 0}
A, B = np.float32([[1, 2, 3, 4]]), np.float32([[10, 20, 30, 40]])


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NNDYNO_PROGRAM", str(PROGRAM))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


@pytest.fixture
def adder(tmp_path):
    return onnx.add(tmp_path / "add.onnx", ["batch", 4])


def test_the_functions_and_types_are_those_of_the_flags_and_the_schema(tmp_path):
    command = [sys.executable, ROOT / "tools/schema/python_package.py", BUILD / "tools/schema/list_flags", tmp_path]
    subprocess.run(command, check=True)
    for name in ("commands.py", "results.py"):
        assert (tmp_path / name).read_text() == (ROOT / "python/nndyno" / name).read_text(), "run ./dev schema"


def test_every_command_is_a_function():
    listed = subprocess.check_output([PROGRAM, "completion", "--next", "--", ""], text=True).splitlines()
    lacked = {line.split()[0] for line in listed} - {name for name in dir(nndyno) if callable(getattr(nndyno, name))}
    assert lacked == {"completion"}


def test_it_needs_only_numpy():
    code = "import sys, numpy; before = set(sys.modules); from nndyno import *; print(*set(sys.modules) - before)"
    loaded = {name.split(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()}
    assert loaded - sys.stdlib_module_names <= {"nndyno", "numpy"}


def test_only_arrays_bring_in_numpy(adder):
    code = f"import sys, nndyno; assert nndyno.bench({str(adder)!r}, iterations=1); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_results_are_frozen_values(adder):
    shape = {"a": np.array([2, 4]), "b": [np.int64(2), 4]}
    (result,) = nndyno.bench(adder, shape=shape, details=np.True_, **ONCE).results
    assert result.inputs[0].shape == [2, 4] and "shape=[2, 4]" in repr(result.inputs[0])
    assert pickle.loads(pickle.dumps(result)) == result != dataclasses.replace(result, name="other")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.name = "other"


def test_a_run_holds_the_figures_of_its_document(adder):
    samples = [{"a": A, "b": B}, {"a": np.tile(A, (3, 1)), "b": np.tile(B, (3, 1))}]
    run = nndyno.bench(
        adder, on=["onnxruntime", "openvino"], inputs=samples, iterations=6, json="kept.json", details=True
    )
    with open("kept.json") as file:
        stored = json.load(file)["results"]
    medians = [result["latency"]["median_ns"] for result in stored]
    assert run.passed and [result.latency.median_ns for result in run.results] == medians
    assert (run.results[0].comparison, run.results[1].comparison.ratio) == (None, stored[1]["comparison"]["ratio"])
    assert run.results[0].samples.count == 2
    table = run.to_pandas()
    assert list(table["target"]) == ["onnxruntime:cpu", "openvino:cpu"]
    assert list(table["median_ns"]) == pytest.approx(medians)
    assert "openvino:cpu" in repr(run) and "openvino:cpu" in run._repr_html_()


@pytest.mark.parametrize("inputs", [{"b": B, "a": A}, [{"a": A, "b": B}], (A, B), [(A, B)], iter([[A, B]])])
def test_arrays_reach_their_inputs(tmp_path, inputs):
    nodes = [onnx.node("Sub", ["a", "b"], ["y"])]
    values = [onnx.value(name, np.float32, [1, 4]) for name in "aby"]
    nndyno.bench(
        onnx.build(tmp_path / "m.onnx", nodes, values[:2], values[2:]), inputs=inputs, save_outputs="o", **ONCE
    )
    (saved,) = tmp_path.glob("o/*/*.npy")
    assert np.load(saved).tolist() == [[-9, -18, -27, -36]]


def test_many_samples_of_any_layout_keep_their_values_and_places(tmp_path):
    x, y = (onnx.value(name, np.float32, [2, "n"]) for name in "xy")
    models = [
        onnx.build(tmp_path / f"{op}.onnx", [onnx.node(op, ["x"], ["y"])], [x], [y]) for op in ("Identity", "Abs")
    ]
    random = np.random.default_rng(0)
    samples = [np.float32(random.uniform(1, 2, (1 + index % 7, 2))).T for index in range(1500)]  # Fortran's order
    samples[1234] = np.float32([[-3, -4], [-4, -3]]).astype(">f4")
    changed = nndyno.eval(*models, task="agree", inputs=iter(samples)).results[1]
    assert changed.metrics["relative_error"] == pytest.approx(2 / 1500)
    assert changed.evaluation.worst.samples[0].sample == "inputs[1234]"
    assert nndyno.check(models[0], lambda x: x, samples).passed
    assert "inputs[1234]:" in str(nndyno.check(models[1], lambda x: x, samples))


def test_a_series_is_what_numpy_saves_and_is_refused_when_cut_short(adder, tmp_path):
    with (tmp_path / "all.npys").open("wb") as file:
        for array in (["b", "a"], B, A) * 2:
            np.save(file, array)
    nndyno.bench(adder, input="all.npys", save_outputs="o", **ONCE)
    assert np.load(next(tmp_path.glob("o/*/*.npy"))).tolist() == (A + B).tolist()
    os.truncate("all.npys", os.path.getsize("all.npys") - 1)
    with pytest.raises(nndyno.BadInput, match="all.npys: sample 1"):
        nndyno.bench(adder, input="all.npys")


def test_texts_are_tokenised(tmp_path):
    tokenizer, sentence = text.tokenizer(tmp_path), text.sentences(1)[0]
    nndyno.bench(text.echo(tmp_path / "echo.onnx"), inputs=[sentence], save_outputs="o", **ONCE)
    (saved,) = tmp_path.glob("o/*/0.npy")
    assert np.load(saved).tolist() == [tokenizer.encode(sentence).ids]


def test_python_values_become_flags(adder, tmp_path):
    flags = {"fill": {"a": [1, 2, 3, 4], "b": 0.5}, "shape": {"a": (1, 4)}, "save_outputs": tmp_path / "o"}
    run = nndyno.bench(adder, max_latency=timedelta(seconds=30), max_memory=10**9, cpus=[0], **flags, **ONCE)
    (saved,) = tmp_path.glob("o/*/*.npy")
    assert run.passed and np.load(saved).tolist() == [[1.5, 2.5, 3.5, 4.5]]
    swept = nndyno.bench(adder, sweep={"batch": [2, 3]}, **ONCE)
    assert [result.inputs[0].shape for result in swept.results] == [[2, 4], [3, 4]]
    assert not nndyno.bench(adder, max_memory=1, iterations=6)


@pytest.mark.parametrize("name", ["--help", "-x,[a,b] $(id)", "=1+1", "007"])
def test_a_name_stays_text(tmp_path, name):
    onnx.add(tmp_path / f"{name}.onnx")
    run = nndyno.bench(f"{name}.onnx", env={"WORDS": name}, markdown=name, **ONCE)
    assert (run.results[0].name, run.to_pandas()["name"][0]) == (name, name)
    assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"on": "onxruntime"}, "did you mean 'onnxruntime'"),
        ({"on": []}, "on: it is empty"),
        ({"max_time": 3}, "--max-time"),
        ({"energy": "no"}, "energy: it takes True or False"),
        ({"inputs": []}, "holds no sample"),
        ({"inputs": [{"a": object()}]}, r"inputs\[0\]\['a'\] is a object"),
        ({"inputs": [{"c": A}]}, "unknown input 'c'"),
        ({"inputs": [A], "input": "a.npy"}, "only one of"),
        ({"input": "absent.npy"}, "absent.npy"),
    ],
)
def test_bad_input_raises(adder, arguments, message):
    with pytest.raises(nndyno.BadInput, match=message):
        nndyno.bench(adder, **arguments)


def test_an_earlier_file_is_not_taken_for_the_result(adder):
    nndyno.bench(adder, json="kept.json", **ONCE)
    with pytest.raises(nndyno.BadInput, match="absent.onnx"):
        nndyno.bench("absent.onnx", json="kept.json")


def test_a_crash_is_a_result(any_model):
    run = nndyno.bench(any_model, on=fake("fault=segfault"), **ONCE)
    assert (bool(run), run.exit_status, run.results[0].status) == (False, 3, "crashed")
    assert run.results[0].fault.signal == "SIGSEGV"
    run.save("crash.json")
    assert nndyno.load("crash.json").exit_status == 3


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the interpreter", "from a terminal"])
def test_ctrl_c_keeps_the_result(any_model, tmp_path, send):
    code = "import nndyno, sys; run = nndyno.bench(sys.argv[1], on=sys.argv[2], iterations=10**6, warmup=0)\n"
    code += "print(run.interrupted, run.passed, run.results[0].latency.count > 0)"
    command = [sys.executable, "-c", code, any_model, fake("sleep=1ms", "log=runs")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True) as python:
        wait_until(lambda: "%" in python.stderr.readline())  # progress shows while the run goes on
        wait_for_runs(tmp_path / "runs", 1000)
        send(python.pid, signal.SIGINT)
        assert python.communicate(timeout=60)[0] == "True False True\n"


def without_empties(value):
    if isinstance(value, dict):
        kept = {key: without_empties(item) for key, item in value.items()}
        return {key: item for key, item in kept.items() if item not in (None, [], {})}
    return [without_empties(item) for item in value] if isinstance(value, list) else value if value == value else None


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], item) for key, item in part.items())
    return len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/fixtures/*/results/*.json")), ids=lambda file: file.stem)
def test_a_stored_result_opens_whole(file):
    run = nndyno.load(file)
    assert holds(without_empties(dataclasses.asdict(run)), without_empties(json.loads(file.read_text())))
    assert len(run.to_pandas()) > 0


def test_load_and_save_refuse_what_is_no_result(adder, tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(nndyno.BadInput, match="other.json is not a result"):
        nndyno.load("other.json")
    with pytest.raises(nndyno.BadInput, match="would overwrite"):
        nndyno.inspect(adder).save(adder)


def test_runs_stand_for_their_files(adder, tmp_path):
    old, new = (nndyno.bench(adder, inputs=[(A, B)], iterations=6) for _ in range(2))
    (result,) = nndyno.compare(old, new).results
    assert (result.change.fate, result.change.differences) == ("kept", [])
    nndyno.report([old, new], html="both.html")
    assert "onnxruntime" in (tmp_path / "both.html").read_text()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_check_holds_a_model_to_a_function(tmp_path, runtime):
    net = model(runtime, "add", tmp_path)
    samples = [(A, B), (B, -A)]
    assert nndyno.check(net, np.add, samples, on=runtime).passed
    wrong = nndyno.check(net, lambda first, second: first + np.abs(second), samples, on=runtime)
    assert not wrong and "inputs[1]:" in str(wrong) and wrong.results[0].output_checks[0].error.max_abs == 8


def test_check_calls_by_name_and_leaves_the_samples_alone(adder):
    def reference(b, a, scale):
        a += scale * b
        return {"spare": b, "sum": a}

    sample = {"scale": 1, "b": B.astype(np.float64), "a": A.copy()}
    assert nndyno.check(adder, reference, [sample]).passed
    assert sample["a"].tolist() == A.tolist()


@pytest.mark.parametrize(
    "wrong", [lambda a, b: (a + b).T, lambda a, b: (a + b) * [1, 1, 1, np.nan], lambda a, b: a + b + 0.1]
)
def test_check_fails_another_shape_or_value(adder, wrong):
    assert nndyno.check(adder, wrong, [(A, B)]).exit_status == 1


def test_check_sees_errors_in_outputs_far_below_the_usual_tolerance(adder):
    small = [(A * 1e-8, B * 1e-8)]
    assert nndyno.check(adder, np.add, small).passed
    for wrong in (lambda a, b: 0 * a, lambda a, b: 1.05 * (a + b)):
        assert nndyno.check(adder, wrong, small).exit_status == 1


def test_check_refuses_to_pass_on_nothing(adder):
    with pytest.raises(nndyno.BadInput, match="all NaN"):
        nndyno.check(adder, np.add, [(A * np.nan, B)])
    with pytest.raises(nndyno.BadInput, match="litert"):
        nndyno.check(adder, np.add, [(A, B)], on=["onnxruntime", "litert"])
    with pytest.raises(nndyno.BadInput, match="tokenise it first"):
        nndyno.check(adder, np.add, ["a text"])


def test_check_takes_tolerances(adder):
    assert [nndyno.check(adder, lambda a, b: a + b + 0.1, [(A, B)], atol=atol).passed for atol in (0.2, 0.05)] == [
        True,
        False,
    ]


def test_check_compares_quantised_outputs_in_real_values(tmp_path):
    net = tflite.add(tmp_path / "add.tflite", dtype=np.int8, scale=0.5, zero_point=3)
    assert nndyno.check(net, np.add, [(A, B)]).passed
    assert not nndyno.check(net, lambda a, b: a + b + 2, [(A, B)]).passed


def test_check_leaves_no_output_unchecked_unless_asked(tmp_path):
    net = text.echo(tmp_path / "echo.onnx")
    sample = (np.int64([[1, 2]]), np.int64([[3, 4]]), np.int64([[5, 6]]))
    for reference in (lambda *given: given[0], lambda *given: None, lambda *given: given * 2):
        with pytest.raises(nndyno.BadInput, match="the model gives 'same_input_ids'"):
            nndyno.check(net, reference, [sample])
    some = nndyno.check(net, lambda *given: given[0], [sample], outputs=["same_input_ids"])
    assert some.passed and "were not checked" in str(some)
    with pytest.raises(nndyno.BadInput, match="lacks the model's 'attention_mask'"):
        nndyno.check(net, lambda **given: given, [{"input_ids": sample[0]}])


def test_the_manuals_examples_run(tmp_path, capsys):
    weights = [numpy_helper.to_array(each) for each in load(onnx.dense(tmp_path / "net.onnx")).graph.initializer]
    onnx.dense(tmp_path / "encoder.onnx", batch="batch")
    names = {"module": lambda x: np.maximum(np.maximum(x @ weights[0], 0) @ weights[1], 0)}
    (tmp_path / "nndyno.toml").write_text('[bench]\nmax-time = "300ms"')
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(block.replace('"2s"', '"300ms"'), names)
    assert len(names["table"]) == 2 and (tmp_path / "bench.html").exists()
    assert "same: net on onnxruntime:cpu agrees with the reference on 8 samples" in capsys.readouterr().out


def test_the_pytest_example_passes():
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", ROOT / "examples/python/test_quantized.py"]
    done = subprocess.run([*command, "-rp"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("PASSED")) == (0, 2), done.stdout


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples/python/int8.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    shown = [output["data"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    assert shown[0]["text/html"].startswith("<iframe") and "model_quantized" in shown[0]["text/html"]
    assert 0.97 < float(shown[-1]["text/plain"]) < 1
    assert "model_quantized" in (tmp_path / "report.html").read_text()
