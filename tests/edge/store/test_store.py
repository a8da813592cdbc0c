import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from edge.core.errors import UserError
from edge.store.database import Entry, Store


def entry(topic="wheat/traits", size=10):
    return Entry(topic, 0.0, lambda sequence: str(sequence).encode().ljust(size))


def unsent(store):
    return [message.sequence for message in store.unsent(0, 10**6)]


def test_sequence_outbox_and_state_survive_a_restart(tmp_path):
    with closing(Store(tmp_path, 1e7)) as store:
        store.append([entry(), entry("alert"), entry()], {"plants": "12"})
        store.acknowledge([1, 3])
    with closing(Store(tmp_path, 1e7)) as store:
        store.append([entry()], {})
        assert (unsent(store), store.state("plants")) == ([2, 4], "12")


def test_the_cap_drops_skeletons_before_traits_and_counts_only_unsent_ones(tmp_path):
    with closing(Store(tmp_path, 2e6)) as store:
        for window in range(40):
            store.append([entry("corn/skeleton", 200_000), entry()], {})
            if window < 5:
                store.acknowledge([2 * window + 1])
        kept = unsent(store)
        assert [n for n in kept if n % 2 == 0] == list(range(2, 81, 2))
        assert [n for n in kept if n % 2] == list(range(63, 80, 2))
        assert store.dropped_unsent() == 40 - 9 - 5
    assert (tmp_path / "cropstand.sqlite").stat().st_size < 2.3e6


def test_a_full_disk_makes_room_or_counts_the_loss(tmp_path):
    with closing(Store(tmp_path, 1e9)) as store:
        store._db.execute(
            "PRAGMA max_page_count = 300"
        )  # SQLite then fails as it does on a full disk
        assert all(store.append([entry("wheat/trajectories", 50_000)], {}) for _ in range(60))
        dropped = store.dropped_unsent()
        assert dropped == 60 - len(unsent(store)) > 0
        assert not store.append([entry(size=5_000_000)], {})
        assert (store.dropped_unsent(), store.fault) == (dropped + 1, "database or disk is full")
        assert store.append([entry()], {})
        assert unsent(store)[-1] == 61


def test_a_nearly_full_disk_is_never_filled(tmp_path, monkeypatch):
    size, others = 100e6, 0

    def usage(_):
        return SimpleNamespace(
            free=size - others - sum(p.stat().st_size for p in tmp_path.iterdir())
        )

    monkeypatch.setattr(shutil, "disk_usage", usage)
    with closing(Store(tmp_path, 1e9)) as store:
        for window in range(120):
            if window == 80:
                others = usage(tmp_path).free  # something else takes all that is left
            assert store.append([entry("wheat/trajectories", 1_000_000), entry()], {})
            assert usage(tmp_path).free > 10e6
        assert [n for n in unsent(store) if n % 2 == 0] == list(range(2, 241, 2))


@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "pages"])
def test_a_damaged_file_is_kept_and_numbers_are_never_reused(tmp_path, offset):
    with closing(Store(tmp_path, 1e7)) as store:
        store.append([entry()] * 7, {})
    path = tmp_path / "cropstand.sqlite"
    damaged = path.read_bytes()[:offset].ljust(path.stat().st_size, b"\xff")
    path.write_bytes(damaged)
    with closing(Store(tmp_path, 1e7)) as store:
        assert store.append([entry()], {})
        assert unsent(store)[0] > 7
        assert store.damaged_file.read_bytes() == damaged


def test_a_newer_format_and_a_second_daemon_are_refused(tmp_path):
    with closing(Store(tmp_path, 1e7)), pytest.raises(UserError, match="another cropstand"):
        Store(tmp_path, 1e7)
    with closing(sqlite3.connect(tmp_path / "cropstand.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer cropstand"):
        Store(tmp_path, 1e7)
