"""Have real QGIS draw each layer of a GeoPackage with its own style, at some times.

It needs QGIS's Python, and no screen:

    micromamba create --name qgis --channel conda-forge qgis
    micromamba run --name qgis python scripts/draw_in_qgis.py season.gpkg layers.png \\
        2026-08-01T04:00 2026-08-02T04:00 2026-08-04T04:00 --box 23,38.05,23.4,38.3

The picture has a column for each time, a row for each layer, and a last row of all layers together.
The script prints how many features QGIS drew in each.
"""

import argparse
import os
import sys
from datetime import UTC, datetime, timedelta

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDateTimeRange,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsProviderRegistry,
    QgsRectangle,
    QgsRenderedFeatureHandlerInterface,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QRect, QSize, Qt
from qgis.PyQt.QtGui import QColor, QFont, QImage, QPainter

PANEL = QSize(400, 300)
CAPTION_HEIGHT = 22
# The Temporal Controller shows a span, here one step of an hour.
STEP = timedelta(hours=1)


class Counter(QgsRenderedFeatureHandlerInterface):
    def __init__(self) -> None:
        super().__init__()
        self.count = 0

    def handleRenderedFeature(self, *feature: object) -> None:  # noqa: N802
        self.count += 1


def styled_layers(path: str) -> list[QgsVectorLayer]:
    """Those that QGIS offers when the file is dragged in, with points above shapes."""
    layers = []
    for offered in QgsProviderRegistry.instance().querySublayers(path):
        layer = QgsVectorLayer(offered.uri(), offered.name())
        if not (layer.isSpatial() and layer.loadDefaultStyle()[1]):
            sys.exit(f"QGIS offers {offered.name()}, which has no shapes or no style.")
        layers.append(layer)
    if not layers:
        sys.exit(f"QGIS finds no layer in {path}.")
    layers.reverse()  # the first is drawn on top
    return sorted(layers, key=lambda layer: layer.geometryType() != Qgis.GeometryType.Point)


def draw(layers: list[QgsVectorLayer], box: QgsRectangle, time: datetime) -> tuple[QImage, int]:
    """The picture, and the number of features in it."""
    degrees, mercator = (QgsCoordinateReferenceSystem(f"EPSG:{code}") for code in (4326, 3857))
    transform = QgsCoordinateTransform(degrees, mercator, QgsProject.instance())
    begin, end = (
        QDateTime.fromSecsSinceEpoch(int(each.timestamp()), Qt.TimeSpec.UTC)
        for each in (time, time + STEP)
    )
    settings, counter = QgsMapSettings(), Counter()
    settings.setLayers(layers)
    settings.setDestinationCrs(mercator)
    settings.setOutputSize(PANEL)
    settings.setExtent(transform.transformBoundingBox(box))
    settings.setBackgroundColor(QColor("#f4f3ef"))
    settings.setIsTemporal(True)
    settings.setTemporalRange(QgsDateTimeRange(begin, end, True, False))
    settings.addRenderedFeatureHandler(counter)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job.renderedImage(), counter.count


def draw_sheet(options: argparse.Namespace) -> None:
    layers = styled_layers(options.geopackage)
    box = QgsRectangle(*map(float, options.box.split(",")))
    rows = {} if options.together else {layer.name(): [layer] for layer in layers}
    rows["all layers"] = layers
    width, height = PANEL.width() + 4, PANEL.height() + CAPTION_HEIGHT
    sheet = QImage(width * len(options.times), height * len(rows), QImage.Format.Format_RGB32)
    sheet.fill(QColor("white"))
    painter = QPainter(sheet)
    painter.setFont(QFont("sans-serif", 10))
    for row, (name, shown) in enumerate(rows.items()):
        for column, time in enumerate(options.times):
            picture, count = draw(shown, box, time)
            caption = f"{time:%Y-%m-%d %H:%M} UTC, {name}"
            print(f"{caption}: {count}")
            place = QRect(column * width, row * height, width, CAPTION_HEIGHT)
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, caption)
            painter.drawImage(place.left(), place.top() + CAPTION_HEIGHT, picture)
    painter.end()
    if not sheet.save(options.picture):
        sys.exit(f"{options.picture} can't be written.")


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("geopackage")
    parser.add_argument("picture", help="a .png file to write")
    parser.add_argument("times", nargs="+", type=utc, help="in UTC")
    parser.add_argument("--box", required=True, help="west,south,east,north")
    parser.add_argument("--together", action="store_true", help="draw only the last row")
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QgsApplication([], False)
    application.initQgis()
    print(f"QGIS {Qgis.version()}")
    draw_sheet(options)
    application.exitQgis()


if __name__ == "__main__":
    main()
