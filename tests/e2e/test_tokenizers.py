"""Our ids against those of Hugging Face's `tokenizers`. NNDYNO_TEXTS=20000 makes it a long run."""

import json
import os
import random
from pathlib import Path

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

from tests.e2e.readers import read, refusal

MINILM, CASED, GPT2, T5 = (
    "Xenova/all-MiniLM-L6-v2",
    "google-bert/bert-base-cased",
    "openai-community/gpt2",
    "google-t5/t5-small",
)
# Each with its kind, its id for padding and its length.
HUB = {
    MINILM: ["WordPiece", 0, 512],
    CASED: ["WordPiece", 0, 512],
    GPT2: ["BPE", 50256, 1024],
    "FacebookAI/roberta-base": ["BPE", 1, 512],
    "HuggingFaceTB/SmolLM2-135M-Instruct": ["BPE", 2, 8192],
    "FacebookAI/xlm-roberta-base": ["Unigram", 1, 512],
    T5: ["Unigram", 0, 512],
}
PROSE = """
the The quick unbelievably don't I'LL we've tokenization 3.14 2024 1,000 e-mail a_b ... ?! ( ) <b>
$5 café Ångström İstanbul ΟΔΟΣ Straße ǅ ﬁn Ｗide ½ ² Ⅷ ™ Việt привет
中文 日本語 ｶﾞ 한국어 עברית العربية हिन्दी ไทย 😀
👍🏽 👨‍👩‍👧 🇫🇷 ❤️ ▁ ## Ġ [CLS] [SEP] [MASK] [mask] [UNK] <s> </s>
<mask> <unk> <|endoftext|> <|im_start|> <extra_id_1> <extra_id_10>
"""  # noqa: RUF001
WORDS = PROSE.split()
SPACES = [" "] * 12 + [""] * 6 + ["  ", "   ", "\r\n", *"\t\n\v\x85\xa0\u2003\u2028\u3000\u200b\ufeff\0\x7f\xad\ufffd"]
# Blocks whose characters have not changed since Unicode 8, which some of the reference's tables are from.
BLOCKS = [(0, 0x5EE), (0x900, 0x97F), (0x1100, 0x11FF), (0x1E00, 0x20BE), (0x2100, 0x27FF), (0x3000, 0x30FF)]
BLOCKS += [(0x4E00, 0x4FFF), (0xAC00, 0xACFF), (0xE000, 0xE010), (0xFB00, 0xFB4F), (0xFE00, 0xFFFF), (0x1F600, 0x1F64F)]


def hub_file(repository, name="tokenizer.json"):
    return Path(hf_hub_download(repository, name))


def samples():
    rng = random.Random(1)

    def word():
        if rng.random() < 0.7:
            return rng.choice(WORDS)
        return "".join(chr(rng.randint(*rng.choice(BLOCKS))) for _ in range(rng.randint(1, 4)))

    def text():
        return rng.choice(SPACES[10:]) + "".join(word() + rng.choice(SPACES) for _ in range(rng.randrange(12)))

    count = int(os.environ.get("NNDYNO_TEXTS", "300"))
    return [
        [""],
        [" "],
        ["a" * 101],
        ["", "a"],
        *([text() for _ in range(rng.choice([1, 1, 2]))] for _ in range(count)),
    ]


def our_ids(folder, file, texts, most=0, *config):
    (folder / "texts").write_bytes(b"\xff".join(b"\xfe".join(each.encode() for each in pair) for pair in texts))
    return read("ids", file, folder / "texts", most, *config)


def check_ids(folder, file, reference, *config, lengths=(0, 21), texts=None):
    theirs = tokenizers.Tokenizer.from_file(reference)
    how = {"direction": theirs.truncation.direction} if theirs.truncation else {}
    compiled = theirs.compile()
    texts = texts or samples()
    for most in lengths:
        about, *ours = our_ids(folder, file, texts, most, *config)
        truncation = tokenizers.Truncation(most, **how) if most else None
        for pair, our in zip(texts, ours, strict=True):
            given = pair if len(pair) == 2 else pair[0]
            whole = compiled.encode(given, padding=None, truncation=None)
            cut = compiled.encode(given, padding=None, truncation=truncation)
            assert our == [cut.ids, cut.type_ids, len(cut) < len(whole)], ascii(pair)[:500]
    return about


