"""Int8 weights, with activations quantised as the model runs. Usage: python THIS FLOAT.onnx OUTPUT.onnx"""

import os
import sys

SEVEN_BITS = False  # an x86 CPU without VNNI overflows on all eight
EXCLUDE = ()


def main(source: str, output: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    from onnxruntime import quantization

    weights = onnx.load(source, load_external_data=False).graph.initializer
    quantization.quantize_dynamic(
        onnx.load(source),  # given a path, it would write beside it
        output,
        op_types_to_quantize=["MatMul", "Attention", "LSTM"],  # not Conv: ConvInteger is slower than float
        nodes_to_exclude=list(EXCLUDE),
        per_channel=True,
        reduce_range=SEVEN_BITS,
        use_external_data_format=any(weight.external_data for weight in weights),
        extra_options={"EnableSubgraph": True, "DefaultTensorType": onnx.TensorProto.FLOAT},
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
