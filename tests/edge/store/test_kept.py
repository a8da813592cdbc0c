import shutil
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import numpy as np
import pytest

from calibration.rig import Lens, StereoRig
from edge.capture.frame import Frame
from edge.pipeline.provenance import calibration_id
from edge.store import clips, keeper, picture_files
from edge.store.keeper import PictureKeeper
from edge.store.kept import KeptRecording, list_kept, nearest_still
from edge.wheat.sway.wind import Wind

START = datetime(2027, 5, 1, tzinfo=timezone.utc)
RIG = StereoRig.ideal((32, 16), Lens.of(30.1, 30.2, 16, 8, (0.1, 0, 0.01, 0, 0)), 119.87)
LEFT, RIGHT = (np.full((16, 32, 3), level, np.uint8) for level in (60, 180))


def frame_at(hours, **fields):
    up = np.array([0, -0.8, -0.6])
    return Frame("zed", LEFT, RIGHT, RIG, up=up, captured=START + timedelta(hours=hours), **fields)


def held_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("2027*Z.*"))


def open_keeper(folder, most_bytes=1e6, live=False):
    return PictureKeeper(folder, most_bytes, timezone.utc, live)


def gather_window(pictures, hours):
    first = frame_at(hours, time_s=50.0)
    for frame in (first, *(replace(first, time_s=50 + step / 25) for step in (1, 2, 5))):
        pictures.gather(frame, first)
    return first


@pytest.fixture(autouse=True)
def unsynced(monkeypatch):
    monkeypatch.setattr(
        picture_files, "write_atomically", lambda path, data: path.write_bytes(data)
    )


def test_a_still_comes_back_with_its_time_rig_and_gravity(tmp_path):
    frame, pictures = frame_at(12.5), open_keeper(tmp_path)
    names = [pictures.keep(frame) for _ in range(2)]
    assert names == [f"2027-05-01/20270501T12300000{n}Z.jpg" for n in (0, 1)]
    back = nearest_still(tmp_path, START + timedelta(hours=30)).frame()
    assert (back.captured, calibration_id(back.rig)) == (frame.captured, calibration_id(RIG))
    assert (back.left == LEFT).all()
    assert (back.right == RIGHT).all()
    assert (back.up == frame.up).all()


def test_a_season_stays_covered_within_the_cap_across_restarts(tmp_path):
    cap, mine = 150_000, tmp_path / "pictures/2027-05-02/mine.jpg"
    picture_files.save(mine, b"a user's")
    for day in range(60):
        if day % 20 == 0:
            pictures = open_keeper(tmp_path, cap)
        for hour in range(4, 21):
            pictures.keep(frame_at(24 * day + hour))
    times = [kept.captured for kept in list_kept(tmp_path)]
    per_day = list(Counter(time.date() for time in times).values())
    assert 0.98 * cap < held_bytes(tmp_path) <= cap
    assert len(per_day) == 60
    assert per_day[-1] >= 2 * per_day[0]
    assert all(7 <= time.hour <= 17 for time in times[:40])
    assert mine.exists()

    open_keeper(tmp_path, 0).keep(frame_at(2000))
    assert len(list_kept(tmp_path)) == len(times)
    open_keeper(tmp_path, cap / 8).keep(frame_at(24 * 60))
    days = [(kept.captured - START).days for kept in list_kept(tmp_path)]
    assert (days[0], days[-1]) == (0, 60)
    assert max(np.diff(days)) <= 2 * 60 / len(days)


def test_pictures_give_way_slowly_on_a_full_disk(tmp_path, monkeypatch, caplog):
    pictures = open_keeper(tmp_path)
    for hour in range(10):
        pictures.keep(frame_at(hour))
    size = held_bytes(tmp_path) / 10
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e6))
    monkeypatch.setattr(keeper, "GIVE_WAY_BYTES", 1.5 * size)
    counts = [(bool(pictures.keep(frame_at(11))), len(list_kept(tmp_path))) for _ in range(5)]
    assert counts == [(True, 8), (True, 6), (True, 4), (True, 2), (False, 2)]
    assert "the disk leaves no room" in caplog.text


def test_a_few_windows_a_day_become_clips_and_abandoned_ones_none(tmp_path):
    pictures = open_keeper(tmp_path)
    gather_window(pictures, 5)
    for hour in range(6, 18):
        pictures.keep(gather_window(pictures, hour), Wind(np.array([-9, -2, 0.5]), np.ones(3)))
    gather_window(pictures, 23)
    pictures.close()
    kept = [item for item in list_kept(tmp_path) if item.name.endswith(".mp4")]
    assert [clip.captured.hour for clip in kept] == [8, 12, 16]
    assert not list(tmp_path.rglob(".*"))
    frames = list(KeptRecording(kept[0].path).frames())
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.2])
    assert frames[-1].captured == START + timedelta(hours=8, seconds=0.2)
    assert frames[-1].right == pytest.approx(RIGHT.astype(float), abs=4)
    assert kept[0].notes().wind.readings.times_s.tolist() == [-2, 0.5]


def test_a_live_camera_never_waits_for_the_encoder(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(clips, "MOST_WAITING", 0)
    pictures = open_keeper(tmp_path, live=True)
    name = pictures.keep(gather_window(pictures, 12))
    assert [kept.name for kept in list_kept(tmp_path)] == [name]
    assert "fell behind" in caplog.text
