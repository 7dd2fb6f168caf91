"""QGIS styles. Colour and shape both differ by class, for colour-blind readers."""

from collections.abc import Mapping
from dataclasses import dataclass
from xml.sax.saxutils import quoteattr

from firesift.core.danger import DANGER_CLASSES

# From Okabe and Ito's palette.
LOOKS = {
    "vegetation_fire": ("#d55e00", "circle"),
    "static_land": ("#0072b2", "square"),
    "volcano": ("#cc79a7", "triangle"),
    "offshore": ("#009e73", "diamond"),
    "other": ("#555555", "square"),
}
PHOTO_LOOKS = {"fire": ("#f0e442", "star"), "nofire": ("#ffffff", "circle")}
# Light to dark, and in no hue that a class of detection has.
DANGER_COLOURS = dict(
    zip(
        DANGER_CLASSES,
        ("#f7f4f9", "#dadaeb", "#bcbddc", "#8f8ac2", "#6a51a3", "#3f007d"),
        strict=True,
    )
)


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


@dataclass(frozen=True)
class Fill:
    label: str
    colour: str
    outline: str | None = None
    outline_width: float | None = None

    def symbol(self, number: int) -> str:
        options = {"color": self.colour} | _outline(self.outline, self.outline_width)
        return _symbol(number, "fill", options)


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


def categorized(expression: str, symbols: Mapping[str, Marker | Fill]) -> str:
    """A QML style with a symbol for each value of a field or an expression."""
    categories = "".join(
        f'<category value="{value}" label={quoteattr(each.label)} symbol="{n}" render="true"/>\n'
        for n, (value, each) in enumerate(symbols.items())
    )
    drawn = "\n".join(each.symbol(n) for n, each in enumerate(symbols.values()))
    return (
        '<qgis version="3.22.0" styleCategories="Symbology">\n'
        f'<renderer-v2 type="categorizedSymbol" attr={quoteattr(expression)}>\n'
        f"<categories>\n{categories}</categories>\n"
        f"<symbols>\n{drawn}\n</symbols>\n"
        "</renderer-v2>\n</qgis>\n"
    )
