"""Images in, oriented boxes out."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from crackdet_ros.chains import aligned_with_ridge, in_strong_chain
from crackdet_ros.head import candidates, heat_channels, suppress
from crackdet_ros.model_info import INPUT_OF_GREY, PAD, ModelInfo, is_linear
from crackdet_ros.pad_fit import PadFitter
from crackdet_ros.pad_pictures import from_text
from crackdet_ros.sources import MAX_IMAGE_PIXELS, read_image, shrunk
from uav_common.boxes import Boxes
from uav_common.errors import InputError
from uav_common.stamped import Detections, Image

WEIGHTS = Path(__file__).parent / "weights"
SHIPPED_MODELS = ("cracks", "targets")
RUNTIMES = ("auto", "onnxruntime")
TILE_PX = 2048  # Bounds the network's memory; a 1080p frame is still one tile.
TILE_MARGIN_PX = 192  # Over half the receptive field, so tiling does not change the output.


class Detector:
    """A shipped model by name, or an exported ONNX file. `threads` of 0 uses every core."""

    def __init__(
        self,
        model: str | Path = "cracks",
        runtime: str = "auto",
        threshold: float | None = None,
        threads: int = 0,
    ) -> None:
        if runtime not in RUNTIMES:
            raise InputError(f"unknown runtime {runtime!r}; choose from {', '.join(RUNTIMES)}")
        self._session = _open_session(model, threads)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.info = ModelInfo.from_metadata(metadata, str(model))
        self.threshold = self.info.threshold if threshold is None else threshold
        if not 0 < self.threshold < 1:
            raise InputError(f"the threshold must lie between 0 and 1, not {self.threshold}")
        pictures = [from_text(text) for text in self.info.pad_pictures]
        self._fitter = PadFitter(pictures) if pictures else None

    def __call__(self, image: np.ndarray | str | Path, threshold: float | None = None) -> Boxes:
        """Detect in a file, or an 8-bit BGR or grey array. Boxes come best first, in its pixels."""
        grey = to_grey(read_image(Path(image)) if isinstance(image, str | Path) else image)
        small = shrunk(grey, self.info.max_side_px)
        boxes = self._detect(small, threshold or self.threshold)
        boxes = boxes.resized(np.divide(grey.shape, small.shape)[::-1])
        if self._fitter:
            is_pad = boxes.class_ids == self.info.classes.index(PAD)
            pads = self._fitter.refined(grey, boxes.select(is_pad))
            boxes = Boxes.joined([pads, boxes.select(~is_pad)])
        return boxes.select(np.argsort(-boxes.scores, kind="stable"))

    def detect(self, image: Image, threshold: float | None = None) -> Detections:
        boxes = self(image.pixels, threshold)
        return Detections(image.stamp_ns, image.frame, boxes, self.info.classes)

    def _detect(self, grey: np.ndarray, threshold: float) -> Boxes:
        linear = np.array([is_linear(name) for name in self.info.classes])
        rows = candidates(self._run_tiled(grey), self.info.stride, self.info.ranges, threshold)
        votes = Boxes.from_rows(rows)
        boxes = suppress(votes, grey.shape, self.info.stride)
        if not linear.any():
            return boxes
        pieces, objects = (boxes.select(linear[boxes.class_ids] == kind) for kind in (True, False))
        pieces = pieces.select(in_strong_chain(pieces, threshold))
        ridge = votes.select(linear[votes.class_ids])
        return Boxes.joined([aligned_with_ridge(pieces, ridge), objects])

    def _run_tiled(self, grey: np.ndarray) -> np.ndarray:
        if max(grey.shape) <= TILE_PX:
            # A pad's centre may lie past the image's edge.
            return self._run(grey, with_padding=self._fitter is not None)
        stride, core = self.info.stride, TILE_PX - 2 * TILE_MARGIN_PX
        channels = heat_channels(self.info.ranges).start + len(self.info.classes)
        output = np.empty((channels, *(-(-side // stride) for side in grey.shape)), np.float32)
        for y, x in product(*(range(0, side, core) for side in grey.shape)):
            top, left = max(0, y - TILE_MARGIN_PX), max(0, x - TILE_MARGIN_PX)
            reach = core + TILE_MARGIN_PX
            tile = self._run(grey[top : y + reach, left : x + reach])
            inner = tile[:, (y - top) // stride :, (x - left) // stride :]
            cells = np.s_[:, : core // stride, : core // stride]
            output[:, y // stride :, x // stride :][cells] = inner[cells]
        return output

    def _run(self, grey: np.ndarray, with_padding: bool = False) -> np.ndarray:
        bottom, right = (-side % self.info.size_multiple_px for side in grey.shape)
        # Repeating the edge adds no structure; a mirror would draw a second pad or crack.
        padded = cv2.copyMakeBorder(grey, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
        [output] = self._session.run(None, {"image": cv2.LUT(padded, INPUT_OF_GREY)[None, None]})
        if with_padding:
            return output[0]
        rows, columns = (-(-side // self.info.stride) for side in grey.shape)
        return output[0, :, :rows, :columns]


def _open_session(model: str | Path, threads: int) -> onnxruntime.InferenceSession:
    path = WEIGHTS / f"{model}.onnx" if model in SHIPPED_MODELS else Path(model)
    if not path.is_file():
        raise InputError(f"no model {model}; give {', '.join(SHIPPED_MODELS)} or an ONNX file")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning between frames would take a core from the tracker and the planner.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise InputError(f"{path} is not a usable ONNX model: {error}") from None


def to_grey(image: np.ndarray) -> np.ndarray:
    if not isinstance(image, np.ndarray):
        raise InputError(f"expected an image array, got {type(image).__name__}")
    is_image = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))
    if image.dtype != np.uint8 or not is_image or image.size == 0:
        raise InputError(f"expected an 8-bit grey or BGR image, got {image.dtype} {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_IMAGE_PIXELS:
        raise InputError(f"the image has more than {MAX_IMAGE_PIXELS // 10**6} megapixels")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
