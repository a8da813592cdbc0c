"""BrAPI 2.1 observations, as the body of POST /observations."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from edge.core.config import Config
from edge.outputs.export.observations import ORIGIN, Observation

DETAILS = (
    "stand",
    "level",
    "plant",
    "leaf",
    "rank",
    "ear",
    "unit",
    "uncertainty",
    "clock_synchronised",
    *ORIGIN,
)

Record = dict[str, Any]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def brapi_records(observations: Iterable[Observation], config: Config) -> Iterator[Record]:
    """A value that is missing is no observation."""
    study, plots = config.study, {plot.name: plot for plot in config.plots}
    for seen in observations:
        if seen["value"] is None:
            continue
        plot, variable = plots.get(seen["plot"]), f"{seen['level']}_{seen['trait']}"
        record: Record = {
            "studyDbId": study.db_id,
            "observationUnitDbId": plot and plot.db_id,
            "observationUnitName": seen["plot"] or seen["stand"],
            # The plot may have been sown again since.
            "germplasmDbId": plot.germplasm_db_id
            if plot and plot.genotype == seen["genotype"]
            else None,
            "germplasmName": seen["genotype"],
            "observationVariableDbId": study.variable_db_ids.get(variable),
            "observationVariableName": variable,
            "observationTimeStamp": seen["time"],
            "value": _text(seen["value"]),
            "collector": "cropstand",
            # The ontology's variables are manual methods, so only its trait is cited.
            "externalReferences": [
                {"referenceId": seen["ontology"], "referenceSource": "Crop Ontology"}
            ]
            if seen["ontology"]
            else None,
            "additionalInfo": {
                name: _text(seen[name])
                for name in ("study", *DETAILS)
                if seen[name] not in (None, "")
            },
        }
        yield {key: value for key, value in record.items() if value}


def write_brapi(file: TextIO, records: Iterable[Record]) -> int:
    """Gives how many were written."""
    count = 0
    file.write("[")
    for count, record in enumerate(records, 1):
        file.write(("," if count > 1 else "") + "\n" + json.dumps(record))
    file.write("\n]\n")
    return count
