import numpy as np
import pytest

from edge.core import traits
from edge.formats.wind_readings import as_wind
from edge.wheat.sway.wind import Wind, lodging_index


def test_sway_follows_the_square_of_the_wind(field):
    ears, times = field(0), np.arange(600) / 30
    speeds = 3 + times / 5
    swings = np.sin(2 * np.pi * ears.frequencies * times[:, None])
    ears.centres[..., 0] += 0.5 * speeds[:, None] ** 2 * np.sqrt(2) * swings
    assert ears.measure(wind=Wind(times[::30], speeds[::30])).traits[
        "sway_per_wind_px"
    ] == pytest.approx(0.5, rel=0.05)
    assert (
        ears.measure(wind=Wind(times + 900, speeds)).traits["wind_m_s"].reason == "no wind readings"
    )


def test_frames_in_which_ears_are_lost_stay_out_of_the_wind_fit(field):
    ears, times = field(0), np.arange(600) / 30
    ears.centres[..., 0] += 8 * np.sqrt(2) * np.sin(2 * np.pi * ears.frequencies * times[:, None])
    ears.centres[300:, :30] += ears.rng.uniform(2000, 90_000, (300, 30, 2))
    result = ears.measure(wind=Wind(times, np.full(600, 4.0)))
    assert result.traits["sway_per_wind_px"] == pytest.approx(8 / 4**2, rel=0.05)


def test_the_index_rises_with_softer_and_slower_stems():
    assert lodging_index(1, 1, 1000) == pytest.approx(0.1 * (1 + 9.81 / (2 * np.pi) ** 2))
    assert lodging_index(1, 0.8, 900) > lodging_index(1, 1.4, 900) > lodging_index(0.5, 1.4, 900)


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        ([-22, -7, 8, 23], 4),
        ([-44, -29, -14], 4),
        ([-60, -45, 45, 60], None),
        ([-70, -10, 50], None),
    ],
    ids=["between readings", "before the next arrives", "in a gap", "hourly"],
)
def test_a_reading_holds_for_one_interval_of_up_to_15_minutes(field, minutes, expected):
    wind = as_wind([(60 * minute, 4) for minute in minutes])
    assert traits.number(field(0).measure(wind=wind).traits["wind_m_s"]) == expected
