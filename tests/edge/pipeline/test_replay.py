"""One recording, given to the daemon and to the command, gives the same numbers."""

import json
import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import demo
from edge.capture.recordings import Recording
from edge.core import traits
from edge.store.archive import open_archive
from edge.wheat.pipeline import WheatPipeline
from edge.wheat.tracking.window import MIN_FRAMES, TrackedFrame, WindowCutter
from tests.support import cropstand, measure, write_config


def replayed(folder, broker, topic, **settings):
    config = write_config(folder, broker.port, **settings)
    assert cropstand("run", "--config", config).returncode == 0
    with open_archive(folder / "data") as archive:
        return list(archive.between(topic, 0, math.inf))


def test_wheat(tmp_path, broker):
    camera = {"source": demo.WHEAT_VIDEO}
    (sent,) = replayed(tmp_path, broker, "wheat/traits", crop="wheat", camera=camera)
    assert cropstand("wheat", demo.WHEAT_VIDEO, "--out", tmp_path, "--no-overlay").returncode == 0
    written = json.loads((tmp_path / "summary.json").read_text())
    assert sent["median_frequency_hz"]
    assert [sent[t.name] for t in traits.CANOPY] == [written[t.name] for t in traits.CANOPY]


def test_corn(tmp_path, broker):
    camera = {"source": demo.CORN_VIDEO, "calibration": demo.CORN_CALIBRATION}
    settings = {"crop": "corn", "camera": camera, "corn": {"burst_frames": 2}}
    sent = replayed(tmp_path, broker, "corn/skeleton", **settings)
    options = ("--calibration", demo.CORN_CALIBRATION, "--burst-frames", 2, "--no-overlay")
    assert cropstand("corn", demo.CORN_VIDEO, "--out", tmp_path, *options).returncode == 0
    written = map(json.loads, (tmp_path / "plants.jsonl").read_text().splitlines())

    def numbers(plant):
        leaves = [[leaf[trait.name] for trait in traits.LEAF] for leaf in plant["leaves"]]
        return [plant[trait.name] for trait in traits.PLANT], plant["stem"], leaves

    assert sent[0]["height_mm"]
    assert list(map(numbers, sent)) == list(map(numbers, written))


@pytest.mark.parametrize(
    ("dark", "expected"),
    [
        (range(11, 16), [[*range(1, 11), *range(16, 91)]]),
        (range(11, 81), [[*range(1, 11)], [*range(81, 91)]]),
    ],
    ids=["a moment", "long enough to end the window"],
)
def test_dark_frames_are_left_out_and_the_rest_keep_their_numbers(dark, expected):
    frames = (
        replace(frame, left=np.zeros_like(frame.left)) if frame.number in dark else frame
        for frame in islice(Recording(demo.WHEAT_VIDEO).frames(), 90)
    )
    assert [m.plots[0].frame_numbers.tolist() for m in measure(WheatPipeline, frames)] == expected


def window_lengths(count, fps, window_s, batch):
    windows = []
    cutter = WindowCutter(window_s, batch, windows.append)
    for index in range(count):
        cutter.add(TrackedFrame(index + 1, index / fps, None, None))
    cutter.finish()
    numbers = [frame.number for window in windows for frame in window.frames]
    assert numbers == list(range(1, len(numbers) + 1))
    return [len(window.frames) for window in windows]


@given(st.integers(MIN_FRAMES, 700), st.sampled_from([1, 10, 25, 30]), st.integers(1, 8))
def test_a_recordings_windows_hold_every_frame_and_none_is_short(count, fps, window_s):
    lengths, usual = window_lengths(count, fps, window_s, True), max(fps, 10) * window_s
    assert sum(lengths) == count
    assert lengths[:-1] == [usual] * (len(lengths) - 1)
    assert min(usual / 2, count) <= lengths[-1] <= 1.5 * usual


@pytest.mark.parametrize(("count", "lengths"), [(130, [60, 60]), (140, [60, 60, 20])])
def test_a_cameras_windows_end_on_time(count, lengths):
    assert window_lengths(count, 30, 2, False) == lengths
