"""The examples that the starter learns from: real rows, overlays of them, and the sample."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from firesift.core import schema
from firesift.core.cells import Floats, Ints
from firesift.core.coverage import Coverage, DayRange
from firesift.features.history.periods import Withheld
from firesift.features.inputs import GROUND_INPUTS, Surroundings, ground_inputs, model_inputs
from firesift.features.points import pairs_within
from firesift.features.sea import is_open_sea
from firesift.features.thinning import random_gaps, with_empty_cells
from firesift.features.world import World
from firesift.models.examples import Examples
from firesift.models.verdicts import NO_CLASS, Mask
from scripts.starter import labels, overlays, sampling
from scripts.starter.archives import LAST_YEAR, LabelledArchives

_log = logging.getLogger(__name__)
# The year before serves as history and as the first year of the atlas.
_FIRST_YEAR = 2017
_FIRST_SAMPLED_YEAR = 2015
_SHARE_WITHOUT_HISTORY = 0.4
_ROW_COLUMNS = ["acquired_at", "longitude", "latitude", "instrument", "country"]
_VIIRS_OVERLAY_ROUNDS = 14
_ROWS_LAID_ON_FLARES = 5000
_AT_A_FLARE_KM = 0.75
_LIKE_ROWS = 20
_BY_A_SITE_KM = 1.5


@dataclass(frozen=True)
class _Maker:
    world: World
    coverage: Sequence[Coverage]
    random: np.random.Generator

    def examples(
        self, rows: pd.DataFrame, past: pd.DataFrame, classes: Ints, origin: str
    ) -> Examples:
        rows, classes = rows[classes != NO_CLASS], classes[classes != NO_CLASS]
        _log.info("Working out the inputs of %d rows: %s", len(rows), origin)
        count = len(rows)
        unlabelled = replace(Withheld.nothing(count), labels=self.random.random(count) < 0.4)
        gaps = random_gaps(count, self.random, _SHARE_WITHOUT_HISTORY)
        inputs = model_inputs(rows, past, self.coverage, {}, unlabelled, self.world)
        patchy = with_empty_cells(rows, {}, self.random)
        thinned = model_inputs(patchy, past, self.coverage, {}, gaps)
        thinned = thinned.assign(**inputs[self.world.describe(rows[:1]).columns])
        described = rows[_ROW_COLUMNS].assign(origin=origin)
        return Examples(described, inputs, thinned, classes, np.zeros(count, bool), {})

    def overlays(
        self, real: Examples, archive: pd.DataFrame, fires: list[pd.DataFrame], count: int
    ) -> Examples:
        sites = real.rows[real.classes == schema.STATIC_LAND]
        laid = overlays.overlaid(fires, sites, count, self.random)
        past = pd.concat([archive[Surroundings(laid).holds(archive)], laid], ignore_index=True)
        # Only the part of a fire that is close to the site has anything new to teach.
        rows = laid[labels.km_to(sites, laid, 3) < 3]
        rows = rows[~is_open_sea(*schema.coordinates(rows))]
        rows = rows[sampling.thinned_by_place(rows, 3, self.random)]
        return self.examples(rows, past, np.full(len(rows), schema.FIRE), "overlay")


def starter_examples(archives: LabelledArchives, world: World, seed: int = 0) -> Examples:
    """Their `rows` have the columns `country` and `origin`. Nothing is dropped from `world` yet."""
    random = np.random.default_rng(seed)
    viirs = list(_viirs_examples(archives, world, random))
    modis = list(_modis_examples(archives, world, random))
    sample = _sample_examples(archives, viirs[0], world, random)
    flares = _flare_examples(sample, viirs[0], world, random)
    return Examples.joined([*viirs, *modis, sample, flares])


def _viirs_examples(
    archives: LabelledArchives, world: World, random: np.random.Generator
) -> Iterator[Examples]:
    maker = _Maker(world, archives.viirs_coverage, random)
    archive = archives.viirs[archives.viirs["acquired_at"].dt.year <= LAST_YEAR]
    classes = labels.mended_classes(archive, archive, world.lists)
    is_fire = classes == schema.FIRE
    chosen = sampling.thinned_by_place(archive, 8, random)
    chosen[is_fire] = random.random(is_fire.sum()) < 0.5
    real = maker.examples(archive[chosen], archive, classes[chosen], "VIIRS")
    yield real
    fires = overlays.whole_fires(archive[is_fire])
    for _ in range(_VIIRS_OVERLAY_ROUNDS):
        yield maker.overlays(real, archive, fires, 60)


def _modis_examples(
    archives: LabelledArchives, world: World, random: np.random.Generator
) -> Iterator[Examples]:
    day = schema.days(archives.modis)
    span = DayRange(schema.day_of(day.min()), schema.day_of(day.max()))
    maker = _Maker(world, [Coverage("Aqua", span, shapely.box(-180, -90, 180, 90), "file")], random)
    recent = archives.modis[archives.modis["acquired_at"].dt.year >= _FIRST_YEAR]
    rows = recent[sampling.choose_modis(recent, world.lists, random)]
    past = sampling.neighbours(rows, archives.modis)
    real = maker.examples(rows, past, labels.mended_classes(rows, past, world.lists), "MODIS")
    yield real
    donors = recent[recent["country"].isin(["Portugal", "Greece", "Spain", "Mongolia"])]
    fires = overlays.whole_fires(donors[donors["type"] == schema.FIRE])
    yield maker.overlays(real, past, fires, 400)


def _sample_examples(
    archives: LabelledArchives, viirs: Examples, world: World, random: np.random.Generator
) -> Examples:
    """Sampled rows show how VIIRS meets the atlas and the lists, in every country.

    They lack most columns and all neighbours. So each borrows those from a row of the whole VIIRS
    archives that is about as hot and as strong. A row's own label has no part in that.
    """
    rows = archives.sample
    classes = labels.sample_classes(rows, world.lists)
    in_years = rows["acquired_at"].dt.year.between(_FIRST_SAMPLED_YEAR, LAST_YEAR).to_numpy()
    kept = in_years & (classes != NO_CLASS) & rows["frp"].notna().to_numpy()
    rows, classes = rows[kept].reset_index(drop=True), classes[kept]

    inputs, thinned, lender = borrowed_inputs(rows, viirs, world, random)
    country = viirs.rows["country"].to_numpy()[lender]
    described = rows.assign(country=country)[_ROW_COLUMNS].assign(origin="sample")
    return Examples(described, inputs, thinned, classes, np.zeros(len(rows), bool), {})


def borrowed_inputs(
    rows: pd.DataFrame, viirs: Examples, world: World, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, Ints]:
    """Sampled rows' whole and thinned inputs, and the position in `viirs` of each one's lender.

    A row borrows from a site if an earlier year or survey has one there, and else from a fire.
    """
    own = model_inputs(rows, rows[:0], [], {}, world=world)
    own = own[["bright_ti4", "frp", *GROUND_INPUTS, *world.describe(rows[:1]).columns]]
    by_a_site = np.asarray(
        (own["flare_km"] < _BY_A_SITE_KM)
        | (own["atlas_sample_km"] < _BY_A_SITE_KM)
        | ((own["atlas_km"] < _BY_A_SITE_KM) & (own["atlas_static_share"] > 0.5))
    )
    assert viirs.thinned is not None
    lender = np.zeros(len(rows), np.int64)
    for borrows, lends in (
        (~by_a_site, viirs.is_fire),
        (by_a_site, viirs.classes == schema.STATIC_LAND),
    ):
        lender[borrows] = _about_as_hot(viirs, lends, rows[borrows], random)

    crowding = {
        scale: _flares_within(km, rows, world) ** power
        for scale, km, power in (("area", 2.5, 1), ("district", 10, 0.8))
    }
    inputs, thinned = (
        _crowded(each.iloc[lender].reset_index(drop=True).assign(**own), crowding)
        for each in (viirs.inputs, viirs.thinned)
    )
    return inputs, thinned, lender


def _flare_examples(
    sample: Examples, viirs: Examples, world: World, random: np.random.Generator
) -> Examples:
    """Plants are cooler than flares, so the sample says how hot the rows to lay should be."""
    at_flare = labels.km_to_flare_of_same_year(sample.rows, world.lists) < _AT_A_FLARE_KM
    is_early = (sample.rows["acquired_at"].dt.year < LAST_YEAR).to_numpy()
    drawn = random.choice(np.flatnonzero(at_flare & is_early), _ROWS_LAID_ON_FLARES)
    return sites_laid_on_flares(viirs, sample.inputs.iloc[drawn], world, random)


def sites_laid_on_flares(
    viirs: Examples, like: pd.DataFrame, world: World, random: np.random.Generator
) -> Examples:
    """For each row of `like`, a real site's row about as hot, moved to a surveyed flare.

    It keeps its neighbours and history. The whole archives have no oil field, and sampled rows
    can't show how a flare that nothing knows of yet differs from a fire. The survey of a row's own
    year only says where to lay it.
    """
    is_surveyed = viirs.rows["acquired_at"].dt.year.isin(world.lists.flares["year"]).to_numpy()
    drawn = _about_as_hot(viirs, (viirs.classes == schema.STATIC_LAND) & is_surveyed, like, random)
    assert viirs.thinned is not None
    rows = viirs.rows.iloc[drawn].reset_index(drop=True).assign(origin="laid on a flare")
    rows = overlays.moved_to_flares(rows, world.lists.flares, random)
    place = pd.DataFrame(ground_inputs(rows), dtype=np.float32).join(world.describe(rows))
    # Clusters stay as they are. Enlarged, they would look like the patchy front of a bushfire.
    inputs, thinned = (
        each.iloc[drawn].reset_index(drop=True).assign(**place)
        for each in (viirs.inputs, viirs.thinned)
    )
    return Examples(rows, inputs, thinned, viirs.classes[drawn], np.zeros(len(rows), bool), {})


def _about_as_hot(
    viirs: Examples, among: Mask, rows: pd.DataFrame, random: np.random.Generator
) -> Ints:
    """For each row, the position in `viirs` of a random one of like temperature and power."""
    is_whole = viirs.inputs[["bright_ti4", "frp"]].notna().all(axis=1).to_numpy()
    candidates = np.flatnonzero(among & is_whole)
    _, alike = KDTree(_heat(viirs.inputs.iloc[candidates])).query(_heat(rows), _LIKE_ROWS)
    drawn = random.integers(_LIKE_ROWS, size=len(alike))
    return np.asarray(candidates[np.asarray(alike)[np.arange(len(alike)), drawn]])


def _heat(table: pd.DataFrame) -> Floats:
    return np.column_stack([table["bright_ti4"] / 10, np.log1p(table["frp"]) * 3])


def _flares_within(km: float, rows: pd.DataFrame, world: World) -> Floats:
    """How many flares the survey of the year before each row's has around it. It is at least 1."""
    flares = world.lists.flares
    pairs = pairs_within(km, schema.coordinates(rows), schema.coordinates(flares))
    year = rows["acquired_at"].dt.year.to_numpy()
    year_before = pairs[flares["year"].to_numpy()[pairs.point] == year[pairs.row] - 1]
    return np.maximum(year_before.total(np.ones(len(flares))), 1)


def _crowded(inputs: pd.DataFrame, crowding: dict[str, Floats]) -> pd.DataFrame:
    """Enlarge the clusters in an oil field, since the rows that lent them lie in none."""
    factors = {"area": crowding["area"], "district": np.maximum(*crowding.values())}
    for scale, factor in factors.items():
        for name in ("overpass_pixels", "overpass_frp", "day_pixels", "day_frp"):
            inputs[f"{scale}_{name}"] = (inputs[f"{scale}_{name}"] * factor).astype(np.float32)
    share = inputs["site_day_pixels"] / inputs["district_day_pixels"]
    return inputs.assign(site_of_district_pixels=share)
