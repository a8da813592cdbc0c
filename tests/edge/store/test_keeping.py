"""What the store keeps at its cap, on a full disk, through an upgrade and in a backup."""

import json
import math
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import datetime, timezone
from itertools import repeat
from pathlib import Path

import numpy as np
import pytest

from edge.cli.backup import back_up_store
from edge.cli.export import export_stands
from edge.core import traits
from edge.core.choices import ExportFormat
from edge.core.clock import DAY_S, EARLIEST_TIME
from edge.core.config import Storage
from edge.core.errors import UserError
from edge.store import eviction, layout
from edge.store.archive import open_archive
from edge.store.database import Entry, Store
from edge.store.gone import Gone
from tests.support import ROOT, program, rows, write_config

# As release 0.1.0 wrote it.
FORMAT_1 = """
PRAGMA journal_mode = WAL;
CREATE TABLE messages (
    sequence INTEGER PRIMARY KEY, topic TEXT NOT NULL, time REAL NOT NULL,
    bulky INTEGER NOT NULL, payload BLOB NOT NULL
);
CREATE INDEX by_expendability ON messages (bulky DESC, sequence);
CREATE INDEX by_capture ON messages (topic, time);
CREATE TABLE outbox (sequence INTEGER PRIMARY KEY);
CREATE TABLE state (key TEXT PRIMARY KEY, value NOT NULL);
PRAGMA user_version = 1;
"""


def noon(day):
    return EARLIEST_TIME + (day + 0.5) * DAY_S


def entry(topic, day=0, size=0, local=False, **body):
    time = datetime.fromtimestamp(noon(day), timezone.utc).isoformat()

    def encode(sequence):
        return json.dumps({"sequence": sequence, "time": time, **body}).encode().ljust(size)

    return Entry(topic, noon(day), encode, local)


def window(day, ears=3, size=100_000, local=False):
    """Each ear has a random value of every trait, which compresses worse than real ones do."""
    rng = np.random.default_rng(day)
    paths = [
        {"ear": ear, "px": [[1, 2]], "mm": None}
        | traits.as_fields(traits.EAR, {t.name: rng.uniform(0, 100) for t in traits.EAR})
        for ear in range(ears)
    ]
    return [
        entry("wheat/trajectories", day, size, local, times_s=[0], ears=paths),
        entry("wheat/traits", day, 2000, ears=ears, missing={}),
    ]


def deliver_all(store):
    store.acknowledge(message.sequence for message in store.unsent(0, 10**6))


def stored(directory, topic):
    with open_archive(directory) as archive:
        return list(archive.between(topic, -math.inf, math.inf))


def gone(directory):
    with open_archive(directory) as archive:
        return archive.gone(-math.inf, math.inf)


@pytest.mark.parametrize(("today", "skeletons"), [(365, 80), (1, 45)], ids=["old", "over half"])
def test_unsent_skeletons_outlast_delivered_traits(tmp_path, today, skeletons):
    with closing(Store(tmp_path, 2e6)) as store:
        store.append([entry("corn/traits", size=5000)] * 350, {})
        deliver_all(store)
        for _ in range(skeletons):
            store.append([entry("corn/skeleton", today, 20_000)], {})
        assert (store.backlog(), store.dropped_unsent()) == (skeletons, 0)
    assert gone(tmp_path) == [Gone("traits", noon(0), noon(0))]


@pytest.mark.parametrize("link", ["up", "down from day 50", "down", "metered"])
def test_a_season_keeps_every_trait_of_every_ear(tmp_path, link):
    with closing(Store(tmp_path, 2e6)) as store:
        for day in range(150):
            store.append(window(day, local=link == "metered"), {})
            if link in ("up", "metered") or (link != "down" and day < 50):
                deliver_all(store)
        assert all(b'"px"' in m.payload for m in store.unsent(0, 999) if "traj" in m.topic)
    windows = stored(tmp_path, "wheat/trajectories")
    assert len(stored(tmp_path, "wheat/traits")) == len(windows) == 150
    for day, kept in enumerate(windows):
        whole = json.loads(window(day)[0].encode(0))["ears"]
        assert [ear | {"px": [[1, 2]], "mm": None} for ear in kept["ears"]] == whole
    thinned = sum("times_s" not in kept for kept in windows)
    assert 120 < thinned < 145
    assert gone(tmp_path) == [Gone("trajectories", noon(0), noon(thinned - 1))]
    assert (tmp_path / layout.FILE_NAME).stat().st_size < 2.2e6


