"""Measurements as the files of `corn` and `wheat`."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from edge.capture.frame import Frame
from edge.capture.quality import reason_for
from edge.core import traits
from edge.core.site import PLOT_FIELDS
from edge.core.traits import Missing, Value
from edge.corn.pipeline import CornMeasurement
from edge.outputs.messages.plants import Record, plant_record
from edge.outputs.report import marks, words
from edge.outputs.report.marks import Marks
from edge.outputs.report.overlays import Overlay
from edge.outputs.report.plots import ORIGIN_FIELDS, Layout, Origin, PlotTable, with_density
from edge.outputs.report.results import Results, Table, reasons_text
from edge.outputs.report.sway import SwayFiles
from edge.pipeline.sink import Measurement, Sink
from edge.wheat.pipeline import EarCount, SwayMeasurement

PLANT_LABELS = ("source", "frame", *PLOT_FIELDS, "plant")
BOX = ("left", "top", "width", "height")
COUNTED = (traits.EAR_COUNT[0], traits.EARS_PER_M2)
NEEDS_VIDEO = Missing("needs a video")


def origin_of(measurement: Measurement) -> Origin:
    return Origin(measurement.frame.source, measurement.frame.taken, measurement.provenance)


class FileSink(Sink):
    """Notes what the frame checks and the stand's watch found, for the terminal and the report."""

    def __init__(self, results: Results, layout: Layout, plots: PlotTable, overlay: bool) -> None:
        self._results, self._layout, self._plots, self._overlay = results, layout, plots, overlay
        self._rejections: Counter[tuple[str, str, bool]] = Counter()
        self.measurements = 0

    def rejected(self, frame: Frame, fault: str) -> None:
        self._rejections[frame.source, fault, frame.time_s is None] += 1

    def _leave_plots_empty(self, frame: Frame, fault: str) -> None:
        self._plots.add(Origin.of_rejected(frame), [], Missing(reason_for(fault)))

    def measured(self, measurement: Measurement) -> None:
        self.measurements += 1
        for alert in measurement.alerts:
            self._results.warn(f"{measurement.frame.source}: {alert.text}")

    def _save_overlay(
        self, frame: Frame, found: Marks, noun: str, counts: Sequence[Value], uncounted: int
    ) -> None:
        """`counts` are those of the site's areas."""
        site, name = self._layout.site, self._layout.short_name(frame.source)
        name += "" if frame.time_s is None or not frame.number else f"-{frame.number:06d}"
        overlay = Overlay(frame.left, marks.of_plots(site.plots, frame.size) + found)
        plots = [
            (p.name if p else None, count) for p, count in zip(site.areas, counts, strict=True)
        ]
        self._results.save_overlay(name, overlay, words.tally(noun, plots, uncounted))

    def noted(self, frame: Frame, text: str) -> None:
        self._results.warn(f"{frame.source}: {text}")

    def warn_of_rejections(self) -> None:
        for (source, fault, is_photo), count in self._rejections.items():
            what = "not measured" if is_photo else f"{count} frames were left out"
            self._results.warn(f"{source}: {what}: {reason_for(fault)}")


class PlantFiles(FileSink):
    def __init__(self, results: Results, layout: Layout, plots: PlotTable, overlay: bool) -> None:
        super().__init__(results, layout, plots, overlay)
        self._lines = results.open("plants.jsonl")
        self.plants = results.table("plants", PLANT_LABELS, traits.PLANT, True, ORIGIN_FIELDS)
        self._leaves = results.table(
            "leaves", (*PLANT_LABELS, "rank"), traits.LEAF, True, ORIGIN_FIELDS
        )

    def rejected(self, frame: Frame, fault: str) -> None:
        super().rejected(frame, fault)
        self._leave_plots_empty(frame, fault)

    def measured(self, measurement: Measurement) -> None:
        assert isinstance(measurement, CornMeasurement)
        super().measured(measurement)
        frame, origin = measurement.frame, origin_of(measurement)
        self._plots.add(origin, [values for _, values in measurement.plots])
        number = None if frame.time_s is None else frame.number
        for place, (measured, _) in enumerate(measurement.plants, 1):
            labels: Record = {"source": frame.source, "frame": number, "plant": place}
            labels |= self._layout.labels(origin, measured.plant.plot)
            record = labels | plant_record(measured, curves=True) | labels
            self._lines.write(json.dumps(record, allow_nan=False) + "\n")
            self.plants.add(record)
            for leaf in record["leaves"]:
                self._leaves.add(labels | leaf)
        if self._overlay:
            plants = [measured.plant for measured, _ in measurement.plants]
            found = marks.of_plants(list(enumerate(plants, 1)), measurement.uncounted)
            counts = [values["plants"] for _, values in measurement.plots]
            self._save_overlay(frame, found, "plant", counts, len(measurement.uncounted))


class EarFiles(FileSink):
    """Photos' counts go into its own tables, and windows into the files of the video in hand."""

    video: SwayFiles | None = None
    area_m2: float | None = None

    @cached_property
    def boxes(self) -> Table:
        return self._results.table("boxes", ("source", *BOX, "score", *PLOT_FIELDS, *ORIGIN_FIELDS))

    @cached_property
    def _counts(self) -> Table:
        columns = ("source", "ears", *PLOT_FIELDS, "missing", "ears_per_m2", *ORIGIN_FIELDS)
        return self._results.table("counts", columns)

    def _count(self, labels: Record, values: traits.Values) -> None:
        fields = traits.as_fields(COUNTED, values)
        # Without an area, nobody asked for a density.
        reasons = {name: why for name, why in fields["missing"].items() if name == "ears"}
        self._counts.add(labels | fields | {"missing": reasons_text(reasons)})

    def rejected(self, frame: Frame, fault: str) -> None:
        super().rejected(frame, fault)
        if frame.time_s is None:
            self._leave_plots_empty(frame, fault)
            for plot in self._layout.site.areas:
                labels = self._layout.labels(Origin.of_rejected(frame), plot)
                self._count(labels, traits.all_missing(COUNTED, Missing(reason_for(fault))))

    def measured(self, measurement: Measurement) -> None:
        super().measured(measurement)
        frame, origin = measurement.frame, origin_of(measurement)
        if isinstance(measurement, SwayMeasurement):
            assert self.video
            self.video.add(measurement.plots, origin, frame.quarter_turns)
            return
        assert isinstance(measurement, EarCount)
        plots = [with_density(count.traits, self.area_m2) for count in measurement.plots]
        self._plots.add(origin, plots, NEEDS_VIDEO)
        for count, values in zip(measurement.plots, plots, strict=True):
            ears, labels = count.ears, self._layout.labels(origin, count.plot)
            for box, score in zip(ears.boxes.round(1).tolist(), ears.scores.tolist(), strict=True):
                sides = dict(zip(BOX, box, strict=True))
                self.boxes.add({**labels, **sides, "score": round(score, 4)})
            self._count(labels, values)
        if self._overlay:
            counted = marks.are_counted(measurement.ears, self._layout.site)
            found, counts = marks.of_boxes(measurement.ears, counted), [v["ears"] for v in plots]
            self._save_overlay(frame, found, "ear", counts, int((~counted).sum()))
