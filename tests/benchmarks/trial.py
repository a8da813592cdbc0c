"""A trial's figures. Give one of: simulated, rendered, one_camera."""

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from calibration.opencv_files import as_opencv_yaml
from edge.capture.frame import Frame
from edge.core import polylines
from edge.core.choices import RunnerSettings
from edge.core.traits import Missing
from edge.corn.measuring.burst import fuse
from edge.corn.measuring.one_camera import PicturePlane, Scale
from edge.corn.plants import PlantFinder
from models.scenes import backdrops
from models.scenes.bundled import wheat_clip
from models.scenes.corn import grow_corn
from models.scenes.corn_leaves import field_habit
from models.scenes.plots import spaced_plants
from models.scenes.stereo_rig import photograph
from tests.benchmarks.corn_accuracy import true_leaf, true_plant
from tests.photos import save_photo
from tests.seasons import SOWN, estimates_and_truths, grown_share
from tests.support import cropstand, rows

# Every third day, and none for a week just after the fastest growth.
DAYS = [day for day in range(18, 100, 3) if not 47 < day < 55]
TOP_MM, FASTEST_DAY, END_DAY, FLOWERING_DAY = 2000, 45, 75, 67


def taken_on(day):
    return f"{SOWN + timedelta(day):%Y:%m:%d} 12:00:00"


def simulated(_):
    for every in (1, 7):
        seasons = [estimates_and_truths(seed, every) for seed in range(1000, 1200)]
        for name in seasons[0]:
            pairs = [s[name] for s in seasons if not isinstance(s[name][0], Missing)]
            error = np.mean([abs(got.value - true) for got, true in pairs])
            held = np.mean([got.low <= true <= got.high for got, true in pairs])
            print(f"every {every}, {name}: {len(pairs)} given, error {error:.3g}, held {held:.0%}")


def _corn_plant(place, day):
    def grow(seed, mature, age):
        habit = field_habit(np.random.default_rng([1, place]), mature)
        return grow_corn(np.random.default_rng([1, place, seed]), mature, 0.2 * place, habit, age)

    flowering = FLOWERING_DAY + 4 * (place - 1)
    plant = grow(0, False, min(day / flowering, 1))
    if day >= flowering:  # with as many leaves as it had
        grown = (grow(seed, True, None) for seed in range(20))
        plant = min(grown, key=lambda other: abs(len(other.midribs_mm) - len(plant.midribs_mm)))
    height = (1 + 0.05 * (place - 1)) * TOP_MM * grown_share(day, FASTEST_DAY, END_DAY)
    stretch = height / polylines.length(plant.stem_mm)
    return plant.moved(lambda points: points * stretch)


def _print_season(out, truth):
    (season,) = rows(out / "season.csv")
    for name, true in truth.items():
        got, low, high = (season[name + bound] for bound in ("", "_low", "_high"))
        print(f"{name}: true {true}, found {got} ({low} to {high})")
    print(season["missing"])


def _date(day):
    return date.isoformat(SOWN + timedelta(day))


def rendered(folder):
    leaves, clip = {}, wheat_clip(4, 0.1)
    heading = FLOWERING_DAY + np.random.default_rng(0).permutation(
        np.linspace(-6, 6, len(clip.culms))
    )
    for day in DAYS:
        rng, plants = np.random.default_rng(day), [_corn_plant(place, day) for place in range(3)]
        scene = photograph(rng, plants, backdrops.sky(rng, (1200, 560)), spacing_mm=1300)
        save_photo(folder / f"corn/{day}.jpg", np.hstack([scene.left, scene.right]), taken_on(day))
        leaves[day] = np.median([len(plant.midribs_mm) for plant in plants])
        out = np.flatnonzero(heading <= day)
        headed = replace(clip, culms=[clip.culms[i] for i in out], necks_px=clip.necks_px[:, out])
        save_photo(folder / f"wheat/{day}.jpg", next(headed.frames()), taken_on(day))
    (rig := folder / "rig.yml").write_text(as_opencv_yaml(scene.rig))
    cropstand(
        "corn", folder / "corn", "--calibration", rig, "--out", folder / "corn-out"
    ).check_returncode()
    young = [day for day in DAYS if day < FLOWERING_DAY]
    week = grown_share(FASTEST_DAY + np.array([-3.5, 3.5]), FASTEST_DAY, END_DAY)
    truth = {
        "final_height_mm": TOP_MM,
        "fastest_growth_mm_day": round(TOP_MM * np.ptp(week) / 7, 1),
        "fastest_growth_date": _date(FASTEST_DAY),
        "leaves_per_day": round(np.polyfit(young, [leaves[day] for day in young], 1)[0], 3),
        "half_tasselling_date": _date(FLOWERING_DAY),
    }
    _print_season(folder / "corn-out", truth)
    cropstand("wheat", folder / "wheat", "--out", folder / "wheat-out").check_returncode()
    _print_season(folder / "wheat-out", {"half_heading_date": _date(FLOWERING_DAY)})


def _nearest(lines_px, true_mm, rig, limit_px):
    """The index of the line whose ends lie nearest to the true one's, if they are near."""
    ends = true_mm[[0, -1]] @ rig.left.matrix.T
    gaps = [
        np.linalg.norm(px[[0, -1]] - ends[:, :2] / ends[:, 2:], axis=1).mean() for px in lines_px
    ]
    return int(np.argmin(gaps)) if min(gaps, default=np.inf) < limit_px else None


def one_camera(_):
    """The left eye, with the scale at each stem's mean distance."""
    finder, errors = PlantFinder(RunnerSettings()), defaultdict(list)
    for scene in map(spaced_plants, range(20)):
        plants = finder.measure(frame := Frame("rendered", scene.left))
        for true in scene.plants:
            stems = [plant.outline.stem.px for plant in plants]
            if (index := _nearest(stems, true.stem_mm, scene.rig, 100)) is None:
                continue
            scale = Scale(mm_per_px=true.stem_mm[:, 2].mean() / scene.rig.left.matrix[0, 0])
            plant = PicturePlane(frame, scale).measure(plants[index])
            (measured,) = fuse([[plant]])
            pairs = [(plant.traits, measured.uncertainty, true_plant(true))]
            for midrib in true.midribs_mm:
                leaves = [leaf.px for leaf in plant.outline.leaves]
                if (rank := _nearest(leaves, midrib, scene.rig, 70)) is not None:
                    truth = true_leaf(midrib, true.stem_mm)
                    pairs.append(
                        (plant.leaf_traits[rank], measured.leaf_uncertainties[rank], truth)
                    )
            for values, uncertainty, truth in pairs:
                for name in truth.keys() & uncertainty.keys():
                    errors[name].append(
                        (abs(values[name] - truth[name]), truth[name], uncertainty[name])
                    )
    for name, found in sorted(errors.items()):
        error, truth, uncertainty = np.transpose(found)
        print(
            f"{name}: {len(error)}, mean error {error.mean():.3g} of {truth.mean():.3g}, "
            f"{np.mean(error <= uncertainty):.0%} within the uncertainty"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {job.__name__: job for job in (simulated, rendered, one_camera)}[sys.argv[1]](Path(scratch))
