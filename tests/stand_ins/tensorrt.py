"""Stands in for TensorRT, with each version's flags. Its engines run their graph on ONNX Runtime.

STAND_IN_TENSORRT sets the version. STAND_IN_BROKEN lists faults: `fp16` or `fp32` for a precision
whose results are wrong, `static` for wrong results on the first profile, and `unbuildable-half`.
"""

import enum
import json
import os
from functools import cache
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
from pycuda import driver

__version__ = os.environ.get("STAND_IN_TENSORRT", "10.3.0")
_major = int(__version__.split(".")[0])
BUILDS, PROFILES_RUN = [], []
ACTIVATION_BYTES = 123_456

NetworkDefinitionCreationFlag = enum.IntEnum(
    "Flag",
    {
        8: {"EXPLICIT_BATCH": 0},
        10: {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1},
        11: {"STRONGLY_TYPED": 0},
    }[_major],
)
BuilderFlag = enum.Enum(
    "BuilderFlag", ["TF32"] + ["FP16", "PREFER_PRECISION_CONSTRAINTS"] * (_major < 11)
)
MemoryPoolType = enum.Enum("MemoryPoolType", ["WORKSPACE"])
if _major >= 10:
    ExecutionContextAllocationStrategy = enum.Enum("Strategy", ["STATIC", "USER_MANAGED"])
TensorIOMode = enum.Enum("TensorIOMode", ["INPUT", "OUTPUT"])
DataType = enum.Enum(
    "DataType",
    {
        "FLOAT": "tensor(float)",
        "HALF": "tensor(float16)",
        "UINT8": "tensor(uint8)",
        "INT32": "tensor(int32)",
    },
)
float32 = DataType.FLOAT
_NUMPY = {"FLOAT": np.float32, "UINT8": np.uint8, "INT32": np.int32}


def _is_broken(fault):
    return fault in os.environ.get("STAND_IN_BROKEN", "").split()


class Logger:
    WARNING = 2

    def __init__(self, severity):
        self.severity = severity


class _Layer:
    num_inputs, precision = 1, None

    def __init__(self, operation, dtype):
        self.operation, self._tensor = operation, SimpleNamespace(dtype=dtype)

    def get_input(self, index):
        return self._tensor

    get_output = get_input

    def set_output_type(self, index, dtype):
        assert dtype == self.precision


def _import_errors(model):
    """As onnx-tensorrt's importers, and the note on kUINT8 in TensorRT's headers, have it."""
    graph = model.graph
    pictures = {
        v.name for v in graph.input if v.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    }
    stored = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if _major < 11 and node.op_type != "Cast" and pictures.intersection(node.input):
            yield f"{node.name}: UINT8 must be converted before any other layer"
        if _major == 8 and node.op_type == "Conv" and not stored.issuperset(node.input[2:]):
            yield f"{node.name}: the bias must be an initializer"
        if _major == 8 and node.op_type == "Shape":
            del node.attribute[:]  # the importer never reads them
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        yield str(error)


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, graph):
        model = onnx.load_from_string(graph)
        errors = list(_import_errors(model))
        self.num_errors, self.get_error = len(errors), errors.__getitem__
        if errors:
            return False
        graph, typed = model.SerializeToString(), onnx.shape_inference.infer_shapes(model).graph
        halves = {
            v.name
            for v in typed.value_info
            if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
        }
        layers = [
            _Layer(n.op_type, DataType.HALF if n.output[0] in halves else float32)
            for n in typed.node
        ]
        vars(self._network).update(
            graph=graph,
            half=bool(halves),
            layers=layers,
            num_layers=len(layers),
            get_layer=layers.__getitem__,
        )
        return True


class _Config:
    def __init__(self):
        self.flags, self.cache, self.shapes = set(), None, []

    def set_memory_pool_limit(self, pool, size):
        assert pool is MemoryPoolType.WORKSPACE

    def set_flag(self, flag):
        self.flags.add(flag.name)

    def add_optimization_profile(self, profile):
        self.shapes.append(profile.shapes)

    def create_timing_cache(self, content):
        return SimpleNamespace(
            content=content, serialize=lambda: (content or __version__.encode()) + b"+"
        )

    def set_timing_cache(self, cache, ignore_mismatch):
        self.cache = cache
        return cache.content.rstrip(b"+") in (b"", __version__.encode())

    def get_timing_cache(self):
        return self.cache


