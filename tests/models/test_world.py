"""What the starter, the rules and other models make of the atlas and the lists."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pytest

from benchmarks.beside_plants import Aegean, boeotia_at_basra, share_with_event
from firesift.core.coverage import coverage_of_file
from firesift.core.errors import InputError
from firesift.dataset.world import STARTER_ATLAS, read_atlas
from firesift.features.atlas_building import build_atlas, daily_counts
from firesift.features.inputs import model_inputs
from firesift.features.world import World
from firesift.flows.modelling.atlas import atlas_of_files
from firesift.models.card import Calibration, Card, Extent
from firesift.models.reasons import sources_used
from firesift.models.serving import STARTER_FOLDER, Model
from tests.support import daily, detections, firms_text, read_layer, watched
from tests.world import published

STARTER = Model.load(STARTER_FOLDER)
NO_LISTS = published()
FLARE = published([(22.1, 39.5, year) for year in range(2017, 2023)])
VOLCANO = published(volcanoes=[("Cone", 22.1, 39.527)])
WEAK = {"bright_ti4": 310, "bright_ti5": 288, "frp": 1.5}
LAVA = {
    "satellite": "Aqua",
    "confidence": 100,
    "bright_ti4": 400,
    "frp": 300,
    "scan": 1,
    "track": 1,
}


@dataclass(frozen=True)
class Fixed(Model):
    """It gives every row one probability of fire, and thinks that all else is a volcano."""

    says: float = 0

    def p_fire(self, inputs):
        return np.full(len(inputs), self.says)

    def _is_volcano(self, inputs):
        return np.ones(len(inputs), bool)


def fixed(p_fire, **card):
    return Fixed(STARTER.with_card(calibration=Calibration(), **card).card, {}, says=p_fire)


def answers(changes, lists=NO_LISTS, model=STARTER, coverage=None):
    rows = detections(*changes)
    world = World(read_atlas(STARTER_ATLAS), lists)
    inputs = model_inputs(rows, rows, coverage or coverage_of_file(rows), {}, world=world)
    return model.answer(inputs, rows=rows)


def last(*args, **options):
    return answers(*args, **options).iloc[-1]


def test_a_surveyed_flare_is_known_at_first_sight():
    assert last([WEAK])["class"] == "vegetation_fire"
    answer = last([WEAK], FLARE)
    assert answer[["class", "site_kind", "usual"]].tolist() == ["static_land", "flare", True]
    assert answer["reason"] == "gas flare, surveyed 2017-2022"


def test_a_steel_works_is_known_from_the_atlas_alone():
    answer = last([WEAK | {"longitude": 17.205, "latitude": 40.505}])  # Taranto
    assert answer[["class", "site_kind"]].tolist() == ["static_land", "industry"]
    assert answer["reason"] == "persistent site in the atlas"


def test_new_heat_on_a_volcano_is_a_fire_to_review_until_it_lasts():
    days = [
        row for n in range(3) for row in daily("2025-08-14", 20, latitude=39.5 + n / 150, **LAVA)
    ]
    for model in (STARTER, fixed(0.01)):
        first, *_, final = answers(days, VOLCANO, model).iloc[:20].to_dict("records")
        assert (first["class"], first["review"]) == ("vegetation_fire", True)
        assert first["reason"] == "fire or new lava, 3 km from Cone"
        assert (final["class"], final["reason"]) == ("volcano", "lava, 3 km from Cone")
        assert (final["site_kind"], final["site_name"]) == ("volcano", "Cone")


def test_a_week_of_heat_on_a_quiet_volcano_makes_no_site():
    week = daily("2025-08-14", 8, **LAVA)
    assert last(week, VOLCANO, fixed(0.3))["reason"] == "fire or new lava, 3 km from Cone"
    found = answers(week, VOLCANO, fixed(0.01))
    assert found["reason"].iloc[-1] == "lava or a long fire, 3 km from Cone"
    assert found["review"].all()
    assert found["site_kind"].isna().all()


def test_a_site_on_a_volcano_names_it_as_it_is_spoken():
    lists = published(volcanoes=[("Fournaise, Piton de la", 17.205, 40.55)])
    answer = last([WEAK | {"longitude": 17.205, "latitude": 40.505}], lists)
    assert answer["reason"] == "persistent site in the atlas, 5 km from Piton de la Fournaise"


@pytest.mark.parametrize(("years", "is_site"), [((2013, 2013), False), ((2013, 2013, 2015), True)])
def test_sampled_rows_make_a_site_only_in_two_years(years, is_site):
    sample = detections(*({"acq_date": f"{y}-07-0{n + 1}", "type": 2} for n, y in enumerate(years)))
    world = World(build_atlas([daily_counts(sample, is_sample=True)]), NO_LISTS)
    rows = detections(WEAK)
    answer = fixed(0.01).answer(model_inputs(rows, rows, [], {}, world=world)).iloc[0]
    assert answer["review"] != is_site
    assert (answer["site_kind"] == "industry") == is_site
    assert ("persistent" in answer["reason"]) == is_site


@pytest.mark.parametrize(
    ("longitude", "latitude"), [(-135.837, 61.957), (-115.127, 63.203), (-112.617, 62.507)]
)
def test_old_wildfires_that_nasa_labelled_as_sites_hide_no_new_one(longitude, latitude):
    found = answers([WEAK | {"longitude": longitude, "latitude": latitude}])
    assert ((found["class"] == "vegetation_fire") | found["review"]).all()
    assert found["site_kind"].isna().all()


def block(side, days, longitude=22.1, latitude=39.5):
    """A square of pixels that is hot on each of some days."""
    steps = (np.arange(side) - (side - 1) / 2) * 0.0035
    places = [{"longitude": longitude + x, "latitude": latitude + y} for x in steps for y in steps]
    return [row for place in places for row in daily("2025-08-14", days, frp=9, **place)]


@pytest.mark.parametrize("days", [1, 6])
def test_a_wide_fire_on_a_surveyed_flare_is_never_dismissed_unseen(days):
    found = answers(block(4, days), FLARE, fixed(0.01))
    assert found["review"].all()
    assert "gas flare, surveyed 2017-2022, but wide enough to be a fire" in set(found["reason"])
    assert not answers(block(2, days), FLARE, fixed(0.01))["review"].any()


def test_a_wide_fire_on_new_land_never_turns_offshore():
    found = answers(block(3, 7, -91.30, 29.44), model=fixed(0.01))
    assert set(found["class"]) == {"vegetation_fire"}


@pytest.mark.parametrize(("longitude", "latitude"), [(-115, 58), (114.0, -2.6)])
def test_heat_in_a_forest_stays_a_fire_until_it_persists_and_makes_no_site(longitude, latitude):
    rows = daily("2025-08-14", 61, longitude=longitude, latitude=latitude, **WEAK)
    found = answers(rows, model=fixed(0.01))
    assert set(found["class"][1:10]) == {"vegetation_fire"}
    assert found["review"].all()
    assert found["site_kind"].isna().all()


def test_the_atlas_is_no_input_where_it_knows_nothing():
    rows = detections({"longitude": 17.205, "latitude": 40.505}, {"longitude": -150, "latitude": 0})
    inputs = model_inputs(rows, rows, [], {}, world=World(read_atlas(STARTER_ATLAS), NO_LISTS))
    assert list(sources_used(inputs, {})) == ["firms,atlas", "firms"]


def test_nothing_is_a_volcano_far_from_any():
    assert last(daily("2025-08-14", 20, **LAVA), model=fixed(0.01))["class"] == "static_land"


@pytest.mark.parametrize("coverage", [None, [watched("2022-01-01", "2025-12-31")]])
def test_a_peat_fire_of_two_months_is_never_dismissed_unseen(coverage):
    found = answers(daily("2025-08-14", 61, **WEAK), coverage=coverage)
    assert ((found["class"] == "vegetation_fire") | found["review"]).all()
    assert not found["usual"].any()


def test_weak_heat_on_odd_nights_stays_a_fire_to_review_but_makes_no_new_event():
    found = answers(daily("2025-08-14", 6, step=8, **WEAK), model=fixed(0.9))
    assert set(found["class"]) == {"vegetation_fire"}
    assert found["usual"].tolist() == found["review"].tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    "fire",
    [
        [{"frp": 20}],
        [{"daynight": "D"}],
        [{"latitude": 39.506}],
        [{"latitude": 39.504}, {}],
    ],
    ids=["strong", "by day", "on another spot", "two pixels"],
)
def test_a_fire_at_such_a_place_still_makes_an_event(fire):
    past = daily("2025-08-06", 5, step=8, **WEAK)
    assert last([*past, WEAK], model=fixed(0.9))["usual"]
    assert not last(past + [WEAK | pixel for pixel in fire], model=fixed(0.9))["usual"]


def test_so_does_heat_on_odd_nights_that_is_new_in_a_forest():
    rows = daily("2025-08-14", 6, step=8, longitude=114.0, latitude=-2.6, **WEAK)
    assert not answers(rows, model=fixed(0.9))["usual"].any()


def test_each_instrument_has_its_calibration_and_an_older_card_has_one_for_both():
    rows = detections(WEAK, WEAK | {"satellite": "Aqua", "latitude": 41})
    inputs = model_inputs(rows, rows, [], {})
    apart = STARTER.with_card(
        calibration=Calibration(intercept=30), modis_calibration=Calibration(intercept=-30)
    )
    assert apart.p_fire(inputs).round().tolist() == [1, 0]
    older = Card.model_validate_json(apart.card.model_dump_json(exclude={"modis_calibration"}))
    assert Model(older, STARTER.graphs).p_fire(inputs).round().tolist() == [1, 1]


def test_unexplained_heat_is_dismissed_only_by_a_sure_model():
    assert last([WEAK], model=fixed(0.3))["class"] == "vegetation_fire"
    assert last([WEAK], FLARE, fixed(0.3))["class"] == "static_land"
    assert last([WEAK], model=fixed(0.1))[["class", "review"]].tolist() == ["static_land", True]


@pytest.mark.parametrize(("label", "expected"), [(0, "vegetation_fire"), (2, "static_land")])
def test_so_is_modis_heat_where_fields_have_burnt_before(label, expected):
    rows = daily("2025-08-14", 15, step=60, satellite="Aqua", type=label)
    assert last(rows, model=fixed(0.3))["class"] == expected


def test_a_surge_at_a_site_is_a_fire_whatever_the_model_says():
    surge = [{"latitude": 39.5 + n / 1000, "frp": 40} for n in range(10, -1, -1)]
    answer = last(daily("2025-08-13", 100, step=2, **WEAK) + surge, model=fixed(0.01))
    assert answer[["class", "review", "usual"]].tolist() == ["vegetation_fire", True, False]


def test_one_strong_pixel_on_a_steady_spot_is_a_flare_up_to_review():
    plant, strong = daily("2025-08-13", 150, step=2, **WEAK), {"frp": 45}
    answer = last([*plant, strong], model=fixed(0.9))
    assert answer[["class", "review"]].tolist() == ["static_land", True]
    wider = [*plant, strong | {"latitude": 39.504}, strong]
    assert last(wider, model=fixed(0.9))["class"] == "vegetation_fire"


def test_a_platform_in_the_caspian_is_offshore():
    assert last([WEAK | {"longitude": 51.2, "latitude": 40.05}])["class"] == "offshore"


def test_a_cluster_just_off_an_outdated_shoreline_is_a_fire_unless_a_flare_is_there():
    rows = [{"longitude": 23.0 + n / 250, "latitude": 39.66} for n in range(3)]
    assert last(rows[:1])["class"] == "offshore"
    assert last([rows[0] | {"daynight": "D"}])["class"] == "vegetation_fire"
    assert last([rows[0] | {"daynight": "D", "confidence": "l"}])["class"] == "offshore"
    assert last(rows)[["class", "review"]].tolist() == ["vegetation_fire", True]
    answer = last(rows, published([(23.005, 39.66, 2022)]))
    assert answer[["class", "site_kind"]].tolist() == ["offshore", "offshore"]


def test_a_model_of_one_region_leaves_the_rest_of_the_world_to_the_starter():
    home = Extent(box=(20, 35, 26, 42), first_day=date.min, last_day=date.max, rows=1)
    sees_fire = fixed(0.99, id="trees-1", knows=[], learnt_from=[home])
    sees_none = fixed(0.01, id="trees-2", knows=[], learnt_from=[home])
    assert last([WEAK], FLARE, sees_fire)["class"] == "static_land"
    assert last([WEAK], FLARE, sees_fire.with_card(knows=["flares"]))["class"] == "vegetation_fire"
    found = answers([{}, {"longitude": 25, "latitude": -12}], model=sees_none)
    assert found["class"].tolist() == ["static_land", "vegetation_fire"]


def test_real_fires_beside_plants_and_flares_are_told_of(data, monkeypatch):
    monkeypatch.setattr("benchmarks.beside_plants.FIRES", 10)
    aegean = Aegean(data, NO_LISTS)
    assert share_with_event(aegean, 8, 15, 0.5).mean() >= 0.9
    assert boeotia_at_basra(aegean, data) >= 0.99


def test_an_atlas_of_ones_own_is_built_and_used(firesift, tmp_path, monkeypatch):
    archive, day, atlas, layer = (tmp_path / n for n in ("a.csv", "d.csv", "a.npz", "l.geojson"))
    archive.write_text(firms_text(*daily("2024-12-31", 150, step=2, type=2, **WEAK)))
    day.write_text(firms_text(WEAK, WEAK | {"longitude": 17.205, "latitude": 40.505}))
    firesift("atlas", archive, "--out", atlas)
    monkeypatch.setenv("FIRESIFT_ATLAS", str(atlas))
    firesift("score", day, "--out", layer)
    assert set(read_layer(layer)["reason"]) == {"persistent site in the atlas"}


def test_a_part_year_is_not_counted_as_a_quiet_one(tmp_path):
    year, week = tmp_path / "year.csv", tmp_path / "week.csv"
    year.write_text(firms_text(*daily("2023-12-31", 30, step=11, type=2)))
    week.write_text(firms_text(*daily("2024-08-14", 7, latitude=39.6)))
    assert set(atlas_of_files([year, week], alone=True)[0].watched["year"]) == {2023}
    with pytest.raises(InputError, match="whole calendar years"):
        atlas_of_files([week], alone=False)


def test_a_file_that_is_no_atlas_gets_one_clear_message(tmp_path):
    path = tmp_path / "atlas.npz"
    for content in (b"", b"text", STARTER_ATLAS.read_bytes()[:5000]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="is no atlas"):
            read_atlas(path)


def test_a_row_names_the_rule_that_overruled_the_model():
    assert last([WEAK], model=fixed(0.3))["rule"] == "unexplained"
    assert last([LAVA], VOLCANO, fixed(0.01))["rule"] == "new_lava"
    assert answers([WEAK], model=fixed(0.9))["rule"].isna().all()


@pytest.mark.parametrize(("daynight", "expected"), [("N", "volcano"), ("D", "vegetation_fire")])
def test_heat_by_night_on_a_bare_volcano_is_lava_from_the_first_day(daynight, expected):
    lists = published(volcanoes=[("Erta Ale", 40.9, 13.3)])
    answer = last(
        [LAVA | {"longitude": 40.92, "latitude": 13.3, "daynight": daynight}], lists, fixed(0.6)
    )
    assert (answer["class"], answer["review"]) == (expected, True)


@pytest.mark.parametrize(("longitude", "latitude"), [(145.037, -4.08), (125.407, 2.781)])
def test_so_is_heat_in_a_crater_that_has_been_hot_in_earlier_years(longitude, latitude):
    lists = published(volcanoes=[("Crater", longitude, latitude)])
    heat = LAVA | {"longitude": longitude, "latitude": latitude, "frp": 30, "bright_ti4": 340}
    assert last([heat], lists)["class"] == "volcano"


@pytest.mark.parametrize("days_of_lava", [0, 200])
def test_a_fire_on_stromboli_is_never_lava_without_review(days_of_lava):
    crater = daily("2025-08-13", days_of_lava, longitude=15.213, latitude=38.793, **WEAK)
    fire = block(3, 1, 15.226, 38.799)
    found = answers(crater + fire, published(volcanoes=[("Stromboli", 15.213, 38.789)]))
    assert ((found["class"] == "vegetation_fire") | found["review"])[days_of_lava:].all()
    assert not found["review"][days_of_lava - 50 : days_of_lava].any() or not days_of_lava


def test_a_model_of_few_sites_leaves_places_with_a_past_to_the_starter():
    plant, sees_fire = daily("2025-08-14", 100, step=2, **WEAK), fixed(0.99, id="trees-1")
    assert last(plant, model=sees_fire)["class"] == "vegetation_fire"
    assert last(plant, model=sees_fire.with_card(knows_sites=False))["class"] == "static_land"
