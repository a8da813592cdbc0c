import hashlib
import json
import statistics
from contextlib import closing
from functools import cache
from itertools import islice

import pytest

from edge import demo
from edge.capture.folders import find_recordings
from edge.capture.recordings import Recording
from edge.core.version import version
from edge.formats.video_writer import VideoWriter
from edge.inference.networks import SHIPPED_WEIGHTS
from edge.outputs.report.folder import listed_results, results_folder
from tests.photos import save_photo
from tests.support import cropstand, rows


@cache
def wheat_frames():
    return [frame.left for frame in islice(Recording(demo.WHEAT_VIDEO).frames(), 10)]


def save_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(VideoWriter(path, 30)) as video:
        for index, frame in enumerate(frames):
            video.add(index / 30, frame)


def test_plots_are_the_replicates_and_every_row_is_traceable(tmp_path):
    image = wheat_frames()[0]
    for name, width in {
        "1/a": 640,
        "1/b": 640,
        "1/c": 640,
        "2/a": 320,
        "3/a": 480,
        "9/a": 640,
    }.items():
        taken = None if name == "1/c" else "2026:06:20 10:15:00"
        save_photo(tmp_path / f"trial/north/{name}.jpg", image[:, :width], taken)
    sheet, out = tmp_path / "book.csv", tmp_path / "trial/out"
    sheet.write_text(
        "Source;Plot;Genotype;Block;ears;lon\n1;101;Côte;I;=1;-3,5\n2;102;Côte;II;;\n3;103;B;I;;\n"
        "4;104;B;II;;\n"
    )
    result = cropstand(
        "wheat", tmp_path / "trial", "--trial", sheet, "--area-m2", 0.25, "--out", out
    )
    assert result.returncode == 0, result.stderr
    assert "match nothing: 4 (line 5)" in result.stderr
    assert "has no row for 9/a.jpg" in result.stderr

    plots = rows(out / "plots.csv")
    assert [row["plot"] for row in plots] == ["101", "101", "101", "102", "103", ""]
    assert [row["time"] for row in plots[1:3]] == ["2026-06-20T10:15:00", ""]
    assert [plots[0][name] for name in ("Block", "sheet_ears", "lon")] == ["I", "'=1", "-3,5"]
    counts = [int(row["ears"]) for row in plots]
    assert [int(row["ears_per_m2"]) for row in rows(out / "counts.csv")] == [4 * n for n in counts]
    ears = {row["genotype"]: row for row in rows(out / "genotypes.csv") if row["trait"] == "ears"}
    assert (ears["Côte"]["n"], float(ears["Côte"]["mean"]), float(ears["Côte"]["sd"])) == (
        "2",
        statistics.mean(counts[2:4]),
        pytest.approx(statistics.stdev(counts[2:4]), abs=0.01),
    )
    assert (ears["B"]["sd"], ears["B"]["missing"]) == ("", "sd: one plot has no spread")
    assert len(list(out.glob("overlays/*/*.jpg"))) == len(plots)
    assert not (out / "days.csv").exists()

    digest = hashlib.sha256((SHIPPED_WEIGHTS / "wheat.onnx").read_bytes()).hexdigest()
    for name in ("plots", "counts", "boxes"):
        made_by = {(row["version"], row["weights"]) for row in rows(out / f"{name}.csv")}
        assert made_by == {(version(), f"wheat:{digest[:8]}")}


def test_a_folder_of_videos_and_photos_goes_on_past_bad_ones(tmp_path):
    frames, out = wheat_frames(), tmp_path / "out"
    save_video(tmp_path / "in/1/clip.mp4", frames)
    save_video(tmp_path / "in/2/clip.mp4", [frame[:, :320] for frame in frames])
    save_video(tmp_path / "in/1/brief.mp4", frames[:2])
    (tmp_path / "in/1/broken.mp4").touch()
    photo = save_photo(tmp_path / "photo.jpg", frames[0])
    result = cropstand("wheat", tmp_path / "in", photo, "--out", out, "--no-overlay")
    assert result.returncode == 1
    assert "brief.mp4: following ears needs" in result.stderr
    assert "broken.mp4: not a picture or a video" in result.stderr
    brief, whole, half, still = rows(out / "plots.csv")
    assert (brief["ears"], still["frames"], whole["frames"]) == ("", "", "10")
    assert "needs a video" in still["missing"]
    assert 0 < int(half["ears"]) < int(whole["ears"])
    summary = json.loads((out / "videos/in/2/clip.mp4/summary.json").read_text())
    listed = [row for row in rows(out / "ears.csv") if row["source"] == half["source"]]
    assert summary["ears"] == len(listed) == int(half["ears"])


def test_a_sheet_for_another_trial_is_refused_before_measuring(tmp_path):
    (tmp_path / "book.csv").write_text("source,plot,genotype\nIMG_1,1,A\n")
    out = tmp_path / "out"
    result = cropstand("corn", demo.CORN_PICTURE, "--trial", tmp_path / "book.csv", "--out", out)
    assert (result.returncode, out.exists()) == (1, False)
    assert "no row fits the inputs. Line 2 names IMG_1" in result.stderr


def test_each_file_is_found_once_and_results_never(tmp_path):
    names = ["2/left/a.png", "10/a.MOV", "10/b_left.jpg"]
    for name in (*names, "2/right/a.png", "10/b_right.jpg", ".cache/a.jpg", "2/notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "2/loop").symlink_to(tmp_path)
    with results_folder(tmp_path) as folder:
        (folder / "growth.png").touch()

    def found(fps):
        recordings = find_recordings([tmp_path, tmp_path / "10"], object(), fps, listed_results)
        return [str(recording.path.relative_to(tmp_path)) for recording in recordings]

    assert found(None) == names
    assert found(30) == ["2/left", "10/a.MOV", "10"]


def test_the_version():
    assert cropstand("--version").stdout == f"cropstand {version()}\n"
