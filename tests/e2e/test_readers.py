"""Text as people save it, and input past the limits in docs/limits.md."""

import json
import shutil
import struct
import zipfile

import pytest

from tests.e2e.harness import ONCE, ROOT, fake, warning_codes
from tests.models import coco, onnx, vision

STORED = ROOT / "tests/fixtures/schema-1"
NAMES = ["red", "green, lime", "blue"]
CLASSES = [2, 0, 1, 1]
EVAL = ("eval", "net.onnx", "--task", "classify", "--images", "images", "--truth", "truth", "--labels", "labels")


def rows(form):
    return "".join(form.format(i=i, number=number, name=NAMES[number]) + "\n" for i, number in enumerate(CLASSES))


def as_windows_saves(path, encoding="utf-16-le"):
    path.write_bytes(("\ufeff" + path.read_text().replace("\n", "\r\n")).encode(encoding))


@pytest.fixture
def dataset(tmp_path):
    """The images are named by numbers, which the labels could be taken for."""
    for i, number in enumerate(CLASSES):
        vision.plain(tmp_path / f"images/{i}.png", (vision.RED, vision.GREEN, vision.BLUE)[number])
    vision.by_colour(tmp_path / "net.onnx")
    (tmp_path / "labels").write_text("\n".join(NAMES))
    (tmp_path / "truth").write_text(rows("{name}"))
    return tmp_path


def assert_all_right(nndyno, warnings=()):
    document = nndyno.document(*EVAL)
    [result] = document["results"]
    assert (result["metrics"]["top_1"], result["evaluation"]["images"]) == (1, len(CLASSES))
    assert {"missing_images", "guessed_column"} & set(warning_codes(document)) == set(warnings)


TRUTHS = {
    "label first": rows("{number},val/{i}.png"),
    "quoted label first": rows('"{name}","{i}.png"'),
    "label first, and stems": "Class\tid\n" + rows("{number}\t{i}"),
    "stems": rows("{i} {number}"),
    "pandas": ",file,label,width\n" + rows("{i},{i}.png,{number},1"),
    "title and header": "My photos;;\n;;\nFile;Size;Class ID\n" + rows("{i}.png;2;{number}"),
    "an empty column": rows("{i}.png,,{number},"),
    "a comma and no quotes": rows("{i}.png,{name}"),
    "one column with a header": "My photos\nlabel\n\n" + rows('"{name}";'),
}


@pytest.mark.parametrize("form", TRUTHS)
def test_truth_in_any_columns(nndyno, dataset, form):
    (dataset / "truth").write_text(TRUTHS[form])
    assert_all_right(nndyno)


def test_a_column_is_told_by_its_contents_only_if_no_other_could_be_labels(nndyno, dataset):
    (dataset / "truth").write_text(rows("{i}.png,0.5,{number},val"))
    assert_all_right(nndyno, ["guessed_column"])
    (dataset / "truth").write_text(rows("{i}.png,1,{number}"))
    assert "the labels could be in column 2 or 3" in nndyno.refusal(*EVAL)


@pytest.mark.parametrize(
    "text",
    [
        'Class name,\nred,\n,\n"green, lime",\nblue,\n',
        'name,id\nred,0.0\n"green, lime",1.0\nblue,2.0\n',
        "# three colours\nred\ngreen, lime\nblue",
        'Colours\nid;name\n0;red\n;;\n1;"green, lime"\n2;blue\n',
    ],
)
def test_labels_from_a_spreadsheet_or_with_a_heading(nndyno, dataset, text):
    (dataset / "labels").write_text(text)
    assert_all_right(nndyno)


def test_a_class_may_be_a_comma_or_called_target(nndyno, dataset):
    (dataset / "labels").write_text("target\n,\nblue\n")
    (dataset / "truth").write_text(rows("{number}"))
    assert_all_right(nndyno)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_labels_and_truth_from_windows(nndyno, dataset, encoding):
    (dataset / "labels").write_text("red\ngreen, lime\nblå 🔵\n")
    (dataset / "truth").write_text(rows("{name}").replace("blue", "blå 🔵"))
    as_windows_saves(dataset / "labels", encoding)
    assert_all_right(nndyno)


def test_a_suite_from_windows_with_a_header_in_its_truth_and_a_title_in_its_labels(nndyno, dataset):
    files = {"inputPath": "images", "groundTruth": "truth", "labels": "labels"}
    test = {"name": "net.onnx", "dataset": files, "evaluator": {"className": "TopK"}}
    (dataset / "suite.json").write_text(json.dumps({"models": [test]}))
    (dataset / "truth").write_text("label\n" + rows('"{name}"'))
    for name in ("suite.json", "truth"):
        as_windows_saves(dataset / name)
    [result] = nndyno.results("suite", ".", "--complete-input-set")
    assert result["metrics"]["top_1"] == 1
    (dataset / "labels").write_text("\n".join(["My colours", *NAMES]))
    done = nndyno("suite", ".", "--complete-input-set", status=2)
    assert "it has 4 lines, and the model has 3 classes" in done.stdout + done.stderr


