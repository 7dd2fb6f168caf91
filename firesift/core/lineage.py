"""What a dataset, and so a model, was made from."""

from datetime import date

from pydantic import BaseModel


class Lineage(BaseModel, frozen=True):
    """A digest is null where there was no such thing, or nothing was made from it."""

    version: str
    # Those that bear on the rows. They hold no key or path.
    settings: dict[str, str] = {}
    region: str | None = None
    first_day: date | None = None
    last_day: date | None = None
    atlas: str | None = None
    lists: str | None = None
    # By column.
    rasters: dict[str, str] = {}
    # Only a card has these: the export's file name, and digests of its labelled rows and tiles.
    dataset: str | None = None
    rows: str | None = None
    tiles: str | None = None
