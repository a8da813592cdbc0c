import pytest

from edge.stand.schedule import next_due


@pytest.mark.parametrize(
    ("opening_s", "taking_s", "dues"),
    [
        pytest.param(5, 30, [60, 120, 180], id="in time"),
        pytest.param(0, 61, [61, 122, 183], id="each overruns"),
        pytest.param(5, 58, [63, 126, 189], id="the camera's opening makes it overrun"),
    ],
)
def test_measurements_come_as_often_as_asked_or_as_they_can(opening_s, taking_s, dues):
    due = 0
    for expected in dues:
        due = next_due(due, due + opening_s, due + opening_s + taking_s, interval_s=60)
        assert due == expected


def test_what_a_lost_camera_missed_is_not_made_up():
    assert next_due(due=0, started=1000, ended=1030, interval_s=60) == 1060
