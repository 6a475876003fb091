"""Systems that give fewer readings than this one, or are too old for a runtime."""

import platform

from tests.e2e.harness import BUILD, ONCE, fake, warning_codes

MUTE = ("--env", f"LD_PRELOAD={BUILD / 'tests/libmute_system.so'}")


def test_stress_names_the_readings_that_are_missing(nndyno, any_model):
    run = ("stress", any_model, "--on", fake(), "--duration", "50ms")
    (result,) = nndyno.results(*run, *MUTE)
    missing = [each["message"].split(" of ")[1].split(",")[0] for each in result["warnings"]]
    assert missing == ["heap memory", "resident memory", "threads"]
    assert nndyno.results(*run)[0]["warnings"] == []


def test_bench_reports_no_memory_where_it_could_read_none(nndyno, any_model):
    run = ("bench", any_model, "--on", fake(), *ONCE)
    (mute,), (plain,) = nndyno.results(*run, *MUTE), nndyno.results(*run)
    assert "no_reading" in warning_codes(mute) and "no_reading" not in warning_codes(plain)
    assert not mute["costs"].get("memory") and not mute["processes"][0].get("memory") and plain["costs"]["memory"]


def test_a_runtime_for_a_newer_glibc_says_which(nndyno, any_model, tmp_path):
    library, record = tmp_path / "wheel/openvino/libs/libopenvino_c.so", tmp_path / "wheel/openvino-1.dist-info/WHEEL"
    for file in (library, record):
        file.parent.mkdir(parents=True)
    library.write_bytes((BUILD / "tests/adapter-fake.so").read_bytes().replace(b"GLIBC_2.17\0", b"GLIBC_2.97\0"))
    record.write_text("Wheel-Version: 1.0\nTag: cp312-cp312-manylinux_2_99_aarch64\n")
    (result,) = nndyno.results("bench", any_model, "--on", "openvino@wheel", status=3)
    assert result["reason"].startswith(f"cannot load {library}, whose wheel needs glibc 2.99: ")
    assert f"which has glibc {platform.libc_ver()[1]}" in result["reason"]
