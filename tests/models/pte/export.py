"""Rewrites the .pte and .ptd files in this folder, and expected.json with what ExecuTorch's Python API makes of them.

It needs `pip install executorch torch`, which the tests do not.
"""

import json
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.extension.pybindings.portable_lib import _load_for_executorch
from torch.export import Dim, export

FOLDER = Path(__file__).parent
expected = {}


class Function(torch.nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


class Accumulator(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(1, 4))

    def forward(self, x):
        return self.total.add_(x).clone()


def described(value):
    tensor = (
        value if torch.is_tensor(value) else torch.tensor(value, dtype=torch.double if type(value) is float else None)
    )
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "values": tensor.tolist()}


def save(name, methods, inputs, xnnpack=False, dynamic=None, run_on=None, **config):
    methods = methods if isinstance(methods, dict) else {"forward": methods}
    programs = {key: export(module.eval(), inputs, dynamic_shapes=dynamic) for key, module in methods.items()}
    edge = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()] if xnnpack else None)
    program = edge.to_executorch(ExecutorchBackendConfig(**config))
    path, weights = FOLDER / f"{name}.pte", FOLDER / f"{name}.ptd"
    path.write_bytes(program.buffer)
    if config.get("external_constants"):
        program.write_tensor_data_to_file(str(FOLDER))
        (FOLDER / "_default_external_constant.ptd").rename(weights)
    loaded = _load_for_executorch(str(path), str(weights) if weights.exists() else None)
    inputs = run_on or inputs
    for method in methods:
        outputs = loaded.run_method(method, inputs)
        expected[f"{name}:{method}"] = {"inputs": [*map(described, inputs)], "outputs": [*map(described, outputs)]}


def main():
    torch.manual_seed(0)
    pair, row = (torch.randn(1, 4), torch.randn(1, 4)), (torch.randn(1, 8),)
    first, second = torch.nn.Linear(8, 8), torch.nn.Linear(8, 8)
    dense = Function(lambda a, b, x: b(a(x).relu()), first, second)
    save("add", Function(torch.add), pair)
    save("methods", {"forward": Function(torch.add), "subtract": Function(torch.sub)}, pair)
    save("dense", dense, row)
    save("dense_xnnpack", dense, row, xnnpack=True)
    save("partial_xnnpack", Function(lambda a, x: a(x).cumsum(1), first), row, xnnpack=True)
    save("external", dense, row, external_constants=True)
    save("accumulator", Accumulator(), pair[:1], passes=[InitializedMutableBufferPass(["total"])])
    unplanned = MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
    save("unplanned", Function(torch.add), pair, memory_planning_pass=unplanned)
    bounded = {"inputs": ({0: Dim("rows", max=8)},)}
    save("bounded", Function(torch.neg), (torch.randn(4, 2),), dynamic=bounded, run_on=(torch.randn(3, 2),))
    save("nonzero", Function(torch.nonzero), (torch.tensor([0.0, 2, 0, 3, 4, 0]),))
    save("scalars", Function(lambda x, times, scale, flag: (x * times * scale, times)), (pair[0], 3, 0.5, True))
    save("channels_last", Function(torch.neg), (torch.randn(1, 2, 2, 3).to(memory_format=torch.channels_last),))
    dtypes = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.half, torch.double)
    typed = (*(torch.arange(3).to(dtype) for dtype in dtypes), torch.tensor(1.5))
    save("dtypes", Function(lambda *inputs: tuple(x * x for x in inputs)), typed)
    save("channel_means", Function(lambda x: x.mean((2, 3))), (torch.arange(12.0).reshape(1, 3, 2, 2),))
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(case)}" for key, case in expected.items())
    (FOLDER / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
