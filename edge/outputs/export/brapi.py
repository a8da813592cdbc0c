"""BrAPI 2.1 observations, as the body of POST /observations."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from edge.core.config import Config
from edge.outputs.export.observations import Observation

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
)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def write_brapi(file: TextIO, observations: Iterable[Observation], config: Config) -> int:
    """A value that is missing is no observation. Gives how many were written."""
    study, plots, count = config.study, {plot.name: plot for plot in config.plots}, 0
    file.write("[")
    for own in observations:
        if own["value"] is None:
            continue
        plot, variable = plots.get(own["plot"]), f"{own['level']}_{own['trait']}"
        record: dict[str, Any] = {
            "studyDbId": study.db_id,
            "observationUnitDbId": plot and plot.db_id,
            "observationUnitName": own["plot"] or own["stand"],
            # The plot may have been sown again since.
            "germplasmDbId": plot.germplasm_db_id
            if plot and plot.genotype == own["genotype"]
            else None,
            "germplasmName": own["genotype"],
            "observationVariableDbId": study.variable_db_ids.get(variable),
            "observationVariableName": variable,
            "observationTimeStamp": own["time"],
            "value": _text(own["value"]),
            "collector": "cropstand",
            # The ontology's variables are manual methods, so only its trait is cited.
            "externalReferences": [
                {"referenceId": own["ontology"], "referenceSource": "Crop Ontology"}
            ]
            if own["ontology"]
            else None,
            "additionalInfo": {
                name: _text(own[name])
                for name in ("study", *DETAILS)
                if own[name] not in (None, "")
            },
        }
        file.write(
            ("," if count else "")
            + "\n"
            + json.dumps({key: value for key, value in record.items() if value})
        )
        count += 1
    file.write("\n]\n")
    return count
