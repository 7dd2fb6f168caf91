"""The map as a duty officer uses it, in Chromium with the network off."""

import re
from dataclasses import replace

import geopandas as gpd
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from firesift.connectors.files.user_labels import read_corrections
from firesift.core.region import box_region
from firesift.fires.wording import area_text, compass
from firesift.flows.correct import decide
from firesift.flows.views import last_situation, stored_snapshot
from firesift.outputs.map.page import map_page
from firesift.storage.styles import DANGER_COLOURS
from tests.photo_builders import scene, tags
from tests.support import at_places, backfill, read_layer, store

BURNING = 'ul[aria-label^="Burning"] button'
LAND = [246, 244, 238, 255]
SEA = [0, 0, 0, 0]
on_both_screens = pytest.mark.parametrize("screen", ["desktop", "phone"])

# Where a place is in the map's own box, once what is due has been drawn.
ON_SCREEN = """async ([longitude, latitude]) => {
  const { map } = await import("map/view.js");
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  const { x, y } = map.latLngToContainerPoint([latitude, longitude]);
  return { x, y };
}"""
DANGER_COLOURS_OF_PAGE = """async () => (await import("map/danger.js")).DANGER_COLOURS"""
COLOUR = """(canvas, { x, y }) => [...canvas.getContext("2d").getImageData(x, y, 1, 1).data]"""


def colour_at(page, layer, *place):
    return page.locator(f"#{layer}-canvas").evaluate(COLOUR, page.evaluate(ON_SCREEN, place))


def click_at(page, *place):
    page.click("#map", position=page.evaluate(ON_SCREEN, place))


def number(page, selector):
    return int(re.search(r"[\d,]+", page.inner_text(selector))[0].replace(",", ""))


def fact(page, name):
    return page.locator(f'dt:text-is("{name}") + dd')


