"""Seeded COCO truth and results, and what pycocotools makes of them."""

import contextlib
import io
import json

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

FIGURES = ("AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl")


def write(path, content):
    path.write_text(json.dumps(content))
    return path


def awkward_case(seed, images=25):
    """Boxes on a coarse grid and few scores, for ties; crowds, empty images, a class with no truth, a crammed image."""
    random = np.random.default_rng(seed)
    ids = [int(each) for each in random.permutation(1000)[:images]]

    def box():
        return [int(n) for n in (*random.integers(0, 4, 2) * 8, *random.choice([0, 8, 16, 32, 40, 96, 104, 128], 2))]

    annotations, results = [], []
    for image in ids:
        objects = [(int(random.choice([1, 4, 9])), box()) for _ in range(random.choice([0, 1, 5, 12]))]
        for category, bbox in objects:
            area, crowd = bbox[2] * bbox[3] * random.choice([1, 0.6]), int(random.random() < 0.15)
            annotation = {"image_id": image, "category_id": category, "bbox": bbox, "area": area, "iscrowd": crowd}
            annotations.append({"id": len(annotations) + 1, **annotation})
        for _ in range(450 if image == ids[0] else random.choice([0, 3, 30])):
            category, bbox = int(random.choice([1, 1, 4, 7, 9, 55])), box()
            if objects and random.random() < 0.5:
                category, bbox = objects[random.integers(len(objects))]
                bbox = [n + int(random.choice([0, 0, 4, 8])) for n in bbox]
            score = int(random.integers(1, 12)) / 12
            results.append({"image_id": image, "category_id": category, "bbox": bbox, "score": score})
    random.shuffle(results)
    categories = [{"id": each, "name": f"kind {each}"} for each in (9, 1, 7, 4)]
    return {"images": [{"id": each} for each in ids], "annotations": annotations, "categories": categories}, results


def reference(truth, results):
    """pycocotools' evaluation of two files."""
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO(truth)
        evaluation = COCOeval(known, known.loadRes(str(results)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation
