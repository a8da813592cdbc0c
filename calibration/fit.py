"""Tests a calibration against pictures: under the right one, matching points share their rows."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration import patches
from calibration.rig import Eyes, StereoRig
from calibration.zed_conf import MODES

MATCHING_PX = 1000  # pictures are halved to within this side, and still match to 0.1 px
CORNERS, MIN_MATCHES = 200, 15
PATCH_PX, MIN_CORRELATION = 15, 0.8  # a patch that spans two depths correlates less
MIN_FOLLOWED_SHARE, FEATURES = 0.4, 1000  # with fewer followed, the corners are searched for
MAX_RAW_OFFSET_SHARE = 0.1  # of the height; a real ZED's raw rows were 0.04 apart
MAX_OFFSET_PX = 3.0  # a camera's own factory values leave about 1.3 px
MAX_SPREAD_PX = 1.0  # they leave 0.25 px, and another camera's about 2
# Tighter for edited pictures, since one of those explanations may come near by chance.
MAX_RECTIFIED_OFFSET_PX, MAX_SHRUNK_OFFSET_PX = 1.5, 0.3
CLEAR_RATIO = 2.5  # how much better such an explanation must fit than the file as it stands
NOISE_PX = 0.1
MIN_PARALLAX_PX = 2.0  # less may be the calibration's error
MIN_TWIN_SHARE, MIN_TWIN_MATCHES = 0.15, 10  # of one half's corners; a field's halves share 0.03

OUT_OF_LINE = "the calibration does not fit the pictures"
SHRUNK = "the calibration does not fit the pictures, which seem to have been shrunk"
SWAPPED = "the left and right eyes are swapped"


@dataclass(frozen=True)
class Fit:
    row_offset_px: float
    is_rectified: bool = False  # other software has rectified the pictures already
    misfit: str | None = None  # why the calibration cannot be used on them


class _Rows:
    """How well a rig lines up matching points."""

    def __init__(
        self, rig: StereoRig, left_px: np.ndarray, right_px: np.ndarray, zoom: float = 1.0
    ) -> None:
        pair = rig.rectified.scaled(zoom)
        self.disparities_px, errors = (pair.left.points(left_px) - pair.right.points(right_px)).T
        self.offset_px = float(np.median(np.abs(errors)))
        # The factor makes a median deviation a standard one.
        self.spread_px = 1.48 * float(np.median(np.abs(errors - np.median(errors))))

    def are_level(self, max_offset_px: float = MAX_OFFSET_PX) -> bool:
        return self.offset_px <= max_offset_px and self.spread_px <= MAX_SPREAD_PX

    def clearly_beat(self, other: "_Rows") -> bool:
        return CLEAR_RATIO * (self.offset_px + NOISE_PX) < other.offset_px + NOISE_PX

    @property
    def depth_sign(self) -> int:
        """1 if the scene lies before the camera, -1 if behind it, and 0 if it is too far to say."""
        extremes = np.quantile(self.disparities_px, [0.1, 0.9])
        return int(extremes[1] > MIN_PARALLAX_PX) - int(extremes[0] < -MIN_PARALLAX_PX)


def _follow(
    left: np.ndarray, right: np.ndarray, starts: np.ndarray, guesses: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those patches that look the same in both eyes, as one across two depths does not."""
    ends, good = patches.follow_and_return(left, right, starts, guesses, levels)
    if not good.any():
        return starts[good], ends[good]
    offsets = np.indices((PATCH_PX, PATCH_PX)).reshape(2, -1).T - PATCH_PX // 2
    blocks = []
    for eye, centres in ((left, starts[good]), (right, ends[good])):
        spots = (centres[:, None] + offsets).astype(np.float32)
        block = cv2.remap(eye, spots[..., 0], spots[..., 1], cv2.INTER_LINEAR).astype(float)
        block -= block.mean(1, keepdims=True)
        blocks.append(block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-6))
    good[good] = (blocks[0] * blocks[1]).sum(1) > MIN_CORRELATION
    return starts[good], ends[good]


