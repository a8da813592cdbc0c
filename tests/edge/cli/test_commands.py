import json
import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from edge import demo
from edge.capture.pictures import read_picture
from edge.capture.recordings import Recording
from edge.core.errors import UserError
from edge.formats.mot import read_detections
from models.scenes.bundled import wheat_clip
from models.scenes.sway import sway
from tests.support import cropstand, rows


def succeed(*arguments):
    result = cropstand(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_demo_shows_both_crops():
    printed = succeed("demo")
    for topic in (
        "corn/corn/skeleton",
        "corn/corn/traits",
        "wheat/wheat/trajectories",
        "wheat/wheat/traits",
    ):
        assert f"cropstand/demo-{topic}  {{sequence" in printed


def test_corn_finishes_a_batch_past_a_broken_file_and_keeps_names_as_text(tmp_path):
    shutil.copy(demo.CORN_PICTURE, tmp_path / "<row 1>.jpg")
    (tmp_path / "broken.jpg").touch()
    (tmp_path / "site.yaml").write_text("plots: [{name: '=1+1'}]")
    out = tmp_path / "out"
    result = cropstand(
        "corn",
        tmp_path,
        "--calibration",
        demo.CORN_CALIBRATION,
        "--site",
        tmp_path / "site.yaml",
        "--out",
        out,
    )
    assert (result.returncode, result.stderr) == (
        1,
        f"error: {tmp_path}/broken.jpg: not a picture, or damaged\n",
    )
    plants = [json.loads(line) for line in (out / "plants.jsonl").read_text().splitlines()]
    assert [(int(row["height_mm"]), row["plot"]) for row in rows(out / "plants.csv")] == [
        (p["height_mm"], "'=1+1") for p in plants
    ]
    assert len(plants) == 3
    (plot,) = rows(out / "plots.csv")
    assert int(plot["median_height_mm"]) == np.median([plant["height_mm"] for plant in plants])
    assert len(rows(out / "leaves.csv")) == sum(len(plant["leaves"]) for plant in plants)
    assert read_picture(out / "overlays/<row 1>.jpg.jpg").shape == (1080, 1920, 3)
    assert "<row 1>" not in (out / "report.html").read_text()


def test_corn_without_calibration_gives_the_flat_skeleton(tmp_path):
    cv2.imwrite(str(tmp_path / "left.png"), read_picture(demo.CORN_PICTURE)[:, :1920])
    succeed("corn", tmp_path / "left.png", "--out", tmp_path / "out", "--no-overlay")
    plant = json.loads((tmp_path / "out/plants.jsonl").read_text().splitlines()[0])
    assert (plant["height_mm"], plant["stem"]["mm"], plant["missing"]["height_mm"]) == (
        None,
        None,
        "no stereo calibration",
    )
    assert plant["stem"]["px"][0][1] > plant["stem"]["px"][-1][1] + 300
    assert rows(tmp_path / "out/leaves.csv")[0]["length_mm"] == ""


def test_wheat_video_then_its_tracks_as_detections(tmp_path):
    true = wheat_clip(seed=0, seconds=0.1).frequencies_hz
    (tmp_path / "wind.csv").write_text("time_s,speed_m_s\n0,3\n10,3\n")
    succeed("wheat", demo.WHEAT_VIDEO, "--wind", tmp_path / "wind.csv", "--out", tmp_path / "video")
    summary = json.loads((tmp_path / "video/summary.json").read_text())
    assert (
        summary["ears"] == len(rows(tmp_path / "video/ears.csv")) == pytest.approx(len(true), abs=2)
    )
    assert summary["median_frequency_hz"] == pytest.approx(np.median(true), rel=0.08)
    assert summary["canopy_frequency_hz"] == pytest.approx(np.median(true), rel=0.12)
    assert [row["wind_m_s"] for row in rows(tmp_path / "video/wind.csv")] == ["3.0", "3.0"]
    assert Recording(tmp_path / "video/trails.mp4").frame_count() == 300

    succeed(
        "track",
        tmp_path / "video/tracks.txt",
        "--fps",
        15,
        "--out",
        tmp_path / "slow",
        "--no-overlay",
    )
    slow = json.loads((tmp_path / "slow/summary.json").read_text())
    assert slow["median_frequency_hz"] == pytest.approx(summary["median_frequency_hz"] / 2, rel=0.1)
    assert slow["missing"]["canopy_frequency_hz"] == "there are no pictures"


def test_wheat_photos(tmp_path):
    clip = wheat_clip(seed=2, seconds=0.1)
    cv2.imwrite(str(tmp_path / "ears.png"), next(clip.frames()))
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((5, 7), 128, np.uint8))
    result = cropstand("wheat", tmp_path, "--out", tmp_path / "out")
    assert result.returncode == 0
    assert "grey.png: not measured: the picture is fogged" in result.stderr
    ears, grey = rows(tmp_path / "out/counts.csv")
    assert (grey["ears"], grey["missing"]) == ("", "ears: the picture is fogged")
    assert [row["ears"] for row in rows(tmp_path / "out/plots.csv")] == [ears["ears"], ""]
    assert int(ears["ears"]) == len(rows(tmp_path / "out/boxes.csv"))
    assert int(ears["ears"]) == pytest.approx(len(clip.culms), abs=3)


