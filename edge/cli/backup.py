"""`cropstand backup`."""

from pathlib import Path

from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.store.backup import back_up
from edge.store.layout import FILE_NAME

FILE_SUFFIXES = (".sqlite", ".sqlite3", ".db")


def back_up_store(config_path: Path, out: Path) -> None:
    target = out if out.suffix.lower() in FILE_SUFFIXES else out / FILE_NAME
    messages = back_up(read_yaml(config_path, Config).storage.directory, target)
    print(f"Copied {messages:,} messages to {target} ({target.stat().st_size / 1e6:,.1f} MB)")
