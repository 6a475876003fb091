"""Int8 weights and activations. Usage: python THIS FLOAT.onnx OUTPUT.onnx

The activations' ranges are those in ranges.json, beside this. Without it, they come from the folder `calibration`.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

SEVEN_BITS = False  # an x86 CPU without VNNI overflows on all eight
ONLY_PRODUCTS = False  # a transformer's other activations have outliers that eight bits cannot hold
EXCLUDE = ()


def weights_after_relu(graph: Any) -> set[str]:
    """Most of a ReLU's values lie far below their peak, so a convolution of them has room for all eight bits."""
    rectified: set[str] = set()
    roomy, others = set(), set()
    for node in graph.node:
        follows = any(name in rectified for name in node.input[:1])
        if node.op_type == "Relu" or (node.op_type == "MaxPool" and follows):
            rectified.add(node.output[0])
        if node.op_type == "Conv" and follows:
            roomy.add(node.input[1])
        else:
            others.update(node.input)
    return (roomy - others) & {weight.name for weight in graph.initializer}


def main(source: str, output: str, scratch: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy as np
    import onnx
    from onnxruntime import quantization

    calibration = Path(__file__).with_name("calibration")
    samples = iter(sorted(calibration.glob("[0-9]*")))

    class Reader:
        def get_next(self) -> dict[str, object] | None:
            sample, names = next(samples, None), (calibration / "inputs.txt").read_text().splitlines()
            return {name: np.load(sample / f"{i}.npy") for i, name in enumerate(names)} if sample else None

    model = onnx.load(source, load_external_data=False)
    large = any(weight.external_data for weight in model.graph.initializer)
    if min(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")) < 13:
        model = onnx.version_converter.convert_version(model, 13)  # the first with a scale for each channel
    onnx.load_external_data_for_model(model, str(Path(source).parent))
    folded = scratch / "folded.onnx"
    quantization.quant_pre_process(model, folded, skip_symbolic_shape=True, save_as_external_data=large)
    model = onnx.load(folded, load_external_data=False)
    for node in model.graph.node:  # so that EXCLUDE can name the parts of a function such as HardSwish
        node.name = node.name or f"{node.op_type}_{node.output[0]}"
    onnx.save(model, folded)
    products = ["MatMul", "Gemm"]
    options = {"MatMulConstBOnly": True, "OpTypesToExcludeOutputQuantization": products}
    eight_bits = {name: [{"axis": 0, "reduce_range": False}] for name in weights_after_relu(model.graph) if SEVEN_BITS}
    quantization.quantize_static(
        folded,
        output,
        Reader(),
        op_types_to_quantize=products if ONLY_PRODUCTS else None,
        nodes_to_exclude=list(EXCLUDE),
        calibration_cache_path=calibration.with_name("ranges.json"),
        per_channel=True,
        reduce_range=SEVEN_BITS,
        activation_type=quantization.QuantType.QUInt8,  # with int8, x86 leaves many convolutions in float
        use_external_data_format=large,
        extra_options=options if ONLY_PRODUCTS else {"TensorQuantOverrides": eight_bits},
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], Path(folder))
