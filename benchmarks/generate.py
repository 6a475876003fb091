"""`generate`'s rates against those of onnxruntime-genai on the same folder, or of llama-bench on the same library.

The two take turns on one core, each in a fresh process, and the order alternates. A pair's ratio is ours over theirs.
tests/models/llama/export.py writes both kinds of model from a Hugging Face checkpoint.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks._common import nndyno

GENAI = "onnxruntime-genai==0.18.0"
PROMPT, NEW, REPEATS = 128, 32, 1
TOKENS = [1000 + 97 * i for i in range(PROMPT)]
Rates = tuple[float, float]  # of prefill and of decode

# As its makers' benchmark drives it, but with our tokens, a warm-up generation, and the medians that we take.
GENAI_LOOP = """
import json, statistics, sys, time
import numpy as np, onnxruntime_genai as genai
folder, depth, new, repeats, prompt = json.loads(sys.argv[1])
config = genai.Config(folder)
config.overlay('{"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}')
model = genai.Model(config)
settings = genai.GeneratorParams(model)
length = depth + len(prompt) + new
settings.set_search_options(max_length=length, min_length=length, do_sample=False)
generator = genai.Generator(model, settings)
for piece in range(0, depth, len(prompt)):
    generator.append_tokens(np.array(prompt[: depth - piece], np.int32))
firsts, gaps = [], []
for repeat in range(1 + repeats):
    marks = [time.perf_counter()]
    generator.append_tokens(np.array(prompt, np.int32))
    for _ in range(new):
        generator.generate_next_token()
        marks.append(time.perf_counter())
    generator.rewind_to(depth)
    if repeat > 0:
        firsts.append(marks[1] - marks[0])
        gaps += list(np.diff(marks[1:]))
print(json.dumps([len(prompt) / statistics.median(firsts), 1 / statistics.median(gaps)]))
"""


def ours(model: Path, target: str, depth: int) -> Rates:
    flags = ["--depth", depth, "--new-tokens", NEW, "--iterations", REPEATS, "--processes", 1, "--warmup", 1]
    with tempfile.NamedTemporaryFile(suffix=".npy") as ids:
        np.save(ids.name, TOKENS)
        generation = nndyno("generate", model, "--on", target, "--prompt-ids", ids.name, *flags)["results"][0][
            "generation"
        ]
    return generation["prefill_tokens_per_s"], generation["decode_tokens_per_s"]


def genai(folder: Path, depth: int) -> Rates:
    peer = Path(os.environ["NNDYNO_DEPS"]) / GENAI
    if not peer.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", f"--target={peer}", GENAI], check=True
        )
    job = json.dumps([str(folder), depth, NEW, REPEATS, TOKENS])
    printed = subprocess.check_output(
        [sys.executable, "-c", GENAI_LOOP, job], env=os.environ | {"PYTHONPATH": str(peer)}
    )
    prefill, decode = json.loads(printed)
    return prefill, decode


def llama_bench(build: Path, model: Path, depth: int) -> Rates:
    """It decodes with no prompt, so that test starts as much deeper."""

    def rate(prompt: int, new: int, start: int) -> float:
        flags = ["-m", model, "-p", prompt, "-n", new, "-d", start, "-r", REPEATS, "-t", 1, "-fa", 1, "-ngl", 0]
        command = [next(build.rglob("bin/llama-bench")), *flags, "-o", "json"]
        printed = subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL)
        return float(json.loads(printed)[0]["avg_ts"])

    return rate(PROMPT, 0, depth), rate(0, NEW - 1, depth + PROMPT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder from onnxruntime-genai's builder, or a .gguf file")
    parser.add_argument("--llama", type=Path, help="the build of llama.cpp, with llama-bench in it")
    parser.add_argument("--depth", type=int, default=0)
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="add each pair to this file, and count all that it holds")
    arguments = parser.parse_args()
    model, build, depth, keep = arguments.model, arguments.llama, arguments.depth, arguments.keep
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sides: dict[str, Callable[[], Rates]] = {
        "ours": lambda: ours(model, f"llama.cpp@{build},flash_attention=on" if build else "onnxruntime", depth),
        "theirs": lambda: llama_bench(build, model, depth) if build else genai(model, depth),
    }
    pairs: list[dict[str, Rates]] = json.loads(keep.read_text()) if keep and keep.exists() else []
    for _ in range(arguments.pairs):
        pairs.append({side: sides[side]() for side in sorted(sides, reverse=len(pairs) % 2 == 1)})
        if keep:
            keep.write_text(json.dumps(pairs))
    for i, name in enumerate(("prefill", "decode")):
        logs = [math.log(pair["ours"][i] / pair["theirs"][i]) for pair in pairs]
        middle, reach = statistics.mean(logs), stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs)
        print(
            f"{name} at depth {depth}, {len(pairs)} pairs:",
            *(f"{side} {statistics.median(pair[side][i] for pair in pairs):.1f} a second," for side in sides),
            f"best over best {max(pair['ours'][i] for pair in pairs) / max(pair['theirs'][i] for pair in pairs):.3f},",
            f"ratio {math.exp(middle):.3f}",
            f"(95% interval {math.exp(middle - reach):.3f} to {math.exp(middle + reach):.3f})",
        )


if __name__ == "__main__":
    main()
