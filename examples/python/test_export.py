"""Is the export the model that was trained? Run this with `pytest test_export.py`; it needs torch and onnxscript."""

from pathlib import Path

import torch

import nndyno


def test_the_export_is_the_model(tmp_path: Path) -> None:
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool2d(1)]
    model = torch.nn.Sequential(*layers).eval()
    samples = [torch.rand(1, 3, 32, 32) for _ in range(8)]
    torch.onnx.export(model, (samples[0],), tmp_path / "net.onnx")

    checked = nndyno.check(tmp_path / "net.onnx", model, inputs=samples, on=["onnxruntime", "openvino"])
    assert checked.passed, checked
