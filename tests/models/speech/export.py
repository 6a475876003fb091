"""Makes a tiny Whisper and a tiny T5, has the makers' exporters write them, and notes what `transformers` generates.

Usage: export.py FOLDER STEP...

The steps are source, onnx, openvino, litert, executorch and pack, in that order. The exporters want different releases
of PyTorch and transformers, so run each step where its own is installed: optimum-onnx, optimum-intel, litert-torch or
optimum-executorch. The tests need none of them.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import torch
import transformers
from sounds import CLIPS, RATE, SENTENCES
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

WORDS = [
    "the",
    "tide",
    "moon",
    "sea",
    "rises",
    "falls",
    "at",
    "noon",
    "night",
    "twenty",
    "one",
    "colour",
    "Mr.",
    "pulls",
    "on",
    "a",
    "day",
    ",",
    ".",
    "and",
    "it's",
]
PIECES = ["Ġ", "s", *(word if word in ",." else f"Ġ{word}" for word in WORDS)]
SPECIAL = [
    "endoftext",
    "startoftranscript",
    "en",
    "de",
    "fr",
    "translate",
    "transcribe",
    "startofprev",
    "nospeech",
    "notimestamps",
]
IDS = {name: len(PIECES) + i for i, name in enumerate(SPECIAL)}
LONGEST = 16
CONFIGS = ["config", "generation_config", "preprocessor_config", "tokenizer", "normalizer"]
AWKWARD = [
    "Mr. Smith won't pay $20 million, or twenty-five per cent (of it) [noise] by the 21st.",
    "Um, it's one hundred and five point oh three; she's been there in nineteen sixty-four, the nineties.",
    "Naïve Œuvre: two and a half dollars and seven cents, minus three, double seven, one, ones, 1,000,000.",
    "The colour of 1.5 thousand, a hundredth, twelve thousand three hundred forty fifth, 007 and a half, 3.50%.",
    "I 'm gonna say forty two thousand millions, zero point five, triple oh, plus, the 2nd-best; 5 €, 0.75 euros",
]


def scrambled(model, scale):
    """With its usual small weights, a random model repeats one token whatever it is given."""
    for name, weight in model.named_parameters():
        if weight.dim() > 1 and "positions" not in name:
            torch.nn.init.normal_(weight, std=scale)
            weight.copy_((weight * 16).round() / 16)  # which packs well
    return model.eval()


def whisper(folder):
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(PIECES)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL])
    transformers.WhisperTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    extractor = transformers.WhisperFeatureExtractor(feature_size=20, chunk_length=1)
    extractor.save_pretrained(folder)
    (folder / "normalizer.json").write_text('{"colour": "color"}')

    ends = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], IDS["endoftext"])
    ends["decoder_start_token_id"] = IDS["startoftranscript"]
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "d_model": 16}
    sizes |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_mel_bins": 20}
    config = transformers.WhisperConfig(
        vocab_size=tokenizer.get_vocab_size(),
        max_source_positions=50,
        max_target_positions=40,
        begin_suppress_tokens=None,
        **sizes,
        **ends,
    )
    settings = transformers.GenerationConfig(
        forced_decoder_ids=[[1, None], [2, IDS["transcribe"]]],
        lang_to_id={f"<|{code}|>": IDS[code] for code in ("en", "de", "fr")},
        task_to_id={task: IDS[task] for task in ("translate", "transcribe")},
        no_timestamps_token_id=IDS["notimestamps"],
        is_multilingual=True,
        return_timestamps=False,
        suppress_tokens=[5, *range(IDS["startoftranscript"], IDS["notimestamps"] + 1)],
        begin_suppress_tokens=[0, 2, 3, 4, 6, 7, 8, 9, IDS["endoftext"]],
        max_length=LONGEST,
        **ends,
    )
    features = {name: extractor(clip / 32768, sampling_rate=RATE, return_tensors="pt") for name, clip in CLIPS.items()}

    def generated(model, **more):
        more |= {"return_dict_in_generate": True}
        return {name: model.generate(**each, **more).sequences[0].tolist() for name, each in features.items()}

    for seed in range(1000):  # until the clips differ in their language, and some end before the longest
        torch.manual_seed(seed)
        model = scrambled(transformers.WhisperForConditionalGeneration(config), 0.5)
        model.generation_config = settings
        tokens = generated(model)
        lengths = {len(each) for each in tokens.values()}
        if len({each[1] for each in tokens.values()}) > 1 and len(lengths) > 2 and LONGEST in lengths:
            break
    model.save_pretrained(folder)
    english = generated(model, language="en")
    return {
        "detected": tokens,
        "en": english,
        "de": generated(model, language="de"),
        "texts": {name: tokenizer.decode(each).strip() for name, each in english.items()},
        "features": features["clip0"].input_features.numpy().round(5).tolist(),
    }


def t5(folder):
    pieces = ["<pad>", "</s>", "<unk>", *"▁abcdefghijklmnopqrstuvwxyz", "▁the", "▁sea", "▁tide", "▁moon"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 2))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer.add_special_tokens(pieces[:3])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "tie_word_embeddings": False}
    config = transformers.T5Config(vocab_size=len(pieces), decoder_start_token_id=0, **sizes)

    def generated(model, **more):
        ids = [torch.tensor([tokenizer.encode(sentence).ids]) for sentence in SENTENCES]
        return [model.generate(each, attention_mask=torch.ones_like(each), **more)[0].tolist() for each in ids]

    for seed in range(1000):
        torch.manual_seed(seed)
        model = scrambled(transformers.T5ForConditionalGeneration(config), 0.5)
        model.generation_config.max_new_tokens = 12
        tokens = generated(model)
        if len({len(each) for each in tokens}) > 2:
            break
    model.save_pretrained(folder)
    changes = [
        {"no_repeat_ngram_size": 1},
        {"no_repeat_ngram_size": 2, "min_new_tokens": 12},
        {"repetition_penalty": 3.0},
        {"min_length": 10},
        {"forced_bos_token_id": 7, "forced_eos_token_id": 1},
        {"bad_words_ids": [[tokens[0][1]], [tokens[1][2]]]},
        {"eos_token_id": [1, tokens[0][2]]},
    ]
    texts = [tokenizer.decode(each) for each in tokens]
    return {"tokens": tokens, "texts": texts, "changes": [[each, generated(model, **each)] for each in changes]}


def source(folder):
    from transformers.models.whisper import english_normalizer as normalizers

    english, basic = normalizers.EnglishTextNormalizer({"colour": "color"}), normalizers.BasicTextNormalizer()
    expected = {"whisper": whisper(folder / "source/whisper"), "t5": t5(folder / "source/t5")}
    expected["normalized"] = [[text, english(text).strip(), basic(text).strip()] for text in AWKWARD]
    (folder / "expected.json").write_text(json.dumps(expected))


TASKS = {"whisper": "automatic-speech-recognition-with-past", "t5": "text2text-generation-with-past"}


def onnx(folder):
    from optimum.exporters.onnx import main_export

    for name, task in TASKS.items():
        main_export(str(folder / "source" / name), folder / f"{name}_onnx", task, nb_max_frames=100, feature_size=20)


def openvino(folder):
    from optimum.exporters.openvino import main_export

    for name, task in TASKS.items():
        source = str(folder / "source" / name)
        main_export(source, folder / f"{name}_openvino", task, nb_max_frames=100, feature_size=20)


def litert(folder):
    """With the signatures of LiteRT's sample for speech recognition."""
    import litert_torch

    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder / "source/whisper").eval()

    class Part(torch.nn.Module):
        def __init__(self, function):
            super().__init__()
            self.model, self.function = model, function

        def forward(self, *inputs):
            return (self.function(*inputs),)

    def decode(states, ids, mask):
        hidden = model.model.decoder(ids, mask, states, use_cache=False).last_hidden_state
        return model.proj_out(hidden)

    encoder = Part(lambda features: model.model.encoder(features).last_hidden_state).eval()
    mask = torch.full((1, 1, LONGEST, LONGEST), -torch.inf).triu(1)
    example = (torch.zeros(1, 50, 16), torch.zeros(1, LONGEST, dtype=torch.int32), mask)
    both = litert_torch.signature("encode", encoder, (torch.zeros(1, 20, 100),))
    (folder / "whisper_litert").mkdir(exist_ok=True)
    both.signature("decode", Part(decode).eval(), example).convert().export(str(folder / "whisper_litert/model.tflite"))


def executorch(folder):
    from optimum.exporters.executorch import main_export

    main_export(
        str(folder / "source/whisper"), "automatic-speech-recognition", "xnnpack", folder / "whisper_executorch"
    )


def pack(folder):
    for export in [*folder.glob("whisper_litert"), *folder.glob("whisper_executorch")]:
        for name in CONFIGS:
            shutil.copy(folder / f"source/whisper/{name}.json", export)
    with tarfile.open(Path(__file__).with_name("exports.tar.xz"), "w:xz", preset=9) as archive:
        for file in sorted(folder.rglob("*.*")):
            if file.relative_to(folder).parts[0] != "source":
                info = tarfile.TarInfo(str(file.relative_to(folder)))
                info.size = file.stat().st_size
                with file.open("rb") as content:
                    archive.addfile(info, content)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for step in sys.argv[2:]:
        globals()[step](Path(sys.argv[1]).resolve())
