"""nndyno.toml."""

import codecs
import re
import shutil

import numpy as np
import pytest

from tests.e2e.harness import BUILD, ROOT, fake, warning_codes
from tests.e2e.repository import Repository
from tests.models import onnx, text

PROJECT = """models = ["net.onnx"]
input = { x = "x.npy" }
on = ["fake,adapter=./fake.so"]
iterations = 2

[bench]
iterations = 3
warmup = 0
no-yardstick = true
compile_cache = false
"""


@pytest.fixture
def project(tmp_path, any_model):
    np.save(tmp_path / "x.npy", np.float32([[1, 2, 3, 4]]))
    shutil.copy(BUILD / "tests/adapter-fake.so", tmp_path / "fake.so")
    (tmp_path / "nndyno.toml").write_text(PROJECT)
    return tmp_path / "nndyno.toml"


@pytest.mark.sanitize
def test_it_gives_the_flags_that_were_not_typed(nndyno, project, tmp_path):
    [result] = nndyno.results("bench", "--save-outputs", "out")
    assert (result["name"], result["latency"]["count"], result.get("cache")) == ("net", 3, None)
    assert "yardstick" not in result["processes"][0]
    assert np.load(tmp_path / "out/0/0.npy").tolist() == [[1, 2, 3, 4]]
    assert nndyno("inspect").stderr == "nndyno: using nndyno.toml for models\n"

    other = onnx.identity(tmp_path / "other.onnx", "float32", [1, 4])
    [result] = nndyno.results("bench", "--iterations", 1, "--on", fake("tag=typed"), other)
    assert (result["name"], result["latency"]["count"], "typed" in result["target"]) == ("other", 1, True)
    assert "using" not in nndyno("inspect", "--", other).stderr
    assert "MODEL is missing" in nndyno.refusal("bench", "--no-config")


@pytest.mark.sanitize
def test_its_paths_are_from_its_own_folder(nndyno, project, tmp_path):
    nndyno.folder = tmp_path / "a/b"
    nndyno.folder.mkdir(parents=True)
    assert nndyno.results("bench", "--config", project)[0]["status"] == "ok"
    assert "MODEL is missing" in nndyno.refusal("bench")  # outside a repository, no folder above is looked in
    (tmp_path / ".git").mkdir()
    assert "using ../../nndyno.toml for models, on, " in nndyno("bench").stderr


@pytest.mark.sanitize
@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_it_is_read_as_windows_saves_it(nndyno, project, mark, encoding):
    project.write_bytes(mark + PROJECT.replace("models", "Models").replace("\n", "\r\n").encode(encoding))
    assert nndyno.results("inspect")[0]["name"] == "net"


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('\nfail-if-slowr = "3%"', "line 2: unknown key 'fail-if-slowr'; did you mean fail-if-slower?"),
        ('[stress]\nfail-if-slower = "3%"', "unknown key 'fail-if-slower' in [stress]"),
        ("[bnech]\nseed = 1", "did you mean bench?"),
        ("max-memory = 200MB", "nndyno.toml, line 1"),
        ("max-memory = 200", "nndyno.toml: max-memory: '200' is not a size"),
        ("seed = [1, 2]", "takes only one"),
        ('offline = "no"', "takes true or false"),
        ("max_time = '1s'\nmax-time = '2s'", "given twice"),
        pytest.param("#" * 70000, "larger than 64 KiB", id="large"),
        pytest.param("a." * 20000 + "a = 1", "1,000 dots", id="deep"),
    ],
)
def test_a_wrong_file_is_refused(nndyno, any_model, tmp_path, content, message):
    (tmp_path / "nndyno.toml").write_text(content)
    assert message in nndyno.refusal("bench", any_model)


def test_the_manuals_example_is_a_gate_that_tells_when_it_changed_itself(nndyno, tmp_path):
    [example] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/project.md").read_text(), re.DOTALL)
    (tmp_path / "models").mkdir()
    text.tokenizer(tmp_path / "models")
    text.encoder(tmp_path / "models/net.onnx")
    (tmp_path / "sentences.txt").write_text("\n".join(text.sentences(4)))
    (tmp_path / "nndyno.toml").write_text("")
    Repository(nndyno).commit()
    (tmp_path / "nndyno.toml").write_text(example)
    document = nndyno.document("bench", "--iterations", 4, "--max-latency", "1m")
    assert (document["settings"]["limit.latency"], document["results"][0]["samples"]["count"]) == ("0.03", 4)
    assert "project_changed" in warning_codes(document)
