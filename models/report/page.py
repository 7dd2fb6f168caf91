"""A report as one HTML file that needs nothing else, with the same figures as JSON."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

_TEMPLATE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{{ title }}</title><link rel="icon" href="data:,">
<style>
body { font: 14px/1.5 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } p { max-width: 48rem; color: #444 } img { max-width: 100% }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
td { white-space: nowrap } th::first-letter { text-transform: uppercase }
.summary { max-width: 48rem; padding: .1rem 1rem; background: #f3f5f7; font-size: 16px }
.summary p { color: #111 } .summary p:first-child { font-weight: 600 }
</style>
<h1>{{ title }}</h1>
<section class="summary">{% for text in summary %}<p>{{ text }}</p>{% endfor %}</section>
{% for note in notes %}<p>{{ note }}</p>{% endfor %}
{% for part in parts %}
<h2>{{ part.heading }}</h2><p>{{ part.note }}</p>
{% if part.png %}<img alt="{{ part.heading }}" src="data:image/png;base64,{{ part.png }}">
{% elif not part.table.empty %}<div tabindex="0"><table>
<tr>{% for name in part.table.columns %}<th>{{ heading(name) }}</th>{% endfor %}</tr>
{% for row in part.table.itertuples(index=False) %}
<tr>{% for value in row %}<td>{{ cell(value) }}</td>{% endfor %}</tr>{% endfor %}
</table></div>{% endif %}
{% endfor %}
</html>
"""
_HEADINGS = {
    "p_fire": "probability of fire",
    "answers": "answered by",
    "f1": "F1",
    "macro_f1": "mean F1",
    "macro_f1_range": "mean F1 range",
    "wrong_there": "wrong at this place",
    "x": "grid column",
    "y": "grid row",
}


@dataclass(frozen=True)
class _Part:
    heading: str
    note: str
    table: pd.DataFrame | None = None
    png: str = ""


def _heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " "))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return "-".join(map(_cell, value))
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.4f}"
    return str(value)


@dataclass
class Page:
    """A report under construction. `data` holds its figures, for the JSON file."""

    title: str
    notes: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    # The sentences that open the page, the verdict first.
    summary: list[str] = field(default_factory=list)
    _parts: list[_Part] = field(default_factory=list)

    def keep(self, key: str, rows: Any) -> pd.DataFrame:
        """Keep the rows in `data` under `key`, and return them as a table."""
        table = pd.DataFrame(rows, dtype=object)  # a count stays whole beside an empty cell
        self.data[key] = table.where(table.notna(), None).to_dict("records")
        return table

    def table(self, key: str, heading: str, note: str, rows: Any) -> None:
        """Show the rows, and keep them in `data` under `key`."""
        self._parts.append(_Part(heading, note, self.keep(key, rows)))

    @contextmanager
    def plot(
        self, heading: str, note: str, panels: int = 1, height: float = 3.4, width: float = 7.5
    ) -> Iterator[Any]:
        """Yield a row of axes to draw on, then add the plot to the page. Sizes are in inches."""
        if panels > 1:
            width = 3.9 * panels
        figure = Figure((width, height), layout="constrained")
        yield figure.subplots(1, panels, squeeze=False)[0]
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=100)
        self._parts.append(_Part(heading, note, png=base64.b64encode(png.getvalue()).decode()))

    def html(self) -> bytes:
        template: jinja2.Template = jinja2.Template(_TEMPLATE, autoescape=True)
        return template.render(
            title=self.title,
            summary=self.summary,
            notes=self.notes,
            parts=self._parts,
            cell=_cell,
            heading=_heading,
        ).encode()
