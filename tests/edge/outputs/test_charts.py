from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.core.clock import DAY_S
from edge.core.site import Plot
from edge.core.traits import Trait
from edge.outputs.report import marks
from edge.outputs.report.axes import MAX_TICKS, time_axis, value_axis
from edge.outputs.report.charts import histogram
from edge.outputs.report.curves import broken_at_gaps
from edge.outputs.report.overlays import Overlay

MAY = datetime(2026, 5, 1, 6, tzinfo=timezone.utc).timestamp()
NUMBERS = st.floats(-1e5, 1e5).map(lambda number: round(number, 3))


@given(NUMBERS, NUMBERS, st.integers(0, 3))
def test_a_value_axis_holds_its_values_and_has_a_few_distinct_ticks(a, b, decimals):
    axis = value_axis(*sorted((a, b)), decimals=decimals)
    labels = [label for _, label in axis.ticks]
    assert 0 <= axis.percent(a) <= 100
    assert 0 <= axis.percent(b) <= 100
    assert 1 <= len(set(labels)) == len(labels) <= MAX_TICKS + 1


@given(st.floats(0, 900 * DAY_S), st.sampled_from(["UTC", "Europe/Berlin", "Asia/Kolkata"]))
def test_a_time_axis_has_a_few_ticks_within_it(span_s, zone):
    axis = time_axis(MAY, MAY + span_s, ZoneInfo(zone))
    assert 1 <= len(axis.ticks) <= MAX_TICKS
    assert all(0 <= axis.percent(time) <= 100 for time, _ in axis.ticks)


def test_each_day_is_named_on_a_short_axis():
    def labels(days):
        return [label for _, label in time_axis(MAY, MAY + days * DAY_S, timezone.utc).ticks]

    assert labels(3) == ["2 May\n2026", "3 May", "4 May"]
    assert labels(1) == ["06:00\n1 May", "12:00", "18:00", "00:00\n2 May", "06:00"]


def test_a_line_crosses_a_night_but_not_an_outage():
    hours = [*range(8), *range(24, 32), *range(120, 128)]
    assert list(map(len, broken_at_gaps([(3600 * hour, 1) for hour in hours]))) == [16, 8]


@given(st.lists(NUMBERS, min_size=5, max_size=60))
def test_a_histogram_counts_every_value_once(values):
    bars = histogram(Trait("x", "", 3, ""), np.array(values), "things").chart.bars
    assert sum(count for *_, count in bars) == len(values)


@given(st.text(min_size=1, max_size=200), st.integers(1, 300), st.sampled_from([50, 1e12]))
def test_any_plot_is_drawn_on_any_picture_without_changing_it(name, side, far):
    image = np.zeros((side, 200, 3), np.uint8)
    plots = [Plot(name=name, polygon=[(0, 0), (far, 0), (0, far)]), Plot(name="whole")]
    drawn = Overlay(image, marks.of_plots(plots, (200, side))).lettered()
    assert (drawn.shape, drawn.any(), image.any()) == (image.shape, True, False)
