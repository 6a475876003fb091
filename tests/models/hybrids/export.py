"""Makes tiny sliding-window and hybrid decoders, has the makers' exporters write them, and notes what `transformers`
makes of them.

Usage: export.py FOLDER STEP [MODEL...]   The step `pack` writes exports.tar.xz.

The exporters need different releases of `transformers`, so each step runs in an environment of its own:

    source      gemma3 lfm2 qwen3 zamba2 with 4.57, and qwen3_5 with 5.15
    onnx        gemma3 lfm2 qwen3_5 with onnxruntime-genai 0.18
    openvino    gemma3 lfm2 zamba2 with 4.57, and qwen3_5 with 5.15, by optimum-intel 2.4
    litert      gemma3 lfm2 qwen3_5 with litert-torch 0.10
    executorch  qwen3 lfm2 with executorch 1.6
    optimum_executorch  gemma3 with optimum-executorch 1.1
    gguf        gemma3 lfm2 with gguf
"""

import importlib
import json
import runpy
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any

VOCABULARY, WIDTH, HEAD, CONTEXT, SLIDING = 48, 32, 16, 256, 24
FIXED = 160  # the length of a cache that the file fixes
SIZES = {"vocab_size": VOCABULARY, "hidden_size": WIDTH, "intermediate_size": 16, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": CONTEXT}
SIZES |= {"pad_token_id": 3, "bos_token_id": 1, "eos_token_id": 2, "tie_word_embeddings": False}


def new_model(name: str) -> Any:
    """Each has one layer of full attention, after one of its own kind."""
    import transformers as t

    if name == "gemma3":
        kinds = ["sliding_attention", "full_attention"]
        own = {"head_dim": HEAD, "query_pre_attn_scalar": HEAD, "sliding_window": SLIDING, "sliding_window_pattern": 2}
        return t.Gemma3ForCausalLM(t.Gemma3TextConfig(**SIZES, **own, layer_types=kinds))
    if name == "qwen3":  # for ExecuTorch's ring, since its export_llama has no Gemma 3
        own = {"head_dim": HEAD, "rope_theta": 1e6, "use_sliding_window": True, "sliding_window": SLIDING}
        return t.Qwen3ForCausalLM(t.Qwen3Config(**SIZES, **own, layer_types=["sliding_attention", "full_attention"]))
    if name == "lfm2":
        kinds = ["conv", "full_attention"]
        return t.Lfm2ForCausalLM(t.Lfm2Config(**SIZES, layer_types=kinds, block_auto_adjust_ff_dim=False))
    if name == "zamba2":
        own = {"mamba_d_state": 4, "n_mamba_heads": 2, "chunk_size": 8, "adapter_rank": 2, "num_key_value_heads": 2}
        return t.Zamba2ForCausalLM(t.Zamba2Config(**SIZES | own, layers_block_type=["mamba", "hybrid"]))
    rope = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.5, "mrope_section": [2, 1, 1]}
    own = {"head_dim": HEAD, "linear_key_head_dim": 8, "linear_value_head_dim": 16, "linear_num_key_heads": 2}
    own |= {"linear_num_value_heads": 2, "rope_parameters": rope | {"mrope_interleaved": True}}
    return t.Qwen3_5ForCausalLM(t.Qwen3_5TextConfig(**SIZES, **own, layer_types=["linear_attention", "full_attention"]))


