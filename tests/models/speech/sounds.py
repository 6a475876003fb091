"""The samples of the tiny models' tests."""

import numpy as np

RATE = 16000
SENTENCES = ["the tide", "a moon in the sea", "explain the tides at noon", "sea"]


def sound(seed, seconds):
    """A rising tone over noise, as the 16-bit samples of a WAV file."""
    random = np.random.default_rng(seed)
    time = np.arange(int(seconds * RATE)) / RATE
    wave = random.uniform(0.1, 0.5) * np.sin(2 * np.pi * random.uniform(100, 2000) * time * (1 + time))
    return np.round(32767 * (wave + random.normal(0, 0.002 * 3 ** (seed % 4), time.size))).astype(np.int16)


CLIPS = {f"clip{i}": sound(i, seconds) for i, seconds in enumerate([0.3, 1.0, 0.55, 0.8, 0.45, 0.7])}
