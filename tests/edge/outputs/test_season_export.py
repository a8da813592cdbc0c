from datetime import timedelta

import pytest

from edge.cli.export import export_stands
from edge.core import traits
from edge.core.choices import ExportFormat
from edge.core.errors import UserError
from tests.seasons import SOWN, fill_season, simulated_season, store_plots
from tests.support import cropstand, rows, write_config

CSV = [ExportFormat.csv]


def wheat_stand(folder, plots, hours=(8, 11, 14), **settings):
    store_plots(folder / "data", "wheat/traits", traits.CANOPY, plots, hours)
    return write_config(folder, 1883, crop="wheat", stand=folder.name, **settings)


def test_two_stands_and_a_sheet_that_corrects_a_genotype(tmp_path):
    truths, configs = [], []
    for seed, (stand, typed) in enumerate([("north", "Paragon"), ("south", "Pargon")]):
        days, series, truth = simulated_season(seed, every=2)
        by_day = {
            day: {"canopy_height_mm": height, "ears": ears}
            for day, height, ears in zip(days, series["height"], series["ears"], strict=True)
        }
        plots = [({"plot": "1", "genotype": typed}, by_day)]
        configs += ["--config", wheat_stand(tmp_path / stand, plots, timezone="UTC")]
        truths.append(truth)
    (tmp_path / "fix.csv").write_text(
        "stand,plot,genotype,sown\nsouth,01,Paragon,late\nwest,1,X,\n"
    )
    out = tmp_path / "out"
    result = cropstand("export", *configs, "--trial", tmp_path / "fix.csv", "--out", out)
    assert result.returncode == 0, result.stderr
    assert "match nothing: west (line 3)" in result.stderr
    assert {row["genotype"] for row in rows(out / "observations.csv")} == {"Paragon"}

    seasons = rows(out / "season.csv")
    assert [(row["stand"], row["sown"]) for row in seasons] == [("north", ""), ("south", "late")]
    for row, truth in zip(seasons, truths, strict=True):
        assert int(row["final_height_mm"]) == pytest.approx(truth["top"], rel=0.02)
        heading = f"{SOWN + timedelta(round(truth['flowering'])):%Y-%m-%d}"
        assert row["half_heading_date_low"] <= heading <= row["half_heading_date_high"]
    means = {row["trait"]: row for row in rows(out / "genotypes.csv")}
    flowering = SOWN.timetuple().tm_yday + sum(truth["flowering"] for truth in truths) / 2
    assert means["half_heading_day"]["n"] == "2"
    assert float(means["half_heading_day"]["mean"]) == pytest.approx(flowering, abs=1)
    assert (out / "growth.png").stat().st_size

    with pytest.raises(UserError, match=r"the same storage\.directory"):
        export_stands([configs[1]] * 2, out, CSV)


def test_a_day_is_the_stands_own_and_an_unset_clock_makes_none(tmp_path, caplog):
    plot = {"plot": None, "genotype": None}
    plots = [
        (plot, {-20000: {"ears": 1}, 0: {"ears": 50}, 0.01: {"ears": 52}, 0.02: {"ears": 900}})
    ]
    config = wheat_stand(tmp_path, plots, hours=(22, 26), timezone="Australia/Sydney")
    export_stands([config], tmp_path / "out", CSV)
    (day,) = rows(tmp_path / "out/days.csv")
    assert (day["day"], day["measurements"], day["ears"]) == ("2026-05-02", "6", "52")
    assert "leaves out 2 measurements" in caplog.text
    assert "fewer than 6 days" in rows(tmp_path / "out/season.csv")[0]["missing"]
    export_stands([config], tmp_path / "out", CSV, *[SOWN + timedelta(1)] * 2)
    assert rows(tmp_path / "out/days.csv") == [day]


def test_a_store_of_plants_alone_has_days_too_and_two_crops_stay_apart(tmp_path):
    fill_season(tmp_path / "data", days=3, per_day=2)
    plot = {"plot": None, "genotype": None}
    store_plots(tmp_path / "data", "corn/canopy", traits.CORN_PLOT, [(plot, {3: {"plants": 9}})])
    config = wheat_stand(tmp_path, [(plot, {200: {"ears": 7}})], timezone="UTC")
    export_stands([config], tmp_path / "out", CSV)
    days = rows(tmp_path / "out/corn/days.csv")
    assert [(day["plants"], bool(day["median_height_mm"])) for day in days] == [
        *[("3", True)] * 3,
        ("9", False),
    ]
    assert rows(tmp_path / "out/wheat/days.csv")[0]["ears"] == "7"