def test_the_default_cap_has_room_for_a_season_of_a_thousand_ears():
    trajectories, _ = window(0, ears=1000)
    season_bytes = 150 * 144 * len(layout.without_paths(trajectories.encode(1)))
    assert season_bytes < eviction.TRAITS_SHARE * Storage().max_mb * 1e6 / 2


def test_an_export_states_what_is_gone_of_what_it_was_asked_for(tmp_path, caplog):
    with closing(Store(tmp_path / "data", 2e6)) as store:
        for day in range(30):
            store.append([*window(day), entry("alert", day, 100_000)], {})
            deliver_all(store)
    config, out = write_config(tmp_path, 1883, crop="wheat"), tmp_path / "out"
    export_stands([config], out, [ExportFormat.csv], None, None, True)
    ears = [row for row in rows(out / "observations.csv") if row["level"] == "ear"]
    first = datetime.fromisoformat(ears[0]["time"]).date()
    sentence = (
        f"ear traits from 2026-01-01 12:00:00 to 2026-01-{first.day - 1:02} 12:00:00 UTC "
        "are gone from the store"
    )
    assert sentence in (out / "gone.txt").read_text().splitlines()
    assert sentence in caplog.text
    export_stands([config], out, [ExportFormat.csv], first.replace(day=first.day + 1), None, True)
    assert not (out / "gone.txt").exists()


def write_format_1(directory, first_with_trajectories=0):
    directory.mkdir(exist_ok=True)
    with closing(sqlite3.connect(directory / layout.FILE_NAME)) as db, db:
        db.executescript(FORMAT_1)
        for number, (topic, time, encode, _) in enumerate(
            (message for day in range(10) for message in window(day)), 1
        ):
            bulky = topic == "wheat/trajectories"
            if not bulky or time >= noon(first_with_trajectories):
                row = (number, topic, time, bulky, encode(number))
                db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", row)
        db.execute("INSERT INTO outbox VALUES (19), (20)")
        db.execute("INSERT INTO state VALUES ('sequence', 20), ('plants', '{}'), ('dropped', 4)")


@pytest.mark.parametrize("evicted_days", [0, 3])
def test_a_store_of_format_1_opens_whole(tmp_path, evicted_days):
    write_format_1(tmp_path, evicted_days)

    def contents():
        topics = ("wheat/traits", "wheat/trajectories")
        return *(stored(tmp_path, topic) for topic in topics), gone(tmp_path)

    before = contents()
    lost = [Gone(what, noon(0), noon(2)) for what in ("ear traits", "trajectories")]
    assert (len(before[0]), before[2]) == (10, lost if evicted_days else [])
    with closing(Store(tmp_path, 2e6)) as store:
        assert contents() == before
        assert (store.state("plants"), store.dropped_unsent()) == ("{}", 4)
        store.append(window(10), {})
        assert [message.sequence for message in store.unsent(0, 9)] == [19, 20, 21, 22]
        for day in range(11, 40):
            store.append(window(day), {})
    assert len(stored(tmp_path, "wheat/trajectories")) == 40 - evicted_days


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError, match="space"):
        filler.writelines(repeat(bytes(10**6)))


