import numpy as np
import pytest

from edge.core.clock import DAY_S, EARLIEST_TIME
from edge.core.traits import Missing
from edge.corn.depth.skeleton import Skeleton
from edge.corn.history import PlantHistory
from edge.corn.plants import Plant


class Season:
    """Four noisy measurements a day, with a restart before each."""

    def __init__(self):
        self.rng, self.stored, self.day, self.alerts = np.random.default_rng(0), "{}", 0.0, []

    def plant(self, x=0, height=800, lean_deg=0, leaves=range(8)):
        noise, lean = self.rng.normal, np.radians(lean_deg)
        root = np.array([x, 1000, 3000]) + noise(0, [8, 20, 25])
        stem = np.array([root, root + height * np.array([np.sin(lean), -np.cos(lean), 0])])
        traits = {
            "height_mm": height + noise(0, 12),
            "leaf_count": len(leaves),
            "ear_height_mm": Missing("no ear"),
        }
        leaf_traits = tuple(
            {
                "collar_height_mm": height * (rank + 1) / 9 + noise(0, 12),
                "azimuth_deg": (rank * 180 + noise(0, 10)) % 360,
            }
            for rank in leaves
        )
        return Plant(None, Skeleton(stem, ()), traits, leaf_traits, None)

    def see(self, *plants, epoch=EARLIEST_TIME):
        history = PlantHistory.model_validate_json(self.stored)
        identities = history.observe(epoch + self.day * DAY_S, list(plants))
        self.stored, self.day = history.model_dump_json(), self.day + 0.25
        self.alerts += [alert.kind for identity in identities for alert in identity.alerts]
        return identities

    def grow(self, days, **changes):
        for _ in range(round(days * 4)):
            (identity,) = self.see(self.plant(**{"height": 500 + 40 * self.day, **changes}))
        return identity


def test_plants_and_leaves_keep_their_ids_as_they_grow_and_hide():
    season = Season()
    season.grow(10)
    identity = season.grow(0.25, leaves=[2, 3, 5, 6, 7])
    assert (identity.plant, identity.leaves) == (1, [3, 4, 6, 7, 8])
    assert identity.growth_mm_day == pytest.approx(40, abs=8)
    assert [seen.plant for seen in season.see(season.plant(x=-250), season.plant())] == [2, 1]
    assert season.alerts == []


def test_a_boot_into_1970_costs_neither_ids_nor_the_past():
    season = Season()
    season.see(season.plant(height=500), epoch=0)
    season.grow(3)
    (lost_in_time,) = season.see(season.plant(height=630), epoch=0)
    assert (lost_in_time.plant, lost_in_time.growth_mm_day) == (1, Missing("the clock is not set"))
    identity = season.grow(0.25)
    assert (identity.plant, identity.growth_mm_day) == (1, pytest.approx(40, abs=10))


@pytest.mark.parametrize("jump_days", [3, 12, 45, 3650, -100])
@pytest.mark.parametrize("wrong_for", [1, 12])
def test_a_jump_of_the_clock_costs_no_id_and_gives_no_wrong_growth(jump_days, wrong_for):
    season, right = Season(), EARLIEST_TIME + 200 * DAY_S
    wrong = right + jump_days * DAY_S
    for step, epoch in enumerate([right] * 16 + [wrong] * wrong_for + [right] * 8):
        height = 500 + 40 * season.day
        plants = [season.plant(x, height) for x in (0, 400)]
        identities = season.see(*plants[: 1 if step == 16 else 2], epoch=epoch)
        for number, identity in enumerate(identities, 1):
            assert (identity.plant, identity.leaves) == (number, list(range(1, 9)))
            growth = identity.growth_mm_day
            assert isinstance(growth, Missing) or growth == pytest.approx(40, abs=25)
    assert identity.growth_mm_day == pytest.approx(40, abs=15)
    assert season.alerts == []


def test_next_years_seedling_in_the_same_place_is_a_new_plant():
    season = Season()
    season.grow(2, height=2200)
    season.day += 250
    season.see()
    assert season.grow(2, height=300).plant == 2
    assert season.alerts == []


def test_a_plant_missed_for_a_month_of_measurements_is_forgotten():
    season = Season()
    season.grow(1, height=800)
    for _ in range(31 * 4):
        season.see()
    assert season.grow(0.25, height=800).plant == 2


def test_growth_needs_a_day():
    assert isinstance(Season().grow(0.5).growth_mm_day, Missing)


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        ({"lean_deg": 50}, "lodging"),
        ({"height": 300}, "lodging"),
        ({"leaves": range(4)}, "leaf_loss"),
    ],
)
def test_trouble_is_announced_once_and_only_when_it_lasts(trouble, kind):
    season = Season()
    season.grow(3)
    season.grow(0.5, **trouble)
    season.grow(1)
    assert season.alerts == []
    season.grow(1.5, **trouble)
    assert season.alerts == [kind]


@pytest.mark.parametrize(("height", "alerts"), [(700, ["stalled_growth"]), (2100, [])])
def test_only_a_young_plant_can_stall(height, alerts):
    season = Season()
    season.grow(8, height=height)
    assert season.alerts == alerts
