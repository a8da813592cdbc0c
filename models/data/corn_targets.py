"""What SlimPose should output for a picture's organs, in arrays of fixed shape."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from edge.corn.detecting import keypoints
from models.data.organs import CornPicture, Organs
from models.scenes.backdrops import Size

MAX_ORGANS = 192
UNKNOWN = -1  # a target that the loss leaves out
RIDGE_TOP = 127
# A cell is on an organ within the first distance from it and off it past the second, in cells.
ON_ORGAN, OFF_ORGAN = 0.4, 0.9
OUT_OF_REACH_PX = -1000
UNTRACED_REACH_SHARE = 0.12  # of its length: how far an organ may stray from the guessed line


def _draw(dense_map: np.ndarray, lines: np.ndarray, value: int, thickness: int) -> None:
    fixed_point = (((lines + 0.5) / keypoints.RIDGE_STRIDE - 0.5) * 16).round().astype(np.int32)
    cv2.polylines(dense_map, list(fixed_point), False, (value,), thickness, cv2.LINE_AA, 4)


def _dots(points: np.ndarray) -> np.ndarray:
    """As lines of no length, without the points that are absent."""
    return np.repeat(points[np.isfinite(points[:, 0]), None], 2, axis=1)


def _ridges(picture: CornPicture, size: Size) -> np.ndarray:
    organs = picture.organs
    shape = (size[1] // keypoints.RIDGE_STRIDE, size[0] // keypoints.RIDGE_STRIDE)
    maps = np.zeros((keypoints.MAP_COUNT, *shape), np.uint8)
    joints, tips = _dots(organs.points[:, keypoints.EAR]), organs.points[:, keypoints.TIP]
    _draw(maps[keypoints.STEM_MAP], organs.lines[~organs.is_leaf], RIDGE_TOP, 1)
    _draw(maps[keypoints.LEAF_MAP], organs.lines[organs.is_leaf], RIDGE_TOP, 1)
    _draw(maps[keypoints.EAR_MAP], organs.ears, RIDGE_TOP, 2)
    _draw(maps[keypoints.JOINT_MAP], joints, RIDGE_TOP, 4)
    flags, tops = organs.tassels.swapaxes(0, 1)
    _draw(maps[keypoints.TASSEL_MAP], np.stack([(flags + tops) / 2, tops], 1), RIDGE_TOP, 3)
    _draw(maps[keypoints.FLAG_MAP], _dots(flags), RIDGE_TOP, 4)
    _draw(maps[keypoints.TOP_MAP], _dots(organs.points[:, keypoints.TOP]), RIDGE_TOP, 4)
    _draw(maps[keypoints.TIP_MAP], _dots(tips), RIDGE_TOP, 3)
    ridges = maps.view(np.int8)
    if picture.hidden is None:  # people do not mark tassels
        ridges[[keypoints.TASSEL_MAP, keypoints.FLAG_MAP]] = UNKNOWN
    if len(picture.unsure_stems):
        band = np.zeros(shape, np.uint8)
        _draw(band, np.array(picture.unsure_stems), 255, 2)
        ridges[keypoints.STEM_MAP][band > maps[keypoints.STEM_MAP] * 2] = UNKNOWN
    if len(joints) > len(organs.ears):  # people mark where an ear joins, but not its axis
        ridges[keypoints.EAR_MAP] = UNKNOWN
    for index in np.flatnonzero(~organs.is_traced):
        line, band = organs.lines[index], np.zeros(shape, np.uint8)
        reach = UNTRACED_REACH_SHARE * np.hypot(*np.ptp(line, axis=0)) / keypoints.RIDGE_STRIDE
        _draw(band, line[None], 1, int(2 * reach) + 3)
        ridges[keypoints.LEAF_MAP if organs.is_leaf[index] else keypoints.STEM_MAP][band > 0] = (
            UNKNOWN
        )
    return ridges


def _known_spots(organs: Organs) -> np.ndarray:
    """(organs, spots, 2): places that are surely on each organ."""
    lines = organs.lines
    spots = np.concatenate([lines, (lines[:, 1:] + lines[:, :-1]) / 2], axis=1)
    for index in np.flatnonzero(~organs.is_traced):
        # A collar lies on the stem as well.
        marked = np.delete(organs.points[index], keypoints.COLLAR, axis=0)
        spots[index] = np.resize(marked[np.isfinite(marked[:, 0])], spots[index].shape)
    return spots


def _assign(picture: CornPicture, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each output row, the nearest organ that suits its anchor, and how near it is."""
    organs = picture.organs
    anchors, anchor_of_row = np.unique(priors[:, 2] + 1j * priors[:, 3], return_inverse=True)
    sides = np.ptp(organs.lines, axis=1) + 1
    misfit = np.abs(np.log(sides[:, None] / np.c_[anchors.real, anchors.imag])).sum(-1)
    owner, score = np.zeros(len(priors), int), np.zeros(len(priors), np.float32)
    spots = _known_spots(organs)
    if picture.hidden is not None:  # a cell speaks for the leaf that it shows
        spots[np.c_[picture.hidden, picture.hidden[:, 1:]]] = OUT_OF_REACH_PX
    for anchor in np.unique(misfit.argmin(1)):
        suited, rows = np.flatnonzero(misfit.argmin(1) == anchor), anchor_of_row == anchor
        stride = priors[rows, 4].max()
        tree = KDTree(spots[suited].reshape(-1, 2), balanced_tree=False)
        gap, index = tree.query(priors[rows, :2], distance_upper_bound=OFF_ORGAN * stride)
        owner[rows] = suited[np.minimum(index // spots.shape[1], len(suited) - 1)]
        score[rows] = np.interp(gap / stride, [ON_ORGAN, OFF_ORGAN], [1, 0])
    return owner, score


def targets(picture: CornPicture, size: Size, priors: np.ndarray) -> dict[str, np.ndarray]:
    """`owner` gives each of the network's rows its place in the tables of organs."""
    organs, ridges = picture.organs, _ridges(picture, size)
    owner, score = _assign(picture, priors)
    columns, rows = (priors[:, :2] // keypoints.RIDGE_STRIDE).astype(int).T
    untraced = ridges[[keypoints.STEM_MAP, keypoints.LEAF_MAP]][:, rows, columns] == UNKNOWN
    score[untraced.any(0) & (score == 0)] = UNKNOWN
    seen = np.unique(owner[score > 0])[:MAX_ORGANS]
    score[(score > 0) & ~np.isin(owner, seen)] = UNKNOWN

    def table(values: np.ndarray, filler: float | tuple[float, ...]) -> np.ndarray:
        padded = np.full((MAX_ORGANS, *values.shape[1:]), filler, np.float32)
        padded[: len(seen)] = values[seen]
        return padded

    return {
        "ridges": ridges,
        "objectness": score,
        "owner": np.searchsorted(seen, owner).clip(0, MAX_ORGANS - 1),
        "is_leaf": table(organs.is_leaf, 0),
        "boxes": table(np.c_[organs.lines.min(1) - 2, organs.lines.max(1) + 2], (0, 0, 8, 8)),
        "points": table(organs.points, np.nan),
    }