def test_depth_writes_disparity_in_pixels(tmp_path):
    for name, eye in zip("lr", np.hsplit(read_picture(demo.CORN_PICTURE), 2), strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.png"), eye[820:, 600:1200])
    succeed("depth", tmp_path / "l.png", tmp_path / "r.png", "--out", tmp_path / "d.pfm")
    ground = cv2.imread(str(tmp_path / "d.pfm"), cv2.IMREAD_UNCHANGED)[200, 100:]
    assert np.median(ground) == pytest.approx(120 * (1020 - 540) / 1050, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("corn absent.jpg", "absent.jpg: No such file"),
        ("corn empty", "empty: holds no pictures"),
        ("wheat notes.txt", "notes.txt: not a picture or a video"),
        ("wheat row.svo", "row.svo: needs the ZED SDK"),
        (f"corn {demo.CORN_PICTURE} --calibration notes.txt", "notes.txt: not a ZED calibration"),
        (
            f"corn {demo.WHEAT_VIDEO} --calibration {demo.CORN_CALIBRATION}",
            "fits eyes of 1920x1080, not 320x384",
        ),
        (f"wheat {demo.WHEAT_VIDEO} --weights empty", "empty: holds no wheat.onnx"),
        ("track notes.txt --fps 30", "notes.txt, line 1"),
    ],
    ids=lambda value: value[:18],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "row.svo").touch()
    (tmp_path / "notes.txt").write_text("Sown in April.\n" * 200)
    result = cropstand(*arguments.split(), "--out", "out")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert not list(tmp_path.glob("out/*"))


def test_detections_as_people_save_them(tmp_path):
    path = tmp_path / "det.txt"
    path.write_bytes(
        "\ufeffframe,id,x,y,w,h,score\r\n3, -1, 11, 21, 30, 40, -1\r\n\r\n"
        "1;-1;1;1;5;5;0,5;-1;-1;-1\r\n".encode()
    )
    first, empty, last = read_detections(path)
    assert (first.boxes.tolist(), len(empty), last.boxes.tolist(), last.scores.tolist()) == (
        [[0, 0, 5, 5]],
        0,
        [[10, 20, 30, 40]],
        [1],
    )
    for line in (
        "-1,-1,1,1,5,5,1",
        "9e9,-1,1,1,5,5,1",
        "1,-1,nan,1,5,5,1",
        "1,-1,1,1,-5,5,1",
        "1,-1,1,1,5,5,87",
        "1,-1,1,1,5",
    ):
        path.write_text(line)
        with pytest.raises(UserError, match="line 1"):
            read_detections(path)


def test_a_long_recording_counts_each_ear_once_across_its_windows(tmp_path):
    rng = np.random.default_rng(3)
    rests = np.indices((4, 3)).reshape(2, -1).T * 150.0 + 100
    frequencies = rng.uniform(0.9, 1.6, len(rests))
    lines = [
        f"{frame},-1,{x:.1f},{y:.1f},40,50,0.9"
        for frame, offsets in enumerate(sway(rng, rests, frequencies, 10, 3300), 1)
        for ear, (x, y) in enumerate(rests + offsets + rng.normal(0, 1, rests.shape))
        if ear or not 700 < frame < 2000  # hidden for so long that the tracker forgets it
    ]
    (tmp_path / "det.txt").write_text("\n".join(lines))
    succeed("track", tmp_path / "det.txt", "--fps", 30, "--out", tmp_path / "out", "--no-overlay")
    ears = rows(tmp_path / "out/ears.csv")
    places = [(float(ear["x_px"]) - 19, float(ear["y_px"]) - 24) for ear in ears]
    nearest = cdist(rests, places).argmin(1)
    assert len(ears) == len(set(nearest)) == len(rests)
    found = [float(ears[index]["frequency_hz"]) for index in nearest]
    assert found == pytest.approx(frequencies, rel=0.05)
    assert [round(float(ears[index]["seen_s"])) for index in nearest] == [67, *[110] * 11]
    tracks = np.loadtxt(tmp_path / "out/tracks.txt", delimiter=",")
    assert set(tracks[:, 1]) == {int(ear["ear"]) for ear in ears}
    assert (tracks[:, 0] == 3300).sum() == len(rests)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["ears"], summary["frames"], summary["duration_s"]) == (12, 3300, 110)


def test_swapped_eyes_are_named(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.roll(read_picture(demo.CORN_PICTURE), 1920, 1))
    result = cropstand("corn", tmp_path, "--calibration", demo.CORN_CALIBRATION, "--out", tmp_path)
    assert result.returncode == 1
    assert "a.png: the left and right eyes are swapped" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "stage"),
    [
        (("wheat", demo.WHEAT_VIDEO), "ear texture"),
        (("corn", demo.CORN_PICTURE, "--calibration", demo.CORN_CALIBRATION), "matching"),
    ],
)
def test_bench_lists_every_stage(arguments, stage):
    printed = succeed("bench", *arguments)
    assert all(row in printed for row in ("decoding", "network", stage, "messages", "host"))
