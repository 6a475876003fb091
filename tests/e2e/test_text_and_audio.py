import csv
import io
import json

import numpy as np
import pytest
import soundfile

from tests.e2e.readers import read, refusal

pytestmark = pytest.mark.sanitize

ROWS = [["a fine, warm film", "1"], ['she said "no"; twice', "0"], ["two\nlines", "1"], ["naïve 中文", "0"]]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def table(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


def samples_in(file, *columns):
    return [row[1:] for row in read("rows", file, *columns)[1:]]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "top",
    [
        [],
        [["text", "label"]],
        [["Sentence", "CLASS"]],
        [["Reviews of May"], [], ["", ""], ["text", "label"]],
        [["x", "y"]],
    ],
)
def test_separators_headers_and_titles(table, separator, top):
    found = samples_in(table("a.csv", as_csv(top + ROWS, delimiter=separator)), *(["x", "y"] * (["x", "y"] in top)))
    assert found == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_numbers(table, encoding, ending):
    text = as_csv([["text", "label"], [], *ROWS], lineterminator="\n").replace("\n", ending)
    about, *rows = read("rows", table("a.csv", text.encode(encoding)))
    assert about == "text from column 'text', labels from column 'label'"
    assert rows == [[line, *row] for line, row in zip([3, 4, 5, 7], ROWS, strict=True)]


@pytest.mark.parametrize(
    ("name", "content", "samples"),
    [
        ("a.txt", 'one, "two"\n\n \r\n three', [['one, "two"', None], [" three", None]]),
        ("a.txt", "sentence\tlabel\nso good\t1\n", [["so good", "1"]]),
        ("a.csv", "text\nyes, sir\nno, sir\n", [["yes, sir", None], ["no, sir", None]]),
        ("a.csv", "Text,Label\na,1.0\nText,Label\nb,\n", [["a", "1"], ["b", None]]),
        (
            "a.csv",
            "who is it,question\nit is me,answer\nwhy,question",
            [["who is it", "question"], ["it is me", "answer"], ["why", "question"]],
        ),
        ("a.csv", ",0\n0,good film\n1,bad film\n", [["good film", None], ["bad film", None]]),
        ("a.tsv", 'sentence\tlabel\n"so it opens\t1\nand shuts"\t0\n', [['"so it opens', "1"], ['and shuts"', "0"]]),
        ("a.tsv", "idx\thypothesis\tpremise\tlabel\n0\tb\ta\t2\n", [["a", "b", "2"]]),
        ("a.jsonl", '"a\\nb"\n\n"c"', [["a\nb", None], ["c", None]]),
        ("a.ndjson", '{"id": 1%s, "Text": "a", "label": 1, "label_text": "x"}' % ("0" * 30), [["a", "1"]]),
        ("a.jsonl", '{"context": "b", "question": "a", "answers": [1]}', [["a", "b", None]]),
    ],
)
def test_usual_layouts(table, name, content, samples):
    assert samples_in(table(name, content)) == samples


def test_columns_by_name_and_number(table):
    file = table("a.csv", "title,story,stars\na b,c d,5\n")
    assert "'title', 'story', 'stars'; choose with --text-column and --label-column" in refusal("rows", file)
    assert samples_in(file, "Story,1", "3") == [["c d", "a b", "5"]]
    assert "no column 'plot'" in refusal("rows", file, "plot")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Feedback\ngood film\nbad film\n", "unclear whether 'Feedback' is a header"),
        ("a.csv", "text,class,target\na,b,c\n", "unclear which column is the label"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.txt", " \n", "no rows"),
        ("a.jsonl", "[\n1\n]", "not JSON Lines"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_tables_that_are_refused(table, name, content, message):
    assert message in refusal("rows", table(name, content))


def test_a_broken_row_is_named_and_the_rest_are_read(table):
    file = table("a.csv", b'text,label\na, b,1\n"open,0\ncaf\xe9,1\n,1\n"fine",0\n')
    *errors, last = read("rows", file)[1:]
    for line, (error, cause) in enumerate(zip(errors, ["in quotes", "not close", "UTF-8", "no text"], strict=True), 2):
        assert error.startswith(f"{file}, line {line}: ")
        assert cause in error
    assert last == [6, "fine", "0"]
    first, second, last = read("rows", table("a.jsonl", '{"text": "a\n{"text": 5}\n' + json.dumps({"text": "é"})))[1:]
    assert "line 1: it is not JSON" in first
    assert "line 2: it has no string for 'text'" in second
    assert last == [3, "é", None]


def tone(hertz, rate, length):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(length) / rate)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        ("WAV", "PCM_U8"),
        ("WAV", "PCM_16"),
        ("WAVEX", "PCM_24"),
        ("WAV", "FLOAT"),
        ("WAV", "ULAW"),
        ("FLAC", "PCM_24"),
        ("RF64", "PCM_16"),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("MP3", "MPEG_LAYER_III"),
    ],
)
def test_audio_is_told_by_content_and_refused_when_cut(tmp_path, container, subtype):
    file = tmp_path / "clip.wav"
    soundfile.write(file, np.stack([tone(440, 8000, 9000), tone(90, 8000, 9000)], 1), 8000, subtype, format=container)
    rate, samples = read("audio", file)
    assert rate == 8000
    np.testing.assert_allclose(samples, soundfile.read(file)[0].mean(1), atol=1e-6)
    file.write_bytes(file.read_bytes()[:-100])
    assert "cut short" in refusal("audio", file)


@pytest.mark.parametrize(("before", "after"), [(44100, 16000), (48000, 16000), (8000, 22050), (16001, 16000)])
def test_resampling_keeps_a_tone(tmp_path, before, after):
    soundfile.write(tmp_path / "a.wav", tone(3000, before, 5000), before, "FLOAT")
    rate, samples = read("audio", tmp_path / "a.wav", after)
    assert (rate, len(samples)) == (after, -(-5000 * after // before))
    np.testing.assert_allclose(samples[200:-200], tone(3000, after, len(samples))[200:-200], atol=2e-5)


def test_resampling_removes_a_tone_that_would_alias(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(8100, 44100, 5000), 44100, "FLOAT")
    assert np.abs(read("audio", tmp_path / "a.wav", 16000)[1][200:-200]).max() < 2e-5


def test_audio_that_is_refused(tmp_path, table):
    assert "is empty" in refusal("audio", table("a.wav", ""))
    assert "git lfs pull" in refusal("audio", table("a.wav", "version https://git-lfs.github.com/spec/v1\n"))
    for samples, rate, container, subtype, message in [
        ([0.0] * 99, 8000, "AIFF", "PCM_16", "convert it"),
        ([], 8000, "WAV", "PCM_16", "no samples"),
        ([np.nan], 8000, "WAV", "FLOAT", "not a finite number"),
        ([0.0], 5, "WAV", "PCM_16", "5 Hz"),
    ]:
        soundfile.write(tmp_path / "a.wav", samples, rate, subtype, format=container)
        assert message in refusal("audio", tmp_path / "a.wav")