def changed(folder, repository, model=None, **parts):
    whole = json.loads(hub_file(repository).read_text())
    whole["model"] |= model or {}
    (folder / "changed.json").write_text(json.dumps(whole | parts))
    return folder / "changed.json"


@pytest.mark.parametrize("repository", HUB)
def test_the_hubs_files(tmp_path, repository):
    file = hub_file(repository)
    assert check_ids(tmp_path, file, file, hub_file(repository, "tokenizer_config.json")) == HUB[repository]


@pytest.mark.parametrize("repository", [CASED, GPT2, T5])
def test_files_as_the_reference_saves_them(tmp_path, repository):
    tokenizers.Tokenizer.from_file(hub_file(repository)).save(tmp_path / "saved.json")
    check_ids(tmp_path, tmp_path / "saved.json", hub_file(repository), lengths=[0])


@pytest.mark.parametrize("repository", [MINILM, CASED])
def test_berts_vocabulary(tmp_path, repository):
    config = hub_file(repository, "tokenizer_config.json")
    check_ids(tmp_path, hub_file(repository, "vocab.txt"), hub_file(repository), config, lengths=[0])


def step(name, **settings):
    return {"type": name, **settings}


def small_file(folder, model, **parts):
    """Knows few characters, and spells the others as bytes, so that the ids show every change to a text."""
    merges = [["t", "h"], ["th", "e"], ["▁", "the"], [" ", " "], [".", "."], ["0", "0"], ["a", "a"], ["aa", "a"]]
    merges += [[a, b] for a in " ▁e.0," for b in " ▁Tq.1(" if [a, b] not in merges]
    tokens = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *map(chr, range(32, 127)), "▁", "quick"]
    tokens += [a + b for a, b in merges]
    if model["type"] == "BPE":
        model = {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges, "unk_token": "<unk>"} | model
    else:
        model = {"vocab": [[token, -1 - i % 7 / 8] for i, token in enumerate(tokens)], "unk_id": 0} | model
    added = [
        {"id": len(tokens) + i, "special": False}
        | dict.fromkeys(["lstrip", "rstrip", "single_word", "normalized"], False)
        | token
        for i, token in enumerate(parts.pop("added_tokens", []))
    ]
    (folder / "small.json").write_text(json.dumps({"version": "1.0", "model": model, "added_tokens": added, **parts}))
    return folder / "small.json"


