"""Float16 inside, and float32 at the inputs and outputs. Usage: python THIS FLOAT.onnx OUTPUT.onnx"""

import os
import sys


def main(source: str, output: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    weights = onnx.load(source, load_external_data=False).graph.initializer
    model = OnnxModel(convert_float_to_float16(onnx.load(source), keep_io_types=True))
    model.save_model_to_file(output, use_external_data_format=any(weight.external_data for weight in weights))


if __name__ == "__main__":
    main(*sys.argv[1:])
