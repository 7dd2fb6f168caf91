"""Events, alerts, users' knowledge, grading and status, over nights below Prefect."""

import json
import subprocess
from datetime import date
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pytest
import shapely

from firesift.core.errors import ServiceError
from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Response
from firesift.flows.modelling.assembly import labelled
from firesift.flows.modelling.registry import load_model, promote
from firesift.flows.scoring.score import score
from firesift.flows.status import workspace_status
from firesift.flows.tasks import Tasks
from firesift.flows.weekly import run_week
from firesift.storage.workspace import Workspace
from tests.support import (
    CORINTH,
    Receiver,
    boeotia_fire,
    detections,
    everything,
    moment,
    program,
    read_layer,
    run_night,
    store,
)


@pytest.fixture
def season(configure):
    with FirmsStandIn(detections(), moment("2026-08-22")) as firms, Receiver() as hook:
        own = {
            "alert_urls": hook.url.replace("http", "json") + "/s3cret",
            "heartbeat": f"{hook.url}/beat",
        }
        workspace = configure(firms.settings(with_key=True), own, context="none", attempts=1)

        def night(at, region="19,34,29,42"):
            firms.now = moment(f"{at}T04:00")
            return run_night(Workspace(workspace.root), region, firms.now)

        yield SimpleNamespace(night=night, firms=firms, hook=hook, root=workspace.root)


def events_of(season):
    return gpd.read_file(next(season.root.glob("layers/*/events.geojson")))


def test_the_boeotia_fire_is_one_event_and_a_repeated_night_tells_nothing(season, aegean):
    season.firms.rows, ids = aegean, []
    for day in ("07-31", "08-01", "08-02", "08-03", "08-03"):
        season.hook.requests.clear()
        season.night(f"2026-{day}")
        events = events_of(season).cx[23:23.4, 38.03:38.3]
        if day == "08-01":
            bodies = [json.loads(r.body) for r in season.hook.requests if r.body]
            largest = events.loc[events["area_km2"].idxmax(), "id"]
            assert sum(f"Fire {largest}" in b["message"] for b in bodies) == 1
        ids.append(set(events["id"]) | set(",".join(events["merged"].dropna()).split(",")))
    assert largest in ids[-1]
    assert events.nlargest(2, "detections")["detections"].sum() > 0.95 * events["detections"].sum()
    assert events.is_valid.all()
    assert [request.path for request in season.hook.requests] == ["/beat"]


@pytest.mark.parametrize("onto", ["plant", "known site"])
def test_a_fire_on_a_plant_or_a_known_site_raises_an_alert(
    season, aegean, configure, tmp_path, onto
):
    rows, fire = aegean.copy(), boeotia_fire(aegean)
    centre = rows.loc[fire, ["longitude", "latitude"]].median()
    if onto == "plant":
        rows.loc[fire, ["longitude", "latitude"]] += (
            np.array(
                (
                    sum(CORINTH[::2]) / 2,
                    sum(CORINTH[1::2]) / 2,
                )
            )
            - centre
        )
    else:
        (tmp_path / "sites.geojson").write_text(
            shapely.to_geojson(shapely.box(22.9, 38, 23.5, 38.4))
        )
        configure(known_sites=tmp_path / "sites.geojson")
    season.firms.rows = rows
    season.night("2026-08-02", "22.7,37.7,23.6,38.4")
    assert any("new fire" in title for title in season.hook.titles())


def test_a_plants_usual_heat_raises_nothing(season, aegean):
    season.firms.rows = aegean
    assert season.night("2026-03-07", "26.925,38.73,26.965,38.76").classes["static_land"]
    assert season.hook.titles() == []
    (site,) = read_layer(next(season.root.glob("layers/*/sites.geojson"))).itertuples()
    assert sum(map(int, site.history.split(","))) == site.hot_days > 100


def test_gdal_reads_every_format_with_the_right_types(season, firesift, tmp_path):
    season.firms.rows = summer.simulate()
    season.night("2025-08-14")
    firesift("score", "--from", "2025-08-01", "--out", tmp_path / "s.gpkg")
    firesift("score", "--from", "2025-08-01", "--out", tmp_path / "e.parquet", "--layer", "events")
    assert set(events_of(season)["id"][lambda ids: ids > "20250810"]) <= set(
        gpd.read_parquet(tmp_path / "e.parquet")["id"]
    )
    (folder,) = season.root.glob("layers/*")
    event_fields = (
        "first_seen: DateTime",
        "active: Integer(Boolean)",
        "area_km2: Real",
        "Multi Polygon",
    )
    point_fields = (
        "acquired_at: DateTime",
        "review: Integer(Boolean)",
        "p_fire: Real",
        "class: String",
    )
    for path, expected in (
        (
            folder / "firesift.gpkg",
            (*event_fields, *point_fields, "hot_days: Integer", "layer_styles"),
        ),
        (folder / "events.geojson", event_fields),
        (folder / "last_7d.geojson", point_fields),
        (tmp_path / "s.gpkg", point_fields),
    ):
        info = subprocess.run(
            [program("ogrinfo"), "-so", "-al", path], capture_output=True, text=True
        )
        assert ([text for text in expected if text not in info.stdout], info.stderr) == ([], "")
    assert (folder / "latest.qml").exists()


