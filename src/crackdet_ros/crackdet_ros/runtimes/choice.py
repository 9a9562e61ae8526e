"""The runtimes' interface, and the choice among them."""

import os
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from crackdet_ros.runtimes.cpu import CpuRuntime
from uav_common.errors import InputError

ONBOARD_RUNTIMES = ("auto", "tensorrt", "onnxruntime")
RUNTIMES = (*ONBOARD_RUNTIMES, "torch")
WORKER_VARIABLE = "CRACKDET_WORKER"


class Runtime(Protocol):
    description: str  # Its name, version, precision and device, for the log.

    def run(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the output for each float32 (1, 1, height, width) image. It may read one ahead."""


def open_runtime(name: str, cpu: CpuRuntime, max_side_px: int, offline: bool) -> Runtime:
    """Only `auto` ever settles for the CPU, and the description then says why."""
    if name != "auto":
        return _open(name, cpu, max_side_px)
    if os.environ.get(WORKER_VARIABLE):  # Naming a worker is asking for it.
        return _open("tensorrt", cpu, max_side_px)
    installed = {"tensorrt": find_spec("tensorrt"), "torch": offline and _torch_has_cuda()}
    for candidate in filter(installed.get, installed):
        try:
            return _open(candidate, cpu, max_side_px)
        except InputError as error:
            cpu.description += f" ({error})"
    return cpu


def _open(name: str, cpu: CpuRuntime, max_side_px: int) -> Runtime:
    if name == "onnxruntime":
        return cpu
    from crackdet_ros.runtimes.engines import open_tensorrt
    from crackdet_ros.runtimes.tensorrt_worker import EngineError

    try:
        if name == "tensorrt":
            return open_tensorrt(cpu, max_side_px, os.environ.get(WORKER_VARIABLE))
        if missing := [module for module in ("torch", "onnx") if not find_spec(module)]:
            raise EngineError(f"it needs {' and '.join(missing)}; install the `train` extra")
        from crackdet_ros.runtimes.torch_cuda import TorchRuntime

        return TorchRuntime(cpu, max_side_px)
    except OSError as error:
        raise InputError(f"cannot use {name}: {error}") from None


def _torch_has_cuda() -> bool:
    """Asking torch itself would add seconds to every start."""
    spec = Path("/dev/nvidiactl").exists() and find_spec("torch")
    return bool(spec and (Path(spec.origin or "").parent / "lib" / "libtorch_cuda.so").exists())