def restart(disk, out):
    data = disk / "data"
    write_format_1(data)
    (data / "lock").touch()
    config = write_config(out, 1883, crop="wheat", storage={"directory": data})
    fill(disk)
    export_stands([config], out / "export", [ExportFormat.csv], None, None, False)
    assert len(rows(out / "export/observations.csv")) == 10
    back_up_store(config, out / "backup")
    assert len(stored(out / "backup", "wheat/traits")) == 10

    with closing(Store(data, 1e9)) as store, open_archive(data) as early_reader:
        assert (store.backlog(), store.state("plants")) == (2, "{}")
        deliver_all(store)
        assert not store.append(window(10), {})
        assert (store.backlog(), store.dropped_unsent(), bool(store.fault)) == (0, 6, True)
        assert len(stored(data, "wheat/traits")) == 10
        (disk / "filler").unlink()
        assert store.append(window(11), {})
        assert [message.sequence for message in store.unsent(0, 9)] == [21, 22]
        assert len(early_reader.newest("wheat/traits", 99)) == 11
        assert Gone("traits", noon(10), noon(10)) in gone(data)

    # A power cut leaves a log, and here no index for it.
    with closing(sqlite3.connect(data / layout.FILE_NAME)) as db:
        db.executescript("DELETE FROM messages WHERE sequence = 2")
        files = {path: path.read_bytes() for path in data.glob("*.sqlite*")}
    for path, content in files.items():
        if not path.name.endswith("-shm"):
            path.write_bytes(content)
    fill(disk)
    assert len(stored(data, "wheat/traits")) == 10
    with closing(Store(data, 1e9)) as store:
        assert store.backlog() == 2


def keep_running(disk, _out):
    with closing(Store(disk / "data", 1e9)) as store:
        for day in range(40):
            if day in (6, 7, 20, 21):  # the first time frees the ballast, and the next takes that
                fill(disk)
            trajectories, canopy = window(day, size=240_000)
            assert store.append([trajectories] * 7 + [canopy], {})
            deliver_all(store)
    assert len(stored(disk / "data", "wheat/trajectories")) == 7 * 40


@pytest.mark.parametrize(("scenario", "size_mb"), [(restart, 8), (keep_running, 100)])
def test_a_full_disk_blocks_no_export_backup_restart_or_running_stand(tmp_path, scenario, size_mb):
    """Each scenario runs in a process that has a small file system to itself."""
    disk, private = tmp_path / "disk", [program("unshare"), "--map-root-user", "--mount"]
    disk.mkdir()
    mount = ["sh", "-c", f'mount -t tmpfs -o size={size_mb}m tmpfs "$0" && exec "$@"', disk]
    if subprocess.run([*private, *mount, "true"], check=False).returncode:
        pytest.skip("a private file system cannot be mounted here")
    python = [
        sys.executable,
        "-m",
        "tests.edge.store.test_keeping",
        scenario.__name__,
        disk,
        tmp_path,
    ]
    subprocess.run([*private, *mount, *python], cwd=ROOT, check=True)


def test_a_backup_of_a_running_stand_is_whole_and_can_take_its_place(tmp_path):
    config, stop = write_config(tmp_path, 1883, crop="wheat"), threading.Event()
    with closing(Store(tmp_path / "data", 1e9)) as store:

        def measure():
            while not stop.wait(0.001):
                store.append(window(0, size=0), {})

        store.append(window(0) * 20, {"plants": "12"})
        (stand := threading.Thread(target=measure)).start()
        try:
            back_up_store(config, tmp_path / "copy")
        finally:
            stop.set()
            stand.join()
        store.append(window(1), {})
        used = store.backlog()
        with pytest.raises(UserError, match="already exists"):
            back_up_store(config, tmp_path / "data" / layout.FILE_NAME)
    assert [path.name for path in (tmp_path / "copy").iterdir()] == [layout.FILE_NAME]
    with closing(Store(tmp_path / "copy", 1e9)) as restored:
        restored.append([entry("alert")], {})
        *copied, newest = (message.sequence for message in restored.unsent(0, 10**6))
        assert copied == list(range(1, max(len(copied), 40) + 1))
        assert (restored.state("plants"), newest > used) == ("12", True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
