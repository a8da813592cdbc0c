"""What a trial, an export, the page and `remeasure` cost, at one size and at ten times that."""

import os
import subprocess
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import psutil

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.outputs.page.content import PageContent
from edge.outputs.page.server import serve_page
from edge.store.keeper import PictureKeeper
from models.scenes.bundled import wheat_clip
from tests.benchmarks.trial import taken_on
from tests.photos import save_photo
from tests.seasons import SOWN, fill_season
from tests.support import CROPSTAND, free_port, write_config

QUESTIONS = ("state.json", "latest.json", "alerts.json", "season.json?trait=plant/height_mm")


def cost(label, *arguments):
    before_s, peak = sum(os.times()[2:4]), 0
    process = psutil.Popen([CROPSTAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    print(f"{label}: {sum(os.times()[2:4]) - before_s:.1f} CPU s, {peak / 1e6:.0f} MB")


def photos(folder):
    """Small ones, so that the trial's own cost shows beside the network's."""
    image = next(wheat_clip(1, 0.1, (256, 192)).frames())
    for count in (100, 1000):
        trial, plots = folder / str(count), range(count // 10)
        for plot, visit in np.ndindex(len(plots), 10):
            save_photo(trial / f"{plot}/{visit}.jpg", image, taken_on(7 * visit))
        lines = ["plot,genotype", *(f"{plot},g{plot // 3}" for plot in plots)]
        (sheet := folder / "book.csv").write_text("\n".join(lines))
        cost(f"{count} photos", "wheat", trial, "--trial", sheet, "--out", folder / "out")


def store(folder):
    for days in (15, 150):
        fill_season(folder / f"{days}/data", days, per_day=24)
        config = write_config(folder / str(days), 1883, crop="corn")
        cost(f"{days} days", "export", "--config", config, "--out", folder / "out")
        ask_page(f"{days} days", read_yaml(config, Config))


def ask_page(label, config):
    web = config.web.model_copy(update={"port": free_port()})
    with serve_page(web, PageContent(config)) as address:
        for question in QUESTIONS:
            started = time.perf_counter()
            urlopen(address + question).read()
            print(f"{label}, {question}: {1000 * (time.perf_counter() - started):.0f} ms")


def kept(folder):
    frame = next(Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames())
    for count in (20, 200):
        (data := folder / f"kept{count}/data").mkdir(parents=True)
        keeper = PictureKeeper(data, 1e10, None, live=False)
        for index in range(count):
            keeper.keep(replace(frame, captured=SOWN + timedelta(index / 2)))
        config = write_config(data.parent, 1883, crop="corn")
        cost(f"{count} kept pictures", "remeasure", "--config", config, "--out", folder / "again")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for run in (photos, store, kept):
            run(Path(scratch))
