"""The zoo's models, each with its own pipeline. To add one, add a line to MODELS."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import sentence_transformers
import soundfile
import timm
import torch
import transformers
from onnxruntime import quantization
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.zoo import speech

Arrays = dict[str, np.ndarray]

SENTENCES = [
    "Dr. Zoë Okafor flew from São Paulo to Zürich, and loved every minute.",
    "What a dull, LIFELESS film; 北京 deserved better.",
    "The tide rises twice a day because the Moon pulls on the sea.",
    "It is longer than any of these models can take, and so it must be cut. " * 60 + "Truly.",
]


@dataclass
class Case:
    """One sample, and what the model's own pipeline makes of it."""

    sample: Path
    inputs: Arrays
    outputs: Arrays


@dataclass
class Expected:
    cases: list[Case] = field(default_factory=list)
    task: list[Any] = field(default_factory=list)  # eval's arguments after the model, if there is a task
    metrics: dict[str, float] = field(default_factory=dict)  # of its last result


@dataclass
class Trial:
    repository: str
    model: Path
    photos: Path
    scratch: Path

    def pictures(self) -> Iterator[tuple[Path, Image.Image]]:
        for path in sorted(self.photos.iterdir()):
            yield path, ImageOps.exif_transpose(Image.open(path)).convert("RGB")

    def write(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name


def arrays(tensors: Any) -> Arrays:
    return {name: value.numpy() for name, value in tensors.items() if isinstance(value, torch.Tensor)}


def case_of(sample: Path, model: Any, inputs: Any) -> Case:
    return Case(sample, arrays(inputs), arrays(model(**inputs)))


def ranked_truth(cases: list[Case]) -> tuple[list[int], dict[str, float]]:
    """In turn the pipeline's first and second choice, so that any other order of the best classes shows."""
    truth = [int(np.argsort(-case.outputs["logits"][0])[i % 2]) for i, case in enumerate(cases)]
    return truth, {"top_1": len(cases[::2]) / len(cases), "top_2": 1}


def classified_photos(trial: Trial, cases: list[Case]) -> Expected:
    truth, metrics = ranked_truth(cases)
    rows = "".join(f"{case.sample.name},{label}\n" for case, label in zip(cases, truth, strict=True))
    task = ["--task", "classify", "--input", trial.photos, "--truth", trial.write("truth.csv", rows)]
    return Expected(cases, task, metrics)


def image_classifier(trial: Trial) -> Expected:
    model = transformers.AutoModelForImageClassification.from_pretrained(trial.repository)
    processor = transformers.AutoImageProcessor.from_pretrained(trial.repository, use_fast=False)
    cases = [case_of(path, model, processor(image, return_tensors="pt")) for path, image in trial.pictures()]
    return classified_photos(trial, cases)


def timm_classifier(trial: Trial) -> Expected:
    model = timm.create_model(f"hf-hub:{trial.repository}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batches = [(path, transform(image)[None]) for path, image in trial.pictures()]
    cases = [Case(path, {"pixel_values": x.numpy()}, {"logits": model(x).numpy()}) for path, x in batches]
    return classified_photos(trial, cases)


def detector(trial: Trial) -> Expected:
    """The truth is its own confident boxes, each moved by another share, so that AP tells where they lie."""
    model = transformers.AutoModelForObjectDetection.from_pretrained(trial.repository)
    processor = transformers.AutoImageProcessor.from_pretrained(trial.repository, use_fast=False)
    cases, images, found = [], [], []
    for number, (path, image) in enumerate(trial.pictures(), 1):
        inputs = processor(image, return_tensors="pt")
        outputs = model(**inputs)
        cases.append(Case(path, arrays(inputs), arrays(outputs)))
        images.append({"id": number, "file_name": path.name, "width": image.width, "height": image.height})
        (boxes,) = processor.post_process_object_detection(outputs, 0, [(image.height, image.width)])
        for score, label, corners in zip(boxes["scores"], boxes["labels"], boxes["boxes"], strict=True):
            left, top, right, bottom = np.clip(corners.numpy(), 0, image.size * 2).tolist()
            box = [left, top, right - left, bottom - top]
            found.append({"image_id": number, "category_id": int(label), "score": float(score), "bbox": box})
    objects = []
    for i, each in enumerate((each for each in found if each["score"] > 0.3), 1):
        x, y, width, height = each["bbox"]
        box = [x + width * 0.04 * (i % 7), y, width, height]
        objects.append(each | {"id": i, "bbox": box, "area": width * height, "iscrowd": 0})
    categories = [{"id": i, "name": name} for i, name in model.config.id2label.items() if name != "N/A"]
    truth = trial.write("truth.json", json.dumps({"images": images, "annotations": objects, "categories": categories}))
    coco = COCO(truth)
    scoring = COCOeval(coco, coco.loadRes(found), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    task = ["--task", "detect", "--input", trial.photos, "--truth", truth]
    return Expected(cases, task, {"AP": scoring.stats[0], "AP50": scoring.stats[1]})


def embedder(trial: Trial) -> Expected:
    """Its task holds a copy in dynamic int8 against it."""
    model = sentence_transformers.SentenceTransformer(trial.repository, device="cpu")
    cases = []
    for i, sentence in enumerate(SENTENCES):
        embedding = model.encode([sentence])
        inputs = arrays(model.tokenize([sentence]))
        cases.append(Case(trial.write(f"{i}.txt", sentence), inputs, {"sentence_embedding": embedding}))
    copy = trial.scratch / "int8.onnx"
    quantization.quantize_dynamic(trial.model, copy, op_types_to_quantize=["MatMul"])
    session = onnxruntime.InferenceSession(copy)
    cosines = []
    for case in cases:
        (ours,) = session.run(
            ["sentence_embedding"], {each.name: case.inputs[each.name] for each in session.get_inputs()}
        )
        cosines.append(float(model.similarity(ours, case.outputs["sentence_embedding"])))
    task = [copy, "--task", "embed", "--input", trial.write("all.txt", "\n".join(SENTENCES))]
    return Expected(cases, task, {"cosine": float(np.mean(cosines))})


def text_cases(trial: Trial, model: Any, rows: list[list[str]]) -> list[Case]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(trial.repository)
    cases = []
    for i, row in enumerate(rows):
        columns = ["text"] if len(row) == 1 else ["sentence1", "sentence2"]
        sample = trial.write(f"{i}.jsonl", json.dumps(dict(zip(columns, row, strict=True))))
        cases.append(case_of(sample, model, tokenizer(*row, truncation=True, return_tensors="pt")))
    return cases


def text_classifier(trial: Trial) -> Expected:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(trial.repository)
    cases = text_cases(trial, model, [[sentence] for sentence in SENTENCES])
    truth, metrics = ranked_truth(cases)
    rows = [{"text": text, "label": model.config.id2label[i]} for text, i in zip(SENTENCES, truth, strict=True)]
    table = trial.write("all.jsonl", "\n".join(map(json.dumps, rows)))
    return Expected(cases, ["--task", "classify", "--input", table], metrics)


def reranker(trial: Trial) -> Expected:
    model = sentence_transformers.CrossEncoder(trial.repository, device="cpu").model
    return Expected(text_cases(trial, model, [["Why does the tide rise?", sentence] for sentence in SENTENCES]))


def tagger(trial: Trial) -> Expected:
    model = transformers.AutoModelForTokenClassification.from_pretrained(trial.repository)
    return Expected(text_cases(trial, model, [[sentence] for sentence in SENTENCES]))


def transcriber(trial: Trial) -> Expected:
    model = transformers.AutoModelForCTC.from_pretrained(trial.repository)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(trial.repository)
    rate = extractor.sampling_rate
    cases = []
    for seconds in (1, 3):
        time = np.arange(seconds * rate) / rate
        noise = np.random.default_rng(seconds).normal(0.02, 0.05, time.size)
        soundfile.write(clip := trial.scratch / f"{seconds}.wav", 0.3 * np.sin(900 * time**2) + noise, rate)
        cases.append(case_of(clip, model, extractor(soundfile.read(clip)[0], sampling_rate=rate, return_tensors="pt")))
    return Expected(cases)


def language_model(trial: Trial) -> Expected:
    """Its perplexity checks the tokens. Its case is one step of decoding, given as arrays."""
    model = transformers.AutoModelForCausalLM.from_pretrained(trial.repository, dtype=torch.float32)
    text = " ".join(SENTENCES[:3])
    ids = transformers.AutoTokenizer.from_pretrained(trial.repository)(text, return_tensors="pt").input_ids
    whole = model(ids, labels=ids)
    step = {
        "input_ids": ids[:, -1:],
        "attention_mask": torch.ones_like(ids),
        "position_ids": torch.tensor([[ids.shape[1] - 1]]),
    }
    for i, (keys, values) in enumerate(whole.past_key_values):
        step |= {f"past_key_values.{i}.key": keys[:, :, :-1], f"past_key_values.{i}.value": values[:, :, :-1]}
    np.savez(sample := trial.scratch / "step.npz", **arrays(step))
    case = Case(sample, arrays(step), {"logits": whole.logits[:, -1:].numpy()})
    return Expected(
        [case], ["--task", "lm", "--input", trial.write("text.txt", text)], {"perplexity": float(whole.loss.exp())}
    )


@dataclass
class Model:
    repository: str
    pipeline: Callable[[Trial], Expected] | None = None  # of one run
    export_flags: str = ""
    dropped_file: str | None = None  # one that optimum-cli leaves behind, and that the manual says to copy
    transcripts: speech.Pipeline | None = None


WITH_CACHE = "--task text-generation-with-past"
MODELS = {
    "vit": Model("google/vit-base-patch16-224", image_classifier),
    "resnet18": Model("timm/resnet18.a1_in1k", timm_classifier),
    "detr": Model("facebook/detr-resnet-50", detector),
    "minilm": Model("sentence-transformers/all-MiniLM-L6-v2", embedder, dropped_file="sentence_bert_config.json"),
    "e5": Model("intfloat/e5-small-v2", embedder),
    "reranker": Model(
        "cross-encoder/ms-marco-MiniLM-L6-v2", reranker, "--library-name transformers --task text-classification"
    ),
    "sst2": Model("distilbert/distilbert-base-uncased-finetuned-sst-2-english", text_classifier),
    "ner": Model("dslim/bert-base-NER", tagger),
    "wav2vec2": Model("facebook/wav2vec2-base-960h", transcriber, transcripts=speech.ctc),
    "whisper_en": Model("openai/whisper-tiny.en", transcripts=speech.whisper),
    "whisper": Model("openai/whisper-tiny", transcripts=speech.whisper),
    "t5": Model("google-t5/t5-small", transcripts=speech.t5),
    "distilgpt2": Model("distilbert/distilgpt2", language_model, WITH_CACHE),
    "smollm2": Model("HuggingFaceTB/SmolLM2-135M-Instruct", language_model, WITH_CACHE),
}
