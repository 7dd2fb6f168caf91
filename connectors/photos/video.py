"""Sample a video's frames, and place them by its flight log."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import numpy as np

from firesift.connectors.photos.files import VIDEOS
from firesift.connectors.photos.flight_log import FlightLog
from firesift.connectors.photos.stills import MAX_MEGAPIXELS, Shot, plausible
from firesift.core.errors import InputError

_log = logging.getLogger(__name__)
# The most that any model reads.
_LEAST_SIDE = 512


def read_frames(path: Path, every: float, log: FlightLog | None) -> Iterator[Shot]:
    """Yield one frame per `every` seconds. In a damaged video, the error follows the good ones."""
    count, placed = 0, False
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", VIDEOS[path.suffix.lower()], metadata_errors="ignore") as video,
        ):
            stream = video.streams.video[0]
            stream.codec_context.options = {"max_pixels": str(MAX_MEGAPIXELS * 10**6)}
            started, clock = _started(video.metadata.get("creation_time", "")), None
            try:
                clock = log and log.clock_of(started, (video.duration or 0) / av.time_base)
            except InputError as error:
                _log.warning("%s. %s is scored without positions.", error, path)
            first_time, next_sample = None, 0.0
            for frame in video.decode(stream):
                if first_time is None:
                    first_time = frame.time
                seconds = round(frame.time - first_time, 3)
                if seconds < next_sample:
                    continue
                next_sample = round((seconds + 1e-6) // every * every + every, 3)
                count += 1
                shrink = max(min(frame.width, frame.height) // _LEAST_SIDE, 1)
                image = frame.to_image(
                    width=frame.width // shrink, height=frame.height // shrink, interpolation="AREA"
                ).rotate(frame.rotation, expand=True)
                moment, east, north = None, np.nan, np.nan
                if log and clock:
                    moment, east, north = log.at(clock.column, clock.start + seconds)
                placed |= not np.isnan(east)
                if moment is None and started:
                    moment = started + timedelta(seconds=round(seconds))
                yield Shot(image, moment, east, north, seconds)
    except (av.FFmpegError, OSError, IndexError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it holds no timed frames"
        problem = "can't be read to its end" if count else "can't be read"
        raise InputError(f"{path} {problem}: {cause}") from None
    if not count:
        raise InputError(f"{path} can't be read: it holds no frames")
    if log and clock and not placed:
        _log.warning("%s has no position for the time of %s.", log.path, path)


def _started(text: str) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return plausible(moment.replace(tzinfo=moment.tzinfo or UTC))
    return None
