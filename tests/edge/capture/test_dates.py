from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest

from edge.capture import dates
from edge.capture.recordings import Recording
from tests.photos import save_photo

GREY = np.full((16, 16, 3), 128, np.uint8)


def times_of(path):
    return [dates.as_text(frame.taken) for frame in Recording(path).frames()]


@pytest.mark.parametrize(
    ("name", "stated", "expected"),
    [
        ("a.jpg", ("2024:06:01 14:30:05",), "2024-06-01T14:30:05"),
        ("a.png", ("2024:06:01 14:30:05", "-05:00"), "2024-06-01T14:30:05-05:00"),
        ("a.webp", ("2024:06:01 14:30:05", "   :  "), "2024-06-01T14:30:05"),
        ("2027-01-01.jpg", ("2024:06:01 14:30:05",), "2024-06-01T14:30:05"),
        ("a.jpg", ("0000:00:00 00:00:00",), None),
        ("a.jpg", ("2000:01:01 00:03:00",), None),
        ("a.png", (), None),
        ("IMG_20270601_143005.jpg", (), "2027-06-01T14:30:05"),
        ("plot 3 2027-06-01.png", (), "2027-06-01"),
        ("2027-06-01/101/a.jpg", (), "2027-06-01"),
        ("sown 2027-05-01/a.jpg", (), None),
        ("20270601.jpg", (), None),
        ("2027-13-01.jpg", (), None),
    ],
)
def test_a_photos_time_is_its_own_or_empty(tmp_path, name, stated, expected):
    assert times_of(save_photo(tmp_path / name, GREY, *stated)) == [expected]


def test_a_videos_frames_follow_from_its_tag(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        container.metadata["creation_time"] = "2027-06-01T23:59:59Z"
        stream = container.add_stream("libx264", 2, width=16, height=16)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(GREY, format="bgr24")))
        container.mux(stream.encode())
    assert times_of(tmp_path / "a.mp4") == [
        "2027-06-01T23:59:59Z",
        "2027-06-01T23:59:59.500Z",
        "2027-06-02T00:00:00Z",
    ]


def test_days_and_times_without_a_zone_are_the_fields():
    perth, late = ZoneInfo("Australia/Perth"), datetime(2027, 6, 1, 23)
    assert dates.day_of(late, perth) == date(2027, 6, 1)
    assert dates.day_of(late.replace(tzinfo=timezone.utc), perth) == date(2027, 6, 2)
    assert [dates.in_utc(taken, perth).hour for taken in (late, late.date())] == [15, 4]
