"""`score` against the fastest COCO evaluators on PyPI, from files to figures."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._common import PROGRAM, cost_of
from tests.models import coco

PEERS = {"hotcoco": "load_res", "ultrafast_pycocotools": "loadRes"}

# Times itself, so that starting Python and importing are not held against it.
PEER = """
import json, sys, time
from {module} import COCO, COCOeval
start = time.perf_counter()
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.{load}(sys.argv[2]), "bbox")
evaluation.run()
print(json.dumps([time.perf_counter() - start, [float(x) for x in evaluation.stats]]))
"""


def script_of(peer: str) -> str:
    return PEER.format(module=peer, load=PEERS[peer])


def install_peers() -> Path:
    folder = Path(os.environ["NNDYNO_DEPS"]) / "coco-peers"
    if not all((folder / peer).exists() for peer in PEERS):
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, *PEERS], check=True)
    return folder


def write_case(folder: Path, images: int) -> tuple[Path, Path]:
    """Like COCO's validation set: 80 unequal classes, 7 outlined objects and 100 detections an image."""
    random = np.random.default_rng(0)
    weights = 1 / np.arange(1, 81)

    def objects(count: int) -> tuple[np.ndarray, np.ndarray]:
        boxes = np.hstack([random.uniform(0, 400, (count, 2)), np.exp(random.uniform(2, 5.7, (count, 2)))])
        return 1 + random.choice(80, count, p=weights / weights.sum()), boxes

    annotations: list[dict[str, object]] = []
    results = []
    for image in range(1, images + 1):
        kinds, boxes = objects(1 + random.poisson(6))
        for kind, box in zip(kinds.tolist(), boxes.round(2).tolist(), strict=True):
            outline = [random.uniform(0, 640, 48).round(2).tolist()]
            facts = {"segmentation": outline, "area": box[2] * box[3] * 0.6, "iscrowd": int(random.random() < 0.01)}
            annotations.append(
                {**facts, "image_id": image, "bbox": box, "category_id": kind, "id": len(annotations) + 1}
            )
        found_kinds, found = objects(100)
        near = random.integers(len(kinds), size=30)
        found_kinds[:30], found[:30] = (
            kinds[near],
            boxes[near] + random.normal(0, 0.1, (30, 4)) * np.tile(boxes[near, 2:], 2),
        )
        scores = random.random(100) ** np.repeat([1, 4], [30, 70])
        for kind, box, score in zip(
            found_kinds.tolist(), found.round(2).tolist(), scores.round(5).tolist(), strict=True
        ):
            results.append({"image_id": image, "category_id": kind, "bbox": box, "score": score})
    truth = {
        "images": [{"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 640} for i in range(1, images + 1)],
        "annotations": annotations,
        "categories": [{"id": i, "name": f"kind {i}"} for i in range(1, 81)],
    }
    return coco.write(folder / f"truth_{images}.json", truth), coco.write(folder / f"found_{images}.json", results)


def main() -> None:
    os.environ["PYTHONPATH"] = str(install_peers())
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        small, (truth, found) = write_case(folder, 500), write_case(folder, 5000)

        times: dict[str, list[float]] = {name: [] for name in ("nndyno", "a tenth", *PEERS)}
        peaks = {}
        for _ in range(5):
            times["a tenth"].append(cost_of(PROGRAM, "score", "--truth", *small, "--json", "-").seconds)
            ours = cost_of(PROGRAM, "score", "--truth", truth, found, "--json", "-")
            times["nndyno"].append(ours.seconds)
            metrics = json.loads(ours.output)["results"][0]["metrics"]
            for peer in PEERS:
                theirs = cost_of(sys.executable, "-c", script_of(peer), truth, found)
                seconds, figures = json.loads(theirs.output.splitlines()[-1])
                np.testing.assert_allclose([metrics[key] for key in coco.FIGURES], figures, atol=1e-9, rtol=0)
                times[peer].append(seconds)
                peaks[peer] = theirs.megabytes

    median = {name: np.median(seconds) for name, seconds in times.items()}
    print(f"nndyno: {median['nndyno']:.3f} s, {ours.megabytes:.0f} MB")
    for peer in PEERS:
        print(f"{peer}: {median[peer]:.3f} s ({median[peer] / median['nndyno']:.1f} times), {peaks[peer]:.0f} MB")
    print(f"ten times the images take {median['nndyno'] / median['a tenth']:.1f} times as long")


if __name__ == "__main__":
    main()
