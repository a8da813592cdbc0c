"""A stereo camera as calibrated, and as the ideal pair that rectification turns it into."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Lens:
    matrix: np.ndarray
    distortion: np.ndarray  # in OpenCV's order: k1 k2 p1 p2 k3 k4 k5 k6

    @staticmethod
    def of(
        fx: float, fy: float, cx: float, cy: float, distortion: tuple[float, ...] = (0,) * 5
    ) -> "Lens":
        return Lens(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]), np.array(distortion, float))


@dataclass(frozen=True, eq=False)
class StereoRig:
    """A point x in the left camera's frame is at rotation @ x + translation_mm in the right's."""

    size: tuple[int, int]  # of one eye: width, height
    left: Lens
    right: Lens
    rotation: np.ndarray
    translation_mm: np.ndarray

    @staticmethod
    def ideal(size: tuple[int, int], lens: Lens, baseline_mm: float) -> "StereoRig":
        return StereoRig(size, lens, lens, np.eye(3), np.array([-baseline_mm, 0.0, 0.0]))

    @cached_property
    def rectified(self) -> "RectifiedPair":
        left_turn, right_turn, *_ = cv2.stereoRectify(
            self.left.matrix,
            self.left.distortion,
            self.right.matrix,
            self.right.distortion,
            self.size,
            self.rotation,
            self.translation_mm.reshape(3, 1),
        )
        (_, _, cx), (_, focal, cy), _ = self.left.matrix
        return RectifiedPair(
            RectifiedEye(self.left, left_turn, focal, (cx, cy)),
            RectifiedEye(self.right, right_turn, focal, (cx, cy)),
            float(np.linalg.norm(self.translation_mm)),
        )


@dataclass(frozen=True)
class Window:
    """A rectangle of rectified pixels. It may reach outside the picture."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class RectifiedEye:
    lens: Lens
    turn: np.ndarray  # from the real camera's frame to the ideal one's
    focal_px: float
    centre_px: tuple[float, float]

    def _matrix(self, left: float = 0, top: float = 0) -> np.ndarray:
        cx, cy = self.centre_px
        return Lens.of(self.focal_px, self.focal_px, cx - left, cy - top).matrix

    def points(self, raw_px: np.ndarray) -> np.ndarray:
        """Where (n, 2) pixels of the raw picture lie once rectified."""
        if not raw_px.size:
            return raw_px
        flat = raw_px.reshape(-1, 1, 2).astype(float)
        moved = cv2.undistortPoints(
            flat, self.lens.matrix, self.lens.distortion, R=self.turn, P=self._matrix()
        )
        return moved.reshape(raw_px.shape)

    def raw_points(self, rectified_px: np.ndarray) -> np.ndarray:
        if not rectified_px.size:
            return rectified_px
        rays, still = self.rays(rectified_px.reshape(-1, 2)), np.zeros(3)
        moved = cv2.projectPoints(rays, still, still, self.lens.matrix, self.lens.distortion)[0]
        return moved.reshape(rectified_px.shape)

    def rays(self, rectified_px: np.ndarray) -> np.ndarray:
        """In the real camera's frame, each with a rectified depth of 1."""
        return (rectified_px - self.centre_px) / self.focal_px @ self.turn[:2] + self.turn[2]

    def scaled(self, scale: float) -> "RectifiedEye":
        """For pictures resized by this factor."""
        shift = (scale - 1) / 2  # pixels count from their centres
        resize = Lens.of(scale, scale, shift, shift).matrix
        cx, cy = np.multiply(self.centre_px, scale) + shift
        lens = Lens(resize @ self.lens.matrix, self.lens.distortion)
        return RectifiedEye(lens, self.turn, self.focal_px * scale, (cx, cy))

    def picture(self, raw: np.ndarray, window: Window, outside: int = 0) -> np.ndarray:
        """One window of the rectified picture, which costs far less than all of it."""
        maps = cv2.initUndistortRectifyMap(
            self.lens.matrix,
            self.lens.distortion,
            self.turn,
            self._matrix(window.left, window.top),
            (window.width, window.height),
            cv2.CV_32FC1,
        )
        return cv2.remap(raw, *maps, cv2.INTER_LINEAR, borderValue=(outside,) * 3)


@dataclass(frozen=True, eq=False)
class RectifiedPair:
    left: RectifiedEye
    right: RectifiedEye
    baseline_mm: float

    @property
    def depth_times_disparity(self) -> float:
        """Divide by a depth in millimetres for its disparity in pixels, or the other way round."""
        return self.left.focal_px * self.baseline_mm

    def scaled(self, scale: float) -> "RectifiedPair":
        return RectifiedPair(self.left.scaled(scale), self.right.scaled(scale), self.baseline_mm)

    def triangulate(self, rectified_px: np.ndarray, disparity_px: np.ndarray) -> np.ndarray:
        """Millimetres in the real left camera's frame: x right, y down, z forward."""
        return self.left.rays(rectified_px) * (self.depth_times_disparity / disparity_px)[..., None]
