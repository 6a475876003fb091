"""What a quantised model must keep, as tests. Run them with `pytest test_quantized.py`."""

import nndyno

FLOAT = "hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
INT8 = "hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"
SENTENCES = [
    "The moon makes the tides.",
    "Our train was an hour late again.",
    "Add the flour slowly, and stir until the sauce is thick.",
    "Which of these phones has the better battery?",
]


def test_it_gives_nearly_the_same_embeddings() -> None:
    run = nndyno.eval(FLOAT, INT8, task="embed", inputs=SENTENCES, min_accuracy="97%")
    assert run.passed, run


def test_it_fits_in_memory() -> None:
    run = nndyno.bench(INT8, inputs=SENTENCES, max_memory="100MB", iterations=12, processes=3)
    assert run.passed, run
