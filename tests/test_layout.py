import ast
import subprocess
import sys

import pytest

from edge.inference.networks import SHIPPED_WEIGHTS
from tests.support import ROOT


def imported_packages(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("edge", {"models", "torch"}), ("calibration", {"edge", "models", "torch"})],
)
def test_imports_run_one_way(package, forbidden):
    assert not forbidden & set(imported_packages(package))


def test_training_needs_none_of_the_daemons_libraries():
    check = "import sys, models.cli; assert not {'pydantic', 'av', 'paho'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_weights_stay_small():
    assert sum(path.stat().st_size for path in SHIPPED_WEIGHTS.iterdir()) < 24e6