BYTES = step("BPE", byte_fallback=True)
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
LLAMA3 = r"(?i:'s|'t|'ve|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
ADDED = [
    {"content": "<mask>", "lstrip": True},
    {"content": "</s>", "rstrip": True},
    {"content": "THE", "single_word": True, "normalized": True},
    {"content": "<extra_id_1"},
    {"content": "<extra_id_10>"},
]
PARTS = [
    *({"normalizer": step(name)} for name in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"]),
    {"normalizer": step("Strip", strip_left=True, strip_right=False)},
    {"normalizer": step("Strip", strip_left=False, strip_right=True)},
    {"normalizer": step("Replace", pattern={"Regex": " {2,}"}, content="_")},
    {
        "normalizer": step(
            "Sequence",
            normalizers=[step("Prepend", prepend="▁"), step("Replace", pattern={"String": " "}, content="▁")],
        )
    },
    *({"pre_tokenizer": step(name)} for name in ["Whitespace", "WhitespaceSplit"]),
    *({"pre_tokenizer": step("Digits", individual_digits=apart)} for apart in [False, True]),
    *({"pre_tokenizer": step("Punctuation", behavior=behavior)} for behavior in BEHAVIORS),
    *({"pre_tokenizer": step("Split", pattern={"String": " "}, behavior=each, invert=True)} for each in BEHAVIORS),
    {"pre_tokenizer": step("Split", pattern={"Regex": LLAMA3}, behavior="Isolated", invert=False)},
    *(
        {
            "pre_tokenizer": step("Metaspace", replacement="▁", prepend_scheme=scheme, split=split),
            "added_tokens": ADDED[:1],
        }
        for scheme, split in [("first", False), ("never", True), ("always", True)]
    ),
    {"normalizer": step("Lowercase"), "added_tokens": ADDED},
    {"post_processor": step("BertProcessing", cls=["!", 258], sep=["#", 260])},
    {"truncation": {"direction": "Left", "max_length": 9, "strategy": "LongestFirst", "stride": 0}},
    {"model": step("BPE", fuse_unk=True)},
    {"model": step("BPE", fuse_unk=False)},
    {"model": step("BPE", ignore_merges=True), "pre_tokenizer": step("WhitespaceSplit")},
    {"model": step("Unigram", byte_fallback=True)},
]


@pytest.mark.parametrize("parts", PARTS, ids=lambda parts: json.dumps(parts)[:110])
def test_each_part(tmp_path, parts):
    file = small_file(tmp_path, **{"model": BYTES} | parts)
    check_ids(tmp_path, file, file, lengths=[21 if "truncation" in parts else 0])


def test_a_space_before_byte_level_text(tmp_path):
    file = changed(tmp_path, GPT2, pre_tokenizer=step("ByteLevel", add_prefix_space=True, trim_offsets=True))
    check_ids(tmp_path, file, file, lengths=[0])


@pytest.mark.parametrize("repository", [MINILM, GPT2, T5])
def test_very_long_words(tmp_path, repository):
    texts = [["ab" * 100_000], [" " * 200_000 + "a"], ["a" + "\u0301\u0323" * 50_000]]
    check_ids(tmp_path, hub_file(repository), hub_file(repository), lengths=[0], texts=texts)


def test_a_config_with_no_real_length(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_max_length": int(1e30), "pad_token": {"content": "!"}}))
    assert our_ids(tmp_path, small_file(tmp_path, BYTES), [["a"]], 0, tmp_path / "config.json")[0] == ["BPE", 258, 0]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"normalizer": step("Nmt")}, "normalizer 'Nmt'"),
        ({"pre_tokenizer": step("UnicodeScripts")}, "pre-tokenizer 'UnicodeScripts'"),
        ({"model": step("WordLevel")}, "model 'WordLevel'"),
        ({"model": step("BPE", dropout=0.1)}, "'dropout'"),
        ({"model": step("BPE", merges=["q z"])}, "'qz' is not in the vocabulary"),
        ({"normalizer": step("Replace", pattern={"Regex": "(a+)+\\1b"}, content="")}, "regular expression fails"),
        ({"normalizer": step("Replace", pattern={"String": "a"}, content="b" * 999)}, "32 times as long"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(tmp_path, parts, message):
    (tmp_path / "texts").write_text("a" * 50 + " b")
    assert message in refusal("ids", small_file(tmp_path, **{"model": BYTES} | parts), tmp_path / "texts", 0)


def test_other_refusals(tmp_path):
    (tmp_path / "texts").write_bytes(b"caf\xe9")
    assert "not UTF-8" in refusal("ids", hub_file(CASED), tmp_path / "texts", 0)
    assert "do_lower_case" in refusal("ids", hub_file(CASED, "vocab.txt"), tmp_path / "texts", 0)
    assert "not a tokenizer.json" in refusal("ids", hub_file(CASED, "tokenizer_config.json"), tmp_path / "texts", 0)
    (tmp_path / "texts").write_text("a")
    assert "no room for text" in refusal("ids", hub_file(CASED), tmp_path / "texts", 2)
