"""One of ai-edge-quantizer's recipes, with float inputs and outputs. Usage: python THIS FLOAT.tflite OUTPUT.tflite

A static recipe's ranges are those in ranges.json, beside this. Without it, they come from the folder `calibration`.
"""

import json
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import algorithm_manager, qtyping, quantizer, recipe
from ai_edge_quantizer.utils import calibration_utils

RECIPE = "dynamic_wi8_afp32"


def add_signature(model: schema.ModelT) -> None:
    """Calibration needs one, and older files have none."""
    graph = model.subgraphs[0]
    ends = [[schema.TensorMapT(graph.tensors[i].name, i) for i in side] for side in (graph.inputs, graph.outputs)]
    model.signatureDefs = [schema.SignatureDefT(*ends, b"serving_default")]


def main(source: str, output: str) -> None:
    model = flatbuffer_utils.read_model(source)
    if not model.signatureDefs:
        add_signature(model)
    maker = quantizer.Quantizer(flatbuffer_utils.convert_object_to_bytearray(model), getattr(recipe, RECIPE)())
    for end in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
        maker.update_quantization_recipe(".*", end, algorithm_key=algorithm_manager.AlgorithmName.NO_QUANTIZE)
    saved = Path(__file__).with_name("ranges.json")
    if maker.need_calibration and not saved.exists():
        calibration = saved.with_name("calibration")
        names = (calibration / "inputs.txt").read_text().splitlines()
        folders = sorted(calibration.glob("[0-9]*"))
        samples = [{name: np.load(each / f"{i}.npy") for i, name in enumerate(names)} for each in folders]
        found = maker.calibrate({model.signatureDefs[0].signatureKey.decode(): samples})
        saved.write_text(json.dumps(found, default=lambda array: array.tolist()))
    ranges = calibration_utils.load_calibration_results(str(saved))[0] if maker.need_calibration else None
    maker.quantize(ranges, enable_progress_report=False).export_model(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
