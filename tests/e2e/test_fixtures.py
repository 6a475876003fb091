"""What earlier releases stored still opens. tests/unit/result checks that no key of a result is lost."""

import json

import pytest

from tests.e2e.harness import ROOT, schema_validator

STORED = ROOT / "tests/fixtures/schema-1"


@pytest.mark.sanitize
@pytest.mark.parametrize("file", sorted((STORED / "results").glob("*.json")), ids=lambda file: file.stem)
def test_a_result_is_valid_and_is_drawn(nndyno, file):
    document = json.loads(file.read_text())
    schema_validator().validate(document)
    assert document["results"][0]["name"] in nndyno("report", file, "-o", "-").stdout


@pytest.mark.sanitize
def test_a_result_is_compared(nndyno):
    file = STORED / "results/bench.json"
    changes = nndyno.results("compare", file, file, "--fail-if-slower", "3%")
    assert [change["status"] for change in changes] == ["ok", "ok"]


def test_a_dump_is_compared_with_a_new_one(nndyno):
    nndyno("dump", STORED / "net.tflite", "--input", STORED / "x.npy", "-o", "dumps")
    _, result = nndyno.results("diff", STORED / "dump", "dumps/net/litert_xnnpack")
    assert (result["status"], len(result["diff"]["layers"])) == ("ok", 2)


def test_a_recorded_suite_passes(nndyno):
    (result,) = nndyno.results("suite", STORED / "suite", "--complete-input-set")
    assert [(check["passed"], check["error"]["elements"]) for check in result["output_checks"]] == [(True, 12)]
