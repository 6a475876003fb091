"""Remakes docs/report.png from real runs of ResNet-18 and its int8, and says how long their report is."""

import io
import json
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks._common import PROGRAM, nndyno
from benchmarks.keep_float import resnet18
from tests.browser import chromium, show
from tests.models import resnet

WIDTH = 1200


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        case = resnet18(folder, 32)
        first = case.model.rename(folder / "resnet18.onnx")
        second = resnet.quantize_onnx(
            folder / "resnet18_int8.onnx", first, [feed["image"] for feed in case.calibration]
        )
        targets = ("--on", "onnxruntime", "--on", "openvino")
        runs = {
            "bench": (first, second, *targets, "--processes", 5, "--iterations", 100),
            "eval": (first, second, *targets, "--task", "agree", *case.flags),
            "profile": (second, "--on", "openvino"),
            "diff": (first, second, *case.flags, "--input-count", 2, "--rank-by-effect"),
        }
        for command, arguments in runs.items():
            (folder / f"{command}.json").write_text(json.dumps(nndyno(command, *arguments)))
        report = [PROGRAM, "report", *(f"{command}.json" for command in runs), "--title", "Should we ship int8?"]
        subprocess.run([*map(str, report), "-o", "report.html"], cwd=folder, check=True)
        page = show(browser.new_page(viewport={"width": WIDTH, "height": 800}), folder / "report.html")
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    print(f"the page is {picture.height} pixels long, at a width of {WIDTH}")
    picture.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(
        Path(__file__).parents[1] / "docs/report.png", optimize=True
    )


if __name__ == "__main__":
    main()
