"""Random kinds of wheat for side views, and cut-out ears reshaped and recoloured to suit them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.backdrops import as_bytes

EAR_LENGTH_PX, DISTANT_EAR_PX = (56, 210, 400), (44, 95, 200)  # least, likeliest and most
# BGR, from blue-green through gold to weathered grey.
CROP_COLOURS = np.array([
    (120, 155, 115), (70, 135, 95), (85, 175, 150), (60, 150, 155), (105, 190, 205),
    (70, 165, 220), (50, 125, 200), (125, 180, 220), (140, 165, 185), (150, 160, 165),
])  # fmt: skip


def between(colours: np.ndarray, place: float) -> np.ndarray:
    return np.array([np.interp(place, range(len(colours)), channel) for channel in colours.T])


def _shades(colour: np.ndarray, depth: float) -> np.ndarray:
    """256 tones, with this colour at 128. Light that has bounced in a crop is more saturated."""
    powers = 1 + depth * (1 - colour / colour.max())
    return as_bytes(colour * (np.arange(256)[:, None] / 128) ** powers)


def tinted(image: np.ndarray, shades: np.ndarray, contrast: float, mask: np.ndarray) -> np.ndarray:
    """The picture's relief in these shades; `contrast` is its relative spread within `mask`."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    mean, spread = (value.item() for value in cv2.meanStdDev(grey, mask=mask))
    gain = 128 * contrast / (spread + 3)
    return cv2.applyColorMap(
        cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean), shades[:, None]
    )


@dataclass(frozen=True)
class Crop:
    """What the plants of one scene share."""

    ear_shades: np.ndarray
    leaf_shades: np.ndarray
    ear_px: float
    awn_share: float  # of the ear's length
    nod_rad: float
    lean_rad: float
    contrast: float
    leafiness: float

    @staticmethod
    def random(rng: Generator, backlit: bool, distant: bool) -> "Crop":
        ripeness = rng.uniform(0, len(CROP_COLOURS) - 1)
        greener = rng.uniform(0, 2.5) if rng.random() < 0.5 else 0
        light = rng.uniform(0.2, 0.75) if backlit else rng.uniform(0.7, 1.2)
        colour = light * np.exp(rng.normal(0, [0.15, 0.03, 0.05]))
        if distant:  # a low sun, or a wrong white balance
            colour *= np.exp(rng.normal(0, 0.1, 3) + rng.uniform(0, 0.25) * np.array([0, -1, 0.4]))
        depth = rng.uniform(0, 1.5)
        lengths_px = np.log(DISTANT_EAR_PX if distant else EAR_LENGTH_PX)
        ears = between(CROP_COLOURS, ripeness) * (rng.uniform(0.4, 1) if distant else 1)
        leaves = between(CROP_COLOURS, ripeness - greener) * rng.uniform(0.65, 1.05)
        nod_odds = (1, 2, 3, 2, 3) if distant else (5, 5, 4, 3, 1)
        return Crop(
            ear_shades=_shades(ears * colour, depth),
            leaf_shades=_shades(leaves * colour * [rng.uniform(0.6, 1), 1, 1], depth),
            ear_px=np.exp(rng.triangular(*lengths_px)),
            awn_share=rng.uniform(0.3, 1.0) if rng.random() < 0.55 else 0.08,
            nod_rad=rng.choice([0.1, 0.2, 0.45, 1.3, 2.4], p=np.divide(nod_odds, sum(nod_odds))),
            lean_rad=rng.normal(0, 0.13),
            contrast=rng.uniform(0.02, 0.17) if distant else rng.uniform(0.1, 0.42),
            leafiness=rng.uniform(0, 0.7 if distant else 1.4) ** 2,
        )


@dataclass(frozen=True)
class Ear:
    layer: np.ndarray  # premultiplied BGRA
    axis: np.ndarray  # (points, 2) in the layer, from the neck up


def _lengthened(ear: np.ndarray, rng: Generator) -> np.ndarray:
    """Repeat the middle: ears seen from above are foreshortened, and stretching would show."""
    half, extra = len(ear) // 2, int(len(ear) * rng.uniform(0, 0.25))
    return np.vstack([ear[: half + extra], ear[half - extra :]])


def grow_ear(rng: Generator, crop: Crop, source: np.ndarray, tint: float) -> Ear:
    source = source[:: rng.choice([1, -1]), :: rng.choice([1, -1])]
    source = _lengthened(source, rng) if len(source) < 4 * source.shape[1] else source
    length = int(crop.ear_px)
    aspect = np.clip(len(source) / source.shape[1] * rng.uniform(0.75, 1.35), 3, 7.5)
    width = int(length / aspect)
    source = cv2.resize(source, (width, length), interpolation=cv2.INTER_CUBIC)
    colours, alpha = np.ascontiguousarray(source[..., :3]), np.ascontiguousarray(source[..., 3])
    # Sharpening brings back the creases that a near ear shows.
    sharpening = rng.uniform(0, 1.3)
    smooth = cv2.blur(colours, (width // 3 | 1,) * 2)
    colours = cv2.addWeighted(colours, 1 + sharpening, smooth, -sharpening, 0)
    recoloured = tinted(colours, crop.ear_shades, crop.contrast, alpha // 200)
    colours = cv2.addWeighted(recoloured, tint, colours, 1 - tint, 0)
    if rng.random() < 0.6:  # cut edges are smooth, where real spikelets stand out
        across = np.abs(np.linspace(-1, 1, width, dtype=np.float32))
        ranks = np.linspace(0, rng.uniform(7, 12), length, dtype=np.float32)[:, None]
        teeth = (ranks + 0.5 * (np.arange(width) < width / 2)) % 1 * rng.uniform(0.1, 0.45)
        outline = alpha.mean(1, keepdims=True) / 255 + 0.12
        alpha = alpha * (across < outline * (1 - teeth))
    # One flank is in the sun, and neighbours cast patches of shade.
    flanks = rng.normal(0, 0.2) * np.array([-1, 0, 1]) + rng.normal(0, 0.12, (5, 3))
    light = cv2.resize(np.exp(flanks, dtype=np.float32), (width, length))
    layer = np.dstack([as_bytes(colours * light[..., None]), alpha])
    layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA)

    bend = np.clip(
        abs(rng.normal(0, 0.1 + rng.uniform(0, 0.9) * min(crop.nod_rad, 1.3))), 0.02, 1.7
    )
    radius = length / bend
    size = (width + int(radius * (1 - np.cos(bend))), length + width // 2)
    rows, columns = np.mgrid[: size[1], : size[0]].astype(np.float32)
    reach, angle = cv2.cartToPolar(np.float32(radius + width / 2) - columns, length - rows)
    from_x, from_y = np.float32(radius + width / 2) - reach, length - angle * np.float32(radius)
    from_x += cv2.resize(
        rng.normal(0, 0.04 * width, (12, 3)).astype(np.float32), size
    )  # unevenness
    turns = np.linspace(0, bend, 16)
    axis = np.c_[width / 2 + radius * (1 - np.cos(turns)), length - radius * np.sin(turns)]
    return Ear(cv2.remap(layer, from_x, from_y, cv2.INTER_LINEAR), axis)
