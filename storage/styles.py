"""Styles for QGIS (QML) and GeoServer (SLD).

Colour and shape both differ by class, for colour-blind readers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

from firesift.core.danger import DANGER_CLASSES
from firesift.core.season import SeasonTable

# From Okabe and Ito's palette.
LOOKS = {
    "vegetation_fire": ("#d55e00", "circle"),
    "static_land": ("#0072b2", "square"),
    "volcano": ("#cc79a7", "triangle"),
    "offshore": ("#009e73", "diamond"),
    "other": ("#555555", "square"),
}
PHOTO_LOOKS = {"fire": ("#f0e442", "star"), "nofire": ("#ffffff", "circle")}
# Green to dark red, as on danger signs, and darker with each class from the third.
DANGER_COLOURS = dict(
    zip(
        DANGER_CLASSES,
        ("#8ed1b0", "#cfe88a", "#ffe566", "#f9a23f", "#e2492f", "#7d1248"),
        strict=True,
    )
)
# SLD counts in pixels of this size.
_PIXEL_MM = 0.28
_USUAL_OUTLINE_MM = 0.26
# QGIS shows a detection or a front for this long, which is about until the next overpasses.
_INSTANT_HOURS = 12


@dataclass(frozen=True)
class Marker:
    label: str
    shape: str
    colour: str
    # In millimetres.
    size: float
    outline: str
    outline_width: float | None = None

    def symbol(self, number: int) -> str:
        options = {"name": self.shape, "color": self.colour, "size": self.size}
        return _symbol(number, "marker", options | _outline(self.outline, self.outline_width))

    def symbolizer(self) -> str:
        shape, turn = ("square", 45) if self.shape == "diamond" else (self.shape, 0)
        paint = _sld_paint(self.colour, self.outline, self.outline_width)
        return (
            f"<PointSymbolizer><Graphic><Mark><WellKnownName>{shape}</WellKnownName>{paint}</Mark>"
            f"<Size>{self.size / _PIXEL_MM:.0f}</Size><Rotation>{turn}</Rotation>"
            "</Graphic></PointSymbolizer>"
        )


@dataclass(frozen=True)
class Fill:
    label: str
    colour: str
    outline: str | None = None
    outline_width: float | None = None

    def symbol(self, number: int) -> str:
        options = {"color": self.colour} | _outline(self.outline, self.outline_width)
        return _symbol(number, "fill", options)

    def symbolizer(self) -> str:
        paint = _sld_paint(self.colour, self.outline, self.outline_width)
        return f"<PolygonSymbolizer>{paint}</PolygonSymbolizer>"


@dataclass(frozen=True)
class Style:
    """A symbol for each value of a field, or with no field, one symbol for all."""

    field: str | None
    symbols: Mapping[str, Marker | Fill]
    # The columns of the time for which QGIS draws a row. With no start, it always does.
    start: str | None = None
    end: str | None = None

    def qml(self) -> str:
        expression = self.field or f"'{next(iter(self.symbols))}'"
        return categorized(expression, self.symbols, self._temporal())

    def sld(self, table: SeasonTable) -> str:
        rules = "".join(
            f"<Rule><Name>{escape(value)}</Name><Title>{escape(each.label)}</Title>"
            f"{self._filter(value)}{each.symbolizer()}</Rule>\n"
            for value, each in self.symbols.items()
        )
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<StyledLayerDescriptor version="1.0.0" xmlns="http://www.opengis.net/sld" '
            'xmlns:ogc="http://www.opengis.net/ogc">\n'
            f"<NamedLayer><Name>{table.name}</Name><UserStyle><Name>firesift_{table.name}</Name>\n"
            f"<FeatureTypeStyle>\n{rules}</FeatureTypeStyle>\n"
            "</UserStyle></NamedLayer>\n</StyledLayerDescriptor>\n"
        )

    def _temporal(self) -> str:
        """In QGIS, mode 1 is an instant, and 2 a span that leaves out its end."""
        if self.start is None:
            return '<temporal enabled="0"/>\n'
        if self.end:
            span = f'mode="2" endField="{self.end}"'
        else:
            span = f'mode="1" fixedDuration="{_INSTANT_HOURS}" durationUnit="h"'
        return f'<temporal enabled="1" startField="{self.start}" {span} accumulate="0"/>\n'

    def _filter(self, value: str) -> str:
        if self.field is None:
            return ""
        return (
            f"<ogc:Filter><ogc:PropertyIsEqualTo><ogc:PropertyName>{self.field}</ogc:PropertyName>"
            f"<ogc:Literal>{escape(value)}</ogc:Literal></ogc:PropertyIsEqualTo></ogc:Filter>"
        )


def _sld_paint(colour: str, outline: str | None, outline_width: float | None) -> str:
    """`colour` is `#rrggbb`, or QGIS's `red,green,blue,alpha`."""
    opacity = 1.0
    if "," in colour:
        *channels, alpha = map(int, colour.split(","))
        colour, opacity = f"#{bytes(channels).hex()}", round(alpha / 255, 2)
    paint = _sld_element("Fill", {"fill": colour, "fill-opacity": opacity})
    if outline:
        width = round((outline_width or _USUAL_OUTLINE_MM) / _PIXEL_MM, 1)
        paint += _sld_element("Stroke", {"stroke": outline, "stroke-width": width})
    return paint


def _sld_element(tag: str, parameters: Mapping[str, object]) -> str:
    entries = "".join(
        f'<CssParameter name="{name}">{value}</CssParameter>' for name, value in parameters.items()
    )
    return f"<{tag}>{entries}</{tag}>"


def _outline(colour: str | None, width: float | None) -> dict[str, object]:
    if colour is None:
        return {"outline_style": "no"}
    if width is None:
        return {"outline_color": colour}
    return {"outline_color": colour, "outline_width": width}


def _symbol(number: int, kind: str, options: Mapping[str, object]) -> str:
    entries = "".join(
        f'<Option type="QString" name="{name}" value="{value}"/>' for name, value in options.items()
    )
    layer = f'<layer class="Simple{kind.title()}"><Option type="Map">{entries}</Option></layer>'
    return f'<symbol name="{number}" type="{kind}">{layer}</symbol>'


def categorized(
    expression: str, symbols: Mapping[str, Marker | Fill], temporal: str = "", order: str = ""
) -> str:
    """A QML style with a symbol for each value of a field or an expression.

    The rows that are lowest in the field `order` are drawn on top.
    """
    categories = "".join(
        f'<category value="{value}" label={quoteattr(each.label)} symbol="{n}" render="true"/>\n'
        for n, (value, each) in enumerate(symbols.items())
    )
    drawn = "\n".join(each.symbol(n) for n, each in enumerate(symbols.values()))
    ordering = f'<orderby><orderByClause asc="0">{order}</orderByClause></orderby>\n'
    parts = "Symbology|Temporal" if temporal else "Symbology"
    return (
        f'<qgis version="3.22.0" styleCategories="{parts}">\n{temporal}'
        f'<renderer-v2 type="categorizedSymbol" attr={quoteattr(expression)} '
        f'enableorderby="{int(bool(order))}">\n{ordering if order else ""}'
        f"<categories>\n{categories}</categories>\n"
        f"<symbols>\n{drawn}\n</symbols>\n"
        "</renderer-v2>\n</qgis>\n"
    )
