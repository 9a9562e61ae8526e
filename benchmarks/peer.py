"""Times Ultralytics' predict call, once for each line on its input. It runs in its own environment.

The weights are random. That spares it every box's post-processing, which favours it.
"""

import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")

if __name__ == "__main__":
    image = np.load(path := Path(sys.argv[1]))
    size = [-(-side // 32) * 32 for side in image.shape[:2]]
    os.chdir(path.parent)
    with redirect_stdout(sys.stderr):
        from ultralytics import YOLO, __version__
        from ultralytics.nn.tasks import OBBModel

        model = YOLO("yolo26n-obb.yaml")
        network = OBBModel("yolo26n-obb.yaml", nc=1, verbose=False)
        network.args, network.task, model.model = model.model.args, "obb", network
        model = YOLO(model.export(format="onnx", imgsz=size, simplify=False), task="obb")
        model.predict(image, imgsz=size, verbose=False)
    print(__version__, flush=True)
    for _ in sys.stdin:
        started = time.perf_counter()
        model.predict(image, imgsz=size, verbose=False)
        print(1000 * (time.perf_counter() - started), flush=True)
