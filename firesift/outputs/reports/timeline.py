"""The plot of a summary: fires and their area over time."""

import base64
import io
from datetime import date, timedelta

import pandas as pd
from matplotlib import dates, rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from firesift.core import schema
from firesift.core.coverage import DayRange, runs_of

_FIRE, _FIELD, _NO_DATA = "#b3330b", "#d9a92e", "#e3e6e9"
_MOST_BARS = 130


def timeline(pixels: pd.DataFrame, days: DayRange, not_fetched: set[date]) -> str:
    """An SVG image as a data address, with a bar for each day, or in a long span each week."""
    step, unit = (1, "day") if len(days) <= _MOST_BARS else (7, "week")
    offset = (pixels["day"] - schema.day_number(days.first)) // step * step
    kinds = pixels.groupby([offset, "agricultural"])[["is_first", "burnt_km2"]].sum()
    left = dates.date2num(days.first)  # type: ignore[no-untyped-call]
    with rc_context({"font.size": 7, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((7.4, 2.7), layout="constrained")
        panels = figure.subplots(2, sharex=True)
        titles = {"is_first": f"New fires a {unit}", "burnt_km2": f"Burnt a {unit}, km²"}
        for axes, (column, title) in zip(panels, titles.items(), strict=True):
            values = kinds[column].unstack().reindex(columns=[False, True]).fillna(0)
            x, wild, fields = left + values.index.to_numpy(), values[False], values[True]
            axes.bar(x, wild.to_numpy(), step * 0.85, align="edge", color=_FIRE)
            axes.bar(x, fields.to_numpy(), step * 0.85, wild.to_numpy(), align="edge", color=_FIELD)
            for run in runs_of(not_fetched):
                axes.axvspan(run.first, run.last + timedelta(1), color=_NO_DATA, lw=0, zorder=0)
            axes.set_title(title, loc="left", fontweight="bold", fontsize=8)
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.set_ylim(0, max([1, *(wild + fields)]) * 1.05)
        axes.set_xlim(left, left + len(days))
        axes.xaxis_date()
        locator = axes.xaxis.get_major_locator()
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
        legend = {"fires": _FIRE, "field burns": _FIELD, "no data": _NO_DATA}
        handles = [Patch(color=colour, label=name) for name, colour in legend.items()]
        figure.legend(handles=handles, loc="upper right", ncols=3, frameon=False, borderaxespad=0)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
