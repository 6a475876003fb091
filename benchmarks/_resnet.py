"""timm's pretrained ResNets, read from Hugging Face without PyTorch."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np

from tests.models import resnet


def pretrained(name: str) -> Any:
    """The layers of timm/NAME, for the writers in tests/models/resnet.py."""
    file = Path(os.environ["NNDYNO_DEPS"]) / f"{name}.safetensors"
    if not file.exists():
        partial = file.with_suffix(".part")
        urllib.request.urlretrieve(f"https://huggingface.co/timm/{name}/resolve/main/model.safetensors", partial)
        partial.rename(file)
    content = file.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    state = {}
    for key, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") == "F32":
            begin, end = entry["data_offsets"]
            state[key] = np.frombuffer(content[start + begin : start + end], np.float32).reshape(entry["shape"])
    return resnet.layers_of(state)
