"""Integer weights in blocks of 32, for a decoder. Usage: python THIS FLOAT.onnx OUTPUT.onnx"""

import os
import sys

BITS = 4
EXCLUDE = ()


def main(source: str, output: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # At that level the products are computed in int8, which is what makes them fast.
    quantizer = MatMulNBitsQuantizer(
        source, bits=BITS, block_size=32, is_symmetric=True, accuracy_level=4, nodes_to_exclude=list(EXCLUDE)
    )
    quantizer.process()
    quantizer.model.save_model_to_file(output, use_external_data_format=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
