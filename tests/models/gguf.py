"""GGUF files, written as ggml's docs/gguf.md lays them out."""

import struct

import numpy as np


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def write(path, keys, tensors):
    """Each tensor is its shape, its type's number and its bytes."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    for key, value in keys.items():
        if isinstance(value, str):
            head += text(key) + struct.pack("<I", 8) + text(value)
        else:
            head += text(key) + (
                struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value)
            )
    data = b""
    for name, (shape, kind, raw) in tensors.items():
        data += bytes(-len(data) % 32)
        head += text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], kind, len(data))
        data += raw
    path.write_bytes(head + bytes(-len(head) % 32) + data)
    return path


def gemma3(path, width=64, vocabulary=48):
    """Random weights. Five layers have a window of 16 tokens, and the sixth sees them all."""
    sizes = {"context_length": 8192, "embedding_length": width, "block_count": 6, "feed_forward_length": width}
    sizes |= {"vocab_size": vocabulary, "attention.head_count": 1, "attention.head_count_kv": 1}
    sizes |= {"attention.sliding_window": 16, "attention.layer_norm_rms_epsilon": 1e-6}
    keys = {"general.architecture": "gemma3", "tokenizer.ggml.model": "none"}
    shapes = {"token_embd": (vocabulary, width), "output": (vocabulary, width), "output_norm": (width,)}
    for layer in range(6):
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
            shapes[f"blk.{layer}.{name}"] = (width, width)
        for name in ("attn", "attn_q", "attn_k", "post_attention", "ffn", "post_ffw"):
            shapes[f"blk.{layer}.{name}_norm"] = (width,)
    random = np.random.default_rng(0)
    tensors = {
        f"{name}.weight": (shape, 0, random.normal(size=shape).astype("f4").tobytes()) for name, shape in shapes.items()
    }
    return write(path, keys | {f"gemma3.{key}": value for key, value in sizes.items()}, tensors)
