"""`eval --task transcribe`, on a CTC model that writes whatever a clip spells."""

import json
import random

import jiwer
import numpy as np
import pytest
from scipy import stats

from tests.e2e.harness import fake, warning_codes
from tests.models import speech

TEXTS = {"one": "the tide rises at noon", "two": "a full moon pulls the sea", "three": "it falls"}
TRUTH = {"one": "The tide rises, at night.", "two": "A moon pulls the sea!", "three": "It falls"}
ERRORS, WORDS = 2, 12


@pytest.fixture
def transcribe(nndyno, tmp_path):
    speech.speller(tmp_path / "ctc/model.onnx")

    def run(*flags, texts=TEXTS, status=0):
        speech.write_clips(tmp_path / "clips", {name: speech.spoken(text) for name, text in texts.items()})
        return nndyno.results("eval", "ctc", *flags, "--task", "transcribe", "--input", "clips", status=status)

    return run


def save_truth(folder, truth=TRUTH):
    (folder / "truth.tsv").write_text("".join(f"{name}.wav\t{text}\n" for name, text in truth.items()))
    return ("--truth", "truth.tsv")


def random_texts(seed, count):
    choose = random.Random(seed)
    words = ["tide", "sea", "moon", "zinc", "at", "falls", "quiz"]
    return {f"clip{i}": " ".join(choose.choices(words, k=choose.randint(1, 12))) for i in range(count)}


def test_error_rates_equal_jiwers(transcribe, tmp_path):
    texts, truth = random_texts(0, 40), random_texts(1, 40)
    (result,) = transcribe(*save_truth(tmp_path, truth), texts=texts)
    pair = list(truth.values()), list(texts.values())
    assert result["metrics"]["wer"] == pytest.approx(jiwer.wer(*pair))
    assert result["metrics"]["cer"] == pytest.approx(jiwer.cer(*pair))
    low, high = result["evaluation"]["intervals"]["wer"].values()
    assert low < result["metrics"]["wer"] < high
    assert result["metrics"]["real_time_factor"] > 0


def test_the_worst_clips_have_their_words_aligned_unless_private(transcribe, tmp_path):
    (result,) = transcribe(*save_truth(tmp_path))
    worst = {each["sample"]: each for each in result["evaluation"]["worst"]["samples"]}
    assert (worst["two.wav"]["truth"], worst["two.wav"]["answer"]) == ("a **** moon pulls the sea", TEXTS["two"])
    assert "Whisper's English normaliser" in result["evaluation"]["reading"]
    assert "pulls" not in json.dumps(transcribe(*save_truth(tmp_path), "--private"))


@pytest.mark.parametrize(("normalizer", "column"), [("english", 1), ("basic", 2)])
def test_the_normalisers_give_the_words_of_whispers(transcribe, tmp_path, normalizer, column):
    (tmp_path / "ctc/normalizer.json").write_text('{"colour": "color"}')
    rows = {f"clip{i}": row for i, row in enumerate(speech.EXPECTED["normalized"])}
    truth = save_truth(tmp_path, {name: row[0] for name, row in rows.items()})
    transcribe(*truth, "--normalizer", normalizer, "--predictions", "said.jsonl", texts=dict.fromkeys(rows, "a"))
    said = {line["transcript_of"]: line["truth"] for line in map(json.loads, (tmp_path / "said.jsonl").open())}
    assert said == {f"{name}.wav": row[column] for name, row in rows.items()}


def rows(pattern, top="", end="\n"):
    return top + "".join(pattern.format(name=name, text=text) + end for name, text in TRUTH.items())


@pytest.mark.parametrize(
    ("file", "content", "encoding"),
    [
        ("a.csv", rows('{name}.wav,"{text}"', "File,Transcript\r\n", "\r\n"), "utf-8-sig"),
        ("a.csv", rows("{name}.wav,{text}"), "utf-8"),
        ("a.csv", rows("{text};3.5;clips/{name}.wav", "Recorded in May\n\nsentence;seconds;path\n"), "utf-8"),
        ("a.tsv", rows("{name}.mp3\t{text}", end="\n\n"), "utf-16"),
        ("metadata.csv", rows("{name}|{text}"), "utf-8"),
        ("text", rows("{name} {text}"), "utf-8"),
        ("a.jsonl", rows('{{"audio_filepath": "/data/{name}.wav", "duration": 2, "text": "{text}"}}'), "utf-8"),
    ],
)
def test_tables_as_people_save_them(transcribe, tmp_path, file, content, encoding):
    (tmp_path / file).write_bytes(content.encode(encoding))
    (result,) = transcribe("--truth", file)
    assert (result["metrics"]["word_errors"], result["metrics"]["words"]) == (ERRORS, WORDS)


