"""Refuse a map server's reply that holds only one page of the features asked for."""

import re

from firesift.core.errors import InputError

# ArcGIS puts this at the top of its own JSON, and under `properties` in GeoJSON.
_EXCEEDED = re.compile(r'"exceededTransferLimit"\s*:\s*"?[Tt]rue')
# WFS and OGC API count instead, in JSON or in XML.
_COUNT = r"""["']?\s*[:=]\s*["']?(\d{1,15})"""


def refuse_one_page(name: str, text: str) -> None:
    matched = re.search("numberMatched" + _COUNT, text)
    returned = matched and re.search("numberReturned" + _COUNT, text)
    if _EXCEEDED.search(text):
        sign = "exceededTransferLimit"
    elif matched and returned and int(returned[1]) < int(matched[1]):
        sign = f"{int(returned[1]):,} of {int(matched[1]):,} features"
    else:
        return
    raise InputError(
        f"{name} is only the first page of a server's reply ({sign}), so features are missing. "
        "Export the whole layer, as QGIS can, or ask for a smaller area."
    )