def test_a_failed_run_is_told_once_and_calls_no_heartbeat(season):
    season.firms.tamper = lambda *_: Response(b"down", 503)
    for _ in range(2):
        with pytest.raises(ServiceError):
            season.night("2025-08-14")
    assert [(r.path, b"503" in r.body) for r in season.hook.requests] == [("/s3cret", True)]


def test_the_weekly_run_grades_retrains_and_tells_of_a_new_model(season, workspace):
    season.firms.rows, season.firms.standard_until = summer.simulate(), date(2025, 5, 1)
    season.night("2025-07-20")
    season.firms.now, season.firms.standard_until = summer.NIGHT, date(2025, 7, 31)
    week = run_week(Workspace(season.root), ["19,34,29,42"], summer.NIGHT, Tasks())
    (grades,) = week.grades.values()
    graded = grades["undisputed"]
    assert (
        graded["rows"]
        == season.firms.rows["acquired_at"].between("2025-07-13", moment("2025-07-20T04:00")).sum()
    )
    assert graded["accuracy"] > 0.9 > grades["everything_is_a_fire"]["accuracy"]
    assert week.training.startswith("trees-")
    assert (
        "no new labels"
        in run_week(Workspace(season.root), ["19,34,29,42"], summer.NIGHT, Tasks()).training
    )
    promote(Workspace(season.root), "trees")
    assert sum("now serves" in title for title in season.hook.titles()) == 1


def test_status(season, firesift, tmp_path, workspace, configure):
    assert firesift("status").status == 1
    season.firms.rows = detections({"acq_date": "2025-08-01"})
    season.night("2025-08-14")
    quiet = workspace_status(workspace, moment("2025-08-15T03:00"))
    assert (quiet.problems, quiet.newest_detection) == ([], moment("2025-08-01T00:39"))
    result = firesift("status", "--json", "--prometheus", tmp_path / "m.prom")
    report = json.loads(result.out)
    assert (result.status, report["detections_stale"]) == (1, True)
    assert report["newest_detection"] == "2025-08-01T00:39:00Z"
    assert (
        'firesift_layers_stale{region="19e-34n-29e-42n"} 1.0' in (tmp_path / "m.prom").read_text()
    )
    assert "fetched to 2025-08-14" in firesift("status").out
    problems = workspace_status(
        configure(region="19,34,29,42;Chile"), moment("2025-08-15")
    ).problems
    assert problems == ["chile: no run has succeeded yet"]


@pytest.fixture
def knowing(configure, tmp_path):
    rows = detections({}, {"latitude": 39.7}, {"latitude": 39.9, "version": 2, "type": 0})
    (tmp_path / "sites.csv").write_text("Our sites\nName;Lat;Lon\nKiln 1;39,502;22,1\n;;\n")
    moved = rows["id"][2].replace("3990000N", "3990100N").lower()
    (tmp_path / "fixes.csv").write_text(f"ID,Class\n{rows['id'][1]},Static Land\n{moved},volcano")
    return configure(known_sites=tmp_path / "sites.csv", corrections=tmp_path / "fixes.csv"), rows


def test_known_sites_and_corrections_count_in_scoring_and_training(knowing):
    workspace, rows = knowing
    scored = score(workspace, rows, load_model(workspace))
    assert scored["class"].tolist() == ["static_land", "static_land", "volcano"]
    assert scored["reason"].tolist() == ["known site: Kiln 1", *["corrected by a user"] * 2]
    assert (scored["p_fire"] <= 0.02).all()
    store(workspace, rows)
    assert labelled(everything(workspace)).rows["corrected_label"].tolist() == [2, 2, 1]


@pytest.mark.parametrize("line", ["42,fire", "SNPP-202508140039-1N-1E,smoke"])
def test_a_bad_correction_is_a_warning_with_its_line(knowing, tmp_path, line, caplog):
    (tmp_path / "fixes.csv").write_text(f"id,class\n{line}\n")
    assert len(score(knowing[0], knowing[1], load_model(knowing[0]))) == 3
    assert "fixes.csv, line 2" in caplog.text


def test_a_known_site_hides_no_fierce_fire(knowing):
    rows = detections(
        *({"latitude": 39.5 + n / 500, "frp": 250, "bright_ti4": 367} for n in range(2))
    )
    assert set(score(knowing[0], rows, load_model(knowing[0]))["class"]) == {"vegetation_fire"}


def test_fires_that_ended_during_a_long_stop_raise_nothing(season):
    season.firms.rows = detections(
        {"acq_date": "2025-07-20", "frp": 900}, {"acq_date": "2025-06-01"}
    )
    for day in ("07-01", "08-14"):
        season.night(f"2025-{day}")
    assert season.hook.titles() == []
