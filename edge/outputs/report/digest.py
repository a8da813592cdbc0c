"""What a report tells of a whole table, gathered as its rows pass on their way to the file."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edge.core.traits import Trait


class Digest:
    def __init__(self, traits: Sequence[Trait]) -> None:
        self._names = [trait.name for trait in traits]
        self._values: dict[str, array] = defaultdict(lambda: array("d"))
        # Rows, by a reason and a trait that it left empty.
        self.gaps: Counter[tuple[str, str]] = Counter()
        self.sources: set[str] = set()
        self.measured_sources: set[str] = set()
        self.days: set[str] = set()
        self.made_by: set[tuple[str, str]] = set()  # version and weights

    def add(self, row: Mapping[str, Any]) -> None:
        for name in self._names:
            if row[name] is None:
                self.gaps[row["missing"][name], name] += 1
            else:
                self._values[name].append(row[name])
        if source := row.get("source"):
            self.sources.add(source)
            if any(row[name] is not None for name in self._names):
                self.measured_sources.add(source)
        if time := row.get("time") or row.get("day"):
            self.days.add(time[:10])
        if row.get("weights"):
            self.made_by.add((row["version"], row["weights"]))

    def values(self, name: str) -> np.ndarray:
        """Those that were measured."""
        return np.array(self._values.get(name, ()), float)
