from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.core.traits import Missing, number
from edge.corn.measuring import markers
from edge.corn.measuring.one_camera import Scale
from edge.corn.pipeline import CornPipeline
from tests.support import measure

SIDE_MM, FOCAL_PX = 150, 1000


def marker_photo(distance_mm, turn_deg=0, roll_deg=0):
    """A blurred marker, on a camera's axis."""
    page = np.pad(markers.DICTIONARY.generateImageMarker(7, 600), 100, constant_values=255)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    turn = (
        cv2.Rodrigues(np.radians([0, 0, roll_deg]))[0]
        @ cv2.Rodrigues(np.radians([turn_deg, 0, 0]))[0]
    )
    points = np.c_[(corners - 0.5) * SIDE_MM * 800 / 600, np.zeros(4)] @ turn.T + (
        0,
        0,
        distance_mm,
    )
    fine_px = 4 * (FOCAL_PX * points[:, :2] / points[:, 2:] + 150)
    warp = cv2.getPerspectiveTransform(800 * corners, fine_px.astype(np.float32))
    fine = cv2.warpPerspective(page, warp, (1200, 1200), borderValue=110)
    photo = cv2.GaussianBlur(
        cv2.resize(fine, (300, 300), interpolation=cv2.INTER_AREA), (0, 0), 0.8
    )
    return cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR)


def scale_of(photo):
    return markers.scale_at(markers.find_markers(photo, SIDE_MM), np.zeros(2))


@pytest.mark.parametrize(
    "pose", [(900, 0, 0), (4000, 0, 0), (3000, 0, 40), (2000, 25, 0), (2000, 30, 110)]
)
def test_a_marker_gives_its_scale_however_it_leans(pose):
    assert scale_of(marker_photo(*pose)) == pytest.approx(pose[0] / FOCAL_PX, rel=0.008)


def test_a_marker_that_cannot_be_trusted_gives_a_reason():
    assert scale_of(marker_photo(1500, 55)) == markers.TURNED
    assert scale_of(marker_photo(6600)) in (markers.TOO_SMALL, markers.NO_MARKER)
    assert scale_of(stereo_frame().left) == markers.NO_MARKER


def test_each_plant_takes_the_marker_beside_it():
    found = markers.find_markers(np.hstack([marker_photo(1000), marker_photo(2000)]), SIDE_MM)
    scales = [markers.scale_at(found, np.array([x, 900])) for x in (100, 500)]
    assert scales == pytest.approx([1, 2], rel=0.01)


@cache
def stereo_frame():
    return next(Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames())


def middle_plant(frame, scale):
    (measurement,) = measure(CornPipeline, [frame], None, scale)
    return measurement, measurement.plants[1][0]


def test_one_eye_agrees_with_two_and_says_how_it_measured():
    both = stereo_frame()
    one = replace(both, right=None, rig=None)
    deep, true = middle_plant(both, Scale())
    mm_per_px = true.plant.skeleton.stem_mm[:, 2].mean() / both.rig.left.matrix[0, 0]
    flat, scaled = middle_plant(one, Scale(mm_per_px=mm_per_px))
    _, unscaled = middle_plant(one, Scale())

    assert (deep.provenance.measured_in, flat.provenance.measured_in) == ("3d", "picture_plane")
    assert scaled.plant.traits["height_mm"] == pytest.approx(
        true.plant.traits["height_mm"], rel=0.02
    )
    rises = [np.ptp(measured.plant.skeleton.stem_mm[:, 1]) for measured, _ in deep.plants]
    assert flat.plots[0][1]["canopy_height_mm"] == pytest.approx(np.median(rises), rel=0.08)
    assert scaled.uncertainty["height_mm"] > true.uncertainty["height_mm"]
    assert isinstance(scaled.plant.skeleton.stem_mm, Missing)

    angles = [
        [number(leaf["angle_deg"]) for leaf in measured.plant.leaf_traits]
        for measured in (unscaled, true)
    ]
    assert (
        np.nanmedian(np.abs(np.subtract(*np.array(angles, float)))) < 6
    )  # one camera's usual error
    for values in (unscaled.plant.traits, *unscaled.plant.leaf_traits):
        assert all(isinstance(values[name], Missing) for name in values if name.endswith("_mm"))
