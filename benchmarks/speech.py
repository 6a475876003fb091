"""Whisper's features and decoding against optimum's `generate` and a plain loop, and a stream's memory over hours.

All run on one core, in turns. It needs the environment that `./dev zoo` fetches, and an export by optimum-cli.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks._common import PROGRAM, cost_of, nndyno
from tests.models import speech

# For each line that it reads, it prints the mean seconds for a clip of each way. Decoding leaves the encoder out.
PEERS = """
import json, sys, time
from pathlib import Path
import numpy as np, onnxruntime, soundfile, torch, transformers
from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
folder, clips = map(Path, sys.argv[1:])
torch.set_num_threads(1)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = ORTModelForSpeechSeq2Seq.from_pretrained(folder, session_options=options, use_merged=True)
extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
config, decoder = model.generation_config, model.decoder.session
names = [each.name for each in decoder.get_outputs()]
caches = [each for each in decoder.get_inputs() if each.name.startswith("past")]

def plain_loop(states, ids):
    feed = {each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32) for each in caches}
    feed["encoder_hidden_states"], tokens = states, list(ids)
    while tokens[-1] != config.eos_token_id:
        first = len(tokens) == len(ids)
        feed |= {"input_ids": np.int64([ids if first else tokens[-1:]]), "use_cache_branch": np.array([not first])}
        if any(each.name == "cache_position" for each in decoder.get_inputs()):
            feed["cache_position"] = np.arange(0 if first else len(tokens) - 1, len(tokens))
        wanted = [name for name in names[1:] if name.startswith("present") and (first or "decoder" in name)]
        logits, *presents = decoder.run(["logits", *wanted], feed)
        feed |= {name.replace("present", "past_key_values"): each for name, each in zip(wanted, presents)}
        logits[0, -1, config.suppress_tokens + config.begin_suppress_tokens * first] = -np.inf
        tokens.append(int(logits[0, -1].argmax()))
    return tokens

def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start

for _ in sys.stdin:
    rows = []
    for clip in sorted(clips.iterdir()):
        samples = soundfile.read(clip, dtype="float32")[0]
        features, making = timed(lambda: extractor(samples, sampling_rate=16000, return_tensors="pt").input_features)
        states = model.encoder(features, None)
        whole, generating = timed(lambda: model.generate(encoder_outputs=states, return_dict_in_generate=True))
        expected = whole.sequences[0].tolist()
        tokens, looping = timed(lambda: plain_loop(states.last_hidden_state.numpy(), expected[:2]))
        assert tokens == expected
        rows.append([making, generating, looping])
    print(json.dumps(np.mean(rows, 0).tolist()), flush=True)
"""


def compare_times(folder: Path, clips: Path, turns: int) -> None:
    python = Path(os.environ["NNDYNO_DEPS"]) / "zoo/bin/python"
    count = len(list(clips.iterdir()))
    ratios = []
    with subprocess.Popen(
        [python, "-c", PEERS, folder, clips], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peers:
        assert peers.stdin and peers.stdout
        for _ in range(1 + turns):
            print(file=peers.stdin, flush=True)
            features, generating, looping = json.loads(peers.stdout.readline())
            flags = ("--input", clips, "--iterations", count, "--processes", 1, "--warmup", count)
            times = nndyno("generate", folder, *flags)["results"][0]["parts"]["times"]
            ours = {part["name"]: part["mean_ns"] / 1e9 for part in times}
            decoding = ours["first_token"] + ours["later_tokens"]
            ratios.append([features / ours["features"], generating / decoding, looping / decoding])
    peers_names = ["features, against transformers", "decoding, against optimum", "decoding, against a plain loop"]
    for name, found in zip(peers_names, zip(*ratios[1:], strict=True), strict=True):
        print(f"{name}: {statistics.median(found):.2f} times as fast ({min(found):.2f} to {max(found):.2f})")


def compare_memory(hours: list[int]) -> None:
    """A CTC model that does next to nothing, so that the host's share is all that could grow."""
    minute = np.resize(np.pad(speech.spoken("the tide "), (0, speech.RATE)), 60 * speech.RATE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = speech.speller(folder / "ctc/model.onnx")
        for length in hours:
            with soundfile.SoundFile(folder / "long.flac", "w", speech.RATE, 1) as file:
                for _ in range(60 * length):
                    file.write(minute)
            flags = ("--input", folder / "long.flac", "--predictions", folder / "said.jsonl")
            cost = cost_of(PROGRAM, "eval", model, "--task", "transcribe", *flags, "--json", "-")
            print(f"{length} h in one file: {cost.seconds:.1f} s, and {cost.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the export of an English-only Whisper")
    parser.add_argument("clips", type=Path, help="a folder of clips at 16 kHz")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    compare_times(arguments.folder, arguments.clips, arguments.turns)
    compare_memory([1, 10])


if __name__ == "__main__":
    main()
