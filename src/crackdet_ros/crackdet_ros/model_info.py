"""What an exported model says about itself, stored in its ONNX metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from uav_common.errors import InputError

FORMAT_VERSION = 2  # Version 1 lacked `pad_pictures`.
METADATA_KEY = "crackdet"
PAD = "pad"
TARGET_CLASSES = (PAD, "pillar")

# Log intensity makes contrast independent of exposure; the offset keeps dark noise small.
INPUT_OF_GREY = (2 * np.log((np.arange(256) + 16) / 128)).astype(np.float32)


def is_linear(class_name: str) -> bool:
    """Whether a class's boxes are arbitrary pieces of longer lines, and not whole objects."""
    return "crack" in class_name.lower()


@dataclass(frozen=True)
class ModelInfo:
    classes: tuple[str, ...]
    threshold: float
    stride: int  # Input pixels per output cell.
    size_multiple_px: int  # Input sides must be multiples of this.
    max_side_px: int  # Larger images are shrunk to this; 0 runs at full size.
    ranges: int  # Angle branches.
    pad_pictures: tuple[str, ...] = ()  # As `pad_pictures.to_text` writes them.

    def padded(self, side_px: int) -> int:
        """The least input side that holds this one."""
        return side_px + -side_px % self.size_multiple_px

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"version": FORMAT_VERSION} | asdict(self))}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: str) -> "ModelInfo":
        try:
            values = json.loads(metadata[METADATA_KEY])
            version = values.pop("version")
            if version in range(1, FORMAT_VERSION + 1):
                lists = {key: tuple(v) for key, v in values.items() if isinstance(v, list)}
                return cls(**values | lists)
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError):
            raise InputError(f"{source} was not written by `crackdet export`") from None
        raise InputError(
            f"{source} has model format {version} and this release reads {FORMAT_VERSION}; upgrade"
        )
