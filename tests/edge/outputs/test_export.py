import json
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from edge import demo
from edge.cli.export import export_stands
from edge.core.choices import ExportFormat
from edge.store.database import Store
from tests.seasons import fill_season
from tests.support import cropstand, rows, write_config

PLOT = {"name": "=A1", "genotype": "Côte 73", "db_id": "7", "germplasm_db_id": "g9"}
STUDY = {"name": "Drought, 2026", "db_id": "s1", "variable_db_ids": {"plant_height_mm": "v5"}}


@pytest.fixture
def config(tmp_path):
    fill_season(tmp_path / "data", days=4, per_day=20, plot=PLOT["name"], genotype=PLOT["genotype"])
    return write_config(tmp_path, 1883, crop="corn", timezone="UTC", plots=[PLOT], study=STUDY)


def test_a_date_range_in_every_format_while_the_store_is_in_use(config, tmp_path):
    out, formats = tmp_path / "out", ("--format", "csv", "--format", "brapi", "--format", "ply")
    with closing(Store(tmp_path / "data", 1e12)):
        result = cropstand(
            "export",
            "--config",
            config,
            "--out",
            out,
            "--from",
            "2026-05-02",
            "--to",
            "2026-05-03",
            *formats,
        )
    assert result.returncode == 0, result.stderr

    table = rows(out / "observations.csv")
    heights = [row for row in table if row["trait"] == "height_mm"]
    assert len({(row["time"], row["plant"]) for row in heights}) == len(heights) == 2 * 20 * 3
    assert {row["time"][:10] for row in table} == {"2026-05-02", "2026-05-03"}
    assert {(row["study"], row["plot"], row["genotype"]) for row in table} == {
        (STUDY["name"], "'=A1", PLOT["genotype"])
    }
    assert all(bool(row["value"]) != bool(row["missing"]) for row in table)

    brapi = json.loads((out / "observations.json").read_text())
    assert len(brapi) == sum(bool(row["value"]) for row in table)
    assert brapi[0] | {"additionalInfo": None} == {
        "studyDbId": "s1",
        "observationUnitDbId": "7",
        "observationUnitName": "=A1",
        "germplasmDbId": "g9",
        "germplasmName": PLOT["genotype"],
        "observationVariableDbId": "v5",
        "observationVariableName": "plant_height_mm",
        "observationTimeStamp": "2026-05-02T06:00:00.000Z",
        "value": heights[0]["value"],
        "collector": "cropstand",
        "externalReferences": [
            {"referenceId": "CO_322:0000994", "referenceSource": "Crop Ontology"}
        ],
        "additionalInfo": None,
    }
    assert all(isinstance(value, str) for own in brapi for value in own["additionalInfo"].values())

    files = sorted(out.glob("*/*.ply"))
    header, body = (part.splitlines() for part in files[0].read_text().split("end_header\n"))
    vertex_count, edge_count = (
        int(line.split()[2]) for line in header if line.startswith("element")
    )
    vertices, edges = np.loadtxt(body[:vertex_count]), np.loadtxt(body[vertex_count:], int)
    assert (len(files), len(edges)) == (len(heights), edge_count)
    assert (vertices[edges[:, 0], 3] == vertices[edges[:, 1], 3]).all()


def test_memory_does_not_grow_with_the_range(tmp_path):
    peaks = []
    for days in (2, 1, 4):  # the first loads the libraries
        folder = tmp_path / str(days)
        fill_season(folder / "data", days, per_day=40)
        tracemalloc.start()
        export_stands([write_config(folder, 1883, crop="corn")], folder / "out", [ExportFormat.csv])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_wheat_exports_its_canopy_and_if_asked_its_ears(broker, tmp_path):
    config = write_config(
        tmp_path,
        broker.port,
        crop="wheat",
        camera={"source": demo.WHEAT_VIDEO},
        wheat={"window_s": 10},
    )
    assert cropstand("run", "--config", config).returncode == 0
    assert (
        cropstand("export", "--config", config, "--out", tmp_path / "out", "--ears").returncode == 0
    )
    table = rows(tmp_path / "out/observations.csv")
    (count,) = (int(row["value"]) for row in table if row["trait"] == "ears")
    assert len({row["ear"] for row in table if row["level"] == "ear"}) == count > 20


def test_an_empty_range_is_an_error(config, tmp_path):
    result = cropstand(
        "export", "--config", config, "--out", tmp_path / "out", "--from", "2030-01-01"
    )
    assert (result.returncode, "nothing to export" in result.stderr) == (1, True)