def copied(page, selector):
    page.click(selector)
    expect(page.locator("#toast")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def unfold_lists(page):
    while page.locator(".more").count():
        page.locator(".more").first.press("Enter")


def row_ids(page, selector):
    return page.locator(selector).evaluate_all("rows => rows.map((row) => row.id.slice(4))")


@pytest.fixture(scope="module")
def fires(night):
    return gpd.read_file(night.layers / "events.geojson").set_index("id", drop=False)


@pytest.fixture(scope="module")
def worst(fires):
    return fires.loc[fires["area_km2"].idxmax()]


@pytest.fixture(scope="module")
def first_and_last(night, worst):
    """A place that the large fire had burnt by its first night, and one that it reached last."""
    rows = read_layer(night.layers / "last_7d.geojson").query("event_id == @worst.id")
    rows = rows.sort_values("acquired_at")[["longitude", "latitude"]]
    return rows.iloc[0].tolist(), rows.loc[rows["longitude"].idxmax()].tolist()


def test_map_layers_messages_and_report_agree(visit, night, fires):
    page, report = visit(night.page), last_situation(night.workspace, None)
    unfold_lists(page)
    totals, listed = report.totals(), row_ids(page, BURNING)
    assert listed == report.table()["id"][: totals["burning"]].tolist()
    assert number(page, "#total-burning") == totals["burning"] > 5
    assert number(page, "#total-new") == totals["new"]
    assert number(page, "#total-field-burns") == totals["field_burns"]
    assert page.inner_text("#total-area b") == area_text(totals["area_km2"])
    assert page.inner_text("#total-growth b") == f"+{area_text(totals['growth_km2'])}"
    assert area_text(totals["area_km2"]) in (night.layers / "report.html").read_text()

    ended = row_ids(page, 'ul[aria-label="No longer seen"] button')
    assert len(ended) == totals["no_longer_seen"] == (fires["status"] == "no_longer_seen").sum()
    assert len(row_ids(page, 'ul[aria-label="May still burn"] button')) == totals["may_still_burn"]
    for column in ("place", "severity", "burnt_km2"):
        assert report.table()[column][: len(listed)].tolist() == fires.loc[listed, column].tolist()
    places = page.locator(f"{BURNING} .words b").all_inner_texts()
    assert [text[1:] for text in places] == fires.loc[listed, "place"].str[1:].tolist()
    for severity in ("critical", "warning"):
        badged = row_ids(page, f'{BURNING}:has(.badge:text-is("{severity}"))')
        assert badged == [each for each in listed if fires.loc[each, "severity"] == severity]

    assert (fires["status"] == "burning").sum() == totals["burning"] + totals["field_burns"]
    assert fires.loc[listed, "area_km2"].sum() == pytest.approx(totals["area_km2"])
    areas = page.locator(f"{BURNING} .figure b").all_inner_texts()
    assert areas == fires.loc[listed, "area_km2"].map(area_text).tolist()
    assert number(page, "#shown") == len(read_layer(night.layers / "last_24h.geojson"))
    page.select_option("#span", "all")
    assert number(page, "#shown") == len(read_layer(night.layers / "last_7d.geojson"))

    told = [
        (message, fires.loc[named[1]])
        for message in night.messages
        if (named := re.search(r"Fire (\d{8}-\w{8})", message))
    ]
    assert listed[0] in [fire["id"] for _, fire in told]
    for message, fire in told:
        assert area_text(fire["area_km2"]) in message
        if fire["towns"] and fire["status"] == "burning":
            assert fire["towns"].partition(" (")[0] in message


@on_both_screens
def test_it_opens_on_the_whole_region_and_leads_to_the_worst_fire(visit, night, worst, screen):
    page = visit(night.page, screen=screen)
    assert colour_at(page, "land", 24.9, 35.2) == LAND  # Crete
    assert colour_at(page, "land", 24.9, 35.9) == SEA
    assert colour_at(page, "land", 18.8, 36) != SEA  # outside the region
    expect(page.locator("#stale")).to_contain_text("Not current")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator(BURNING).first.bounding_box()["height"] >= 44

    page.click(BURNING)
    expect(page.locator("#detail h2")).to_have_text(worst["place"])
    expect(fact(page, "Moving")).to_contain_text(compass(worst["direction"]))
    expect(fact(page, "Assets near")).to_contain_text(night.markup)
    days = page.locator(".bars:not(.timed) li").all_inner_texts()
    assert [day.split("\n")[0] for day in days] == ["31 Jul", "1 Aug", "2 Aug", "3 Aug"]
    assert days[-1].endswith(area_text(worst["area_km2"]))
    assert page.locator("#detail img, dd b").count() == 0
    detail, picture = (page.locator(each).bounding_box() for each in ("#detail", "#map"))
    is_beside = detail["x"] + detail["width"] <= picture["x"]
    assert is_beside or detail["y"] >= picture["y"] + picture["height"]


def test_new_burning_and_ended_fires_look_different(visit, night, fires):
    page = visit(night.page)
    burning = fires.loc[row_ids(page, BURNING)]
    ended = fires[~fires["active"]].nlargest(1, "area_km2")
    chosen = [burning.iloc[0], burning.loc[burning["first_seen"].idxmax()], ended.iloc[0]]
    colours = {tuple(colour_at(page, "fires", f["longitude"], f["latitude"])) for f in chosen}
    assert len(colours - {tuple(SEA)}) == 3
    click_at(page, chosen[0]["longitude"], chosen[0]["latitude"])
    expect(fact(page, "Id")).to_have_text(chosen[0]["id"])


def test_search_finds_towns_fires_and_coordinates(visit, night, worst):
    page = visit(night.page)
    page.keyboard.press("/")
    page.keyboard.type("vilia")  # without its accent
    assert worst["id"] in row_ids(page, 'ul[aria-label="Fires"] button')
    page.click('ul[aria-label="Towns"] button')
    expect(page.locator("#detail h2")).to_have_text("At Vília")
    page.keyboard.press("Escape")
    page.fill("#search", "38.125, 23.05")
    page.click("#list button")
    # The gulf is 10 km wide here, and the coast is sharp enough to show it.
    assert colour_at(page, "land", 23.05, 38.125) == SEA
    assert colour_at(page, "land", 23.05, 38.03) == LAND


def test_the_slider_steps_by_overpass_and_drives_everything(visit, night, worst, first_and_last):
    first, last = first_and_last
    view = f"view=10.5,{worst['latitude']},{worst['longitude']}&hide=vegetation_fire,assets,areas"
    page = visit(night.page, view)
    assert colour_at(page, "fires", *last) != SEA
    times = pd.to_datetime(read_layer(night.layers / "last_7d.geojson")["acquired_at"])
    page.focus("#until")
    moments = []
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
        moments.append(pd.Timestamp(page.inner_text("#moment")))
    assert set(moments) <= set(times)
    assert min(moments[0] - moments[1], moments[1] - moments[2]) > pd.Timedelta(minutes=12)

    page = visit(night.page, f"{view}&time=2026-08-01T04:00Z")
    perimeters = gpd.read_file(night.layers / "perimeters.geojson")
    then = perimeters.query("event_id == @worst.id and acquired_at <= '2026-08-01 04:00Z'")
    area = page.inner_text(f"#row-{worst['id']} .figure b")
    assert area == area_text(then["area_km2"].iloc[-1]) != area_text(worst["area_km2"])
    assert colour_at(page, "fires", *first) != SEA
    assert colour_at(page, "fires", *last) == SEA
    page = visit(night.page, "time=2026-08-01T04:00Z")
    age = pd.Timestamp(page.inner_text("#moment")) - times
    assert number(page, "#shown") == age.between(pd.Timedelta(0), pd.Timedelta("1D"), "left").sum()


def test_filters_hold_for_perimeters_and_survive_reload_and_back(
    visit, night, worst, first_and_last
):
    page = visit(night.page, f"view=10.5,{worst['latitude']},{worst['longitude']}&tab=layers")
    everything = number(page, "#total-burning"), number(page, "#shown")
    page.select_option("#area", "West")
    page.reload()
    expect(page.locator("#area")).to_have_value("West")
    assert 0 < number(page, "#total-burning") < everything[0]
    assert colour_at(page, "fires", *first_and_last[0]) == SEA
    page.go_back()
    expect(page.locator("#area")).to_have_value("")
    assert (number(page, "#total-burning"), number(page, "#shown")) == everything
    assert colour_at(page, "fires", *first_and_last[0]) != SEA
    page.uncheck("#show-burning")
    assert colour_at(page, "fires", *first_and_last[0]) == SEA


def test_a_fire_is_shared_by_link_coordinates_and_id(visit, night, worst):
    page = visit(night.page, f"fire={worst['id']}")
    assert copied(page, "#copy-id") == worst["id"]
    assert copied(page, "#copy-coordinates") == f"{worst['latitude']:.4f}, {worst['longitude']:.4f}"
    page = visit(night.page, copied(page, "#copy-link").partition("#")[2])
    expect(page.locator("#detail h2")).to_have_text(worst["place"])
    assert "view=1" in page.url

    page = visit(night.page, "fire=<b>gone&time=never&view=a,b&least=x&tab=none&danger=1")
    expect(page.locator("#detail")).to_contain_text("no fire <b>gone")


def test_decisions_leave_as_commands_and_as_a_corrections_file(visit, night, worst, tmp_path):
    page = visit(night.page, "tab=review&span=all")
    doubtful = read_layer(night.layers / "last_7d.geojson").query("review")
    page.click('ul[aria-label^="Doubtful"] button')
    detection = fact(page, "Id").inner_text()
    assert detection in doubtful["id"].tolist()
    expect(page.locator("#detail h2")).to_contain_text(re.compile(r"km [NESW]+ of|at "))
    expect(page.locator("#detail")).to_contain_text("To review: ")
    page.click("#decide-volcano")
    assert copied(page, "#copy-command") == f"firesift correct {detection} volcano"

    page = visit(night.page, f"fire={worst['id']}&tab=review")
    page.click("#decide-vegetation_fire")
    page.click("#close")
    with page.expect_download() as download:
        page.click("text=Save file")
    download.value.save_as(tmp_path / "corrections.csv")
    page.evaluate("localStorage.clear()")
    saved = read_corrections(tmp_path / "corrections.csv")
    assert saved.set_index("id")["code"].to_dict() == {detection: 1, worst["id"]: 0}


def test_danger_is_that_of_the_chosen_day(visit, night):
    page, place = visit(night.page, "view=9,37.375,22.125&danger=2026-08-03"), (22.125, 37.375)
    red, green, *_ = colour_at(page, "land", *place)
    assert green > red
    page.select_option("#danger-day", "2026-08-04")
    red, green, *_ = colour_at(page, "land", *place)
    assert red > 1.3 * green
    assert page.evaluate(DANGER_COLOURS_OF_PAGE) == list(DANGER_COLOURS.values())
    click_at(page, *place)
    expect(fact(page, "Danger, 4 Aug")).to_have_text("extreme")
    expect(fact(page, "3 Aug")).to_have_text("low")


def test_a_site_has_its_kind_its_name_and_one_count_of_hot_days(visit, night):
    sites = read_layer(night.layers / "sites.geojson")
    site = sites[sites["name"] == night.markup].iloc[0]
    page = visit(night.page, "tab=sites")
    assert number(page, "#list h2") == len(sites)
    page.click("#list button")
    expect(page.locator("#detail h2")).to_contain_text(night.markup)
    expect(page.locator("#detail .badge")).to_have_text("Industrial site")
    expect(fact(page, "Hot on")).to_contain_text(f"{site['hot_days']} days")
    assert page.locator(".bars:not(.timed) li").count() == 12

    rows = read_layer(night.layers / "last_7d.geojson").dropna(subset="site_id")
    # The atlas knows all of this night's sites, so a pixel is given a count of its own here.
    shown = page.evaluate(
        """async (id) => {
          const { detections, detectionId } = await import("map/data.js");
          const { reasonText } = await import("map/rows.js");
          const row = detections.reason.findIndex((_, each) => detectionId(each) === id);
          detections.reason[row] = "hot on 999 days of the past year";
          return reasonText(row);
        }""",
        rows["id"].iloc[0],
    )
    hot_days = sites.set_index("id").loc[rows["site_id"].iloc[0], "hot_days"]
    assert f"site that was hot on {hot_days} day" in shown


def test_every_fire_is_within_reach_of_the_keyboard(visit, night, fires, worst):
    page = visit(night.page)
    page.focus("#tab-layers")
    page.keyboard.press("Tab")
    row = page.locator(f"#row-{worst['id']}")
    expect(row).to_be_focused()
    expect(row).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row).to_be_focused()
    unfold_lists(page)
    assert sorted(row_ids(page, "#list .row")) == sorted(fires["id"])


