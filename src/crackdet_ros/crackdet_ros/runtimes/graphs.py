"""The forms of a model's graph that the GPU runtimes take."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from crackdet_ros.runtimes.cpu import open_session


def folded(path: Path) -> bytes:
    """The graph with its constant parts worked out.

    torch exports each padding's size as a small program on a matrix, and TensorRT 8.2 computes
    sizes only from vectors.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Higher levels bring in operators that only ONNX Runtime has.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options.optimized_model_filepath = file.name
        open_session(path, options)
        return Path(file.name).read_bytes()


def in_fp16(folded_graph: bytes) -> bytes:
    """The same graph computing in FP16, between an FP32 input and output."""
    import onnx

    model = onnx.load_from_string(folded_graph)
    graph, types = model.graph, onnx.TensorProto
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for weights in graph.initializer:
        if weights.data_type == types.FLOAT and weights.name not in scales:
            values = onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(values, weights.name))
    inner = {"image": "image_fp16", "cells": "cells_fp16"}
    for node in graph.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    graph.node.insert(0, onnx.helper.make_node("Cast", ["image"], ["image_fp16"], to=types.FLOAT16))
    graph.node.append(onnx.helper.make_node("Cast", ["cells_fp16"], ["cells"], to=types.FLOAT))
    del graph.value_info[:]
    return model.SerializeToString()
