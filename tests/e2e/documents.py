"""Result documents with known figures."""

import json
import statistics

import numpy as np

SPREAD = (0.99, 0.995, 1, 1.005, 1.01)


def timed(name="net", ms=1.0, *, target="litert:xnnpack", load_ms=5.0, megabytes=50.0, spread=SPREAD, **more):
    """A result of bench, with a process for each factor in `spread`."""
    times = [ms * 1e6 * factor for factor in spread]
    processes = [
        {
            "load_ns": int(load_ms * 1e6 * factor),
            "compile_ns": 0,
            "memory": {"peak_bytes": int(megabytes * 1e6 * factor)},
            "rounds": [{"at_ns": i * 10**7, "count": 10, "median_ns": time, "mean_ns": time}],
        }
        for i, (factor, time) in enumerate(zip(spread, times, strict=True))
    ]
    latency = {
        "median_ns": statistics.median(times),
        "mean_ns": statistics.mean(times),
        "min_ns": min(times),
        "max_ns": max(times),
        "count": 10 * len(times),
        "histogram": {"values_ns": sorted(map(int, times)), "counts": [10] * len(times)},
    }
    runtime, accelerator = target.split(",")[0].split(":")
    return {
        "name": name,
        "target": target,
        "device": "local",
        "status": "ok",
        "model": {"source": name, "sha256": "a" * 64},
        "runtime": {"name": runtime, "version": "1.0", "threads": 1},
        "in_force": {"accelerator": accelerator},
        "latency": latency,
        "costs": {"load_ns": load_ms * 1e6, "compile_ns": 0},
        "processes": processes,
        **more,
    }


def failed(name="net", status="crashed", target="litert"):
    return {"name": name, "target": target, "device": "local", "status": status, "reason": "it went wrong"}


def write(path, *results, command="bench", minute=0, cpu="Fast CPU", **more):
    path.parent.mkdir(exist_ok=True)
    document = {"schema": 1, "command": command, "started": f"2026-01-01T10:{minute:02}:00Z", "results": results}
    path.write_text(json.dumps({**document, "devices": [{"name": "local", "before": {"cpu": cpu}}], **more}))
    return path


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
