"""Measurements as the files of `corn` and `wheat`."""

import json
from collections import Counter
from pathlib import Path

from edge.capture.frame import Frame
from edge.capture.quality import reason_for
from edge.core import traits
from edge.core.site import PLOT_FIELDS, Site, plot_fields
from edge.corn.pipeline import CornMeasurement
from edge.outputs.messages.plants import Record, plant_record
from edge.outputs.report import overlays
from edge.outputs.report.plots import PlotTable
from edge.outputs.report.results import Results
from edge.outputs.report.sway import SwayFiles
from edge.pipeline.sink import Measurement, Sink
from edge.wheat.pipeline import EarCount, SwayMeasurement

PLANT_LABELS = ("source", "frame", *PLOT_FIELDS, "plant")
BOX = ("left", "top", "width", "height")


class FileSink(Sink):
    """Notes what the frame checks and the stand's watch found, for the terminal and the report."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._rejections: Counter[tuple[str, str, bool]] = Counter()
        self.measurements = 0

    def rejected(self, frame: Frame, fault: str) -> None:
        self._rejections[frame.source, fault, frame.time_s is None] += 1

    def measured(self, measurement: Measurement) -> None:
        self.measurements += 1
        for alert in measurement.alerts:
            self._results.warn(f"{measurement.frame.source}: {alert.text}")

    def warn_of_rejections(self) -> None:
        for (source, fault, is_photo), count in self._rejections.items():
            what = "not measured" if is_photo else f"{count} frames were left out"
            self._results.warn(f"{source}: {what}: {reason_for(fault)}")


class PlantFiles(FileSink):
    def __init__(self, results: Results, site: Site, overlay: bool) -> None:
        super().__init__(results)
        self.plots = PlotTable(results, traits.CORN_PLOT, site.areas)
        self._overlay, self._lines = overlay, results.open("plants.jsonl")
        self.plants = results.table("plants", PLANT_LABELS, traits.PLANT, uncertain=True)
        self._leaves = results.table("leaves", (*PLANT_LABELS, "rank"), traits.LEAF, uncertain=True)

    def rejected(self, frame: Frame, fault: str) -> None:
        super().rejected(frame, fault)
        self.plots.reject(frame.source, reason_for(fault))

    def measured(self, measurement: Measurement) -> None:
        assert isinstance(measurement, CornMeasurement)
        super().measured(measurement)
        frame = measurement.frame
        self.plots.add(frame.source, [values for _, values in measurement.plots])
        number = None if frame.time_s is None else frame.number
        for place, (measured, _) in enumerate(measurement.plants, 1):
            labels: Record = {"source": frame.source, "frame": number, "plant": place}
            record = labels | plant_record(measured, curves=True)
            self._lines.write(json.dumps(record, allow_nan=False) + "\n")
            self.plants.add(record)
            for leaf in record["leaves"]:
                self._leaves.add({label: record[label] for label in PLANT_LABELS} | leaf)
        if self._overlay:
            name = Path(frame.source).name + (f"-{number:06d}" if number else "")
            plants = [measured.plant for measured, _ in measurement.plants]
            self._results.save_picture(
                f"overlays/{name}.jpg", overlays.draw_plants(frame.left, plants)
            )


class CountFiles(FileSink):
    def __init__(self, results: Results, site: Site, overlay: bool) -> None:
        super().__init__(results)
        self._site, self._overlay = site, overlay
        self.plots = PlotTable(results, traits.EAR_COUNT, site.areas)
        self.boxes = results.table("boxes", ("source", *BOX, "score", *PLOT_FIELDS))
        self._counts = results.table("counts", ("source", "ears", *PLOT_FIELDS, "missing"))

    def rejected(self, frame: Frame, fault: str) -> None:
        super().rejected(frame, fault)
        self.plots.reject(frame.source, reason_for(fault))
        row = {"source": frame.source, "ears": None, "missing": f"ears: {reason_for(fault)}"}
        for plot in self._site.areas:
            self._counts.add(row | plot_fields(plot))

    def measured(self, measurement: Measurement) -> None:
        assert isinstance(measurement, EarCount)
        super().measured(measurement)
        frame = measurement.frame
        self.plots.add(frame.source, [count.traits for count in measurement.plots])
        for count in measurement.plots:
            ears, labels = count.ears, {"source": frame.source, **plot_fields(count.plot)}
            for box, score in zip(ears.boxes.round(1).tolist(), ears.scores.tolist(), strict=True):
                sides = dict(zip(BOX, box, strict=True))
                self.boxes.add({**labels, **sides, "score": round(score, 4)})
            self._counts.add({**labels, "ears": len(ears), "missing": None})
        if self._overlay:
            picture = overlays.draw_boxes(frame.left, measurement.ears)
            self._results.save_picture(f"overlays/{Path(frame.source).name}.jpg", picture)


class SwaySink(FileSink):
    def __init__(self, results: Results, files: SwayFiles) -> None:
        super().__init__(results)
        self._files = files

    def measured(self, measurement: Measurement) -> None:
        assert isinstance(measurement, SwayMeasurement)
        super().measured(measurement)
        self._files.add(measurement.plots)