@on_both_screens
def test_nothing_serious_stands_in_the_way_of_accessibility(visit, night, screen):
    page = visit(night.page, "danger=2026-08-04", screen)
    for control in (None, BURNING) if screen == "phone" else (None, "#tab-layers"):
        if control:
            page.click(control)
        found = Axe().run(page).response["violations"]
        assert [each for each in found if each["impact"] in ("serious", "critical")] == []


def test_the_antimeridian_an_empty_page_and_the_base_map(visit, workspace, configure, tmp_path):
    fiji = [(179.999, -16.8), (-179.999, -16.8), (178.0, -17.8)]
    store(workspace, at_places(fiji))
    snapshot = stored_snapshot(workspace, box_region("176,-20,-178,-15"), None, None, None)
    (path := tmp_path / "map.html").write_bytes(map_page(snapshot))
    page = visit(path)
    assert number(page, "#total-burning") + number(page, "#total-field-burns") == 2
    assert colour_at(page, "land", 177.8, -17.7) == LAND
    expect(page.locator("#no-history")).to_be_visible()
    page = visit(path, "view=12,-16.8,180")
    assert colour_at(page, "land", 180.02, -16.82) == LAND
    assert SEA not in [colour_at(page, "fires", x, -16.8) for x in (179.999, 180.001)]

    empty = replace(snapshot, detections=snapshot.detections[:0], events=snapshot.events[:0])
    tiles = {"map_tiles": "http://127.0.0.1:9/{z}/{x}/{y}.png"}
    for settings, ticks in [({}, 0), (tiles, 1), ({"offline": True}, 0)]:
        path.write_bytes(map_page(replace(empty, workspace=configure(settings), tables={})))
        page = visit(path)
        expect(page.locator("#list")).to_contain_text("No wildfire was seen")
        assert page.locator("#base:not(:checked)").count() == ticks