def serialise(graph, shapes, half):
    return (
        json.dumps({"version": __version__, "shapes": shapes, "half": half}).encode()
        + b"\n"
        + graph
    )


class Builder:
    def __init__(self, logger):
        driver.require_context()

    def create_network(self, flags):
        (flag,) = (flag for flag in NetworkDefinitionCreationFlag if flags == 1 << flag)
        return SimpleNamespace(strongly_typed=flag.name == "STRONGLY_TYPED")

    def create_builder_config(self):
        return _Config()

    def create_optimization_profile(self):
        shapes = {}
        return SimpleNamespace(
            shapes=shapes, set_shape=lambda name, *three: shapes.update({name: three})
        )

    def build_serialized_network(self, network, config):
        assert not (network.strongly_typed and config.flags)
        BUILDS.append((network, config))
        if not hasattr(network, "graph") or (network.half and _is_broken("unbuildable-half")):
            return None
        return serialise(network.graph, config.shapes, network.half)


class Runtime:
    def __init__(self, logger):
        driver.require_context()

    def deserialize_cuda_engine(self, serialised):
        header, graph = serialised.split(b"\n", 1)
        header = json.loads(header)
        return _Engine(header, graph) if header["version"] == __version__ else None


@cache
def _session(graph):
    return onnxruntime.InferenceSession(graph)


@cache
def _output_shapes(session, inputs):
    blank = {name: np.zeros(shape, dtype) for name, shape, dtype in inputs}
    return {
        o.name: result.shape
        for o, result in zip(session.get_outputs(), session.run(None, blank), strict=True)
    }


class _Engine:
    def __init__(self, header, graph):
        self.profiles, self.session = header["shapes"], _session(graph)
        self.num_optimization_profiles = len(self.profiles)
        self.broken = _is_broken("fp16" if header["half"] else "fp32")
        if _major < 11:
            self.device_memory_size = ACTIVATION_BYTES
            self.create_execution_context_without_device_memory = lambda: _Context(self)
        if _major >= 10:
            self.device_memory_size_v2 = ACTIVATION_BYTES
        self.types = {
            t.name: DataType(t.type) for t in self.session.get_outputs() + self.session.get_inputs()
        }
        self.num_io_tensors = len(self.types)

    def get_tensor_name(self, index):
        return list(self.types)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self.profiles[0] else TensorIOMode.OUTPUT

    def get_tensor_dtype(self, name):
        return self.types[name]

    def get_tensor_profile_shape(self, name, profile):
        return self.profiles[profile][name]

    def create_execution_context(self, strategy=None):
        context = _Context(self)
        if strategy is None or strategy.name == "STATIC":  # enough for the largest profile
            context.device_memory = int(driver.mem_alloc(ACTIVATION_BYTES))
        return context


class _Context:
    def __init__(self, engine):
        self._engine, self._shapes, self._addresses = engine, {}, {}

    def set_device_memory(self, address, size):
        assert _major >= 10
        assert size >= ACTIVATION_BYTES
        self.device_memory = address

    def set_optimization_profile_async(self, profile, stream):
        self._profile = profile
        return True

    def _dtype(self, name):
        return _NUMPY[self._engine.types[name].name]

    def set_input_shape(self, name, shape):
        smallest, _, largest = np.array(self._engine.profiles[self._profile][name])
        self._shapes[name] = tuple(shape)
        return bool((smallest <= shape).all() and (largest >= shape).all())

    def get_tensor_shape(self, name):
        inputs = tuple((key, shape, self._dtype(key)) for key, shape in self._shapes.items())
        return self._shapes.get(name) or _output_shapes(self._engine.session, inputs)[name]

    def set_tensor_address(self, name, address):
        assert type(address) is int
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        driver.require_context()
        assert len(driver.MEMORY[self.device_memory]) >= ACTIVATION_BYTES
        PROFILES_RUN.append(self._profile)
        broken = self._engine.broken or (self._profile == 0 and _is_broken("static"))
        shapes, addresses = dict(self._shapes), dict(self._addresses)

        def tensor(name, shape):
            memory = driver.MEMORY[addresses[name]].view(self._dtype(name))
            return memory[: np.prod(shape)].reshape(shape)

        def execute():
            session = self._engine.session
            results = session.run(None, {name: tensor(name, size) for name, size in shapes.items()})
            for output, result in zip(session.get_outputs(), results, strict=True):
                tensor(output.name, result.shape)[:] = result * (1.03 if broken else 1)

        stream.queue.append(execute)
        return True
