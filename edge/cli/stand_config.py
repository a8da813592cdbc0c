"""A stand's configuration, for commands that reach its broker from outside the service."""

import os
from pathlib import Path

from edge.core.config import Config
from edge.formats.yaml_file import read_yaml


def read_with_password(path: Path) -> Config:
    # The credential is where the installer put it, and only root can read it.
    if os.access(path.with_name("mqtt-password"), os.R_OK):
        os.environ.setdefault("CREDENTIALS_DIRECTORY", str(path.parent))
    return read_yaml(path, Config)