def test_a_photo_shows_with_its_thumbnail(visit, inbox, firesift, tmp_path):
    scene(True).save(inbox / "<b>a.jpg", exif=tags(23.2, 38.1, "2026:08:01 15:00:00"))
    firesift("photos", "score", inbox, "--out", tmp_path / "out.csv")
    firesift("map", "--out", tmp_path / "map.html")
    page = visit(tmp_path / "map.html", "tab=photos")
    page.click("#list button")
    expect(fact(page, "File")).to_have_text("<b>a.jpg")
    expect(page.locator("#detail img")).to_have_js_property("naturalWidth", 96)


def test_no_burning_fire_is_hidden_unsaid(visit, night):
    page = visit(night.page, "hide=burning")
    page.click("#burning-hidden button")
    expect(page.locator(BURNING).first).to_be_visible()
    expect(page.locator("#burning-hidden")).to_have_count(0)
    key, picture = (page.locator(each).bounding_box() for each in ("#key", "#map"))
    assert key["y"] >= picture["y"] + picture["height"]


def test_decisions_of_two_tabs_are_both_kept(visit, night, fires):
    one, other = fires["id"][:2]
    page = visit(night.page, "tab=review")
    with page.context.new_page() as tab:
        tab.goto(f"{night.page.as_uri()}#fire={one}")
        tab.click("#decide-volcano")
    expect(page.locator("#decisions")).to_contain_text("1 decision")
    page.evaluate(f"location.hash = 'fire={other}'")
    page.click("#decide-volcano")
    kept = page.evaluate("Object.values(localStorage).join()")
    page.evaluate("localStorage.clear()")
    assert one in kept
    assert other in kept