def source(folder: Path, name: str) -> None:
    import torch
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    torch.manual_seed(0)
    model = new_model(name).eval().requires_grad_(False)
    for weight in model.parameters():
        if weight.ndim > 1:  # weights of three values pack small
            weight.copy_(torch.randint(-1, 2, weight.shape) / 4)
    model.save_pretrained(folder / "source")
    tokenizer = Tokenizer(models.BPE({chr(65 + i): i for i in range(VOCABULARY)}, []))
    special = {"unk_token": "A", "bos_token": "B", "eos_token": "C", "pad_token": "D"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder / "source")

    def logits(ids: list[int]) -> Any:
        return model(torch.tensor([ids]), use_cache=False).logits[0].double()

    def some(count: int) -> list[int]:
        return torch.randint(4, VOCABULARY, [count]).tolist()

    def clear_run(length: int) -> dict[str, list[int]]:
        """One in which rounding cannot change a token."""
        while True:
            ids, margin = some(length), 1e9
            for _ in range(8):
                best = logits(ids)[-1].topk(2)
                ids.append(int(best.indices[0]))
                margin = min(margin, float(best.values[0] - best.values[1]))
            if margin > 0.1 and min(ids) > 3:
                return {"prompt": ids[:length], "tokens": ids[length:]}

    def foreseen(ids: list[int]) -> Any:
        if name != "zamba2":
            return logits(ids[:-1])
        # Its own figures for a whole text and for one token after another differ by 0.2%.
        rows, cache = [], None
        for at, token in enumerate(ids[:-1]):
            answer = model(torch.tensor([[token]]), past_key_values=cache, cache_position=torch.tensor([at]))
            cache = answer.past_key_values
            cache.has_previous_state = True
            rows.append(answer.logits[0, 0].double())
        return torch.stack(rows)

    texts = [some(150), some(150)]
    losses = [torch.nn.functional.cross_entropy(foreseen(ids), torch.tensor(ids[1:])) for ids in texts]
    expected = {"runs": [clear_run(5), clear_run(75)], "texts": texts, "perplexity": float((sum(losses) / 2).exp())}
    (folder / "expected.json").write_text(json.dumps(expected))


def module(name: str, *words: object) -> None:
    sys.argv = [name, *map(str, words)]
    runpy.run_module(name, run_name="__main__")


def whole_qwen(folder: Path) -> Path:
    """The builder takes Qwen3.5 only as it is published, beside a vision model."""
    import transformers as t

    text = t.Qwen3_5ForCausalLM.from_pretrained(folder / "source")
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": WIDTH}
    whole = t.Qwen3_5ForConditionalGeneration(t.Qwen3_5Config(text_config=text.config.to_dict(), vision_config=vision))
    whole.model.language_model, whole.lm_head = text.model, text.lm_head
    whole.save_pretrained(shutil.copytree(folder / "source", folder / "whole", dirs_exist_ok=True))
    return folder / "whole"


def onnx(folder: Path, name: str) -> None:
    import transformers

    if name == "gemma3":  # the builder needs transformers 5, yet reads this model's config as 4 had it
        importlib.import_module("onnxruntime_genai.models.builder").Gemma3Model.make_rope_init = lambda *_: None
        transformers.Gemma3TextConfig.rope_theta, transformers.Gemma3TextConfig.rope_local_base_freq = 1e6, 1e4
    checkpoint = whole_qwen(folder) if name == "qwen3_5" else folder / "source"
    words = ("-i", checkpoint, "-o", folder / "onnx", "-p", "fp32", "-e", "cpu", "-c", folder / "cache")
    module("onnxruntime_genai.models.builder", *words, "--extra_options", "exclude_embeds=false", "hf_token=false")


def openvino(folder: Path, name: str) -> None:
    from optimum.intel import OVModelForCausalLM

    model = OVModelForCausalLM.from_pretrained(folder / "source", export=True, compile=False, load_in_8bit=False)
    model.save_pretrained(folder / "openvino")


def litert(folder: Path, name: str) -> None:
    from litert_torch.generative.export_hf import export
    from litert_torch.generative.export_hf.core import exportable_module_config

    more: dict[str, Any] = {"cache_length": FIXED, "bundle_litert_lm": False, "keep_temporary_files": True}
    if name == "qwen3_5":  # 0.10 reads this option, but leaves it out of its list of options
        exportable_module_config._KNOWN_EXTRA_KWARGS |= {"use_fused_gdn"}
        more["extra_kwargs"] = {"use_fused_gdn": False}  # or it has an operator that LiteRT's wheel lacks
    export.export(str(folder / "source"), str(folder / "litert"), prefill_lengths=[16], quantization_recipe="", **more)
    next((folder / "litert").rglob("model.tflite")).rename(folder / "litert.tflite")


