"""Where a guess would decide the answer, nndyno asks."""

import json
import os
import shutil

import numpy as np
import pandas
import pytest

import nndyno as package
from tests.e2e.harness import ONCE, fake
from tests.e2e.readers import read, refusal
from tests.e2e.test_suite import PASS, entry, write_suite
from tests.models import onnx

VALUES = np.float32([[0.1, 0.2, 0.3, 0.4]])
NUMBERS = b"0.1,0.2,0.3,0.4\n"  # as many bytes as VALUES has


@pytest.mark.parametrize(
    ("name", "content", "dtype", "shape"),
    [
        ("x.csv", NUMBERS, "float32", [1, "n"]),
        ("x.csv", NUMBERS, "float32", [1, 4]),
        ("x.CSV", NUMBERS, "uint8", ["n"]),
        ("x.txt", b"1 2 3 4\n", "uint8", ["n"]),
        ("x.txt", b"a b c d\n", "float32", [1, "n"]),
        ("x.json", b'{"x": [0.1, 20]}', "float32", [1, 4]),
        ("x.dat", NUMBERS, "float32", [1, "n"]),
        ("x.mat", b"MATLAB 5.0\0\0\0\0\0\0", "float32", [1, "n"]),
        ("x", VALUES.tobytes(), "float32", [1, "n"]),
    ],
)
def test_a_file_is_not_raw_because_its_size_divides(nndyno, tmp_path, name, content, dtype, shape):
    (tmp_path / name).write_bytes(content)
    model = onnx.identity(tmp_path / "net.onnx", dtype, shape)
    assert "save the numbers as .npy" in nndyno.refusal("bench", model, "--input", name, *ONCE)
    suite = write_suite(tmp_path, entry("a", input=name, output=name))
    assert "save the numbers as .npy" in nndyno.refusal("suite", suite, PASS)


def test_audio_that_is_not_read_is_refused_as_audio(nndyno, any_model, tmp_path):
    (tmp_path / "x.caf").write_bytes(b"caff\0\1\0\0desc\0\0\0\0")
    assert "not WAV, FLAC, MP3 or Ogg" in nndyno.refusal("bench", any_model, "--input", "x.caf")


@pytest.mark.parametrize(
    ("name", "shape", "flags"),
    [
        ("x.bin", [1, "n"], ()),
        ("x.RAW", [1, "n"], ()),
        ("x.input", [1, 4], ()),
        ("x.txt", [1, 4], ()),
        ("x.dat", [1, "n"], ("--shape", "1x4")),
    ],
)
def test_raw_files_stay_raw(nndyno, tmp_path, name, shape, flags):
    values = np.float32([[0.1, 0.2, 0.3, 1]])
    values.tofile(tmp_path / name)
    model = onnx.identity(tmp_path / "net.onnx", "float32", shape)
    nndyno("bench", model, "--input", name, *flags, *ONCE, "--save-outputs", "out")
    assert np.load(tmp_path / "out/0/0.npy").tolist() == values.tolist()


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


CHAT = [{"role": "user", "content": "hi"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,内容,source,label\n1,这部电影很好看,Sina Weibo,1\n2,太无聊了,Dou Ban,0\n"),
        ("a.csv", "id,内容,source,label\n1,,weibo,1\n2,,douban,0\n"),
        ("a.csv", "word,source,label\ncat,The Times,1\ndog,The Times,0\n"),
        ("a.csv", "strand,source,label\nACGTACGTACGT,Lab A,1\nTTGACCATTGAC,Lab B,0\n"),
        ("a.jsonl", json_lines({"messages": CHAT, "source": "share gpt"})),
        ("a.jsonl", json_lines({"id": "a1", "messages": CHAT}, {"id": "a2", "messages": CHAT * 2})),
        ("a.jsonl", json_lines({"prompt": CHAT, "source": "oasst"})),
    ],
)
def test_a_column_that_may_not_be_the_text_is_not_taken(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert "--text-column" in refusal("rows", tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "a.csv",
            "id,内容,source,label\n1,这部电影很好看,weibo,1\n2,太无聊了,douban,0\n",
            ["这部电影很好看", "太无聊了"],
        ),
        ("a.csv", "id,story,label\na1,a fine film,1\na2,it drags,0\n", ["a fine film", "it drags"]),
        ("a.jsonl", json_lines({"story": "a fine film", "spans": [[0, 1]]}), ["a fine film"]),
        ("a.jsonl", json_lines({"prompt": "hi", "messages": CHAT}), ["hi"]),
    ],
)
def test_the_only_column_that_can_be_the_text_is(tmp_path, name, content, texts):
    (tmp_path / name).write_text(content)
    assert [row[1] for row in read("rows", tmp_path / name)[1:]] == texts


def test_a_data_frame_is_refused_with_a_step_that_works(any_model):
    table = pandas.DataFrame(np.eye(4, dtype="f4")[:3], columns=list("abcd"))
    with pytest.raises(package.BadInput, match=r"inputs=list\(table.to_numpy\(\)\)"):
        package.bench(any_model, inputs=table)
    assert package.bench(any_model, inputs=list(table.to_numpy()), iterations=3).results[0].samples.count == 3


def test_a_limit_at_the_top_of_the_project_starts_no_search_in_diff(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
    for name, factor in (("a", 1), ("b", 2)):
        onnx.build(
            tmp_path / f"{name}.onnx", [onnx.node("Mul", ["x", "k"], ["y"])], [x], [y], {"k": np.float32([factor])}
        )
    (tmp_path / "nndyno.toml").write_text('max-error = "50%"\n')
    assert "max-error" not in nndyno("diff", "a.onnx", "b.onnx", status=1).stderr
    (tmp_path / "nndyno.toml").write_text('[diff]\nmax-error = "50%"\n')
    assert "for max-error" in nndyno("diff", "a.onnx", "b.onnx", status=None).stderr


@pytest.mark.parametrize(
    ("key", "value", "run"),
    [
        ("threads", "1", ("stress", "--duration", "1ms")),
        ("processes", "1", ("stress", "--duration", "1ms")),
        ("pause", "1ms", ("suite", PASS)),
        ("max-time", "1h", ("tune", "--threads", 1)),
    ],
)
def test_a_key_that_means_something_else_here_needs_the_commands_table(nndyno, any_model, tmp_path, key, value, run):
    run = (*run, any_model, "--on", fake())
    line = f'{key} = "{value}"\n'
    (tmp_path / "nndyno.toml").write_text(line)
    assert f"give {run[0]} its own in [{run[0]}]" in nndyno.refusal(*run)
    nndyno(*run, f"--{key}", value)
    (tmp_path / "nndyno.toml").write_text(f"{line}[{run[0]}]\n{line}")
    nndyno(*run)


def test_only_what_can_be_opened_again_is_recorded(nndyno, any_model, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    for model in (folder / "net.onnx", tmp_path / os.fsdecode(b"\xe9.onnx")):
        shutil.copy(any_model, model)
        assert "is not UTF-8; rename it" in nndyno.refusal("suite", model, PASS, "--record", "kept")
        assert not (tmp_path / "kept").exists()
    nndyno("suite", folder, PASS, "--record")  # the name is not on the way from the recording to the model
    nndyno("suite", folder, PASS)
