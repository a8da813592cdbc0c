"""`cropstand corn`."""

import json
from contextlib import closing
from pathlib import Path

from edge.capture.recordings import Recording
from edge.cli.job import frames_of, results_in
from edge.core import traits
from edge.core.choices import RunnerSettings
from edge.core.site import Site
from edge.corn.measuring.burst import fuse
from edge.corn.plants import PlantFinder
from edge.outputs.messages.plants import plant_record
from edge.outputs.report.overlays import draw_plants

LABELS = ("source", "frame", "plot", "genotype", "plant")


def measure_corn(
    recording: Recording, out: Path, settings: RunnerSettings, site: Site, overlay: bool
) -> None:
    with closing(PlantFinder(settings, site)) as pipeline, results_in(out) as results:
        plants = results.table("plants", LABELS, traits.PLANT, uncertain=True)
        leaves = results.table("leaves", (*LABELS, "rank"), traits.LEAF, uncertain=True)
        lines, count = results.open("plants.jsonl"), 0
        measured = pipeline.measure_each(frames_of(recording, results.faults))
        for index, (frame, found) in enumerate(measured, 1):
            frame_number = None if recording.holds_photos else index
            for number, measurement in enumerate(fuse([found]), 1):
                record = {
                    "source": frame.source,
                    "frame": frame_number,
                    "plant": number,
                    **plant_record(measurement, curves=True),
                }
                lines.write(json.dumps(record, allow_nan=False) + "\n")
                plants.add(record)
                for leaf in record["leaves"]:
                    leaves.add({label: record[label] for label in LABELS} | leaf)
            count += len(found)
            if overlay:
                name = Path(frame.source).name + (f"-{frame_number:06d}" if frame_number else "")
                results.save_picture(f"overlays/{name}.jpg", draw_plants(frame.left, found))
        results.write_report(f"Corn in {recording.path.name}", "plants", "leaves")
    print(f"{count} plants in {index} pictures. Results are in {out}")
