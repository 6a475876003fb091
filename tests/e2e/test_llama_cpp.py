"""Where llama.cpp's builds differ. NNDYNO_LLAMA_CPP names another build than conda-forge's to run these on."""

import re

import pytest

from tests.models import gguf, llama

LLAMA_CPP = f"llama.cpp@{llama.LLAMA_CPP}"
TWICE = ("--new-tokens", 8, "--iterations", 2, "--processes", 1, "--warmup", 0)


@pytest.fixture(autouse=True)
def exports(nndyno):
    llama.lay_out(nndyno)


def flash_attention(nndyno, target):
    (result,) = nndyno.results("generate", "llama.gguf", "--on", target, "--prompt-tokens", 4, *TWICE)
    return result["in_force"]["settings"]["flash_attention"], result["in_force"]["code"]


def test_it_reports_what_auto_chose_and_loads_without_a_mapping(nndyno):
    chosen, code = flash_attention(nndyno, f"{LLAMA_CPP},mmap=false")
    assert chosen == "on" and re.search("use_mmap = false|LLAMA_LOAD_MODE_NONE", code)
    assert flash_attention(nndyno, f"{LLAMA_CPP},fp32")[0] == "off"


def test_a_setting_is_unknown_if_the_log_has_other_words(nndyno, tmp_path):
    (tmp_path / "reworded/lib").mkdir(parents=True)
    (tmp_path / "reworded/include").symlink_to(llama.CONDA_BUILD / "include")
    for file in (llama.CONDA_BUILD / "lib").glob("*.so*"):
        copy = tmp_path / "reworded/lib" / file.name
        if file.is_symlink() or not file.name.startswith("libllama.so"):
            copy.symlink_to(file.readlink() if file.is_symlink() else file)
        else:
            copy.write_bytes(file.read_bytes().replace(b"Flash Attention was auto", b"Quick Attention was auto"))
    chosen, code = flash_attention(nndyno, "llama.cpp@./reworded")
    assert chosen == "unknown" and "FLASH_ATTN_TYPE_AUTO" in code


def test_a_sliding_window_keeps_only_its_tokens_and_never_runs_without_them(nndyno, tmp_path):
    run = ("generate", gguf.gemma3(tmp_path / "gemma.gguf"), "--capacity", 4096, "--depth", 300, *TWICE)
    target = f"{LLAMA_CPP},batch=64"
    window, full = nndyno.results(*run, "--prompt-tokens", 8, "--on", target, "--on", f"{target},swa_full=true")
    cell = 2 * 64 * 2  # a key and a value in float16; the window and a batch take 256 cells
    assert window["generation"]["kv_cache_bytes"] == pytest.approx((5 * 256 + 4096) * cell, rel=0.01)
    assert full["generation"]["kv_cache_bytes"] == pytest.approx(6 * 4096 * cell, rel=0.01)
    assert window["generation"]["tokens"] == full["generation"]["tokens"]
    window, full = nndyno.results(*run, "--prompt-tokens", 300, "--on", target, "--on", f"{target},swa_full=true")
    assert window["generation"]["tokens"] == full["generation"]["tokens"]


@pytest.mark.parametrize(("code", "name", "size"), [(41, "q1_0", 36), (42, "q2_0", 72), (43, "f8_e4m3", 256)])
def test_the_newest_types_have_their_names_and_sizes(nndyno, tmp_path, code, name, size):
    """The sizes of 256 elements are from GGML_QUANT_SIZES in gguf-py."""
    gguf.write(tmp_path / "new.gguf", {}, {"w": ((256,), code, bytes(size))})
    assert nndyno.results("inspect", "new.gguf")[0]["summary"]["weights"] == {name: 256}
    gguf.write(tmp_path / "cut.gguf", {}, {"w": ((256,), code, bytes(size - 1))})
    assert "truncated" in nndyno.results("inspect", "cut.gguf", status=2)[0]["reason"]