def executorch(folder: Path, name: str) -> None:
    import torch
    from safetensors.torch import load_file

    sizes = {"dim": WIDTH, "hidden_dim": 16, "n_heads": 2, "n_kv_heads": 1, "n_layers": 2, "vocab_size": VOCABULARY}
    sizes |= {"rope_theta": 1e6, "use_hf_rope": True, "use_qk_norm": True, "qk_norm_before_rope": True}
    if name == "qwen3":
        own = {"norm_eps": 1e-6, "sliding_window": SLIDING, "layer_types": ["sliding_attention", "full_attention"]}
    else:
        own = {"norm_eps": 1e-5, "layer_types": ["conv", "full_attention"]}
    weights, params = folder / "source/meta.pth", folder / "source/params.json"
    params.write_text(json.dumps(sizes | own))
    theirs = load_file(folder / "source/model.safetensors")
    head = theirs.pop("lm_head.weight")  # their converters may tie it to the embedding
    converter = importlib.import_module(f"executorch.examples.models.{name}.convert_weights")
    convert = converter.qwen_3_tune_to_meta if name == "qwen3" else converter.lfm_2_to_meta
    torch.save(convert(theirs) | {"output.weight": head}, weights)
    words = ("--model", "qwen3_0_6b" if name == "qwen3" else "lfm2_350m", "-c", weights, "-p", params, "-kv", "-X")
    words += ("--xnnpack-extended-ops", "--max_seq_length", 16, "--max_context_length", FIXED)
    module("executorch.examples.models.llama.export_llama", *words, "--output_name", folder / "model.pte")


def optimum_executorch(folder: Path, name: str) -> None:
    from optimum.exporters.executorch import main_export

    main_export(str(folder / "source"), "text-generation", "xnnpack", folder / "optimum", max_seq_len=FIXED)
    (folder / "optimum/model.pte").rename(folder / "optimum.pte")


def gguf(folder: Path, name: str) -> None:
    """As llama.cpp's convert_hf_to_gguf.py does it, which comes in no package."""
    import gguf
    from safetensors.numpy import load_file

    writer = gguf.GGUFWriter(folder / "model.gguf", name)
    writer.add_context_length(2048)  # since llama.cpp rounds a window up to 256
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(16)
    writer.add_block_count(2)
    writer.add_head_count(2)
    writer.add_rope_freq_base(1e6)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("none")
    writer.add_head_count_kv(1 if name == "gemma3" else [0, 1])
    writer.add_layer_norm_rms_eps(1e-6 if name == "gemma3" else 1e-5)
    if name == "gemma3":
        writer.add_sliding_window(SLIDING)
        writer.add_sliding_window_pattern(2)
    else:
        writer.add_shortconv_l_cache(3)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[name.upper()], 2)
    for key, weight in load_file(folder / "source/model.safetensors").items():
        offset = name == "gemma3" and key.endswith("norm.weight")
        writer.add_tensor(names.get_name(key, [".weight"]), weight.squeeze() + offset)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def pack(folder: Path) -> None:
    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    patterns = ("expected.json", "onnx/genai*", "onnx/model*", "openvino/*", "*.tflite", "*.pte", "*.gguf")
    with tarfile.open(Path(__file__).with_name("exports.tar.xz"), "w:xz", preset=9) as archive:
        for file in (file for pattern in patterns for file in sorted(folder.glob(f"*/{pattern}"))):
            archive.add(file, str(file.relative_to(folder)), filter=plain)


if __name__ == "__main__":
    ROOT, STEP, NAMES = Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:]
    if STEP == "pack":
        pack(ROOT)
    for each in NAMES:
        {step.__name__: step for step in (source, onnx, openvino, litert, executorch, optimum_executorch, gguf)}[STEP](
            ROOT / each, each
        )
