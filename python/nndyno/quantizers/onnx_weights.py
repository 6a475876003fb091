"""Integer weights in blocks of 32. Usage: python THIS FLOAT.onnx OUTPUT.onnx"""

import os
import sys

BITS = 4
EXCLUDE = ()


def main(source: str, output: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # At that level the products are computed in int8, which makes them fast. Each block of the activations
    # then has a scale of its own, so that an outlier spoils little.
    quantizer = MatMulNBitsQuantizer(
        source, bits=BITS, block_size=32, is_symmetric=True, accuracy_level=4, nodes_to_exclude=list(EXCLUDE)
    )
    quantizer.model.replace_gemm_with_matmul()  # it would pass over a Gemm, and so over most of GPT-2
    quantizer.process()
    weights = onnx.load(source, load_external_data=False).graph.initializer
    quantizer.model.save_model_to_file(output, use_external_data_format=any(each.external_data for each in weights))


if __name__ == "__main__":
    main(*sys.argv[1:])