def test_looking_back_gives_that_nights_own_map(visit, night, earlier_night, fires, worst):
    def card(page):
        names = ("Towns near", "Moving", "Last seen")
        texts = [fact(page, name).inner_text() for name in names]
        return [page.inner_text("#detail h2"), page.inner_text(".figures b"), *texts]

    def place(page):
        return [float(each) for each in fact(page, "Coordinates").inner_text().split(",")]

    def listed(page):
        unfold_lists(page)
        titles = page.locator(f"{BURNING} .words b").all_inner_texts()
        areas = page.locator(f"{BURNING} .figure b").all_inner_texts()
        return dict(zip(row_ids(page, BURNING), zip(titles, areas, strict=True), strict=True))

    then, chosen = f"time={earlier_night.now:%Y-%m-%dT%H:%MZ}", f"fire={worst['id']}"
    own_card, own_place = card(page := visit(earlier_night.page, chosen)), place(page)
    page = visit(night.page, f"{chosen}&{then}")
    assert card(page) == own_card
    assert place(page) == pytest.approx(own_place, abs=2e-4)
    assert card(visit(night.page, chosen))[0] != own_card[0]

    own, back = listed(visit(earlier_night.page)), listed(page := visit(night.page, then))
    expect(page.locator("#looking-back")).to_contain_text("counts can differ")
    # Those have since merged, or turned out to be plants.
    assert (own.keys() - back.keys()).isdisjoint(fires["id"])
    unchanged = own.keys() & set(fires["id"][fires["merged"].isna()])
    assert len(unchanged) > 20
    assert {id: back[id][1] for id in unchanged} == {id: own[id][1] for id in unchanged}
    assert back[worst["id"]] == own[worst["id"]]


