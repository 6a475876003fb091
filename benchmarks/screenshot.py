"""Remakes docs/report.png from a real run: a small ResNet, with and without ONNX Runtime's optimisations."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks._common import nndyno
from tests.browser import chromium, show
from tests.models import resnet


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        model, file = resnet.to_onnx(Path(scratch, "resnet.onnx"), resnet.small(), 96), Path(scratch, "report.html")
        nndyno("bench", model, "--on", "onnxruntime,optimization=none", "--on", "onnxruntime", "--html", file)
        page = show(browser.new_page(viewport={"width": 1000, "height": 900}), file)
        height = page.locator("h2").bounding_box()["y"] - 12
        picture = Image.open(io.BytesIO(page.screenshot(clip={"x": 0, "y": 0, "width": 1000, "height": height})))
    picture.convert("RGB").quantize(256).save(Path(__file__).parents[1] / "docs/report.png", optimize=True)


if __name__ == "__main__":
    main()
