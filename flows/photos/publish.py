"""Keep scored photos, raise their alerts, and put them on the regions' maps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.alerts.pager import Pager
from firesift.alerts.wording import PLACE_LINK
from firesift.core.errors import BusyError
from firesift.core.photos import STORED_PHOTO_TABLE
from firesift.core.tables import as_table
from firesift.features.sightings import SAME_PLACE_FOR, at_new_places, in_new_folders, sightings
from firesift.fires.facts.places import areas_touched
from firesift.fires.wording import counted, one_line
from firesift.flows.night.night import Night, Run
from firesift.flows.night.publishing import publish
from firesift.flows.photos.score import ScoredFile, table_of
from firesift.storage.notes import Note, Notes
from firesift.storage.photos import PhotoStore, photo_times
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace

_NAMES_SHOWN = 10


def publish_photos(workspace: Workspace, results: list[ScoredFile], alert: bool) -> list[str]:
    """Store, alert and publish. The result has a warning for each address that failed."""
    if not results:
        return Pager(workspace).send(datetime.now(UTC)).warnings
    now, store = datetime.now(UTC), PhotoStore(workspace)
    rows = table_of(results)
    rows = rows.assign(sighting=sightings(rows), scored_at=now).drop_duplicates("id")
    with workspace.lock("photos"):
        rows = store.with_what_is_known(as_table(rows.assign(alerted=False), STORED_PHOTO_TABLE))
        rows["time"] = photo_times(rows)
        stored = store.read(
            rows["time"].min() - SAME_PLACE_FOR, rows["time"].max() + SAME_PLACE_FOR
        )
        alerted = stored[stored["alerted"]].assign(time=photo_times)
        fresh = rows[rows["sighting"] & alert]
        placed = at_new_places(fresh.dropna(subset="longitude"), alerted.dropna(subset="longitude"))
        unplaced = in_new_folders(*(each[each["longitude"].isna()] for each in (fresh, alerted)))
        # Noted first: a run that is stopped between the two loses no alert.
        for note in _notes(workspace, placed, unplaced):
            Notes(workspace).add(note)
        rows["alerted"] = rows["id"].isin(pd.concat([alerted, placed, unplaced])["id"])
        store.add(rows, {name: jpeg for each in results for name, jpeg in each.thumbnails.items()})
    warnings = Pager(workspace).send(now).warnings
    for state in RegionState.all(workspace):
        if state.region().holds(rows).any():
            # A night that is running reads the photos itself, or else the next one does.
            with suppress(BusyError), workspace.lock(f"night-{state.name}", wait=False):
                if published_at := state.published_at():
                    publish(Night(Run(workspace, published_at), state.region()))
    return warnings


def _notes(workspace: Workspace, placed: pd.DataFrame, unplaced: pd.DataFrame) -> Iterator[Note]:
    def about(photo: Mapping[Any, Any], title: str, text: str, areas: Iterable[str]) -> Note:
        return Note(
            cause=f"photo {photo['id']}",
            title=title,
            text=text,
            severity="warning",
            areas=frozenset(areas),
            attachment=PhotoStore.thumbnail_reference(photo["id"]),
        )

    points = shapely.points(placed[["longitude", "latitude"]].to_numpy(float))
    touched = areas_touched(workspace, placed.assign(geometry=np.asarray(points)))
    for photo in placed.to_dict("records"):
        place = "{latitude:.5f}, {longitude:.5f}".format_map(photo)
        text = f"{_line(photo)}\nThe camera was at {place}\n{PLACE_LINK.format_map(photo)}"
        areas = touched["area"][touched["event_id"] == photo["id"]]
        yield about(photo, f"Fire in a photo at {place}", text, areas)
    surest = unplaced.sort_values("p_fire", ascending=False).drop_duplicates("path")
    if files := surest.to_dict("records"):
        lines = list(map(_line, files[:_NAMES_SHOWN]))
        if len(files) > _NAMES_SHOWN:
            lines.append(f"and {len(files) - _NAMES_SHOWN} more.")
        title = f"Fire in {counted(len(files), 'file')} with no position"
        yield about(files[0], title, "\n".join(lines), areas=[])


def _line(photo: Mapping[Any, Any]) -> str:
    frame = "" if pd.isna(photo["seconds"]) else f" at {photo['seconds']:.0f} s"
    taken = photo["acquired_at"]
    when = "at an unknown time" if pd.isna(taken) else f"{taken:%Y-%m-%d %H:%M} UTC"
    name = one_line(PurePath(photo["path"]).name, length=255)
    return f"{name}{frame}, taken {when}, probability {photo['p_fire']:.2f}"
