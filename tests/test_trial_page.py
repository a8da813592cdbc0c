"""The manual's page on trials, run as it is written, on rendered photos."""

import re
import shlex

import cv2
import numpy as np
import pytest

from edge.capture.pictures import read_picture
from edge.core import polylines
from models.scenes import backdrops
from models.scenes.corn import grow_corn
from models.scenes.stereo_rig import photograph
from tests.photos import save_photo
from tests.support import ROOT, cropstand, rows

PAGE = (ROOT / "docs/trial.md").read_text()
HEIGHTS_MM = {"101": 1900, "202": 1800, "102": 1500, "201": 1400}
VISITS = {"2026:06:20 10:00:00": 0.75, "2026:07:10 10:00:00": 1}
FOCAL_PX, DISTANCE_MM, PAGE_PX_PER_MM = 900, 3000, 10


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def run(command):
    result = cropstand(*shlex.split(command)[1:])
    assert (result.returncode, result.stderr) == (0, "")


def photo(height_mm, printed):
    rng = np.random.default_rng(3)
    plant = grow_corn(rng, True, 0)
    plant = plant.moved(lambda points: points * height_mm / polylines.length(plant.stem_mm))
    wall = backdrops.curtain(rng, (400, 400))
    scene = photograph(rng, [plant], wall, (768, 768), FOCAL_PX, DISTANCE_MM)
    scale = FOCAL_PX / scene.plants[0].stem_mm[:, 2].mean() / PAGE_PX_PER_MM
    marker = cv2.resize(printed, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    scene.left[560 : 560 + len(marker), 40 : 40 + marker.shape[1]] = marker
    return scene.left


def test_from_pictures_to_genotypes_and_a_growth_plot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    print_marker, measure_trial = blocks("sh")
    run(print_marker)
    assert (tmp_path / "marker.pdf").read_bytes().startswith(b"%PDF")
    run(print_marker.replace(".pdf", ".png"))
    printed = read_picture(tmp_path / "marker.png")
    for plot, height_mm in HEIGHTS_MM.items():
        for number, (taken, grown) in enumerate(VISITS.items()):
            picture = photo(grown * height_mm, printed)
            save_photo(tmp_path / f"photos/{plot}/IMG_{number}.jpg", picture, taken)
    (tmp_path / "fieldbook.csv").write_text(*blocks("csv"))
    run(measure_trial)

    results = tmp_path / "results"
    for name in re.findall(r"^\| `(.+?)`", PAGE, re.MULTILINE):
        assert (results / name).stat().st_size
    heights = {
        row["genotype"]: (row["n"], float(row["mean"]), row["measured_in"])
        for row in rows(results / "genotypes.csv")
        if row["trait"] == "median_height_mm"
    }
    assert heights == {
        "B73": ("2", pytest.approx(1850, rel=0.04), "picture_plane"),
        "Mo17": ("2", pytest.approx(1450, rel=0.04), "picture_plane"),
    }
    early, late = (row for row in rows(results / "days.csv") if row["plot"] == "202")
    assert (early["day"], late["day"], late["block"]) == ("2026-06-20", "2026-07-10", "2")
    assert int(early["median_height_mm"]) == pytest.approx(0.75 * 1800, rel=0.08)
