import numpy as np
import pytest

from edge.core.traits import Missing
from edge.trial import curves
from tests.seasons import estimates_and_truths, grown_share, simulated_season

DAYS = np.arange(10.0, 110)
HEIGHTS = 100 + 2000 * grown_share(DAYS, 45, 75)


def test_estimates_are_close_and_most_intervals_hold_the_truth():
    seasons = [estimates_and_truths(seed, every=2) for seed in range(20)]
    allowed = {"final height": 25, "fastest growth": 1.5, "its date": 2.5, "leaf rate": 0.03}
    for name in seasons[0]:
        pairs = [season[name] for season in seasons]
        assert np.mean([abs(got.value - true) for got, true in pairs]) < allowed.get(name, 1), name
        assert np.mean([got.low <= true <= got.high for got, true in pairs]) >= 0.7, name


def test_weekly_visits_never_give_a_wild_final_height():
    for seed in range(1000, 1200):
        days, series, truth = simulated_season(seed, every=7)
        height = curves.final_height(days, series["height"])
        assert height == curves.STILL_GROWING or abs(height.value / truth["top"] - 1) < 0.04


def test_a_date_in_a_gap_may_lie_anywhere_in_it():
    days = DAYS[(DAYS < 60) | (DAYS > 66)]
    assert curves.half_tasselling(days, 1.0 * (days > 61)) == (63, 59, 67)
    assert curves.half_heading(days, 150.0 * (days > 61)) == (63, 59, 67)


def test_lodging_harvest_and_dying_leaves_change_nothing():
    days, series, truth = simulated_season(1)
    fallen = np.where(days > 98, 0.4, 1)
    height = curves.final_height(days, series["height"] * fallen)
    assert height.value == pytest.approx(truth["top"], rel=0.015)
    heading = curves.half_heading(days, series["ears"] * fallen)
    assert heading.value == pytest.approx(truth["flowering"], abs=1)
    leaves = curves.leaf_rate(days, series["leaves"] - (days - 80).clip(0) // 4)
    assert leaves.value == pytest.approx(truth["pace"], rel=0.15)


@pytest.mark.parametrize(
    ("estimate", "values", "seen", "reason"),
    [
        (curves.final_height, HEIGHTS, DAYS < 13, curves.TOO_FEW),
        (curves.final_height, HEIGHTS, DAYS < 70, curves.STILL_GROWING),
        (curves.final_height, HEIGHTS, (DAYS < 40) | (DAYS == 60), curves.STILL_GROWING),
        (curves.fastest_growth, HEIGHTS, DAYS < 45, curves.NO_PEAK),
        (curves.fastest_growth, HEIGHTS, DAYS > 50, curves.NO_PEAK),
        (curves.fastest_growth, HEIGHTS, DAYS > 80, curves.NO_PEAK),
        (curves.leaf_rate, np.full(100, 12.0), DAYS > 0, curves.NO_NEW_LEAVES),
        (curves.half_tasselling, 1.0 * (DAYS > 70), DAYS < 70, curves.AFTER),
        (curves.half_tasselling, 1.0 * (DAYS > 70), DAYS > 75, curves.BEFORE),
        (curves.half_heading, (DAYS - 60).clip(0) * 10, DAYS < 70, curves.STILL_HEADING),
        (curves.half_heading, DAYS % 3, DAYS > 0, curves.NO_EARS),
    ],
)
def test_a_season_that_does_not_cover_it_gives_a_reason(estimate, values, seen, reason):
    assert estimate(DAYS[seen], values[seen]) == reason


@pytest.mark.filterwarnings("error")
def test_any_values_give_an_ordered_interval_or_a_reason():
    rng = np.random.default_rng(0)
    estimates = (curves.final_height, curves.fastest_growth, curves.leaf_rate)
    for count in rng.integers(0, 30, 150):
        days = 740_000.0 + np.sort(rng.choice(60, count, replace=False))
        values = rng.choice([0.0, 1, 2000]) * rng.integers(0, rng.choice([2, 9]), count)
        for series in (values, np.sort(values)):
            for estimate in (*estimates, curves.half_tasselling, curves.half_heading):
                result = estimate(days, series)
                for value, low, high in np.reshape(
                    [] if isinstance(result, Missing) else result, (-1, 3)
                ):
                    assert low <= value <= high
                    assert np.isfinite([low, high]).all()
