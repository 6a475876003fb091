"""Makes one tiny Llama, has each runtime's makers' exporter write it, and notes what `transformers` makes of it.

Usage: export.py FOLDER [STEP...]   With no step it does them all, and packs FOLDER into exports.tar.xz.

It needs torch, transformers, onnxruntime-genai, optimum-intel, litert-torch, tensorflow, executorch and gguf, which
the tests do not. `gguf_file` and `genai` take any plain Llama, such as the SmolLM2 of benchmarks/generate.py.
"""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

VOCABULARY, WIDTH, HEADS, KV_HEADS, HIDDEN, LAYERS, CONTEXT = 48, 32, 2, 1, 16, 2, 160
PIECES = [
    "<unk>",
    "<s>",
    "</s>",
    *"▁abcdefghijklmnopqrstuvwxyz.,",
    "▁t",
    "he",
    "▁the",
    "in",
    "id",
    "es",
    "▁a",
    "▁o",
    "on",
]
PIECES += ["▁s", "ea", "▁m", "er", "re", "at", "an"]
PROMPT = "explain the tides"
WINDOW = 40


def module(*words):
    subprocess.run([sys.executable, "-m", *map(str, words)], check=True)


def source(folder):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    merges = [("▁t", "he") if piece == "▁the" else tuple(piece) for piece in PIECES[32:]]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(PIECES)}, merges, unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>", bos_token="<s>", eos_token="</s>")
    wrapped.save_pretrained(folder / "source")

    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=WIDTH,
        intermediate_size=HIDDEN,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        num_key_value_heads=KV_HEADS,
        max_position_embeddings=CONTEXT,
        rms_norm_eps=1e-5,
    )
    model = LlamaForCausalLM(config).eval().requires_grad_(False)

    def greedy(prompt, count=12):
        ids, margin = list(prompt), 1e9
        for _ in range(count):
            best = model(torch.tensor([ids])).logits[0, -1].topk(2)
            ids.append(int(best.indices[0]))
            margin = min(margin, float(best.values[0] - best.values[1]))
        return {"prompt": list(prompt), "tokens": ids[len(prompt) :], "margin": margin}

    # Weights of three values pack small. The seed is the first at which rounding cannot change a token.
    for seed in range(1000):
        torch.manual_seed(seed)
        for weight in model.parameters():
            if weight.ndim == 2:
                weight.copy_(torch.randint(-1, 2, weight.shape) / 4)
        worded = greedy(tokenizer.encode(PROMPT).ids)
        if worded["margin"] > 0.1 and len(set(worded["tokens"])) > 6 and min(worded["tokens"]) > 2:
            break
    model.save_pretrained(folder / "source")

    def clear_run(length):
        while (run := greedy(torch.randint(VOCABULARY, [length]).tolist(), 6))["margin"] < 0.1:
            pass
        return run

    ids = torch.randint(VOCABULARY, [150])
    losses = [
        torch.nn.functional.cross_entropy(model(window[None]).logits[0, :-1].double(), window[1:], reduction="none")
        for window in ids.split(WINDOW)
    ]
    expected = {
        "worded": worded | {"words": PROMPT, "text": "".join(PIECES[i] for i in worded["tokens"]).replace("▁", " ")},
        "lengths": {length: clear_run(length) for length in (1, 127, 128, 129)},
        "scored": {"ids": ids.tolist(), "window": WINDOW, "perplexity": float(torch.cat(losses).mean().exp())},
    }
    (folder / "expected.json").write_text(json.dumps(expected))


def genai(checkpoint, output, precision="fp32"):
    cache = output.parent / "cache"
    module(
        "onnxruntime_genai.models.builder", "-i", checkpoint, "-o", output, "-p", precision, "-e", "cpu", "-c", cache
    )


def onnx(folder):
    genai(folder / "source", folder / "onnx")


