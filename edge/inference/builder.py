"""ONNX graphs to serialised engines, on TensorRT 8.6, 10 and 11."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from edge.core.files import write_atomically
from edge.inference.half_precision import to_half_precision
from edge.inference.networks import MAX_SEARCH_PX, Network, Shapes
from edge.inference.portable import make_portable
from edge.inference.runner import InferenceError

WORKSPACE_BYTES = 2**30


@dataclass(frozen=True)
class Profile:
    """An engine takes any shape from `smallest` to `largest`, and `usual` as a static one."""

    smallest: Shapes
    usual: Shapes
    largest: Shapes

    @staticmethod
    def around(network: Network, usual: Shapes) -> "Profile":
        largest = network.input_shapes(network.max_height, network.max_width, MAX_SEARCH_PX)
        return Profile(network.input_shapes(1, 1, 1), usual, largest)


def _hold_to_graph_types(trt: Any, network: Any, config: Any) -> None:
    """Without strong typing, the FP16 flag would let the builder round coordinates too."""
    config.set_flag(trt.BuilderFlag.FP16)
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    for layer in map(network.get_layer, range(network.num_layers)):
        tensors = [layer.get_output(0), *([layer.get_input(0)] if layer.num_inputs else [])]
        if all(tensor.dtype == trt.float32 for tensor in tensors):
            layer.precision = trt.float32
            layer.set_output_type(0, trt.float32)


def build_engine(
    trt: Any, logger: Any, graph: Path, profile: Profile, half: bool, timing_cache: Path
) -> bytes:
    """`trt` is the TensorRT module, whose flags tell its versions apart."""
    flags = trt.NetworkDefinitionCreationFlag
    strongly_typed = hasattr(flags, "STRONGLY_TYPED")
    builder = trt.Builder(logger)
    network = builder.create_network(
        1 << int(flags.STRONGLY_TYPED if strongly_typed else flags.EXPLICIT_BATCH)
    )
    model = onnx.load(graph)
    make_portable(model, graph.stem)  # cropstand 0.1.0 exported graphs without this step
    parser = trt.OnnxParser(network, logger)
    if not parser.parse((to_half_precision(model) if half else model).SerializeToString()):
        causes = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise InferenceError(f"{graph}: TensorRT cannot parse it: {causes}")

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if half and not strongly_typed:
        _hold_to_graph_types(trt, network, config)
    for smallest, largest in ((profile.usual, profile.usual), (profile.smallest, profile.largest)):
        shapes = builder.create_optimization_profile()
        for name, usual in profile.usual.items():
            shapes.set_shape(name, smallest[name], usual, largest[name])
        config.add_optimization_profile(shapes)

    timings = config.create_timing_cache(
        timing_cache.read_bytes() if timing_cache.exists() else b""
    )
    if timings is None or not config.set_timing_cache(timings, False):
        # It is damaged, or comes from another GPU or TensorRT.
        timings = config.create_timing_cache(b"")
        config.set_timing_cache(timings, False)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise InferenceError(f"{graph}: TensorRT cannot build it (its log above says why)")
    write_atomically(timing_cache, bytes(config.get_timing_cache().serialize()))
    return bytes(engine)
