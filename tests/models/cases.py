"""The same few models for every runtime, with inputs and what the runtime's own Python API makes of them."""

import json
from pathlib import Path

import numpy as np

from tests.models import onnx, tflite

RUNTIMES = ["litert", "onnxruntime", "openvino", "executorch"]
PTE = Path(__file__).parent / "pte"


def model(runtime, name, folder, *arguments, **options):
    """A builder's model in the runtime's format. ExecuTorch's are exported beforehand, and take no arguments."""
    if runtime == "executorch":
        return PTE / f"{name}.pte"
    builders, suffix = (tflite, "tflite") if runtime == "litert" else (onnx, "onnx")
    return getattr(builders, name)(folder / f"{name}.{suffix}", *arguments, **options)


def exported_cases():
    """For each "FILE:METHOD" in pte/, its inputs and its outputs."""
    return {
        key: [[np.array(each["values"], each["dtype"]) for each in case[side]] for side in ("inputs", "outputs")]
        for key, case in json.loads((PTE / "expected.json").read_text()).items()
    }


def python_outputs(runtime, path, inputs):
    """On one thread, in float32."""
    if runtime == "litert":
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(str(path), num_threads=1)
        interpreter.allocate_tensors()
        for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], array)
        interpreter.invoke()
        return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
    if runtime == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        return session.run(None, {each.name: array for each, array in zip(session.get_inputs(), inputs, strict=True)})
    import openvino

    properties = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    return list(openvino.Core().compile_model(path, "CPU", properties)(inputs).values())
