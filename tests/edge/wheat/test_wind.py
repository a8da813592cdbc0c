from datetime import datetime

import numpy as np
import pytest

from edge.core.errors import UserError
from edge.formats.wind_file import read_wind
from edge.wheat.sway.wind import Wind, lodging_index

START = datetime(2027, 6, 1, 14, 30)


def test_sway_follows_the_square_of_the_wind(field):
    ears, times = field(0), np.arange(600) / 30
    speeds = 3 + times / 5
    ears.centres[..., 0] += (0.5 * speeds**2 * np.sqrt(2) * np.sin(2 * np.pi * 1.2 * times))[
        :, None
    ]
    assert ears.measure(wind=Wind(times[::30], speeds[::30])).traits[
        "sway_per_wind_px"
    ] == pytest.approx(0.5, rel=0.05)
    assert (
        ears.measure(wind=Wind(times + 900, speeds)).traits["wind_m_s"].reason == "no wind readings"
    )


def test_the_index_rises_with_softer_and_slower_stems():
    assert lodging_index(1, 1, 1000) == pytest.approx(0.1 * (1 + 9.81 / (2 * np.pi) ** 2))
    assert lodging_index(1, 0.8, 900) > lodging_index(1, 1.4, 900) > lodging_index(0.5, 1.4, 900)


@pytest.mark.parametrize(
    "text",
    [
        "time_s,speed_m_s\n0,1.5\n10,2\n",
        '\ufeffMast 3\r\n\r\n"Time (s)";"Speed (m/s)";note\r\n'
        "10;2;\r\n5;NA;\r\n0;1,5;gust\r\n;;\r\n",
        "speed_m_s\ttime\n1.5\t2027-06-01 14:30:00\n2\t2027-06-01T14:30:10\n",
    ],
)
def test_wind_files_as_people_save_them(tmp_path, text):
    (tmp_path / "wind.csv").write_bytes(text.encode())
    wind = read_wind(tmp_path / "wind.csv", START)
    assert (wind.times_s.tolist(), wind.speeds_m_s.tolist()) == ([0, 10], [1.5, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,speed\n0,1", "speed_m_s"),
        ("time,speed_m_s\n01/06/2027 14:30,1", "line 2: .* either way round"),
        ("time,speed_m_s\n2027-06-01T14:30:00Z,1", "time zone"),
        ("time_s,speed_m_s\n0,1,5", "more cells"),
        ("time_s,speed_m_s\n0,-9999", "not a wind reading"),
    ],
)
def test_ambiguous_wind_files_are_refused(tmp_path, text, cause):
    (tmp_path / "wind.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_wind(tmp_path / "wind.csv", START)