@pytest.mark.parametrize(
    "files", [{f"{name}.txt": text for name, text in TRUTH.items()}, {"1-2.trans.txt": rows("{name} {text}")}]
)
def test_texts_among_the_clips_are_found(transcribe, tmp_path, files):
    (tmp_path / "clips").mkdir()
    for name, text in files.items():
        (tmp_path / "clips" / name).write_text(text)
    (result,) = transcribe()
    assert (result["metrics"]["word_errors"], result["metrics"]["words"]) == (ERRORS, WORDS)
    assert "other_files" not in warning_codes(result)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("four.wav\tno such clip\n", "no row names a clip"),
        ("one.wav\tthis\none.wav\tthat\n", "another text already"),
        ("one.wav\tthis\tthat\n", "--label-column"),
        ('{"path": "one.wav", "text": null}', "line 1 has no text"),
    ],
)
def test_a_table_that_is_unclear_is_refused(nndyno, transcribe, tmp_path, content, message):
    transcribe(*save_truth(tmp_path))
    (tmp_path / "a.tsv").write_text(content)
    refusal = nndyno.refusal("eval", "ctc", "--task", "transcribe", "--input", "clips", "--truth", "a.tsv")
    assert "a.tsv" in refusal and message in refusal


def test_the_paired_test_is_over_clips_and_the_limit_counts_points(transcribe, tmp_path):
    speech.speller(tmp_path / "worse/model.onnx", [("q", "k")])
    texts = random_texts(2, 14)
    truth = save_truth(tmp_path, texts)
    more = np.array([text.count("quiz") for text in texts.values()])
    points = 100 * more.sum() / sum(len(text.split()) for text in texts.values())
    _, worse = transcribe("worse", *truth, "--max-drop", f"{points + 0.1}%", texts=texts)
    comparison = worse["evaluation"]["comparison"]
    assert (comparison["difference"], comparison["verdict"]) == (pytest.approx(points / 100), "worse")
    exact = stats.permutation_test([more], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert comparison["p_value"] == pytest.approx(exact.pvalue)
    transcribe("worse", *truth, "--max-drop", f"{points - 0.1}%", texts=texts, status=1)
    transcribe(*truth, "--limit", "wer<=1%", texts=texts)
    transcribe("worse", *truth, "--limit", "wer<=1%", texts=texts, status=1)


def test_tune_refuses_a_truth_with_gaps_before_it_times_anything(nndyno, transcribe, tmp_path):
    transcribe(*save_truth(tmp_path, TRUTH | {"four": "no such clip"}))
    flags = ("--task", "transcribe", "--input", "clips", "--truth", "truth.tsv", "--on", fake("log=runs"))
    assert "transcripts with no clip" in nndyno.refusal("tune", "ctc", *flags)
    assert not (tmp_path / "runs").exists()


def test_two_words_of_difference_rank_nothing(transcribe, tmp_path):
    speech.speller(tmp_path / "worse/model.onnx", [("q", "k")])
    texts = {f"clip{i}": "the tide falls at noon" + " quiz" * (i < 2) for i in range(18)}
    _, worse = transcribe("worse", *save_truth(tmp_path, texts), texts=texts)
    assert (worse["metrics"]["word_errors"], worse["evaluation"]["comparison"]["verdict"]) == (2, "inconclusive")


def test_compare_reads_a_higher_rate_as_worse(nndyno, tmp_path):
    texts = random_texts(3, 40)
    speech.write_clips(tmp_path / "clips", {name: speech.spoken(text) for name, text in texts.items()})
    flags = ("--task", "transcribe", "--input", "clips", *save_truth(tmp_path, texts))
    for file, mistakes in (("good.json", []), ("bad.json", [("q", "k")])):
        speech.speller(tmp_path / "ctc/model.onnx", mistakes)
        nndyno("eval", "ctc", *flags, "--json", file)
    nndyno("compare", "good.json", "bad.json", "--fail-if-less-accurate", "1%", status=1)
    nndyno("compare", "bad.json", "good.json", "--fail-if-less-accurate", "1%")


def test_a_clip_of_minutes_loses_no_word(transcribe, tmp_path):
    texts = {"long": " ".join(["the tide rises"] * 600)}
    assert len(speech.spoken(texts["long"])) > 2.5 * 60 * speech.RATE
    (result,) = transcribe(*save_truth(tmp_path, texts), texts=texts)
    assert result["metrics"]["words"] == 1800
    assert result["metrics"]["word_errors"] <= 6  # a word may lie across each of the three cuts
