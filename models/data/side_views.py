"""Wheat from the side, composed from single ears. The labelled photos all look down on it."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from models.data.augment import streak
from models.data.landscapes import SIDE_PX, backdrop, photo_patch
from models.data.textures import Textures
from models.data.varieties import Crop, Ear, grow_ear, tinted
from models.scenes.backdrops import as_bytes, clouds
from models.scenes.ears import draw_ear
from models.scenes.raster import blend, placement, warp_layer
from models.scenes.strokes import fixed_point, heading

DRAWN_EARS, DRAWN_SHARE = 300, 0.3
MIN_VISIBLE_SHARE = 0.4  # an ear hidden further than this is background
MAX_PLANTS = 110  # in one layer


@cache
def _drawn_ear(seed: int) -> np.ndarray:
    return draw_ear(np.random.default_rng([5, seed]))


class _Stage:
    """A picture built from the back forwards, which remembers the ear that each pixel shows."""

    def __init__(self, rng: Generator, crop: Crop, picture: np.ndarray) -> None:
        self.rng, self.crop, self.picture = rng, crop, picture
        self.owners = np.zeros(picture.shape[:2], np.uint8)
        self.ears: list[tuple[tuple[slice, slice], int]] = []  # where each lies, and its area

    def _ink(self, shades: np.ndarray, light: float) -> list[int]:
        return shades[min(int(128 * light * np.exp(self.rng.normal(0, 0.2))), 255)].tolist()

    def stem(self, neck: np.ndarray, angle: float, length: float, light: float) -> None:
        upright = self.crop.lean_rad + self.rng.normal(0, 0.05 + 0.15 * self.crop.nod_rad)
        angles = upright + (angle - upright) * np.exp(-np.arange(14) / self.rng.uniform(0.4, 2.5))
        steps = heading(angles) * np.geomspace(0.08 * length, SIDE_PX / 3, 14)[:, None]
        line = np.vstack([neck, neck - steps.cumsum(0)])
        width = max(round(length * self.rng.uniform(0.018, 0.04)), 1)
        for shift, thickness, tone in ((0, width, 0.75), (width / 4, width // 2 or 1, 1.15)):
            ink = self._ink(self.crop.leaf_shades, light * tone)
            cv2.polylines(self.picture, [fixed_point(line + shift)], False, ink, thickness, shift=3)

    def leaf(self, base: np.ndarray, length: float, light: float) -> None:
        rng, along = self.rng, np.linspace(0, 1, 12)
        angles = self.crop.lean_rad + rng.normal(0, 0.5) + rng.normal(0, 1) * along**2
        midrib = base + heading(angles).cumsum(0) * length * rng.uniform(0.07, 0.2)
        girth = np.sin(np.pi * (0.1 + 0.9 * along)) * np.cos(rng.normal(0, 1.5) * along)
        edge = heading(angles + np.pi / 2) * (girth * length * rng.uniform(0.015, 0.08))[:, None]
        for side in (-1, 1):
            half = [fixed_point(np.vstack([midrib, (midrib + side * edge)[::-1]]))]
            cv2.fillPoly(self.picture, half, self._ink(self.crop.leaf_shades, light), shift=3)
            cv2.fillPoly(self.owners, half, (0,), shift=3)

    def awns(self, axis: np.ndarray, length: float, light: float, count: int) -> None:
        rng = self.rng
        ranks, sides = rng.integers(1, len(axis), count), rng.normal(0, 1, (count, 1))
        forward = (axis[ranks] - axis[ranks - 1]) * (len(axis) - 1)
        outward = forward[:, ::-1] * [-1, 1] * sides
        starts = axis[ranks] + 0.05 * outward
        reach = self.crop.awn_share * rng.uniform(0.5, 1.1, (count, 1))
        ends = starts + (forward + rng.uniform(0.12, 0.4) * outward) * reach
        ink = self._ink(self.crop.ear_shades, 1.15 * light)
        lines = list(fixed_point(np.stack([starts, ends], 1)))
        cv2.polylines(self.picture, lines, False, ink, 1 + (length > 300), shift=3)

    def plant(self, ear: Ear, centre: np.ndarray, size: float, light: float) -> None:
        rng, crop = self.rng, self.crop
        nod, length = rng.normal(0, crop.nod_rad), size * crop.ear_px
        angle = crop.lean_rad + nod
        matrix = placement(ear.axis[8], centre, size, angle, mirrored=nod < 0)
        axis = ear.axis @ matrix[:, :2].T + matrix[:, 2]
        self.stem(axis[1], angle, length, light)
        self.awns(axis, length, light, int(min(length / 6, 30)))
        if warped := warp_layer(ear.layer, matrix, self.picture.shape):
            layer, window = warped
            blend(self.picture[window], cv2.multiply(layer, (light, light, light, 1)))  # type: ignore[call-overload]
            self.ears.append((window, int(np.count_nonzero(solid := layer[..., 3] > 127))))
            self.owners[window][solid] = len(self.ears)
        self.awns(axis, length, light, int(min(length / 20, 10)))

    def blur(self, sigma_px: float) -> None:
        self.picture = cv2.stackBlur(self.picture, (int(4 * sigma_px) | 1,) * 2)

    def forget_ears(self) -> None:
        self.owners[:] = 0
        self.ears.clear()

    def boxes(self) -> np.ndarray:
        boxes = []
        for number, (window, area) in enumerate(self.ears, 1):
            shown = (self.owners[window] == number).view(np.uint8)
            if np.count_nonzero(shown) > max(MIN_VISIBLE_SHARE * area, 100):
                left, top, width, height = cv2.boundingRect(shown)
                left, top = left + window[1].start, top + window[0].start
                boxes.append((left, top, left + width, top + height))
        return np.array(boxes, float).reshape(-1, 4)


def _decoy(rng: Generator, crop: Crop, textures: Textures) -> np.ndarray:
    """A piece of some other plant, cut and tinted like an ear, so that neither gives ears away."""
    piece = photo_patch(rng, textures, rng.uniform(1, 3))[:128, :128]
    turns = np.linspace(0, 2 * np.pi, rng.integers(3, 14), endpoint=False)
    corners = 64 + heading(turns) * rng.uniform(20, 64, (len(turns), 1)) * [rng.uniform(0.4, 1), 1]
    alpha = cv2.fillPoly(np.zeros((128, 128), np.uint8), [corners.astype(np.int32)], (255,))
    if rng.random() < 0.7:
        piece = tinted(piece, crop.ear_shades, crop.contrast, alpha)
    return cv2.cvtColor(np.dstack([piece, alpha]), cv2.COLOR_RGBA2mRGBA)


def side_view(
    rng: Generator, cutouts: Sequence[np.ndarray], textures: Textures, headed: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """A picture and its ears' left, top, right and bottom. A crop not yet `headed` has none."""
    open_sky = rng.random() < 0.5
    # Against the sky, an ear is known by its outline alone, even where no grains show.
    distant = open_sky and rng.random() < 0.55
    crop = Crop.random(rng, open_sky and rng.random() < 0.25, distant)
    top = rng.uniform(0.15, 0.55) * SIDE_PX if open_sky else -0.3 * crop.ear_px
    horizon = top + rng.uniform(-0.5, 2.5 + distant) * crop.ear_px if open_sky else 0
    stage = _Stage(rng, crop, backdrop(rng, crop, textures, horizon))
    drawn = not cutouts or rng.random() < DRAWN_SHARE
    tint = 1 if drawn else min(rng.uniform(0.5, 1.4), 1)
    sources = (
        _drawn_ear(rng.integers(DRAWN_EARS)) if drawn else cutouts[int(rng.integers(len(cutouts)))]
        for _ in range(7 * headed)
    )
    ears = [grow_ear(rng, crop, source, tint) for source in sources]
    room = SIDE_PX * (SIDE_PX - top) / crop.ear_px**2
    # Seen from a little above, nearer ears stand lower in the picture.
    slant, shade = rng.uniform(0, 0.8), rng.uniform(0.55, 1)

    def sow(
        count: float,
        smallest: float,
        largest: float,
        with_ears: bool,
        top: float = top,
        bottom: float = SIDE_PX,
    ) -> None:
        count = int(min(count, MAX_PLANTS)) + 1
        for nearness in np.sort(rng.random(count)):
            size = smallest * (largest / smallest) ** nearness
            light = (shade + (1.08 - shade) * nearness) * rng.uniform(0.88, 1.12)
            drop = slant * nearness + (1 - slant) * rng.random()
            place = np.array([rng.uniform(0, SIDE_PX), top + drop * (bottom - top)])
            length = size * crop.ear_px
            if with_ears:
                # An ear that turns its flank to the sun is much paler than one in its own shade.
                sunlit = np.exp(rng.normal(0.1, 0.28)) if distant else 1
                stage.plant(ears[rng.integers(len(ears))], place, size, light * sunlit)
            else:
                stage.stem(place + np.array([0, length]), rng.normal(0, 0.3), length, light)
            for _ in range(rng.poisson(crop.leafiness * (0.5 if with_ears else 1) + (not headed))):
                below = [rng.normal(0, 0.3), rng.uniform(1.2, 2.6)]
                stage.leaf(place + length * np.array(below), length, light)

    if rng.random() < 0.65:  # plants too far out of focus to count
        below_sky = min(max(top, horizon + 0.2 * crop.ear_px), SIDE_PX) if open_sky else top
        sow(room * rng.uniform(1, 11), 0.35, 0.8, headed, below_sky)
        stage.blur(crop.ear_px * rng.uniform(0.045, 0.09))
        stage.forget_ears()
    sow(room * rng.uniform(0, 3) ** 2, 0.5, 1, False)
    for _ in range(rng.poisson(0.5 if headed else 5)):
        place, size = rng.uniform([0, top], SIDE_PX), crop.ear_px / rng.uniform(130, 400)
        matrix = placement(np.array([64, 64]), place, size, rng.normal(0, 0.6))
        if warped := warp_layer(_decoy(rng, crop, textures), matrix, stage.picture.shape):
            blend(stage.picture[warped[1]], warped[0])
    count = room * np.exp(rng.triangular(-1.2, 1, 1.8) - distant)
    sow(count * 0.6, 0.55, 0.85, headed)
    stage.blur(crop.ear_px * rng.uniform(0, 0.15) ** 2)
    if distant and rng.random() < 0.5:  # a few near ones stand well above the horizon
        sow(rng.uniform(0, 5), 1.1, 1.8, headed, top - 1.2 * crop.ear_px, top + crop.ear_px)
    sow(count * 0.45, 0.8, 1.2, headed)
    if distant or rng.random() < 0.2:  # a soft lens, or a small picture enlarged
        stage.blur(crop.ear_px * rng.uniform(0.005, 0.03 if distant else 0.02))

    picture = cv2.resize(stage.picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if rng.random() < (0.45 if distant else 0.1):  # gusts smear parts of the picture
        smeared = streak(picture, rng, crop.ear_px * rng.uniform(0.02, 0.11))
        share = (2 * clouds(rng, picture.shape[1::-1], 0.4) + 0.6).clip(0, 1).astype(np.float32)
        picture = cv2.blendLinear(smeared, picture, share, 1 - share)
    dapple = np.exp(
        rng.uniform(0.02, 0.05 if distant else 0.16)
        * clouds(rng, picture.shape[1::-1], rng.uniform(0.7, 1))
    )
    if distant and rng.random() < 0.5:  # video compression wipes out grains and awns
        picture = cv2.medianBlur(picture, 3)
    dapple[: int(max(horizon, 0) / 2)] **= 0.2
    return as_bytes(picture * dapple[..., None]), stage.boxes() / 2
