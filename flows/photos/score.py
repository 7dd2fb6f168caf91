"""Score photos and the frames of videos."""

import hashlib
import io
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from firesift.connectors.photos.files import is_video
from firesift.connectors.photos.flight_log import FlightLog, log_beside, read_flight_log
from firesift.connectors.photos.stills import Shot, read_still
from firesift.connectors.photos.video import read_frames
from firesift.core.errors import InputError
from firesift.core.photos import PHOTO_TABLE
from firesift.core.tables import as_table
from firesift.core.text import DEFAULT_ENCODING
from firesift.features.photos import squared
from firesift.flows.photos.starter import Announce, load_starter
from firesift.models.photos.model import PhotoModel
from firesift.models.photos.starter_card import read_starter_card
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_THUMBNAIL_PIXELS = 320


def load_photo_model(
    workspace: Workspace, name: str | None, backbone: Path | None, announce: Announce
) -> PhotoModel:
    """Load the model with this id, or the newest of this kind.

    With no name it is the newest backbone, or else a paper's network, or else the starter.
    `backbone` is a folder that holds the starter's backbone.
    """
    registry = Registry(workspace, "photos")
    found = registry.newest(name or "backbone")
    if not found and not name:
        found = registry.newest()
    if found and backbone:
        raise InputError(f"--backbone is for --model starter. {found} holds all that it needs.")
    if found:
        return PhotoModel.load(registry.folder(found), workspace.settings.photo_threads)
    if name and name not in ("starter", read_starter_card().id):
        raise InputError(
            f"{workspace.root} has no {name} model. `firesift models` lists those it has, "
            "and `firesift photos train FOLDER` makes one."
        )
    return load_starter(workspace.settings, backbone, announce)


@dataclass
class ScoredFile:
    """The result of scoring one file. A video that breaks off has both records and an error."""

    records: list[dict[str, object]] = field(default_factory=list)
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    error: InputError | None = None


def table_of(results: list[ScoredFile]) -> pd.DataFrame:
    return as_table([record for each in results for record in each.records], PHOTO_TABLE)


@dataclass(frozen=True)
class Scorer:
    """Scores a photo, or the sampled frames of a video."""

    model: PhotoModel
    seconds_between_frames: float = 1
    zone: ZoneInfo | None = None
    # One flight log for all the files. Without it, a video's log is the one beside it.
    log: FlightLog | None = None
    encoding: str = DEFAULT_ENCODING

    def __call__(self, path: Path) -> ScoredFile:
        scored, file_id = ScoredFile(), ""
        try:
            for shot in self._shots(path):
                file_id = file_id or _fingerprint(path, shot)
                photo_id = file_id
                if not np.isnan(shot.seconds):
                    photo_id += f"-{shot.seconds * 1000:.0f}"
                p_fire = self.model.p_fire(squared(shot.image, self.model.card.side))
                is_fire = p_fire >= 0.5
                if is_fire:
                    scored.thumbnails[photo_id] = _thumbnail(shot)
                scored.records.append(
                    {
                        "path": os.fsencode(path).decode(errors="replace"),
                        "id": photo_id,
                        "class": "fire" if is_fire else "nofire",
                        "p_fire": p_fire,
                        "acquired_at": shot.acquired_at,
                        "longitude": shot.longitude,
                        "latitude": shot.latitude,
                        "seconds": shot.seconds,
                        "model": self.model.card.id,
                    }
                )
        except InputError as error:
            scored.error = error
        return scored

    def _shots(self, path: Path) -> Iterator[Shot]:
        if is_video(path):
            yield from read_frames(path, self.seconds_between_frames, self._log_of(path))
            return
        zone = self.zone or (self.log.zone if self.log else None)
        shot = read_still(path, max(self.model.card.side, _THUMBNAIL_PIXELS), zone)
        if self.log and shot.acquired_at and np.isnan(shot.longitude):
            _, east, north = self.log.at("epoch", shot.acquired_at.timestamp())
            shot = replace(shot, longitude=east, latitude=north)
        yield shot

    def _log_of(self, video: Path) -> FlightLog | None:
        if self.log:
            return self.log
        beside = log_beside(video)
        if not beside:
            return None
        try:
            return read_flight_log(beside, self.zone, self.encoding)
        except InputError as error:  # a fire in the video matters more than its place
            _log.warning("%s. %s is scored without positions.", str(error).rstrip("."), video)
            return None


def _thumbnail(shot: Shot) -> bytes:
    """Shrink the shot's image in place, and return it as a JPEG without the file's comment."""
    shot.image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
    jpeg = io.BytesIO()
    shot.image.save(jpeg, "jpeg", comment="")
    return jpeg.getvalue()


def _fingerprint(path: Path, first: Shot) -> str:
    """A short hash of a photo's bytes, or of a video's name and first frame."""
    if is_video(path):  # the same however much of it has been uploaded
        return hashlib.sha256(os.fsencode(path.name) + first.image.tobytes()).hexdigest()[:16]
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None
