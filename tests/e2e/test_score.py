import json

import pytest

from tests.models import coco

pytestmark = pytest.mark.sanitize


@pytest.fixture
def files(tmp_path):
    truth, results = coco.awkward_case(0)
    return coco.write(tmp_path / "truth.json", truth), coco.write(tmp_path / "found.json", results)


@pytest.mark.parametrize("seed", range(15))
def test_figures_are_those_of_pycocotools(nndyno, tmp_path, seed):
    truth, results = coco.awkward_case(seed, images=3 + 4 * seed)
    truth, results = coco.write(tmp_path / "truth.json", truth), coco.write(tmp_path / "found.json", results)
    expected = coco.reference(truth, results)
    [result] = nndyno.results("score", "--truth", truth, results)
    figures = [-1 if result["metrics"][key] is None else result["metrics"][key] for key in coco.FIGURES]
    assert figures == pytest.approx(list(expected.stats), abs=1e-9)

    precision = expected.eval["precision"][..., 0, -1]
    present = {f"kind {id}": k for k, id in enumerate(expected.params.catIds) if precision[0, 0, k] >= 0}
    classes = {each["name"]: each["value"] for each in result["evaluation"]["classes"]}
    assert classes == pytest.approx({name: precision[..., k].mean() for name, k in present.items()}, abs=1e-9)
    curve = precision[5][:, list(present.values())].mean(axis=1)
    assert result["evaluation"]["precision_75"] == pytest.approx(list(curve), abs=1e-9)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda found: "\ufeff" + json.dumps(found, indent=2).replace("\n", "\r\n"),
        lambda found: json.dumps([{**each, "image_id": float(each["image_id"])} for each in found]),
        lambda found: json.dumps([{"parts": [{"a": 1}] * 40, **each} for each in found]),
        lambda found: json.dumps([{**each, "note": "},{" * 100} for each in found]),
    ],
    ids=["windows", "float ids", "nested lists", "braces in text"],
)
def test_the_way_results_are_written_changes_nothing(nndyno, tmp_path, files, rewrite):
    (tmp_path / "other.json").write_bytes(rewrite(json.loads(files[1].read_text())).encode())
    plain, other = nndyno.results("score", "--truth", *files, "other.json")
    assert other["metrics"] == plain["metrics"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "one whole list"),
        ('[{"image_id": 1', "one whole list"),
        ('[{"image_id": 5000, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}]', "no image with the id 5000"),
        ('[{"image_id": ID, "category_id": 1, "bbox": [0, 0, 1], "score": 1}]', "detection 1: a bbox must be"),
        ('[{"image_id": ID, "category_id": 1, "bbox": [0, 0, 1, 1]}]', "no 'score'"),
        ('[{"image_id": ID, "category_id": 1, "bbox": [0, 0, 1, 1], "score": NaN}]', "not COCO JSON"),
        ("[] []", "more after"),
    ],
)
def test_a_bad_file_is_named_and_stops_no_other(nndyno, tmp_path, files, text, cause):
    (tmp_path / "bad.json").write_text(text.replace("ID", str(json.loads(files[0].read_text())["images"][0]["id"])))
    bad, good = nndyno.results("score", "--truth", files[0], "bad.json", files[1], status=2)
    assert bad["reason"].startswith("bad.json: ")
    assert cause in bad["reason"]
    assert good["status"] == "ok"


def test_no_detections_score_nothing_and_fail_a_gate(nndyno, tmp_path, files):
    empty = coco.write(tmp_path / "empty.json", [])
    [result] = nndyno.results("score", "--truth", files[0], empty, "--min-accuracy", "1%", status=1)
    assert result["metrics"]["AP"] == 0


def test_inputs_are_neither_mixed_up_nor_overwritten(nndyno, files):
    assert "found.json: COCO truth is an object" in nndyno.refusal("score", "--truth", *files[::-1])
    assert "would overwrite" in nndyno.refusal("score", "--truth", *files, "--json", "truth.json")
    assert "worst classes" in nndyno("score", "--truth", *files, "--details").stdout
