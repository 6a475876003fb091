"""The own pipelines of models that write words: `transformers` for the tokens, and jiwer for the errors."""

import csv
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import jiwer
import scipy.signal
import soundfile
import transformers
from transformers.models.whisper import english_normalizer

RATE = 16000
REQUESTS = [
    "translate English to German: The tide rises twice a day.",
    "translate English to French: Dr. Zoë Okafor flew from São Paulo to Zürich.",
    "translate English to Romanian: What a dull film!",
    "cola sentence: The course is jumping well.",
]
ANSWERS = [
    "Die Flut steigt zweimal am Tag.",
    "Elle a pris l'avion pour Zurich.",
    "Ce film plictisitor!",
    "unacceptable",
]


class Written(NamedTuple):
    tokens: list[int]
    errors: int


class Transcripts(NamedTuple):
    flags: list[Any]  # eval's, which give the samples and their truth
    samples: list[Written]  # in the order of their names


Pipeline = Callable[[str, Path, Path], Transcripts]  # of the repository, the user's speech and a scratch folder


def errors_in(text: str, truth: str, normalize: Callable[[str], str]) -> int:
    counts = jiwer.process_words(normalize(truth), normalize(text))
    return int(counts.substitutions + counts.deletions + counts.insertions)


def clips(speech: Path, scratch: Path) -> Iterator[tuple[Any, str]]:
    """Saved again at the models' rate, since no two resamplers agree to the last bit."""
    (scratch / "clips").mkdir()
    with (speech / "transcripts.tsv").open() as table:
        rows = sorted(
            (row["file"], row["text"]) for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        )
    for name, text in rows:
        samples, rate = soundfile.read(speech / "clips" / name)
        soundfile.write(scratch / "clips" / name, scipy.signal.resample_poly(samples, RATE, rate), RATE)
        yield soundfile.read(scratch / "clips" / name)[0], text


def flags_for(speech: Path, scratch: Path) -> list[Any]:
    return ["--input", scratch / "clips", "--truth", speech / "transcripts.tsv"]


def whisper(repository: str, speech: Path, scratch: Path) -> Transcripts:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(repository)
    processor = transformers.AutoProcessor.from_pretrained(repository)
    spellings = json.loads(Path(huggingface_hub.hf_hub_download(repository, "normalizer.json")).read_text())
    normalize = english_normalizer.EnglishTextNormalizer(spellings)
    written = []
    for samples, truth in clips(speech, scratch):
        features = processor(samples, sampling_rate=RATE, return_tensors="pt")
        tokens = model.generate(**features, return_dict_in_generate=True).sequences[0].tolist()
        written.append(Written(tokens, errors_in(processor.decode(tokens, skip_special_tokens=True), truth, normalize)))
    return Transcripts([*flags_for(speech, scratch), "--normalizer", "english"], written)


def ctc(repository: str, speech: Path, scratch: Path) -> Transcripts:
    model = transformers.AutoModelForCTC.from_pretrained(repository)
    processor = transformers.AutoProcessor.from_pretrained(repository)
    normalize = english_normalizer.EnglishTextNormalizer({})
    written = []
    for samples, truth in clips(speech, scratch):
        frames = model(**processor(samples, sampling_rate=RATE, return_tensors="pt")).logits[0].argmax(1).tolist()
        tokens = [token for token, _ in itertools.groupby(frames) if token != model.config.pad_token_id]
        written.append(Written(tokens, errors_in(processor.decode(frames), truth, normalize)))
    return Transcripts(flags_for(speech, scratch), written)


def t5(repository: str, _speech: Path, scratch: Path) -> Transcripts:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(repository)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    normalize = english_normalizer.BasicTextNormalizer()
    written = []
    for request, truth in zip(REQUESTS, ANSWERS, strict=True):
        tokens = model.generate(**tokenizer(request, return_tensors="pt"), max_new_tokens=256)[0].tolist()
        written.append(Written(tokens, errors_in(tokenizer.decode(tokens, skip_special_tokens=True), truth, normalize)))
    (scratch / "requests.txt").write_text("\n".join(REQUESTS))
    (scratch / "answers.txt").write_text("\n".join(ANSWERS))
    return Transcripts(["--input", scratch / "requests.txt", "--truth", scratch / "answers.txt"], written)
