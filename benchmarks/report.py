"""How long a report of 1,000 results takes to write, and to open in Chromium with every chart drawn."""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks._common import PROGRAM, cost_of, nndyno
from benchmarks.verdicts import chain


def multiplied(document: dict[str, Any], path: Path, count: int = 1000) -> Path:
    """Real results, again and again under other names."""
    results = document["results"]
    copies = [{**result, "name": f"model_{i}"} for i in range(count // len(results)) for result in results]
    path.write_text(json.dumps({**document, "results": copies}))
    return path


def seconds_to_open(browser: Any, file: Path) -> float:
    from tests.browser import show

    page = browser.new_page()
    start = time.perf_counter()
    show(page, file)
    seconds = time.perf_counter() - start
    assert page.locator("svg[role=img]").count() > 0
    page.close()
    return seconds


def main() -> None:
    from tests.browser import chromium  # which `all` does without

    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        run = (chain(folder / "net.onnx", 50), "--on", "onnxruntime", "--on", "openvino")
        bench = multiplied(nndyno("bench", *run), folder / "bench.json")
        suite = multiplied(nndyno("suite", *run), folder / "suite.json")
        commands = {"bench": ["report", bench], "suite": ["report", suite], "compare": ["compare", bench, bench]}
        for name, command in commands.items():
            file = folder / f"{name}.html"
            cost = cost_of(PROGRAM, *command, "--html", file)
            seconds = statistics.median(seconds_to_open(browser, file) for _ in range(3))
            print(
                f"{name}: {file.stat().st_size / 1e6:.1f} MB, written in {cost.seconds:.2f} s, opens in {seconds:.2f} s"
            )


if __name__ == "__main__":
    main()
