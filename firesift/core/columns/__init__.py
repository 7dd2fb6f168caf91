"""A readable name, unit and meaning for each column that firesift writes or that a model reads."""

from collections.abc import Mapping

from firesift.core.columns import dataset, inputs, layers
from firesift.core.columns.column import Column

__all__ = ["TABLES", "Column", "column_of", "describe"]

TABLES: dict[str, Mapping[str, Column]] = {
    "detections": layers.DETECTIONS,
    "events": layers.EVENTS,
    "perimeters": layers.PERIMETERS,
    "burnt_areas": layers.BURNT_AREAS,
    "sites": layers.SITES,
    "photos": layers.PHOTOS,
    "danger": layers.DANGER,
    "danger_inputs": inputs.DANGER_INPUTS,
    # The dataset's own columns take the place of inputs of the same name.
    "dataset": inputs.INPUTS | dataset.DATASET,
    "event_dataset": dataset.EVENT_DATASET,
    "inputs": inputs.INPUTS,
}


def column_of(table: str, column: str) -> Column:
    """The entry of a column. One without any, such as a user's own, keeps its name."""
    return TABLES.get(table, {}).get(column, Column(column.replace("_", " "), meaning=""))


def describe(table: str, column: str) -> str:
    """One line of plain text, such as `Area (km²): The area within the perimeter`."""
    return column_of(table, column).description
