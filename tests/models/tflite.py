"""Small TFLite models for the tests. Each builder writes `path` and returns it."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def table(kind, **fields):
    """Any of the schema's tables, such as table("AddOptions", fusedActivationFunction=1)."""
    made = getattr(schema, f"{kind}T")()
    for field, value in fields.items():
        assert hasattr(made, field), field
        setattr(made, field, value)
    return made


class Model:
    """Add tensors and operators, end each subgraph with `finish`, then `save`."""

    def __init__(self):
        self.model = table("Model", version=3, buffers=[table("Buffer")], operatorCodes=[], subgraphs=[])
        self.model.signatureDefs = []
        self.tensors, self.operators, self.codes = [], [], []

    def tensor(self, name, shape, dtype=np.float32, data=None, scale=None, zero_point=0, variable=False):
        """A dimension of -1 is dynamic. `dtype` may be `str`. Returns the tensor's index."""
        kind = "STRING" if dtype is str else np.dtype(dtype).name.upper()
        tensor = table("Tensor", name=name, type=getattr(schema.TensorType, kind), isVariable=variable, hasRank=True)
        tensor.shape = [1 if size == -1 else size for size in shape]
        if -1 in shape:
            tensor.shapeSignature = list(shape)
        if scale is not None:
            tensor.quantization = table("QuantizationParameters", scale=[scale], zeroPoint=[zero_point])
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(table("Buffer", data=np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)))
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def constant(self, name, array, **quantization):
        return self.tensor(name, array.shape, array.dtype, array, **quantization)

    def operator(self, kind, inputs, outputs, options=None):
        """`kind` is a builtin's name, such as "ADD"; any other name makes a custom operator."""
        if kind not in self.codes:
            self.codes.append(kind)
            builtin = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
            code = table("OperatorCode", builtinCode=builtin, deprecatedBuiltinCode=min(builtin, 127))
            code.customCode = kind if builtin == schema.BuiltinOperator.CUSTOM else None
            self.model.operatorCodes.append(code)
        operator = table("Operator", opcodeIndex=self.codes.index(kind), inputs=inputs, outputs=outputs)
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.operators.append(operator)

    def finish(self, inputs, outputs, signature=None):
        """With a `signature`, `inputs` and `outputs` map its names to tensors; without, they are lists."""
        if signature is not None:
            ins, outs = (
                [table("TensorMap", name=name, tensorIndex=index) for name, index in sorted(named.items())]
                for named in (inputs, outputs)
            )
            definition = table("SignatureDef", signatureKey=signature, inputs=ins, outputs=outs)
            definition.subgraphIndex = len(self.model.subgraphs)
            self.model.signatureDefs.append(definition)
            inputs, outputs = list(inputs.values()), list(outputs.values())
        graph = table("SubGraph", tensors=self.tensors, operators=self.operators, inputs=inputs, outputs=outputs)
        self.model.subgraphs.append(graph)
        self.tensors, self.operators = [], []
        return self

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def add(path, shape=(1, 4), dtype=np.float32, **quantization):
    """sum = a + b"""
    model = Model()
    a, b, total = (model.tensor(name, shape, dtype, **quantization) for name in ("a", "b", "sum"))
    model.operator("ADD", [a, b], [total], table("AddOptions"))
    return model.finish([a, b], [total]).save(path)


def unary(path, kind, dtype=np.float32, shape=(4,)):
    """y = kind(x), for a builtin that needs no options, or a custom operator."""
    model = Model()
    x, y = model.tensor("x", shape, dtype), model.tensor("y", shape, dtype)
    model.operator(kind, [x], [y])
    return model.finish([x], [y]).save(path)


def identity(path, dtype, shape):
    """y = x, by a reshape."""
    model = Model()
    x, y = model.tensor("x", shape, dtype), model.tensor("y", shape, dtype)
    model.operator("RESHAPE", [x, model.constant("shape", np.array(shape, np.int32))], [y])
    return model.finish([x], [y]).save(path)


def dense(path, width=64, layers=2, batch=1, seed=0, then=None):
    """y = `layers` of FULLY_CONNECTED with ReLU on x, with onnx.dense's weights. `then` is a last unary builtin."""
    random = np.random.default_rng(seed)
    model = Model()
    last = x = model.tensor("x", (batch, width))
    for i in range(layers):
        weights = random.normal(0, (2 / width) ** 0.5, (width, width)).astype(np.float32)
        inputs = [last, model.constant(f"weights_{i}", weights.T), -1]
        last = model.tensor(f"hidden_{i}", (batch, width))
        model.operator("FULLY_CONNECTED", inputs, [last], table("FullyConnectedOptions", fusedActivationFunction=1))
    if then is not None:
        model.operator(then, [last], [last := model.tensor("y", (batch, width))])
    model.tensors[last].name = "y"
    return model.finish([x], [last]).save(path)


def convolution(path, size=16, channels=8, seed=0):
    """y = a 3x3 CONV_2D of x, with seeded weights."""
    model = Model()
    x, y = (model.tensor(name, (1, size, size, channels)) for name in "xy")
    weights = np.random.default_rng(seed).normal(0, 0.1, (channels, 3, 3, channels)).astype(np.float32)
    inputs = [x, model.constant("weights", weights), model.constant("bias", np.zeros(channels, np.float32))]
    model.operator("CONV_2D", inputs, [y], table("Conv2DOptions", strideW=1, strideH=1))
    return model.finish([x], [y]).save(path)


def nonzero(path, size=6):
    """The indices of x's non-zero elements: an output whose shape depends on the data."""
    model = Model()
    x, indices = model.tensor("x", (size,)), model.tensor("indices", (-1, 1), np.int64)
    model.operator("WHERE", [x], [indices])
    return model.finish([x], [indices]).save(path)


def signatures(path):
    """The signatures `add` and `subtract`, from `right` and `left`, in that order, to `result`."""
    model = Model()
    for signature, kind in (("add", "ADD"), ("subtract", "SUB")):
        left, right, result = (model.tensor(f"{signature}_{name}:0", (2,)) for name in ("left", "right", "result"))
        model.operator(kind, [left, right], [result], table(f"{kind.title()}Options"))
        model.finish({"right": right, "left": left}, {"result": result}, signature)
    return model.save(path)


def accumulator(path, width=4):
    """total = the sum of every x so far, kept in the variable tensor of an RNN."""
    model = Model()
    x, total = model.tensor("x", (1, width)), model.tensor("total", (1, width))
    one = model.constant("one", np.eye(width, dtype=np.float32))
    bias = model.constant("bias", np.zeros(width, np.float32))
    state = model.tensor("state", (1, width), variable=True)
    model.operator("RNN", [x, one, one, bias, state], [total], table("RNNOptions"))
    return model.finish([x], [total]).save(path)
