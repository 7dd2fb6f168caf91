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
td { white-space: nowrap }
</style>
<h1>{{ title }}</h1>
{% for note in notes %}<p>{{ note }}</p>{% endfor %}
{% for part in parts %}
<h2>{{ part.heading }}</h2><p>{{ part.note }}</p>
{% if part.png %}<img alt="{{ part.heading }}" src="data:image/png;base64,{{ part.png }}">
{% else %}<div><table>
<tr>{% for name in part.table.columns %}<th>{{ name | replace("_", " ") }}</th>{% endfor %}</tr>
{% for row in part.table.itertuples(index=False) %}
<tr>{% for value in row %}<td>{{ cell(value) }}</td>{% endfor %}</tr>{% endfor %}
</table></div>{% endif %}
{% endfor %}
</html>
"""


@dataclass(frozen=True)
class _Part:
    heading: str
    note: str
    table: pd.DataFrame | None = None
    png: str = ""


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
    _parts: list[_Part] = field(default_factory=list)

    def table(self, key: str, heading: str, note: str, rows: Any) -> None:
        """Show the rows, and keep them in `data` under `key`."""
        table = pd.DataFrame(rows, dtype=object)  # a count stays whole beside an empty cell
        self.data[key] = table.where(table.notna(), None).to_dict("records")
        self._parts.append(_Part(heading, note, table))

    @contextmanager
    def plot(self, heading: str, note: str, panels: int = 1, height: float = 3.4) -> Iterator[Any]:
        """Yield a row of axes to draw on, then add the plot to the page. `height` is in inches."""
        width = 7.5 if panels == 1 else 3.9 * panels
        figure = Figure((width, height), layout="constrained")
        yield figure.subplots(1, panels, squeeze=False)[0]
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=100)
        self._parts.append(_Part(heading, note, png=base64.b64encode(png.getvalue()).decode()))

    def html(self) -> bytes:
        template: jinja2.Template = jinja2.Template(_TEMPLATE, autoescape=True)
        return template.render(
            title=self.title, notes=self.notes, parts=self._parts, cell=_cell
        ).encode()
