"""From a checkpoint to a self-describing ONNX file."""

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

from crackdet_ros.training.network import CrackDet
from uav_common.errors import InputError

ONNX_OPSET = 13  # The newest that the TX2's TensorRT 8.2 parses.
_TOLERANCE = 2e-3


def export(network: CrackDet, path: Path, threshold: float | None = None) -> None:
    """Write the model, after checking that it gives what the equivariant network gives."""
    info = replace(network.info, threshold=threshold or network.info.threshold)
    shape = (1, 1, 2 * info.size_multiple_px, 3 * info.size_multiple_px)
    image = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding")
        torch.onnx.export(
            network.export(),
            (image,),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["cells"],
            dynamic_axes={"image": {2: "height", 3: "width"}, "cells": {2: "rows", 3: "columns"}},
            opset_version=ONNX_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, info.to_metadata())
    serialised = model.SerializeToString()

    session = onnxruntime.InferenceSession(serialised, providers=["CPUExecutionProvider"])
    [exported] = session.run(None, {"image": image.numpy()})
    with torch.no_grad():
        expected = network.eval()(image).numpy()
    if not np.allclose(exported, expected, _TOLERANCE, _TOLERANCE):
        raise InputError("the exported model differs from its source; did training diverge?")
    path.write_bytes(serialised)