@pytest.mark.sanitize
def test_json_from_powershell(nndyno, tmp_path):
    for name, content in zip(("truth.json", "found.json"), coco.awkward_case(0), strict=True):
        coco.write(tmp_path / name, content)
    shutil.copy(STORED / "results/bench.json", tmp_path)

    def outputs():
        [scored] = nndyno.results("score", "--truth", "truth.json", "found.json")
        return scored["metrics"], nndyno("report", "bench.json", "--csv", "-").stdout

    clean = outputs()
    for path in tmp_path.glob("*.json"):
        as_windows_saves(path)
    assert outputs() == clean


@pytest.mark.sanitize
def test_text_that_cannot_be_read_is_named(nndyno, tmp_path):
    (tmp_path / "a.json").write_bytes("{}".encode("utf-16-le"))
    assert "a.json is not text in UTF-8" in nndyno.refusal("report", "a.json", "--csv", "-")
    (tmp_path / "a.json").write_bytes(b"\xff\xfe\x00\xdc{\x00")
    assert "a.json is damaged UTF-16" in nndyno.refusal("report", "a.json", "--csv", "-")
    (tmp_path / "net.xml").write_text('<net version="11"><layers/></net>', "utf-16")
    assert "save it as UTF-8" in nndyno.refusal("inspect", "net.xml")


@pytest.mark.parametrize(
    ("gib", "command"),
    [(1, ("report", "truth", "--csv", "-")), (1, EVAL), (4, ("score", "--truth", "truth", "labels"))],
)
def test_the_size_of_text(nndyno, dataset, gib, command):
    with (dataset / "truth").open("wb") as file:
        file.truncate((gib << 30) + 1)
    assert f"truth is larger than {gib} GiB" in nndyno.refusal(*command)


@pytest.mark.parametrize(("name", "most"), [("labels", 1_000_000), ("truth", 20_000_000)])
def test_the_number_of_lines(nndyno, dataset, name, most):
    (dataset / name).write_text("\n" * (most + 1))
    assert f"{name} has more than {most} lines" in nndyno.refusal(*EVAL)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 100_000, "nested more than 64 deep"),
        (json.dumps(dict.fromkeys(range(10_001))), "more than 10,000 keys"),
        ('{"schema": 1, "results": [{"fault": {"exit_code": 4294967297}}]}', "within range"),
    ],
    ids=["depth", "keys", "range"],
)
def test_the_limits_of_json(nndyno, tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    assert message in nndyno.refusal("report", "a.json", "--csv", "-")


def bmp(width, height, pixels=b""):
    return b"BM" + struct.pack("<IIIIiiHH24x", 0, 0, 54, 40, width, height, 1, 1) + pixels


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.bmp", lambda: bmp(1 << 14, 1 << 14), "cut short"),
        ("a.bmp", lambda: bmp(1 << 14, 8193, bytes(2048 * 8193)), "from 1 to 134217728 pixels"),
        ("a.npy", lambda: npy((1,) * 65), "more than 64 dimensions"),
        ("a.npy", lambda: npy((1 << 30, 1 << 30)), "more than 2^40 elements"),
    ],
)
def test_a_file_that_declares_too_much(nndyno, dataset, name, make, message):
    (dataset / name).write_bytes(make())
    done = nndyno("bench", "net.onnx", "--input", name, *ONCE, status=2)
    assert message in done.stdout + done.stderr


def test_arrays_that_together_unpack_to_too_much(nndyno, tmp_path, any_model):
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.npy", b"")
            archive.getinfo(f"{name}.npy").file_size = 3 << 29
    done = nndyno("bench", any_model, "--on", fake(), "--input", "a.npz", status=2)
    assert "unpacks to more than 4 GiB" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--cpus", "0-1023,0"), "at most 1024"),
        (("--cpus", "1024"), "not a list of CPUs"),
        (("--timeout", "9000h"), "longer than a year"),
        (("--on", "litert,threads=1025"), "from 1 to 1024"),
        (("--filter", "(" * 4097), "at most 4096 characters"),
        (("--filter", r"(a)\1"), "back-reference"),
    ],
)
def test_the_limits_of_flags(nndyno, any_model, flags, message):
    assert message in nndyno.refusal("suite", any_model, *flags)


def test_a_generated_input_that_is_too_large(nndyno, tmp_path):
    model = onnx.identity(tmp_path / "net.onnx", "float32", ["n"])
    for size in (2**30 + 1, 2**39):  # the second could not even be allocated before it is refused
        done = nndyno("bench", model, "--dim", f"n={size}", status=2)
        assert "larger than 4 GiB" in done.stdout + done.stderr


def test_a_filter_does_not_backtrack(nndyno, tmp_path, any_model):
    tests = [{"name": name, "modelFile": any_model.name} for name in ("a" * 100, "aab", "aab_int8")]
    (tmp_path / "suite.json").write_text(json.dumps({"models": tests}))
    listed = nndyno.results("suite", "suite.json", "--list", "--filter", "^(?!.*int8)(a+)+b")
    assert [result["name"] for result in listed] == ["aab"]
    listed = nndyno.results("suite", "suite.json", "--list", "--filter", "^(a|aa)+[^a]$")
    assert [result["name"] for result in listed] == ["aab"]