def test_search_leaves_out_fires_that_had_not_begun(visit, night, fires):
    newest = fires["first_seen"].idxmax()
    assert row_ids(visit(night.page, f"search={newest}"), "#list button") == [newest]
    assert (
        row_ids(visit(night.page, f"search={newest}&time=2026-07-30T00:00Z"), "#list button") == []
    )


@pytest.mark.parametrize(
    ("typed", "section", "found"),
    [
        ("Corinth", "Towns", "Kórinthos"),
        ("Patras", "Towns", "Pátra"),
        ("Αθήνα", "Towns", "Athens"),
        ("37.92 N, 23.07 E", "Coordinates", "37.9200, 23.0700"),
        ("W 23.07° S 37.92°", "Coordinates", "-37.9200, -23.0700"),
        ("greece", "Sites", "Works"),
        ("l-150", "Your assets", "L-150"),
    ],
)
def test_search_takes_other_names_and_spellings(visit, night, typed, section, found):
    page = visit(night.page)
    page.fill("#search", typed)
    expect(page.locator(f'ul[aria-label="{section}"] b').first).to_contain_text(found)
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_be_visible()


def test_an_assets_card_lists_the_fires_near_it(visit, night, worst):
    page = visit(night.page, "search=l-150")
    page.click('ul[aria-label="Your assets"] button')
    expect(page.locator("#detail h2")).to_contain_text(night.markup)
    assert "L-150" in worst["assets"]
    assert worst["id"] in row_ids(page, "#detail .row")


def test_review_has_every_doubtful_detection_of_the_page(visit, night):
    page = visit(night.page, "tab=review")
    unfold_lists(page)
    doubtful = read_layer(night.layers / "last_7d.geojson").query("review")
    assert set(row_ids(page, 'ul[aria-label^="Doubtful"] button')) == set(doubtful["id"]) != set()


def test_an_applied_decision_is_shown_and_no_longer_offered(visit, workspace, tmp_path):
    def page_of_fire():
        snapshot = stored_snapshot(workspace, None, None, None, None)
        (tmp_path / "map.html").write_bytes(map_page(snapshot))
        return visit(tmp_path / "map.html", f"fire={snapshot.events['id'].item()}&tab=review")

    store(workspace, at_places([(22.1, 39.5)]))
    backfill(workspace, "fires")
    page = page_of_fire()
    page.click("#decide-static_land")
    decide(workspace, fact(page, "Id").inner_text(), "static_land", "<b>a kiln", "Duty desk", True)
    page = page_of_fire()
    expect(page.locator("#applied")).to_contain_text(re.compile("Duty desk decided .*: <b>a kiln"))
    page.click("#close")
    expect(page.locator("#decisions")).to_be_hidden()
    page.evaluate("localStorage.clear()")


@on_both_screens
def test_the_report_fits_the_screen_and_says_when_it_is_stale(pages, night, screen):
    page = pages[screen]
    page.goto((night.layers / "report.html").as_uri())
    expect(page.locator("#stale")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("svg")).to_contain_text("Thessaloníki")


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_report_prints_on_one_page(pages, night, paper):
    pages["desktop"].goto((night.layers / "report.html").as_uri())
    assert len(re.findall(rb"/Type /Page\b", pages["desktop"].pdf(format=paper))) == 1
