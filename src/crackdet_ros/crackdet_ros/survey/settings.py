"""The surveyor's settings."""

import time
from dataclasses import dataclass
from pathlib import Path

from crackdet_ros.detector import RUNTIMES, Detector
from crackdet_ros.survey.scale import DEFAULT_CLASS_LIMITS_MM, WidthClasses
from crackdet_ros.survey.tracing import require_cracks
from crackdet_ros.survey.widths import SHARPEST_PX
from uav_common.errors import InputError
from uav_common.settings import Settings, setting


@dataclass(frozen=True)
class SurveyorSettings(Settings):
    folder: str = setting("", "", "Where the node saves; if empty, `surveys/` and the time")
    model: str = setting("cracks", "", "`cracks` or an ONNX file")
    runtime: str = setting("auto", "", "What runs the network", choices=RUNTIMES)
    threshold: float = setting(0.0, "", "Lowest score used; 0 uses the model's own", (0, 0.999))
    threads: int = setting(1, "", "CPU threads for the network; 0 uses every core", (0, 256))
    image_transport: str = setting(
        "raw", "", "`raw`, or `compressed` for JPEG and PNG", choices=("raw", "compressed")
    )
    exposure: float = setting(0.002, "s", "The inspection camera's, which sets the blur", (1e-5, 1))
    lens_blur_px: float = setting(
        1.05, "px", "Its blur's sigma, at most; 0.7 if it sharpens its photos", (SHARPEST_PX, 5)
    )
    coarsest_mm_per_px: float = setting(6.0, "mm", "Photos from further are left out", (0.01, 50))
    width_classes_mm: tuple[float, ...] = setting(
        (), "mm", "The limits between width classes; if empty, 0.3, 1 and 3"
    )
    origin: tuple[float, ...] = setting(
        (), "°", "Latitude and longitude of `odom`, for GeoJSON", (-180, 180)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin and (len(self.origin) != 2 or abs(self.origin[0]) > 90):
            raise InputError("origin must be a latitude and a longitude, in that order")
        self.classes  # noqa: B018  It checks them.

    def make_detector(self) -> Detector:
        detector = Detector(self.model, self.runtime, self.threshold or None, self.threads)
        require_cracks(detector)
        return detector

    def new_folder(self) -> Path:
        return Path(self.folder or time.strftime("surveys/%Y%m%d-%H%M%S")).absolute()

    @property
    def classes(self) -> WidthClasses:
        return WidthClasses(self.width_classes_mm or DEFAULT_CLASS_LIMITS_MM)
