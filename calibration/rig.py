"""A stereo camera as calibrated, and as the ideal pair that rectification turns it into."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

# What turning a picture clockwise by a quarter does to its camera's frame.
QUARTER_TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])

Eyes = tuple[np.ndarray, np.ndarray]  # the left picture and the right


@dataclass(frozen=True, eq=False)
class Lens:
    matrix: np.ndarray
    distortion: np.ndarray  # in OpenCV's order: k1 k2 p1 p2 k3 k4 k5 k6

    @staticmethod
    def of(
        fx: float, fy: float, cx: float, cy: float, distortion: tuple[float, ...] = (0,) * 5
    ) -> "Lens":
        return Lens(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]), np.array(distortion, float))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Where (n, 3) points in its camera's frame lie in its raw picture."""
        still = np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, self.distortion)[0][:, 0]

    def turned(self, height: int) -> "Lens":
        """For its pictures, of this height, turned clockwise by a quarter."""
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tilt_x, tilt_y = np.pad(
            self.distortion, (0, 14 - len(self.distortion))
        )
        turned = k1, k2, p2, -p1, k3, k4, k5, k6, -s3, -s4, s1, s2, -tilt_y, tilt_x
        return Lens.of(fy, fx, height - 1 - cy, cx, turned[: len(self.distortion)])

    def scaled(self, scale: float) -> "Lens":
        """For its pictures resized by this factor."""
        shift = (scale - 1) / 2  # pixels count from their centres
        return Lens(Lens.of(scale, scale, shift, shift).matrix @ self.matrix, self.distortion)


@dataclass(frozen=True, eq=False)
class StereoRig:
    """A point x in the left camera's frame is at rotation @ x + translation_mm in the right's."""

    size: tuple[int, int]  # of one eye: width, height
    left: Lens
    right: Lens
    rotation: np.ndarray
    translation_mm: np.ndarray
    # The camera matrices of pictures that other software has rectified, where the file has them.
    projections: tuple[np.ndarray, np.ndarray] | None = None
    # The camera's larger modes, if its pictures of this size could have been shrunk from them.
    larger_modes: tuple["StereoRig", ...] = ()

    @staticmethod
    def ideal(size: tuple[int, int], lens: Lens, baseline_mm: float) -> "StereoRig":
        return StereoRig(size, lens, lens, np.eye(3), np.array([-baseline_mm, 0.0, 0.0]))

    def turned(self, quarters: int) -> "StereoRig":
        """For its pictures turned clockwise."""
        if quarters % 4 == 0:
            return self
        width, height = self.size
        return StereoRig(
            (height, width),
            self.left.turned(height),
            self.right.turned(height),
            QUARTER_TURN @ self.rotation @ QUARTER_TURN.T,
            QUARTER_TURN @ self.translation_mm,
        ).turned(quarters - 1)

    def swapped(self) -> "StereoRig":
        back = self.rotation.T
        return StereoRig(self.size, self.right, self.left, back, -back @ self.translation_mm)

    def _rectify(self) -> tuple:
        return cv2.stereoRectify(
            self.left.matrix,
            self.left.distortion,
            self.right.matrix,
            self.right.distortion,
            self.size,
            self.rotation,
            self.translation_mm.reshape(3, 1),
            alpha=0,
        )

    @cached_property
    def for_rectified_pictures(self) -> "StereoRig":
        """Unless the file says otherwise, they are taken to be zoomed until no border shows."""
        left, right = (
            Lens(projection[:, :3].copy(), np.zeros(5))
            for projection in self.projections or self._rectify()[2:4]
        )
        ideal = StereoRig.ideal(self.size, left, float(np.linalg.norm(self.translation_mm)))
        return replace(ideal, right=right)

    @cached_property
    def rectified(self) -> "RectifiedPair":
        """Its baseline runs along rows, so for a portrait camera it lies on its side."""
        across, down, _ = self.translation_mm
        if abs(down) > abs(across):
            quarters = 1 if down > 0 else 3
            level = self.turned(quarters).rectified
            turn = np.linalg.matrix_power(QUARTER_TURN, quarters)
            return replace(
                level,
                left=replace(level.left, lens=self.left, turn=level.left.turn @ turn),
                right=replace(level.right, lens=self.right, turn=level.right.turn @ turn),
            )
        left_turn, right_turn, *_ = self._rectify()
        (_, _, cx), (_, focal, cy), _ = self.left.matrix
        return RectifiedPair(
            RectifiedEye(self.left, left_turn, focal, (cx, cy)),
            RectifiedEye(self.right, right_turn, focal, (cx, cy)),
            float(np.linalg.norm(self.translation_mm)),
            self.size,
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
        rays = self.rays(rectified_px.reshape(-1, 2))
        return self.lens.project(rays).reshape(rectified_px.shape)

    def rays(self, rectified_px: np.ndarray) -> np.ndarray:
        """In the real camera's frame, each with a rectified depth of 1."""
        return (rectified_px - self.centre_px) / self.focal_px @ self.turn[:2] + self.turn[2]

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """The rectified pixels of (n, 3) points in the real camera's frame."""
        turned = points_mm @ self.turn.T
        return turned[:, :2] / turned[:, 2:] * self.focal_px + self.centre_px

    def scaled(self, scale: float) -> "RectifiedEye":
        """For pictures resized by this factor."""
        shift = (scale - 1) / 2  # pixels count from their centres
        cx, cy = np.multiply(self.centre_px, scale) + shift
        return RectifiedEye(self.lens.scaled(scale), self.turn, self.focal_px * scale, (cx, cy))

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
    size: tuple[int, int]  # of a rectified picture; a portrait camera's is still the wider way

    @property
    def depth_times_disparity(self) -> float:
        """Divide by a depth in millimetres for its disparity in pixels, or the other way round."""
        return self.left.focal_px * self.baseline_mm

    def scaled(self, scale: float) -> "RectifiedPair":
        size = round(self.size[0] * scale), round(self.size[1] * scale)
        eyes = self.left.scaled(scale), self.right.scaled(scale)
        return RectifiedPair(*eyes, self.baseline_mm, size)

    def triangulate(self, rectified_px: np.ndarray, disparity_px: np.ndarray) -> np.ndarray:
        """Millimetres in the real left camera's frame: x right, y down, z forward."""
        return self.left.rays(rectified_px) * (self.depth_times_disparity / disparity_px)[..., None]
