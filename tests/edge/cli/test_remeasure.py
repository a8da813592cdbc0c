import json

import pytest

from edge import demo
from edge.capture.pictures import read_picture
from edge.core.version import version
from edge.store.archive import open_archive
from tests.photos import save_photo
from tests.support import cropstand, rows, write_config


def succeed(*arguments):
    result = cropstand(*arguments)
    assert result.returncode == 0, result.stderr


def stored(folder, topic):
    with open_archive(folder / "data") as archive:
        return list(archive.between(topic, 0, 1e10))


def test_dated_photos_are_measured_again_in_a_corrected_plot(broker, tmp_path):
    for day in (1, 2):
        picture = read_picture(demo.CORN_PICTURE)
        save_photo(tmp_path / f"photos/{day}.jpg", picture, f"2026:06:0{day} 07:00:00")
    camera = {"source": "photos", "calibration": demo.CORN_CALIBRATION}
    stand = {"crop": "corn", "camera": camera, "timezone": "Australia/Perth"}
    succeed("run", "--config", write_config(tmp_path, broker.port, **stand))
    before = stored(tmp_path, "corn/traits")
    first, last = before[0], before[-1]
    assert (first["time"], first["version"]) == ("2026-05-31T23:00:00.000Z", version())

    plot = {"name": "right", "polygon": [[1200, 0], [1920, 0], [1920, 1080], [1200, 1080]]}
    config, out = write_config(tmp_path, broker.port, **stand, plots=[plot]), tmp_path / "out"
    succeed("remeasure", "--config", config, "--from", "2026-06-02", "--out", out)
    (again,) = rows(out / "plants.csv")
    assert (again["time"], again["plot"]) == ("2026-06-01T23:00:00Z", "right")
    assert again["source"] == str(tmp_path / "data/pictures" / last["picture"])
    assert (again["weights"], again["calibration"]) == (last["weights"], last["calibration"])
    assert int(again["height_mm"]) == pytest.approx(last["height_mm"], rel=0.02)
    assert stored(tmp_path, "corn/traits") == before

    result = cropstand("remeasure", "--config", config, "--to", "2026-05-31", "--out", out)
    assert "only from 2026-06-01 to 2026-06-02" in result.stderr


def test_a_wheat_window_gives_the_same_sway_from_its_clip(broker, tmp_path):
    config = write_config(tmp_path, broker.port, crop="wheat", camera={"source": demo.WHEAT_VIDEO})
    succeed("run", "--config", config)
    succeed("remeasure", "--config", config, "--out", tmp_path / "out", "--no-overlay")
    (first,) = stored(tmp_path, "wheat/traits")
    again = json.loads((tmp_path / "out/summary.json").read_text())
    assert again["time"][:19] == first["time"][:19]
    assert again["median_frequency_hz"] == pytest.approx(first["median_frequency_hz"], rel=0.03)
    (still,) = rows(tmp_path / "out/counts.csv")
    assert still["source"].endswith(first["picture"])
    assert [again["ears"], int(still["ears"])] == pytest.approx([first["ears"]] * 2, abs=4)
