import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from edge.inference.networks import SHIPPED_WEIGHTS
from tests.support import ROOT


def imports(package):
    """Pairs of an importing module and an imported one, each as the parts of its name."""
    for path in (ROOT / package).rglob("*.py"):
        module = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                yield module, tuple((prefix + alias.name).split("."))


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("edge", {"models", "torch"}), ("calibration", {"edge", "models", "torch"})],
)
def test_imports_run_one_way(package, forbidden):
    assert not forbidden & {imported[0] for _, imported in imports(package)}


@pytest.mark.parametrize("package", ["edge", "models", "calibration"])
def test_no_parts_of_a_package_import_each_other(package):
    needs = defaultdict(set)
    for module, imported in imports(package):
        if imported[0] == package and imported[1] != module[1]:
            needs[module[1]].add(imported[1])
    assert list(TopologicalSorter(needs).static_order())  # a cycle raises an error that names it


def test_training_needs_none_of_the_daemons_libraries():
    check = "import sys, models.cli; assert not {'pydantic', 'av', 'paho'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_weights_stay_small():
    assert sum(path.stat().st_size for path in SHIPPED_WEIGHTS.iterdir()) < 24e6
