"""Starts `cropstand-train`, or says what to install for it."""

import importlib.util
import sys

from edge.cli.startup import prepare_process
from edge.core.errors import run_command


def main() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "safetensors", "onnxscript"))):
        sys.exit("error: training needs PyTorch; in a clone, run: pip install '.[train]'")
    prepare_process(reused_mb=32)  # the most that glibc allows
    from models.cli import app

    run_command(app)


if __name__ == "__main__":
    main()