def _recognise(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rough matches at any distance: slower than following, which loses a crop that is near."""
    orb = cv2.ORB.create(FEATURES, nlevels=1, edgeThreshold=PATCH_PX, patchSize=PATCH_PX)
    (in_left, left_bits), (in_right, right_bits) = (
        orb.detectAndCompute(eye, np.full_like(eye, 255)) for eye in (left, right)
    )
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    found = matcher.match(left_bits, right_bits) if in_left and in_right else ()
    pairs = np.reshape(
        [(in_left[m.queryIdx].pt, in_right[m.trainIdx].pt) for m in found], (-1, 2, 2)
    )
    pairs = pairs[np.abs(pairs[:, 0, 1] - pairs[:, 1, 1]) < MAX_RAW_OFFSET_SHARE * len(left)]
    return pairs[:, 0], pairs[:, 1]


def _match(eyes: Eyes) -> tuple[np.ndarray, np.ndarray, int]:
    """Where each eye shows the same corners, and how many were tried. It needs no calibration."""
    (left, right), step = map(patches.grey, eyes), 1
    while max(left.shape) > MATCHING_PX:
        left, right, step = cv2.pyrDown(left), cv2.pyrDown(right), 2 * step
    # Eyes that are exposed differently would shift the matches.
    right = cv2.convertScaleAbs(right, alpha=(cv2.mean(left)[0] + 1) / (cv2.mean(right)[0] + 1))
    corners = 2 * patches.corners(cv2.pyrDown(left), CORNERS, max(left.shape) // 100)
    starts, ends = _follow(left, right, corners, corners, 4)
    if len(starts) < MIN_FOLLOWED_SHARE * len(corners):
        starts, ends = max(
            (starts, ends),
            _follow(left, right, *_recognise(left, right), 0),
            key=lambda m: len(m[0]),
        )
    return step * starts, step * ends, len(corners)


def _seem_shrunk(rig: StereoRig, rows: _Rows, *matches: np.ndarray) -> bool:
    for mode in rig.larger_modes:
        shrunk = _Rows(mode, matches[0], matches[1], rig.size[0] / mode.size[0])
        is_tight = shrunk.are_level(MAX_SHRUNK_OFFSET_PX) and shrunk.spread_px <= rows.spread_px
        if is_tight and shrunk.clearly_beat(rows):
            return True
    return False


def check_fit(rig: StereoRig, eyes: Eyes, may_be_edited: bool) -> Fit | None:
    """None if too little matches to tell. Unlike a sensor's frames, files may have been edited."""
    left_px, right_px, _ = _match(eyes)
    if len(left_px) < MIN_MATCHES:
        return None
    rows, is_rectified = _Rows(rig, left_px, right_px), False
    if may_be_edited:
        level = _Rows(rig.for_rectified_pictures, left_px, right_px)
        if is_rectified := level.are_level(MAX_RECTIFIED_OFFSET_PX) and level.clearly_beat(rows):
            rows = level
        elif _seem_shrunk(rig, rows, left_px, right_px):
            return Fit(rows.offset_px, misfit=SHRUNK)
    if rows.are_level():
        return Fit(rows.offset_px, is_rectified, SWAPPED if rows.depth_sign < 0 else None)
    crossed = _Rows(rig, right_px, left_px)
    are_swapped = crossed.are_level() and crossed.depth_sign > 0
    return Fit(rows.offset_px, misfit=SWAPPED if are_swapped else OUT_OF_LINE)


def are_twins(halves: Eyes) -> bool:
    """Whether the halves of a picture show one scene, as a stereo camera's eyes do."""
    left_px, right_px, tried = _match(halves)
    is_zed_size = halves[0].shape[1::-1] in MODES
    if tried < MIN_MATCHES:
        return is_zed_size
    if len(left_px) < max(MIN_TWIN_SHARE * tried, MIN_TWIN_MATCHES):
        return False
    # A repeated pattern has no parallax at all.
    return is_zed_size or bool(np.quantile(np.abs(left_px - right_px)[:, 0], 0.9) > 1)
