"""What makes `eval` quick must not change its answers."""

import numpy as np
import pytest
from PIL import Image

from tests.e2e.test_eval import CLASSIFY, assert_input_is, lines
from tests.models import vision


@pytest.mark.parametrize(("preset", "filter"), [("torchvision", "lanczos"), ("inception", "bilinear")])
def test_a_jpeg_that_is_decoded_in_part_gives_pillows_pixels(nndyno, tmp_path, preset, filter):
    (tmp_path / "images").mkdir()
    pixels, resample = [], Image.Resampling[filter.upper()]
    for size in ((400, 100), (100, 400), (206, 103)):
        for mode, subsampling in (("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 0)):
            path = tmp_path / f"images/{len(pixels)}.jpg"
            vision.noise(len(pixels), *size).convert(mode).save(path, subsampling=subsampling)
            image = Image.open(path).convert("RGB")
            if preset == "torchvision":
                image, side = vision.resized(image, [length * 42 // min(size) for length in size], resample), 21
                left, top = (round((length - side) / 2) for length in image.size)
            else:
                side = min(size) // 2
                left, top = ((length - side) // 2 for length in size)
            pixels.append(np.asarray(image.crop((left, top, left + side, top + side)).resize((21, 21), resample)))
    assert_input_is(nndyno, tmp_path, pixels, "--preprocess", preset, "--resize", filter, "--crop", 0.5)


def test_damage_below_the_part_that_is_used_is_still_found(nndyno, tmp_path):
    path = vision.plain(tmp_path / "images/0.jpg", vision.RED)
    vision.noise(0, 32, 400).save(path, subsampling=0)
    path.write_bytes(path.read_bytes()[:-2000])
    net, truth = vision.by_colour(tmp_path / "net.onnx"), lines(tmp_path / "truth.txt", [0])
    assert "0.jpg: Premature end" in nndyno.refusal("eval", net, *CLASSIFY, "--truth", truth)


def test_runs_beside_decoding_are_scored_but_not_timed(nndyno, tmp_path):
    """Each image takes far longer to decode than to run."""
    count, colours = 400, (vision.RED, vision.GREEN, vision.BLUE)
    sources = [vision.plain(tmp_path / f"{i}.jpg", colour, (500, 500)) for i, colour in enumerate(colours)]
    (tmp_path / "images").mkdir()
    for i in range(count):
        (tmp_path / f"images/{i}.jpg").write_bytes(b"broken" if i == 300 else sources[i % 3].read_bytes())
    truth = lines(tmp_path / "truth.txt", [i % 3 for i in range(count)])
    command = ("eval", vision.by_colour(tmp_path / "net.onnx"), *CLASSIFY, "--truth", truth)
    [quick], [budgeted] = nndyno.results(*command), nndyno.results(*command, "--budget", "10s")
    for result in (quick, budgeted):
        assert (result["metrics"]["top_1"], result["evaluation"]["reached"]) == (1, count - 1)
    assert quick["evaluation"]["data_hash"] == budgeted["evaluation"]["data_hash"]
    assert 100 <= quick["latency"]["count"] < budgeted["latency"]["count"] == count - 2
