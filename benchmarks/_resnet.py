"""timm's pretrained ResNets, read from Hugging Face without PyTorch."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np

from tests.models import resnet


def hub_file(repository: str, name: str) -> Path:
    """Downloaded once."""
    file = Path(os.environ["NNDYNO_DEPS"]) / f"{repository}/{name}".replace("/", "--")
    if not file.exists():
        partial = file.with_suffix(".part")
        urllib.request.urlretrieve(f"https://huggingface.co/{repository}/resolve/main/{name}", partial)
        partial.rename(file)
    return file


def pretrained(name: str) -> Any:
    """The layers of timm/NAME, for the writers in tests/models/resnet.py."""
    content = hub_file(f"timm/{name}", "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    state = {}
    for key, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") == "F32":
            begin, end = entry["data_offsets"]
            state[key] = np.frombuffer(content[start + begin : start + end], np.float32).reshape(entry["shape"])
    return resnet.layers_of(state)
