import struct
import time
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from calibration.formats import load_calibration
from edge import demo
from edge.capture import arrival, uvc
from edge.capture.pictures import read_picture
from edge.capture.recordings import Recording
from edge.core.errors import UserError
from edge.formats.video_writer import VideoWriter

PICTURE = np.kron(
    np.arange(48, dtype=np.uint8).reshape(4, 4, 3) * 5, np.ones((16, 24, 1), np.uint8)
)


def test_a_folder_is_read_in_natural_order_past_stray_and_broken_files(tmp_path):
    for name in ("épi 10.PNG", "épi 2.png", "._épi 2.png"):
        cv2.imwrite(str(tmp_path / name), PICTURE)
    (tmp_path / "épi 3.jpg").write_text("not a picture")
    (tmp_path / "notes.txt").touch()
    errors = []
    frames = list(Recording(tmp_path).frames(errors.append))
    assert [frame.source for frame in frames] == [
        str(tmp_path / "épi 2.png"),
        str(tmp_path / "épi 10.PNG"),
    ]
    assert [str(error) for error in errors] == [
        f"{tmp_path / 'épi 3.jpg'}: not a picture, or damaged"
    ]


def test_sixteen_bits_alpha_and_exif_rotation_give_the_plain_picture(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), PICTURE.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "alpha.png"), cv2.cvtColor(PICTURE, cv2.COLOR_BGR2BGRA))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE[..., ::-1])).save(
        tmp_path / "phone.jpg", exif=exif, quality=100, subsampling=0
    )
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_picture(path), PICTURE, atol=3)


@pytest.mark.parametrize("names", [("a_left.png", "a_right.png"), ("left/1.png", "right/1.png")])
def test_left_and_right_files_give_the_side_by_side_frame(tmp_path, names):
    calibration = load_calibration(demo.CORN_CALIBRATION)
    (whole,) = Recording(demo.CORN_PICTURE, calibration).frames()
    for name, eye in zip(names, whole.eyes(), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), eye)
    (paired,) = Recording(tmp_path, calibration).frames()
    np.testing.assert_array_equal(paired.eyes(), whole.eyes())


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_a_variable_frame_rate_keeps_its_timestamps(tmp_path, suffix):
    times = [0, 0.03, 0.07, 0.2, 0.23, 0.5]
    with closing(VideoWriter(tmp_path / f"a:b.{suffix}", 30)) as video:
        for time_s in times:
            video.add(time_s, PICTURE)
    assert [
        frame.time_s for frame in Recording(tmp_path / f"a:b.{suffix}").frames()
    ] == pytest.approx(times, abs=0.002)


def remux(source, target, **options):
    with av.open(str(source)) as reader, av.open(str(target), "w", options=options) as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux():
            if packet.dts is not None:
                packet.stream = stream
                writer.mux(packet)


def test_an_avi_with_reordered_frames_has_even_times(tmp_path):
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("libx264", Fraction(25), width=96, height=64)
        for shift in range(20):
            container.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.roll(PICTURE, shift, 1), format="bgr24")
                )
            )
        container.mux(stream.encode())
    assert np.diff(
        [frame.time_s for frame in Recording(tmp_path / "a.avi").frames()]
    ) == pytest.approx([0.04] * 19)


def test_a_phone_video_is_turned_upright_whatever_its_tags(tmp_path):
    with av.open(str(path := tmp_path / "a.MOV"), "w", "mov") as container:
        container.metadata["title"] = "ble d'hiver"
        stream = container.add_stream("libx264", 25, {"crf": "0"}, width=64, height=96)
        sideways = np.ascontiguousarray(np.rot90(PICTURE))
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(sideways, "bgr24")), *stream.encode()]
        )
    content = bytearray(path.read_bytes().replace(b"ble d", b"bl\xe9 d"))
    # The track header's matrix, as a phone held upright writes it.
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 2**16, 0, -(2**16), 0)
    path.write_bytes(content)
    (frame,) = Recording(path).frames()
    assert cv2.absdiff(frame.left, PICTURE).mean() < 3


