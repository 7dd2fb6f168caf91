"""A model's card: what it reads, what it learnt from, and how well it did."""

from datetime import date, datetime
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from firesift.core import schema
from firesift.core.coverage import separate_areas
from firesift.core.extras import require_extra
from firesift.core.lineage import Lineage

_HOME_MARGIN_DEGREES = 2


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Figures(Frozen):
    """How often answers were right. A recall is null where no row is of its kind."""

    rows: int
    accuracy: float | None
    fire_recall: float | None
    other_recall: float | None


class Extent(Frozen):
    """A box (west, south, east, north) and span of days that a model learnt from."""

    box: tuple[float, float, float, float]
    first_day: date
    last_day: date
    rows: int


class Calibration(Frozen):
    """A straight line on the log-odds of fire."""

    slope: float = 1
    intercept: float = 0

    def __call__(self, p_fire: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-self.slope * log_odds(p_fire) - self.intercept)))


class Epoch(Frozen):
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


class Recipe(Frozen):
    """All that it takes to train the same model again from the same rows."""

    kind: Literal["trees", "ensemble", "fusion"] = "trees"
    preset: Literal["default", "paper"] = "default"
    seed: int = 0
    voting: Literal["average", "majority"] = "average"
    configuration: int = 1
    epochs: int | None = None
    # Past this a random sample is learnt from. Every row still counts as history.
    max_rows: int = 1_000_000
    # The days from this one on are held out, in place of the last 15%.
    test_from: date | None = None
    # Names or groups. With none, it reads all inputs.
    inputs: tuple[str, ...] = ()
    without: tuple[str, ...] = ()

    @property
    def own_split(self) -> str:
        return "random" if self.preset == "paper" and not self.test_from else "forward"

    @property
    def outputs(self) -> tuple[str, ...]:
        if self.preset != "paper":
            return schema.CLASSES
        if self.kind == "ensemble":
            return ("vegetation_fire", "other")
        return ("vegetation_fire", "static_land", "offshore")

    def require_libraries(self) -> None:
        """Raise unless this install can train the recipe."""
        if self.kind != "trees":
            require_extra("networks", f"Training the {self.kind} network")

    def outputs_of(self, classes: NDArray[np.integer]) -> NDArray[np.int64]:
        """Turn positions in `CLASSES` into positions in `outputs`.

        A class that the model lacks counts as the first of its classes that is not fire.
        """
        known = [self.outputs.index(n) if n in self.outputs else 1 for n in schema.CLASSES]
        return np.take(np.array(known, np.int64), classes)


class Card(Frozen):
    id: str
    recipe: Recipe
    trained_at: datetime
    inputs: list[str]
    # Sources that the recipe reads, and of which training had nothing.
    absent: list[str] = []
    # The subjects of `Places` that it has learnt. On the others, the starter model answers for it.
    knows: list[str] = []
    # From a few plants, a model learns only where NASA's labels end at each of them.
    knows_sites: bool = True
    calibration: Calibration = Calibration()
    # Where MODIS rows were calibrated apart, `calibration` is for VIIRS alone.
    modis_calibration: Calibration | None = None
    learnt_from: list[Extent] = []
    rows_by_class: dict[str, int] = {}
    fingerprint: str = ""
    lineage: Lineage | None = None
    # On the test part: by who answered (the model or a baseline), then by which labels count.
    figures: dict[str, dict[str, Figures]] = {}
    curves: dict[str, list[Epoch]] = {}
    simulated: bool = False

    @property
    def last_day(self) -> date:
        """The last that it learnt from."""
        return max(extent.last_day for extent in self.learnt_from)

    @property
    def is_starter(self) -> bool:
        return self.id.startswith("starter")

    def calibrated(self, p_fire: NDArray[np.floating], inputs: pd.DataFrame) -> NDArray[np.float64]:
        """A graph's probability of fire, calibrated for each row's instrument."""
        if self.modis_calibration is None:
            return self.calibration(p_fire)
        is_modis = inputs["modis"].to_numpy() > 0
        return np.where(is_modis, self.modis_calibration(p_fire), self.calibration(p_fire))

    def is_far_from_home(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Rows well outside every area that the model learnt from."""
        longitude, latitude = schema.coordinates(rows)
        far = np.ones(len(rows), bool)
        for extent in self.learnt_from:
            west, south, east, north = extent.box
            east_or_west = np.maximum(west - longitude, longitude - east)
            north_or_south = np.maximum(south - latitude, latitude - north)
            far &= np.maximum(east_or_west, north_or_south) > _HOME_MARGIN_DEGREES
        return far

    def learnt(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Rows that the model may have learnt from."""
        day = schema.days(rows)
        learnt = np.zeros(len(rows), bool)
        for extent in self.learnt_from:
            west, south, east, north = extent.box
            inside = rows["longitude"].between(west, east) & rows["latitude"].between(south, north)
            first, last = schema.day_number(extent.first_day), schema.day_number(extent.last_day)
            learnt |= inside.to_numpy() & (day >= first) & (day <= last)
        return learnt

    def has_not_seen(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Rows of which it learnt nothing, and nothing of the rest of their `fire`."""
        fire = rows["fire"].to_numpy()
        return ~np.isin(fire, fire[self.learnt(rows)])


def log_odds(probability: NDArray[np.floating]) -> NDArray[np.float64]:
    bounded = np.clip(probability.astype(np.float64), 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def extents(rows: pd.DataFrame) -> list[Extent]:
    day = schema.days(rows)
    return [
        Extent(
            box=box.bounds,
            first_day=schema.day_of(day[members].min()),
            last_day=schema.day_of(day[members].max()),
            rows=len(members),
        )
        for box, members in separate_areas(rows)
    ]
