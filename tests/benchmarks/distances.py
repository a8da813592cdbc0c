"""Corn's errors from further back: `python -m tests.benchmarks.distances`."""

from edge.core.choices import RunnerSettings
from edge.corn.plants import PlantFinder
from models.scenes.plots import spaced_plants
from tests.benchmarks.corn_accuracy import report

if __name__ == "__main__":
    finder = PlantFinder(RunnerSettings())
    for extra_mm in (0, 1500, 3000):
        scenes = (spaced_plants(seed, extra_mm) for seed in range(8))
        report(finder, f"From about {3 + extra_mm / 1000} m", scenes)
