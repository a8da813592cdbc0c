"""The reports of the commands, read in real Chromium at the size of a phone."""

import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from itertools import islice

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge import demo
from edge.capture.recordings import Recording
from edge.cli.corn import measure_corn
from edge.cli.export import export_stands
from edge.cli.job import Job, open_job
from edge.cli.wheat import WheatJob
from edge.core import traits
from edge.core.choices import ExportFormat, RunnerSettings
from edge.core.config import Wheat
from edge.core.site import Site
from edge.outputs.report.colours import COLOURS
from edge.outputs.report.plots import Layout
from edge.store.keeper import PictureKeeper
from edge.wheat.sway.wind import Wind
from models.scenes.sway import sway
from tests.browser import MARKUP, assert_fits_phone_and_desktop, chromium, phone
from tests.pages import CORN_PLOTS
from tests.photos import save_photo
from tests.seasons import SOWN, simulated_season, store_plots
from tests.support import rows, write_config

OPENING = ["What could not be measured", "How far such numbers have been checked"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def read(browser, tmp_path):
    """Opens the report, and checks what all of them must do."""
    with phone(browser) as page:

        def read(name):
            page.goto((tmp_path / "out" / "report.html").as_uri())
            assert page.locator("h2").all_inner_texts()[:2] == OPENING
            assert "docs/accuracy.md" in page.inner_text("#checks")
            assert not re.search(r"_(mm|hz|px|deg)\b|\bnan\b|None", page.inner_text("body"))
            assert_fits_phone_and_desktop(page, f"report-{name}")
            assert (
                max(page.eval_on_selector_all("table", "(all) => all.map((t) => t.offsetWidth)"))
                < 1500
            )
            return page

        yield read


def wheat_frame():
    return next(islice(Recording(demo.WHEAT_VIDEO).frames(), 1))


def test_corn_gives_counts_uncertainties_and_an_overlay_with_its_plots(tmp_path, read):
    site = Site(plots=CORN_PLOTS)
    job = open_job([demo.CORN_PICTURE], tmp_path / "out", demo.CORN_CALIBRATION, site, None, True)
    measure_corn(job, RunnerSettings())
    page, plants = read("corn"), rows(tmp_path / "out/plants.csv")
    expect(page.locator(".headlines div").first).to_contain_text(f"{len(plants)} Plants measured")
    expect(page.locator("#gaps")).to_contain_text("gravity is not known")
    expect(page.locator("#checks")).to_contain_text("rendered")
    expect(page.locator(".picture figcaption")).to_contain_text(
        re.compile(r"in Süd 007.*not counted")
    )
    expect(page.locator(".label.plot")).to_have_text(["Süd 007", MARKUP])
    first = plants[0]
    assert f"{first['height_mm']} ± {first['height_mm_uncertainty']}" in page.inner_text("body")
    expect(page.locator(".label.leaf").first).to_be_hidden()
    page.check(".picture input")
    expect(page.locator(".label.leaf").first).to_be_visible()

    overlay = cv2.imread(str(tmp_path / "out/overlays/corn.jpg.jpg"))
    for plot, colour in zip(CORN_PLOTS, COLOURS, strict=False):
        (left, top), (right, _) = plot["polygon"][:2]
        for x, y in ((right - 3, top + 100), (left + 3, top + 3)):  # its outline, and its name
            nearby = overlay[y - 4 : y + 5, x - 4 : x + 5, ::-1].astype(int)
            assert np.abs(nearby - list(bytes.fromhex(colour[1:]))).max(-1).min() < 50


def test_corn_says_so_when_it_finds_no_plants(tmp_path, read):
    save_photo(tmp_path / "wheat.jpg", wheat_frame().left)
    job = open_job([tmp_path / "wheat.jpg"], tmp_path / "out", None, Site(), None, True)
    measure_corn(job, RunnerSettings())
    page = read("no-plants")
    expect(page.locator(".headlines")).to_have_text("No plants were found")
    expect(page.locator(".picture figcaption")).to_contain_text("0 plants")

    save_photo(tmp_path / "wheat.jpg", 0 * wheat_frame().left)
    measure_corn(job, RunnerSettings())
    page.reload()
    expect(page.locator(".headlines")).to_have_text("No count could be made")


def test_a_trial_of_photos_has_a_total_and_genotypes_side_by_side(tmp_path, read):
    image, lines = wheat_frame().left, ["source,plot,genotype"]
    for index, width in enumerate((640, 600, 480, 420, 320, 260)):
        save_photo(tmp_path / f"in/{index}.jpg", image[:, :width], "2026:06:20 10:15:00")
        lines.append(f"{index}.jpg,{101 + index},{('Côte', MARKUP, 'Paragon')[index // 2]}")
    save_photo(tmp_path / "in/night.jpg", 0 * image)
    (sheet := tmp_path / "book.csv").write_text("\n".join(lines), "utf-8")
    job = open_job([tmp_path / "in"], tmp_path / "out", None, Site(), sheet, True)
    WheatJob(job, Wheat(), area_m2=0.25).measure(RunnerSettings())
    page, total = read("photos"), len(rows(tmp_path / "out/boxes.csv"))
    expect(page.locator(".headlines div").first).to_contain_text(
        f"{total} Ears counted in 6 photos"
    )
    expect(page.locator("#gaps")).to_contain_text("night.jpg: not measured: the picture is dark")
    expect(page.locator("figure b").first).to_have_text("Ears")
    names = page.locator(".strips").first.locator("span").all_inner_texts()
    assert names[:3] == ["Côte", MARKUP, "Paragon"]
    count = rows(tmp_path / "out/counts.csv")[0]["ears"]
    expect(page.locator(".picture figcaption").first).to_contain_text(f"0.jpg: {count} ears")


@pytest.mark.parametrize("travel_px", [0, 3])
def test_sway_is_drawn_only_where_the_table_gives_it(tmp_path, read, travel_px):
    random, times_s = np.random.default_rng(0), np.arange(360) / 30
    roots = 80 + 100 * np.indices((8, 4)).reshape(2, -1).T
    offsets = sway(random, roots, random.uniform(1, 1.6, len(roots)), 10, len(times_s))
    offsets += random.normal(0, 0.5, offsets.shape)
    lines = [
        f"{frame + 1},-1,{x + travel_px * frame:.1f},{y:.1f},30,50,0.9"
        for frame in range(len(times_s))
        for x, y in roots + offsets[frame]
    ]
    (path := tmp_path / "ears.txt").write_text("\n".join(lines))
    plots = [{"name": "west", "polygon": [(20, 20), (430, 20), (430, 480), (20, 480)]}]
    east = {"name": "east", "polygon": [(430, 20), (730, 20), (730, 480), (430, 480)]}
    site = Site(plots=[*plots, east] if not travel_px else [])
    job = Job([], tmp_path / "out", Layout([path], site, None), True, path.name)
    WheatJob(job, Wheat(), Wind(times_s, 2 + np.sin(times_s / 2))).track(path, 30)
    page = read(f"track-{travel_px}")
    assert ("the camera is travelling" in page.inner_text("#gaps")) == bool(travel_px)
    for text in ("Sway against wind", "28 ears (16 in west, 12 in east), and 4 not counted"):
        assert (text in page.inner_text("body")) == (not travel_px)
    for shown in (".curve", ".bar", ".picture"):
        assert bool(page.locator(shown).count()) == (not travel_px)
    assert ("Hz" in page.inner_text(".headlines")) == (not travel_px)


def test_an_export_has_the_curves_of_32_plots_and_kept_pictures(tmp_path, read):
    plots = []
    for index in range(32):
        days, series, _ = simulated_season(index, every=3)
        values = zip(days, series["height"] / 2.5, series["ears"], strict=True)
        by_day = {day: {"canopy_height_mm": height, "ears": ears} for day, height, ears in values}
        plots.append(({"plot": f"p-{101 + index}", "genotype": f"Line {index % 8}"}, by_day))
    store_plots(tmp_path / "data", "wheat/traits", traits.CANOPY, plots, hours=(11,))
    kept = replace(wheat_frame(), captured=SOWN + timedelta(108, hours=11))
    PictureKeeper(tmp_path / "data", 1e9, None, live=False).keep(kept, [])
    config = write_config(tmp_path, 1883, crop="wheat", timezone="UTC")
    export_stands([config], tmp_path / "out", [ExportFormat.csv])
    page = read("export")
    assert len(set(page.locator("figure").first.locator("title").all_text_contents())) == 8
    assert page.locator("figure").first.locator(".curve").count() >= 32
    expect(page.locator(".headlines")).to_contain_text(
        re.compile("Canopy height on 17 Aug.*Final height", re.S)
    )
    expect(page.locator(".picture figcaption")).to_contain_text(
        re.compile(r"17 Aug 2026 11:00: [\d,]+ ears")
    )
    season = rows(tmp_path / "out/season.csv")[0]
    interval = "{} ({} to {})".format(
        *(season[f"final_height_mm{end}"] for end in ("", "_low", "_high"))
    )
    assert interval in page.text_content("body")


def test_reports_need_neither_matplotlib_nor_a_font():
    check = (
        "import sys, edge.cli.corn, edge.cli.wheat; "
        "assert not {'matplotlib', 'PIL.ImageFont'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
