"""Fetch recent detections with no write to the workspace."""

import itertools
from contextlib import suppress
from datetime import datetime

import pandas as pd

from firesift.connectors.firms.client import MAX_API_DAYS, PRODUCTS, Firms
from firesift.core import schema
from firesift.core.coverage import DayRange, runs_of
from firesift.core.errors import ServiceError
from firesift.core.region import Region
from firesift.core.settings import Settings

# How long FIRMS may stay silent while alerts wait for it.
QUICK_SECONDS = 20


def fetch_unstored(
    settings: Settings, region: Region, days: DayRange, now: datetime
) -> pd.DataFrame:
    """Whatever comes quickly, of at most the last week."""
    firms, parts = Firms(settings.impatient(QUICK_SECONDS)), [schema.no_detections()]
    for product in (each for each in PRODUCTS if len(each.lifetime & days)):
        with suppress(ServiceError):
            if settings.firms_key:
                asked = itertools.product(region.boxes(), runs_of(set(days), MAX_API_DAYS))
                downloads = [firms.area(f"{product.api}_NRT", *each) for each in asked]
            else:
                downloads = [firms.feed(product, "7d")]
            parts += [each.detections[region.holds(each.detections)] for each in downloads]
    rows = pd.concat(parts, ignore_index=True)
    return rows[(schema.days(rows) >= schema.day_number(days.first)) & (rows["acquired_at"] <= now)]
