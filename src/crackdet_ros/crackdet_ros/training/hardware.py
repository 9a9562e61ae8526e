"""Where training runs: the device, its precision, and the other processes under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from uav_common.errors import InputError

_PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: torch.dtype
    rank: int
    processes: int

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, mixed)


@contextmanager
def hardware(device_name: str = "auto", precision_name: str = "auto") -> Iterator[Hardware]:
    on_gpu = device_name == "cuda" or (device_name == "auto" and torch.cuda.is_available())
    if on_gpu and not torch.cuda.is_available():
        raise InputError("this torch sees no GPU; install a CUDA build, or use --device cpu")
    device = torch.device("cpu")
    if on_gpu:
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        fastest = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    else:  # Without the instructions for it, bf16 is several times slower than fp32.
        fastest = "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
    precision = _PRECISIONS[fastest if precision_name == "auto" else precision_name]
    if not distributed.is_torchelastic_launched():
        yield Hardware(device, precision, 0, 1)
        return
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield Hardware(device, precision, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