def traced(folder):
    """As Optimum's exports are called: a cache that grows and positions, or no cache."""
    import torch
    from transformers import DynamicCache, LlamaForCausalLM

    model = LlamaForCausalLM.from_pretrained(folder / "source", attn_implementation="eager").eval()

    class Call(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, ids, mask, positions, *past):
            cache = DynamicCache(zip(past[::2], past[1::2], strict=True)) if past else None
            seen = torch.arange(mask.shape[1]) <= positions[0, :, None]
            bias = torch.where(seen & mask.bool(), 0.0, -1e9)[None, None]
            logits = self.model(ids, bias, positions, cache, use_cache=bool(past)).logits
            return logits, *(each for layer in (cache.layers if past else []) for each in (layer.keys, layer.values))

    for name, layers, held in (("growing", LAYERS, 2), ("uncached", 0, 0)):
        parts = [f"{i}.{part}" for i in range(layers) for part in ("key", "value")]
        past, present = ([f"{start}.{part}" for part in parts] for start in ("past_key_values", "present"))
        axes = {each: {1: "length"} for each in ("input_ids", "position_ids", "logits")}
        axes |= {"attention_mask": {1: "total"}} | {each: {2: "past"} for each in past}
        axes |= {each: {2: "total"} for each in present}
        given = torch.ones(1, 3).long(), torch.ones(1, held + 3).long(), torch.arange(held, held + 3)[None]
        torch.onnx.export(
            Call(),
            (*given, *(torch.zeros(1, KV_HEADS, held, WIDTH // HEADS) for _ in parts)),
            folder / f"{name}.onnx",
            input_names=["input_ids", "attention_mask", "position_ids", *past],
            output_names=["logits", *present],
            dynamic_axes=axes,
            dynamo=False,
        )


def openvino(folder):
    from optimum.intel import OVModelForCausalLM

    model = OVModelForCausalLM.from_pretrained(folder / "source", export=True, compile=False, load_in_8bit=False)
    model.save_pretrained(folder / "openvino")


def litert(folder):
    from litert_torch.generative.layers import kv_cache
    from litert_torch.generative.layers import model_config as cfg
    from litert_torch.generative.utilities import converter, export_config, model_builder

    norm = cfg.NormalizationConfig(type=cfg.NormalizationType.RMS_NORM, epsilon=1e-5)
    block = cfg.TransformerBlockConfig(
        attn_config=cfg.AttentionConfig(
            num_heads=HEADS, head_dim=WIDTH // HEADS, num_query_groups=KV_HEADS, rotary_percentage=1.0
        ),
        ff_config=cfg.FeedForwardConfig(
            cfg.FeedForwardType.GATED, cfg.ActivationConfig(cfg.ActivationType.SILU), HIDDEN
        ),
        pre_attention_norm_config=norm,
        post_attention_norm_config=norm,
    )
    config = cfg.ModelConfig(
        VOCABULARY, LAYERS, CONTEXT, WIDTH, block, final_norm_config=norm, lm_head_share_weight_with_embedding=False
    )
    names = model_builder.TENSOR_NAMES_WITH_SEPARATE_LM_HEAD
    masked = export_config.ExportConfig(kvcache_layout=kv_cache.KV_LAYOUT_TRANSPOSED, mask_as_input=True)
    for name, settings, sizes in (("plain", export_config.ExportConfig(), [64]), ("masked", masked, [8, 64])):
        model = model_builder.build_decoder_only_model(
            str(folder / "source"), config, names, mask_cache_size=0 if settings.mask_as_input else CONTEXT
        )
        made = converter.convert_to_tflite(
            model, str(folder), name, sizes, CONTEXT, quantize="none", export_config=settings
        )
        Path(made).rename(folder / f"{name}.tflite")


def meta_weights(checkpoint, names):
    """Under other names, and with the rotated pairs side by side, as Meta's code has them."""
    from safetensors.torch import load_file

    config = json.loads((checkpoint / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for key, weight in load_file(checkpoint / "model.safetensors").items():
        *path, part, _ = key.split(".")
        if part in heads:
            weight = weight.reshape(heads[part], 2, -1, weight.shape[1]).transpose(1, 2).reshape(weight.shape)
        yield names[PARTS.index(part)].format(path[2] if len(path) > 2 else "") + ".weight", weight.float().contiguous()


PARTS = ["embed_tokens", "norm", "lm_head", "input_layernorm", "post_attention_layernorm"]
PARTS += [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "down", "up")]


def executorch(folder):
    import torch

    layer = ["attention_norm", "ffn_norm", *(f"attention.w{x}" for x in "qkvo"), *(f"feed_forward.w{i}" for i in "123")]
    names = ["tok_embeddings", "norm", "output", *("layers.{}." + name for name in layer)]
    weights, params = folder / "source/meta.pth", folder / "source/params.json"
    torch.save(dict(meta_weights(folder / "source", names)), weights)
    sizes = {"dim": WIDTH, "hidden_dim": HIDDEN, "n_heads": HEADS, "n_kv_heads": KV_HEADS, "n_layers": LAYERS}
    params.write_text(json.dumps(sizes | {"vocab_size": VOCABULARY, "norm_eps": 1e-5}))
    command = ["executorch.examples.models.llama.export_llama", "-c", weights, "-p", params, "-kv", "-X"]
    command += ["--xnnpack-extended-ops", "--max_seq_length", 64, "--max_context_length", CONTEXT]
    module(*command, "--output_name", folder / "plain.pte")
    module(*command, "--output_name", folder / "fused.pte", "--use_sdpa_with_kv_cache")


def gguf_file(checkpoint, output):
    from gguf import GGUFWriter, TokenType

    config = json.loads((checkpoint / "config.json").read_text())
    writer = GGUFWriter(output, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])

    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text())
    pieces = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_token_list(pieces)
    writer.add_token_types([TokenType.CONTROL if piece in special else TokenType.NORMAL for piece in pieces])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    if tokenizer["decoder"]["type"] == "ByteLevel":
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    else:
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(i) for i in range(len(pieces))])

    layer = ["attn_norm", "ffn_norm", "attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_down", "ffn_up"]
    for name, weight in meta_weights(
        checkpoint, ["token_embd", "output_norm", "output", *("blk.{}." + x for x in layer)]
    ):
        writer.add_tensor(name, weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf(folder):
    gguf_file(folder / "source", folder / "llama.gguf")


def pack(folder):
    def plain(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(Path(__file__).with_name("exports.tar.xz"), "w:xz", preset=9) as archive:
        for pattern in ("expected.json", "onnx/*", "openvino/*", "*.onnx", "*.tflite", "*.pte", "*.gguf"):
            for file in sorted(folder.glob(pattern)):
                archive.add(file, str(file.relative_to(folder)), filter=plain)


if __name__ == "__main__":
    STEPS = {step.__name__: step for step in (source, onnx, traced, openvino, litert, executorch, gguf, pack)}
    for name in sys.argv[2:] or STEPS:
        STEPS[name](Path(sys.argv[1]).resolve())
