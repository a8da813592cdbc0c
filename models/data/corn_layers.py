"""Plants rendered once, with their depth, and a canvas on which their leaves interlock."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from edge.core import polylines
from edge.core.images import sample
from edge.corn.depth.curtain import draw_curtain
from edge.corn.detecting.outline import SIZE_PER_LEAF
from models.data.augment import degrade
from models.data.organs import LINE_POINTS, NO_ORGANS, CornPicture, Organs, label
from models.scenes.backdrops import Size
from models.scenes.corn import CornPlant
from models.scenes.mesh import Mesh
from models.scenes.raster import Camera, draw_with_depth, fit_around, warp_layer
from models.scenes.stereo_rig import BASELINE_MM

DEPTH_STEP_MM, ROW_LEVEL, FAR_LEVEL = 10, 128, 255  # depth in a byte
HIDING_LEVELS = 7  # a blade's own folds lie up to this far before its midrib
MIN_SEEN_SHARE = 0.3  # of a leaf, for it to be labelled


@dataclass(frozen=True)
class Layer:
    """One plant or a whole row. Depths are in levels, around its roots."""

    image: np.ndarray  # BGRA, multiplied by its alpha
    levels: np.ndarray
    organs: Organs
    line_levels: np.ndarray  # (organs, LINE_POINTS)
    root_px: np.ndarray
    px_per_mm: float

    @property
    def size_px(self) -> float:
        """Its height, or more if its leaves are long for that, as the pipeline takes it."""
        height = self.root_px[1] - np.quantile(self.organs.lines[:, :, 1].min(1), 0.05)
        longest = polylines.arc_lengths(self.organs.lines[1:]).max()
        return float(max(height, SIZE_PER_LEAF * longest))


def depth_levels(behind_row_mm: np.ndarray) -> np.ndarray:
    return (behind_row_mm / DEPTH_STEP_MM + ROW_LEVEL).clip(1, FAR_LEVEL).astype(np.uint8)


def render_layer(plant: CornPlant | None, lit: Mesh, camera: Camera) -> Layer:
    """`plant` gives the labels, and is None for what is not corn."""
    camera, size = fit_around(lit, camera)
    distance = camera.view(np.zeros(3))[2]
    image, levels = draw_with_depth(lit, camera, size, depth_levels(lit.quads[:, 0, 2]))
    line_depths = []
    for curve in (plant.stem_mm, *plant.midribs_mm) if plant else ():
        along = polylines.arc_lengths(camera.project(curve))
        line_depths.append(np.interp(np.linspace(0, along[-1], LINE_POINTS), along, curve[:, 2]))
    line_levels = depth_levels(np.reshape(line_depths, (-1, LINE_POINTS))).astype(int)
    root, px_per_mm = camera.project(np.zeros(3)), camera.focal_px / distance
    return Layer(
        image, levels, label(plant, camera) if plant else NO_ORGANS, line_levels, root, px_per_mm
    )


def blotches(rng: Generator, size: Size, grain_px: float) -> np.ndarray:
    """Smooth noise of about unit size."""
    cells = [int(side / grain_px) + 2 for side in size[::-1]]
    return cv2.resize(rng.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)


class Canvas:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.image = np.zeros((size[1], size[0], 4), np.uint8)
        self.levels = np.full(size[::-1], FAR_LEVEL, np.uint8)
        self._organs: list[Organs] = []
        self._line_levels = [np.zeros((0, LINE_POINTS), int)]

    def add(
        self,
        layer: Layer,
        matrix: np.ndarray,
        tint: np.ndarray,
        behind_mm: float = 0.0,
        labelled: bool = True,
    ) -> None:
        shift = round(behind_mm / DEPTH_STEP_MM)
        if labelled:
            self._organs.append(layer.organs.moved(matrix))
            self._line_levels.append(layer.line_levels + shift)
        if not (warped := warp_layer(layer.image, matrix, self.image.shape)):
            return
        image, (rows, columns) = warped
        local = matrix - [[0, 0, columns.start], [0, 0, rows.start]]
        levels = cv2.warpAffine(layer.levels, local, image.shape[1::-1], flags=cv2.INTER_NEAREST)
        levels = cv2.addWeighted(levels, 1, levels, 0, shift)
        image = cv2.transform(image, np.diag([*tint, 1]))
        old_image, old_levels = self.image[rows, columns], self.levels[rows, columns]
        is_nearer = cv2.compare(levels, old_levels, cv2.CMP_LE)
        front, back = old_image.copy(), image.copy()
        cv2.copyTo(image, is_nearer, front)
        cv2.copyTo(old_image, is_nearer, back)
        clear = cv2.merge([255 - cv2.extractChannel(front, 3)] * 4)
        old_image[:] = cv2.add(front, cv2.multiply(back, clear, scale=1 / 255))
        is_solid = cv2.compare(cv2.extractChannel(image, 3), np.array([100.0]), cv2.CMP_GT)
        old_levels[:] = cv2.copyTo(levels, cv2.min(is_nearer, is_solid), old_levels.copy())

    def as_layer(self, root_px: np.ndarray, px_per_mm: float) -> Layer:
        organs, line_levels = Organs.concatenate(self._organs), np.concatenate(self._line_levels)
        levels = cv2.erode(self.levels, np.ones((2, 2), np.uint8))
        return Layer(self.image, levels, organs, line_levels, root_px, px_per_mm)

    def labelled(self, image: np.ndarray) -> CornPicture:
        """The finished picture, without the labels of leaves that others all but hide."""
        organs = Organs.concatenate(self._organs)
        x, y = np.moveaxis(
            organs.lines.round().clip(0, np.subtract(self.size, 1)).astype(int), 2, 0
        )
        hidden = self.levels[y, x] < np.concatenate(self._line_levels) - HIDING_LEVELS
        hidden &= organs.is_leaf[:, None]
        kept = hidden.mean(1) < 1 - MIN_SEEN_SHARE
        organs = replace(
            organs,
            is_leaf=organs.is_leaf[kept],
            lines=organs.lines[kept],
            points=organs.points[kept],
        )
        return CornPicture(image, organs, hidden[kept])

    def curtained(
        self, image: np.ndarray, rng: Generator, root_y: float, px_per_mm: float
    ) -> np.ndarray:
        """Matched against a made-up right eye, so that the curtain has the real one's faults."""
        rows, columns = np.indices(self.levels.shape, np.float32)
        row_px, distance_mm = float(BASELINE_MM * px_per_mm), rng.uniform(2000, 3800)
        behind_mm = (self.levels.astype(np.float32) - ROW_LEVEL) * DEPTH_STEP_MM
        is_far, is_plant = self.levels == FAR_LEVEL, self.image[..., 3] > 100
        behind_mm[is_far] = rng.uniform(1300, 2400)
        behind_mm[is_far & ~is_plant] = np.exp(rng.uniform(7.6, 10))
        parallax = row_px * distance_mm / (distance_mm + behind_mm) - row_px
        soil = (rows - float(root_y)) * (BASELINE_MM / rng.uniform(900, 1600))
        parallax = np.where(is_plant, parallax, np.maximum(parallax, soil))

        # Each pixel of the right eye shows the nearest thing that lands on it.
        seen, width = np.full_like(parallax, -np.inf), self.size[0]
        landing = (columns - parallax + 0.5).clip(0, width - 1) + rows * width
        np.maximum.at(seen.ravel(), landing.astype(int).ravel(), parallax.ravel())
        source = np.where(np.isinf(seen), columns - row_px, columns + seen)
        right = sample(image, np.dstack([source, rows + rng.normal(0, 0.15)]))
        misplaced = np.array([[1, 0, rng.normal(0, 0.45)], [0, 1, 0]])  # the row's fitted plane
        right = cv2.warpAffine(right, misplaced, self.size, borderMode=cv2.BORDER_REPLICATE)
        noise = rng.integers(0, 256, right.shape, np.uint8)
        amount, gain = rng.uniform(0.015, 0.06), rng.normal(1, 0.03)
        right = cv2.addWeighted(right, gain, noise, amount, -127.5 * amount)
        return draw_curtain(degrade(image, rng), right, row_px, distance_mm)
