"""A field book: which plot and genotype each photo, folder, video or stand shows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PureWindowsPath

from edge.capture.folders import VIDEO_SUFFIXES
from edge.capture.pictures import PICTURE_SUFFIXES
from edge.core.errors import UserError
from edge.formats.tables import Table, column_name, read_table

# For each column, the headings that may stand for it, from the best down.
HEADINGS = {
    "source": ("source", "stand", "file", "folder", "picture", "photo", "image", "video"),
    "plot": ("plot",),
    "genotype": ("genotype", "variety", "cultivar", "germplasm", "accession", "hybrid", "entry"),
}  # fmt: skip
# Plots are often numbered afresh within each of these.
DESIGN_HEADINGS = {
    "block", "rep", "replicate", "location", "site", "field", "environment", "treatment", "trial",
}  # fmt: skip
MOST_NAMED = 50

Parts = tuple[str, ...]


def _bare(heading: str) -> str:
    return re.sub("_?(id|no|nr|number|name)$", "", column_name(heading))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _plain(name: str) -> str:
    """As it stays once a spreadsheet has dropped its zeros, or a person its capitals."""
    name = _tidy(unicodedata.normalize("NFKC", name)).removeprefix("'").casefold()
    number = re.fullmatch(r"0*([0-9]+)([.,]0+)?", name)
    return number[1] if number else name


def _parts(path: PurePath) -> Parts:
    return tuple(_plain(part) for part in path.parts if part not in (path.anchor, ".."))


def _without_ending(parts: Parts) -> Parts:
    name = PurePath(parts[-1])
    is_media = name.suffix in PICTURE_SUFFIXES or name.suffix in VIDEO_SUFFIXES
    return (*parts[:-1], _plain(name.stem)) if is_media else parts


@dataclass(frozen=True)
class Entry:
    """What is known of one plot."""

    plot: str | None
    genotype: str | None
    details: Mapping[str, str] = field(default_factory=dict)  # the sheet's other columns
    counts: bool = True  # False when there is a sheet, and it does not list this source

    @property
    def fields(self) -> dict[str, str | None]:
        return {"plot": self.plot, "genotype": self.genotype}

    @property
    def identity(self) -> tuple[str | None, ...]:
        design = (_plain(v) for name, v in self.details.items() if _bare(name) in DESIGN_HEADINGS)
        return _plain(self.plot or ""), self.genotype, *design


@dataclass(frozen=True, eq=False)
class _Row:
    line: int
    source: str
    entry: Entry


def _longest(index: Mapping[Parts, list[_Row]], path: Parts) -> list[_Row]:
    """The rows for the longest end of the path that has any."""
    return next(filter(None, (index.get(path[start:]) for start in range(len(path)))), [])


def _column(names: Sequence[str], meaning: str) -> int | None:
    bare = [name if name in HEADINGS[meaning] else _bare(name) for name in names]
    places = (
        spelling.index(heading)
        for heading in HEADINGS[meaning]
        for spelling in (names, bare)
        if heading in spelling
    )
    return next(places, None)


def _is_header(names: list[str]) -> bool:
    source, plot, genotype = (_column(names, meaning) is not None for meaning in HEADINGS)
    return genotype and (source or plot)


def _other_headings(table: Table, used: Sequence[int | None]) -> dict[int, str]:
    headings: dict[int, str] = {}
    for index, typed in enumerate(table.headings):
        is_filled = any(index < len(row) and row[index].strip() for row in table.rows)
        if index not in used and (typed.strip() or is_filled):
            heading = _tidy(typed) or "column"
            is_taken = not typed.strip() or heading in headings.values()
            headings[index] = f"{heading} {index + 1}" if is_taken else heading
    return headings


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


class Sheet:
    """Remembers what it was asked, to name what matched nothing on either side."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, _is_header, "the columns source, plot and genotype")
        columns = [_column(table.names, meaning) for meaning in HEADINGS]
        sources, plots, genotypes = (
            [""] * len(table.rows) if index is None else table.texts(table.names[index])
            for index in columns
        )
        others = _other_headings(table, columns)
        self.path, self.headings = path, list(others.values())
        self._rows: list[_Row] = []
        self._by_name: dict[Parts, list[_Row]] = defaultdict(list)
        self._by_path_end: dict[Parts, list[_Row]] = defaultdict(list)
        self._by_plot: dict[str, list[_Row]] = defaultdict(list)
        self._of_folders: set[_Row] = set()
        self._used: set[_Row] = set()
        self._unlisted: dict[str, None] = {}
        for line, cells, source, plot, genotype in zip(
            table.lines, table.rows, sources, plots, genotypes, strict=True
        ):
            details = {name: "".join(cells[at : at + 1]).strip() for at, name in others.items()}
            entry = Entry(_tidy(plot or source) or None, _tidy(genotype) or None, details)
            self._add(_Row(line, source, entry), plot if columns[0] is None else source)
        if not self._rows:
            raise UserError(f"{path}: lists no plots")

    def _add(self, row: _Row, name: str) -> None:
        self._rows.append(row)
        if not row.source:
            self._by_plot[_plain(row.entry.plot or "")].append(row)
        path = PureWindowsPath(name.strip('"'))
        if not (parts := _parts(path)):
            return
        self._by_name[parts].append(row)
        if name.endswith(("/", "\\")):
            self._of_folders.add(row)
        # A whole path may be another computer's, and a photo may have been converted since.
        for start in range(len(parts) if path.anchor else 1):
            self._by_path_end[_without_ending(parts[start:])].append(row)

    def _naming_folders(self, parts: Parts) -> list[_Row]:
        folders = (parts[:end] for end in range(len(parts), 0, -1))
        return [row for folder in folders for row in _longest(self._by_path_end, folder)]

    def expect(self, sources: Iterable[PurePath]) -> None:
        """A row that names one of their folders is then not taken for a file, as 2 for 2.jpg."""
        for folder in {source.parent for source in sources}:
            self._of_folders.update(self._naming_folders(_parts(folder)))

    def _naming(self, source: PurePath) -> list[_Row]:
        """The rows that name its file. Failing that, its name without an ending, or a folder."""
        parts = _parts(source)
        if (exact := _longest(self._by_name, parts)) and exact[0] not in self._of_folders:
            return exact
        files = _longest(self._by_path_end, _without_ending(parts))
        rows = [row for row in files if row not in self._of_folders] + self._naming_folders(parts)
        # Of north/ and north/101, the second is meant.
        depth = max((len(PureWindowsPath(row.source).parts) for row in rows), default=0)
        return [row for row in rows if len(PureWindowsPath(row.source).parts) == depth]

    def entry(self, source: PurePath, configured: Entry, alone: bool) -> Entry:
        """`alone`: the source shows one plot, so its row need not use the configured name."""
        named, plot = self._naming(source), configured.plot and _plain(configured.plot)
        rows = [row for row in named if _plain(row.entry.plot or "") == plot]
        rows = rows or (named if alone else []) or self._by_plot.get(plot or "\0", [])
        if not rows:
            name = "/".join(source.parts[-2:])
            self._unlisted[name if alone else f"{name} (plot {configured.plot})"] = None
            # A configuration that names the genotype needs no sheet.
            return Entry(configured.plot, configured.genotype, counts=bool(configured.genotype))
        if other := next((row for row in rows if row.entry != rows[0].entry), None):
            raise UserError(
                f"{self.path}: lines {rows[0].line} and {other.line} both fit {source}; keep one, "
                "or give more of each path, with a file's ending or a / after a folder"
            )
        self._used.update(rows)
        found = rows[0].entry
        return Entry(found.plot, found.genotype or configured.genotype, found.details)

    def refuse_if_unused(self) -> None:
        if not self._used:
            row = self._rows[0]
            raise UserError(
                f"{self.path}: no row fits the inputs. Line {row.line} names "
                f"{row.source or row.entry.plot}, and the first input is "
                f"{next(iter(self._unlisted), 'none')}"
            )

    def doubts(self) -> Iterator[str]:
        def lines(rows: Sequence[_Row]) -> str:
            return listed([f"{row.source or row.entry.plot} (line {row.line})" for row in rows])

        used = [row for row in self._rows if row in self._used]
        if unused := [row for row in self._rows if row not in self._used]:
            yield f"{self.path}: these rows match nothing: {lines(unused)}"
        if self._unlisted:
            yield f"{self.path}: has no row for {listed(list(self._unlisted))}"
        if blank := [row for row in used if not row.entry.genotype]:
            yield f"{self.path}: gives no genotype for {lines(blank)}"
        spellings, sown = defaultdict(set), defaultdict(set)
        for row in used:
            plot, genotype, *design = row.entry.identity
            if genotype:
                spellings[re.sub(r"[\W_]", "", genotype.casefold())].add(genotype)
                sown[(plot, *design)].add(genotype)
        for names in spellings.values():
            if len(names) > 1:
                yield f"{self.path}: {' and '.join(sorted(names))} count as different genotypes"
        for (plot, *_), names in sown.items():
            if len(names) > 1:
                yield f"{self.path}: plot {plot} is listed as {' and as '.join(sorted(names))}"
