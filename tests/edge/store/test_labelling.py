from datetime import datetime, timezone

import numpy as np

from edge import demo
from edge.capture.frame import Frame
from edge.store.doubtful import DoubtfulFrames
from tests.support import cropstand, write_config


def offer(frames, day, minute, doubt):
    captured = datetime(2027, 6, day, 12, minute, tzinfo=timezone.utc)
    frames.offer(Frame("a", np.zeros((8, 8, 3), np.uint8), captured=captured), doubt)


def test_the_least_certain_frames_of_every_day_are_kept_and_labelled_ones_stay(tmp_path):
    offer(DoubtfulFrames(tmp_path, 3), 1, 0, 0.01)
    (first,) = tmp_path.iterdir()
    first.with_suffix(".json").touch()
    (tmp_path / "mine.jpg").touch()
    for minute, (day, doubt) in enumerate([(2, 0.7), (2, 0.9), (2, 0.8), (3, 0.1), (3, 0.2)]):
        offer(DoubtfulFrames(tmp_path, 3), day, minute, doubt)
    kept = sorted(path.stem[-3:] for path in tmp_path.glob("*.jpg"))
    assert kept == ["010", "200", "800", "900", "ine"]


def test_the_daemon_keeps_frames_for_labelling(tmp_path, broker):
    storage = {"directory": "data", "doubtful_frames": 2}
    settings = {"crop": "wheat", "camera": {"source": demo.WHEAT_VIDEO}, "wheat": {"window_s": 2}}
    config = write_config(tmp_path, broker.port, storage=storage, **settings)
    assert cropstand("run", "--config", config).returncode == 0
    assert 1 <= len(list((tmp_path / "data/doubtful").glob("*.jpg"))) <= 2


def test_corrected_labels_are_never_replaced(tmp_path):
    assert cropstand("label", "wheat", demo.WHEAT_VIDEO, "--out", tmp_path).returncode == 0
    first, second = sorted(tmp_path.glob("*.xml"))
    assert (first.stem, second.stem) == ("wheat_frame000001", "wheat_frame000151")
    assert first.read_text().count("<object>") > 20
    first.write_text("corrected")
    for source in (demo.WHEAT_VIDEO, tmp_path):
        assert "2 already had" in cropstand("label", "wheat", source, "--out", tmp_path).stdout
    assert first.read_text() == "corrected"
    assert len(list(tmp_path.iterdir())) == 4
