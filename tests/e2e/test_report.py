"""`report` and `--html`, as files. test_report_browser.py opens them."""

import csv
import io
import json
from html.parser import HTMLParser

import pytest

from tests.e2e.documents import failed, timed, write
from tests.e2e.harness import ONCE, fake

sanitize = pytest.mark.sanitize


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@sanitize
@pytest.mark.parametrize("command", ["report", "compare"])
@pytest.mark.parametrize("name", ["<script>", "=1+1", "</script><!--", "a|b`[c](d)"])
def test_a_name_stays_text_in_html_markdown_and_csv(nndyno, tmp_path, command, name):
    files = [write(tmp_path / "r.json", timed(name), timed("plain"))] * (2 if command == "compare" else 1)
    nndyno(command, *files, "--html", "r.html", "--markdown", "r.md", "--csv", "r.csv")
    page = Parsed(tmp_path / "r.html")
    assert page.tags.count("script") == 2, "the data and the code"
    assert any(text in (name, f"{name} on litert:xnnpack") for text in page.texts)
    escaped = {
        "<script>": "&lt;script&gt;",
        "</script><!--": "&lt;/script&gt;&lt;!--",
        "a|b`[c](d)": r"a\|b\`\[c\](d)",
    }
    assert f"| {escaped.get(name, name)} " in (tmp_path / "r.md").read_text()
    [_, row, *_] = csv.reader(io.StringIO((tmp_path / "r.csv").read_text()))
    assert row[0] == ("'=1+1" if name == "=1+1" else name)


def test_a_commands_page_is_the_report_of_its_result(nndyno, tmp_path, any_model):
    nndyno("bench", any_model, "--on", fake(), *ONCE, "--json", "r.json", "--html", "direct.html")
    nndyno("report", "r.json", "-o", "later.html")
    assert (tmp_path / "direct.html").read_text() == (tmp_path / "later.html").read_text()


def test_commands_without_charts_have_a_page_too(nndyno, tmp_path, any_model):
    for command, cell in [(("inspect", any_model), "Identity"), (("runtimes", "list"), "onnxruntime")]:
        nndyno(*command, "--html", "r.html")
        assert cell in Parsed(tmp_path / "r.html").texts


def spoilt(command="bench", **changes):
    return json.dumps({"schema": 1, "command": command, "results": [timed(**changes)]})


BAD_FILES = {
    "is empty": "",
    "is not JSON": spoilt()[:200],
    "is not a result of nndyno's": '{"benchmarks": []}',
    "needs a newer nndyno": '{"schema": 2, "results": []}',
    "not a version's number": '{"schema": "1", "results": []}',
    "names no command": '{"schema": 1, "results": []}',
    "expected a list": '{"schema": 1, "command": "bench", "results": 5}',
    "nested more than 64 deep": "[" * 100_000,
    "more than 10,000 keys": json.dumps(dict.fromkeys(range(10_001), 0)),
    "status: expected one of": spoilt(status="fine"),
    "has no name": spoilt(name=""),
    "no key `stress`": spoilt("stress"),
    "no key `test`": spoilt("support"),
    "no key `change`": spoilt("compare"),
    "no key `in_force`": spoilt(support="partial", in_force=None),
    "baseline is not there": spoilt(comparison={"baseline": 7}),
    "ranking names a layer": spoilt("diff", diff={"ranking": [0]}),
    "rows do not divide": spoilt("diff", diff={"layers": [{"picture": {"rows": 0, "heat": [1]}}]}),
    "differ in length": spoilt(latency={"histogram": {"counts": [1]}}),
    "is not a time": spoilt(processes=[{"rounds": [{"median_ns": None}]}]),
}


@sanitize
@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(nndyno, tmp_path, cause):
    (tmp_path / "bad.json").write_text(BAD_FILES[cause])
    good = write(tmp_path / "good.json", timed())
    for arguments in [("report", good, "bad.json", "-o", "r.html"), ("compare", good, "bad.json")]:
        message = nndyno.refusal(*arguments)
        assert "bad.json" in message and cause in message
    assert not (tmp_path / "r.html").exists()


@sanitize
def test_a_file_from_windows_gives_the_same_page(nndyno, tmp_path):
    text = json.dumps(json.loads(write(tmp_path / "a.json", timed(), failed("dead")).read_text()), indent=1)
    (tmp_path / "b.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert nndyno("report", "a.json", "-o", "-").stdout == nndyno("report", "b.json", "-o", "-").stdout


@sanitize
def test_wrong_usage_is_refused(nndyno, tmp_path):
    result = write(tmp_path / "r.json", timed())
    assert "-o report.html" in nndyno.refusal("report", result)
    assert "would overwrite" in nndyno.refusal("report", result, "-o", result)
    later = write(tmp_path / "later.json", command="dance")
    assert "later.json is a result of 'dance'" in nndyno.refusal("report", later, "-o", "r.html")
    other = write(tmp_path / "other.json", timed(), command="profile")
    assert "same columns" in nndyno.refusal("report", result, other, "--csv", "-")
