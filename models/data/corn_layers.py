"""Plants rendered once, with their depth, and a canvas on which their leaves interlock."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from edge.core import polylines
from edge.corn.depth.curtain import DEPTH_STEP_MM, ROW_LEVEL, depth_levels, draw_curtain
from models.data.organs import LINE_POINTS, NO_ORGANS, CornPicture, Organs, label
from models.scenes.backdrops import Size
from models.scenes.corn import CornPlant
from models.scenes.mesh import Mesh
from models.scenes.raster import Camera, draw_with_depth, fit_around, warp_layer

FAR_LEVEL = 255
HIDING_LEVELS = 7  # a blade's own folds lie up to this far before its midrib
MIN_SEEN_SHARE = 0.3  # of a leaf, for it to be labelled


@dataclass(frozen=True)
class Layer:
    """One plant or a whole row. Depths are in the curtain's levels, around its roots."""

    image: np.ndarray  # BGRA, multiplied by its alpha
    levels: np.ndarray
    organs: Organs
    line_levels: np.ndarray  # (organs, LINE_POINTS)
    root_px: np.ndarray
    px_per_mm: float

    @property
    def height_px(self) -> float:
        return float(self.root_px[1] - np.quantile(self.organs.lines[:, :, 1].min(1), 0.05))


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
        """With stereo's faults: near things swell, thin ones vanish, and blank sky is blotchy."""
        soil = depth_levels((root_y - np.arange(self.size[1])) / px_per_mm * rng.uniform(2, 4))
        levels = np.minimum(self.levels, soil[:, None])
        swollen = cv2.erode(levels, np.ones((rng.integers(2, 6),) * 2, np.uint8))
        smooth = cv2.medianBlur(swollen, int(rng.choice([3, 5, 5])))
        blurred = cv2.medianBlur(cv2.resize(swollen, None, fx=0.34, fy=0.34), 5)
        is_lost = blotches(rng, self.size, 12) > rng.uniform(-0.2, 1.3)
        measured = np.where(is_lost, cv2.resize(blurred, self.size), smooth).astype(np.float32)
        measured += rng.uniform(1, 5) * blotches(rng, self.size, 7) + rng.normal(0, 6)
        is_stray = blotches(rng, self.size, 30) > rng.uniform(0.8, 3)
        measured[is_stray & (measured > 200)] = ROW_LEVEL + rng.uniform(-20, 50)
        return draw_curtain(image, measured.clip(0, 255).astype(np.uint8))
