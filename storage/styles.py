"""QGIS styles. Colour and shape both differ by class, for colour-blind readers."""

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


def _symbol(number: int, kind: str, **options: str) -> str:
    entries = "".join(
        f'<Option type="QString" name="{k}" value="{v}"/>' for k, v in options.items()
    )
    layer = f'<layer class="Simple{kind.title()}"><Option type="Map">{entries}</Option></layer>'
    return f'<symbol name="{number}" type="{kind}">{layer}</symbol>'


def _style(field: str, categories: dict[str, tuple[str, str]]) -> str:
    """`categories` gives each value's label and symbol."""
    listed = "".join(
        f'<category value="{value}" label={quoteattr(label)} symbol="{n}" render="true"/>\n'
        for n, (value, (label, _)) in enumerate(categories.items())
    )
    symbols = "\n".join(symbol for _, symbol in categories.values())
    return (
        f'<qgis version="3.22.0" styleCategories="Symbology">\n'
        f'<renderer-v2 type="categorizedSymbol" attr={quoteattr(field)}>\n'
        f"<categories>\n{listed}</categories>\n<symbols>\n{symbols}\n</symbols>\n</renderer-v2>\n</qgis>\n"
    )


STYLES = {
    "danger": _style(
        "danger_class",
        {
            name: (name.replace("_", " "), _symbol(n, "fill", color=colour, outline_style="no"))
            for n, (name, colour) in enumerate(DANGER_COLOURS.items())
        },
    ),
    "detections": _style(
        "class",
        {
            name: (
                name.replace("_", " "),
                _symbol(n, "marker", name=shape, color=colour, size="2.2", outline_color="#ffffff"),
            )
            for n, (name, (colour, shape)) in enumerate(LOOKS.items())
        },
    ),
    "events": _style(
        "if(active, 'active', 'out')",
        {
            "active": (
                "active",
                _symbol(
                    0, "fill", color="230,159,0,110", outline_color="#d55e00", outline_width="0.6"
                ),
            ),
            "out": (
                "no longer seen",
                _symbol(1, "fill", color="120,120,120,90", outline_color="#555555"),
            ),
        },
    ),
    "photos": _style(
        "class",
        {
            name: (
                f"photo: {name}",
                _symbol(n, "marker", name=shape, color=colour, size="3", outline_color="#000000"),
            )
            for n, (name, (colour, shape)) in enumerate(PHOTO_LOOKS.items())
        },
    ),
    "sites": _style(
        "'site'",
        {
            "site": (
                "persistent heat",
                _symbol(
                    0,
                    "marker",
                    name="square",
                    color="0,0,0,0",
                    size="4.5",
                    outline_color="#0072b2",
                    outline_width="0.5",
                ),
            )
        },
    ),
}
