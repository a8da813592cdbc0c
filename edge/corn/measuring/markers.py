"""Millimetres per pixel from printed ArUco markers."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.core.traits import Missing, Value

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6  # across, with the black border
CELL_PX, MARGIN_PX = 16, 6  # of the pattern that is fitted
MIN_SIDE_PX = 24  # a quarter of a pixel is then 1%
MIN_SQUARENESS = 0.8  # its narrowest width over its widest: turned by 37°

NO_MARKER = Missing("no marker was found")
TOO_SMALL = Missing(f"the marker is under {MIN_SIDE_PX} px wide")
TURNED = Missing("the marker does not face the camera")


class Marker(NamedTuple):
    centre_px: np.ndarray
    mm_per_px: Value


def _fitted_sides(grey: np.ndarray, corners: np.ndarray, number: int) -> np.ndarray:
    """Two sides, as vectors. Blur rounds the corners inward, so the whole pattern is fitted."""
    side = CELLS * CELL_PX
    pattern = np.pad(DICTIONARY.generateImageMarker(number, side), MARGIN_PX, constant_values=255)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side + MARGIN_PX - 0.5
    start = np.linalg.lstsq(np.c_[square, np.ones(4)], corners, rcond=None)[0].T
    # The patch has a margin of its own, which the fit may move into.
    start[:, 2] -= start[:, :2] @ (CELL_PX, CELL_PX)
    size = (len(pattern) + 2 * CELL_PX,) * 2
    patch = cv2.warpAffine(grey, start, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    shift = np.array([(1, 0, CELL_PX), (0, 1, CELL_PX)], np.float32)
    _, correction = cv2.findTransformECC(pattern, patch, shift, cv2.MOTION_AFFINE)
    return start[:, :2] @ correction[:, :2] * side


def _scale(grey: np.ndarray, corners: np.ndarray, number: int, side_mm: float) -> Value:
    try:
        sides = _fitted_sides(grey, corners, number)
    except cv2.error:  # the fit did not converge
        return NO_MARKER
    # Turning a square narrows it, but leaves its width along the axis of the turn.
    widest, narrowest = np.linalg.svd(sides)[1]
    if widest < MIN_SIDE_PX:
        return TOO_SMALL
    return TURNED if narrowest < MIN_SQUARENESS * widest else side_mm / float(widest)


def find_markers(image: np.ndarray, side_mm: float) -> list[Marker]:
    """`side_mm` is that of the black square."""
    grey, settings = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.aruco.DetectorParameters()
    # With only sixteen bits, a patch of leaves would now and then be mended into a marker.
    settings.errorCorrectionRate = settings.maxErroneousBitsInBorderRate = 0.05
    found, numbers, _ = cv2.aruco.ArucoDetector(DICTIONARY, settings).detectMarkers(grey)
    return [
        Marker(corners.mean(0), _scale(grey, corners, int(number), side_mm))
        for (corners,), number in zip(found, np.ravel(numbers), strict=False)
    ]


def scale_at(markers: list[Marker], root_px: np.ndarray) -> Value:
    """Each plant may have a marker beside it. That which is nearest across the picture counts."""
    usable = [marker for marker in markers if not isinstance(marker.mm_per_px, Missing)] or markers
    nearest = min(usable, key=lambda marker: abs(marker.centre_px[0] - root_px[0]), default=None)
    return nearest.mm_per_px if nearest else NO_MARKER
