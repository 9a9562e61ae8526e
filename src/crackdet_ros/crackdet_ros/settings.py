"""The detector's settings, and the detector that they describe."""

from dataclasses import dataclass

from crackdet_ros.detector import RUNTIMES, Detector
from uav_common.settings import Settings, setting


@dataclass(frozen=True)
class DetectorSettings(Settings):
    model: str = setting("targets", "", "`targets`, `cracks` or an ONNX file")
    runtime: str = setting("auto", "", "What runs the network", choices=RUNTIMES)
    threshold: float = setting(0.0, "", "Lowest score reported; 0 uses the model's own", (0, 0.999))
    threads: int = setting(1, "", "CPU threads for the network; 0 uses every core", (0, 256))

    def make_detector(self) -> Detector:
        return Detector(self.model, self.runtime, self.threshold or None, self.threads)
