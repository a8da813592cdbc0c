from datetime import datetime, timedelta, timezone

import pytest

from edge import demo
from edge.core.config import Config
from edge.core.errors import UserError
from edge.core.hours import closed_for_s
from edge.formats.yaml_file import read_yaml
from tests.support import running, wait_for, write_config


def config_with(folder, hours):
    (folder / "a.yaml").write_text(f"stand: a\ncrop: corn\ntimezone: Europe/Berlin\nhours: {hours}")
    return read_yaml(folder / "a.yaml", Config)


@pytest.mark.parametrize(
    ("hours", "now", "wait_h"),
    [
        ("10:00-14:00", "06-01 09:30", 0.5),
        ("10:00-14:00", "06-01 13:59", 0),
        ("10 - 14", "06-01 14:00", 20),
        ("10:00-14:00", "03-27 14:00", 19),  # summer time starts in the night
        ("[7:00-8:00, 17.30-24:00]", "06-01 12:00", 5.5),
        ("22:00-02:00", "06-01 01:00", 0),
        ("[]", "06-01 01:00", 0),
    ],
)
def test_the_wait_is_on_the_stands_clock(tmp_path, hours, now, wait_h):
    config = config_with(tmp_path, hours)
    time = datetime.fromisoformat(f"2027-{now}").replace(tzinfo=config.timezone).timestamp()
    assert closed_for_s(config.hours, time, config.timezone) == wait_h * 3600


@pytest.mark.parametrize("hours", ["10", "[10:00, 14:00]", "10am-2pm", "9-24:30", "9-9"])
def test_unclear_hours_are_refused(tmp_path, hours):
    with pytest.raises(UserError, match="line 4: hours"):
        config_with(tmp_path, hours)


def test_outside_its_hours_a_stand_measures_only_when_asked(broker, tmp_path):
    start, end = (datetime.now(timezone.utc) + timedelta(hours=ahead) for ahead in (3, 4))
    config = write_config(
        tmp_path,
        broker.port,
        crop="wheat",
        timezone="UTC",
        hours=f"{start:%H:%M}-{end:%H:%M}",
        camera={"source": demo.WHEAT_VIDEO, "loop": True},
        wheat={"window_s": 1},
        mqtt={"commands": True},
    )
    subscriber = broker.subscribe()

    def rests_after(count):
        states = [(h["camera"], h["measurements"]) for h in subscriber.messages("health")]
        return ("resting", count) in states

    with running(config):
        wait_for(lambda: rests_after(0))
        broker.publish("cropstand/north-1/command", '{"action": "measure"}')
        wait_for(lambda: rests_after(1))
