"""The detector's settings, and the detector that they describe."""

from dataclasses import dataclass

from crackdet_ros.detector import Detector
from crackdet_ros.runtimes.choice import ONBOARD_RUNTIMES
from uav_common.settings import Settings, setting


@dataclass(frozen=True)
class DetectorSettings(Settings):
    model: str = setting("targets", "", "`targets`, `cracks` or an ONNX file")
    runtime: str = setting("auto", "", "What runs the network", choices=ONBOARD_RUNTIMES)
    threshold: float = setting(0.0, "", "Lowest score reported; 0 uses the model's own", (0, 0.999))
    enabled: bool = setting(True, "", "While false, the node detects and publishes nothing")
    crack_model: str = setting("", "", "A second model for the node to run, such as `cracks`")
    crack_threshold: float = setting(0.0, "", "As `threshold`, for the second model", (0, 0.999))
    image_transport: str = setting(
        "raw", "", "`raw`, or `compressed` for JPEG and PNG", choices=("raw", "compressed")
    )
    threads: int = setting(1, "", "CPU threads for the network; 0 uses every core", (0, 256))

    def make_detector(self, model: str) -> Detector:
        return Detector(model, self.runtime, threads=self.threads)