def test_a_phones_heic_is_named_and_not_passed_over(tmp_path):
    (tmp_path / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(UserError, match="export it as JPEG"):
        list(Recording(tmp_path).frames())


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_truncated_photo_is_refused(tmp_path, suffix):
    content = cv2.imencode(f".{suffix}", read_picture(demo.CORN_PICTURE)[:500, :500])[1].tobytes()
    (path := tmp_path / f"cut.{suffix}").write_bytes(content[: len(content) // 2])
    with pytest.raises(UserError, match="damaged"):
        read_picture(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_truncated_video_gives_its_frames_and_then_the_fault(tmp_path, suffix):
    path, errors = tmp_path / f"cut.{suffix}", []
    remux(demo.WHEAT_VIDEO, path, **({"movflags": "faststart"} if suffix == "mp4" else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 100 < sum(1 for _ in Recording(path).frames(errors.append)) < 200
    assert path.name in str(errors[0])


def test_svo_playback_copies_frames_keeps_doubted_ones_and_reuses_its_buffer(zed, tmp_path):
    calls = zed("SUCCESS CORRUPTED_FRAME POTENTIAL_CALIBRATION_ISSUE END_OF_SVOFILE_REACHED")
    (tmp_path / "row.svo2").touch()
    first, second = Recording(tmp_path / "row.svo2").frames()
    assert second.time_s - first.time_s == pytest.approx(0.05, abs=1e-4)
    assert (first.left[0, 0, 0], second.left[0, 0, 0]) == (1, 2)
    assert not np.array_equal(first.left, first.right)
    assert first.rig.rectified.baseline_mm == 120
    assert calls() == ["svo row.svo2", "open", "Mat", "close"]


@pytest.mark.parametrize("width", [3840, 2560])
def test_a_uvc_camera_is_split_into_eyes_or_refused(monkeypatch, width):
    requested, picture = {}, read_picture(demo.CORN_PICTURE)[:, :width]
    arrived_s = time.monotonic()
    monkeypatch.setattr(arrival, "MAX_AGE_S", 60)

    class Device:
        def __init__(self, *_):
            self.set, self.isOpened, self.release = (
                requested.__setitem__,
                lambda: True,
                lambda: None,
            )
            self.get = {cv2.CAP_PROP_POS_MSEC: 1000 * arrived_s}.get
            self.read = lambda: (True, picture)

    monkeypatch.setattr(cv2, "VideoCapture", Device)
    frames = uvc.read_device(
        "/dev/video0", (1920, 1080), 15, load_calibration(demo.CORN_CALIBRATION)
    )
    if width == 3840:
        frame = next(frames)
        assert frame.rig.size == (1920, 1080)
        assert frame.time_s == pytest.approx(arrived_s, abs=0.02)
    else:
        with pytest.raises(UserError, match="gives 2560x1080"):
            next(frames)
    assert requested[cv2.CAP_PROP_FRAME_WIDTH] == 3840


@pytest.mark.parametrize("white", [255, 1023, 4095, 16383, 65535, 1.0])
def test_deep_pictures_are_scaled_by_the_bits_that_they_use(tmp_path, white):
    deep = (PICTURE / 255 * white).astype(np.float32 if white == 1 else np.uint16)
    cv2.imwrite(str(tmp_path / "a.tif"), deep, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif"), PICTURE, atol=1)


def encode(path, image, codec="libx264", **options):
    with av.open(str(path), "w") as container:
        height, width = image.shape[:2]
        stream = container.add_stream(codec, 30, options, width=width, height=height)
        stream.codec_context.pix_fmt = "yuvj420p"
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def test_non_square_pixels_are_made_square(tmp_path):
    path = encode(tmp_path / "a.mp4", PICTURE[:, ::2].copy(), **{"x264-params": "sar=2/1"})
    assert cv2.absdiff(next(Recording(path).frames()).left, PICTURE).mean() < 4


def test_a_bare_stream_has_the_rate_that_it_states_or_is_given_and_no_other(tmp_path):
    def timing(path, fps=None):
        *_, last = Recording(path, fps=fps).frames()
        return None if last.time_is_guessed else round(2 / last.time_s)

    assert timing(encode(tmp_path / "a.h264", PICTURE)) == 30
    assert timing(path := encode(tmp_path / "a.mjpeg", PICTURE, "mjpeg")) is None
    assert timing(path, 60) == 60


def test_a_side_by_side_video_is_split_without_a_calibration():
    frame = next(Recording(demo.CORN_VIDEO).frames())
    assert (frame.size, frame.right.shape[1], frame.rig) == ((1920, 1080), 1920, None)
