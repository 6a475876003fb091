"""Small models and data for text."""

import json

import numpy as np
from tokenizers import Tokenizer

from tests.models import onnx

PROSE = "the a cat dog sat ran on under mat tree good bad very film was not quite slow fast and"
WORDS = PROSE.split()
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", *WORDS]
PAD = VOCABULARY.index("[PAD]")
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def tokenizer(folder):
    """BERT's kind, saved in that folder."""
    saved = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            **dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": {word: i for i, word in enumerate(VOCABULARY)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(saved))
    return Tokenizer.from_file(folder / "tokenizer.json").compile()


def sentences(count, seed=0, longest=12):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(1, longest + 1))) for _ in range(count)]


def feed(encoding):
    values = (encoding.ids, encoding.attention_mask, encoding.type_ids)
    return {name: np.array([each], np.int64) for name, each in zip(INPUTS, values, strict=True)}


def inputs(length="length"):
    return [onnx.value(name, np.int64, ["batch", length]) for name in INPUTS]


def echo(path, length="length"):
    """Gives its three inputs back."""
    nodes = [onnx.node("Identity", [name], [f"same_{name}"]) for name in INPUTS]
    outputs = [onnx.value(f"same_{name}", np.int64, ["batch", length]) for name in INPUTS]
    return onnx.build(path, nodes, inputs(length), outputs)


def table(width, noise):
    shape = (len(VOCABULARY), width)
    weights = np.random.default_rng(0).normal(size=shape) + noise * np.random.default_rng(1).normal(size=shape)
    return weights.astype(np.float32)


def encoder(path, noise=0.0, length="length"):
    """A vector for each token. `noise` stands for what quantising does."""
    nodes = [onnx.node("Gather", ["table", "input_ids"], ["rows"]), onnx.node("Tanh", ["rows"], ["last_hidden_state"])]
    output = onnx.value("last_hidden_state", np.float32, ["batch", length, 8])
    return onnx.build(path, nodes, inputs(length), [output], {"table": table(8, noise)})


def classifier(path, noise=0.0):
    """Three logits: the mean of a row for each token."""
    nodes = [
        onnx.node("Gather", ["table", "input_ids"], ["rows"]),
        onnx.node("ReduceMean", ["rows"], ["logits"], axes=[1], keepdims=0),
    ]
    output = onnx.value("logits", np.float32, ["batch", 3])
    return onnx.build(path, nodes, inputs(), [output], {"table": table(3, noise)})
