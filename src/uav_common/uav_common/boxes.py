"""Oriented boxes in an image."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

_CORNER_SIGNS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class Boxes:
    """One row per box. Pixel centres lie on integers, x points right and y down."""

    centres_px: np.ndarray
    sizes_px: np.ndarray  # Length along the angle, then width across it.
    angles: np.ndarray  # From +x toward +y, so clockwise on screen, in [0, pi).
    scores: np.ndarray
    class_ids: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray | list[list[float]]) -> "Boxes":
        """Build from rows of x, y, length, width, angle, score and class id."""
        table = np.asarray(rows, float).reshape(-1, 7)
        return cls(table[:, :2], table[:, 2:4], table[:, 4], table[:, 5], table[:, 6].astype(int))

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, rows: np.ndarray | list[int]) -> "Boxes":
        return Boxes(*(getattr(self, column.name)[rows] for column in fields(self)))

    def corners_px(self) -> np.ndarray:
        """Return shape (boxes, 4, 2). The first edge runs along the box's length."""
        cos, sin = np.cos(self.angles), np.sin(self.angles)
        axes = np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
        return self.centres_px[:, None] + (_CORNER_SIGNS * self.sizes_px[:, None] / 2) @ axes


def draw_boxes(bgr: np.ndarray, boxes: Boxes) -> np.ndarray:
    """Return a copy of the image with each box outlined and its centre marked."""
    overlay = bgr.copy()
    thickness = max(1, round(max(bgr.shape) / 400))
    outlines = list(np.rint(boxes.corners_px()).astype(np.int32))
    cv2.polylines(overlay, outlines, True, (60, 220, 0), thickness, cv2.LINE_AA)
    for (x, y), length in zip(boxes.centres_px, boxes.sizes_px[:, 0], strict=True):
        radius = int(np.clip(length / 30, 1, 6))
        cv2.circle(overlay, (round(x), round(y)), radius, (40, 40, 255), -1, cv2.LINE_AA)
    return overlay
