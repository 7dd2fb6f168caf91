"""Every command and function of the API, each beside a plain script for the same job.

    python benchmarks/speed.py [WORD...]

With words, only the jobs whose names hold one are timed. A time is that of the whole process: the
least of three, or of fewer for a slow job. The ratios are of the same run.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import busy_region
import numpy as np
import pandas as pd
from season import Recipient
from timing import FIRESIFT, Cost, global_day, measure, real_data, use_settings

from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.demo.firms import FirmsStandIn
from firesift.demo.weather import WeatherStandIn
from firesift.storage.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.planted import plant

HERE = Path(__file__).resolve().parent
_SLOW_SECONDS = 6
COPY = "copy (select * from {stored}) to 'out.parquet' (compression zstd)"
ONE_INPUT = """copy (select *, count(distinct acquired_at::date) over (
    partition by longitude // 0.01, latitude // 0.01 order by acquired_at
    range interval 365 days preceding) from {stored}) to 'out.parquet' (compression zstd)"""


@dataclass(frozen=True)
class Size:
    country: str
    years: Sequence[int]
    stations: int
    tiles: int


SIZES = {
    "small": Size("Spain", [2021], 1, 100),
    "large": Size("South_Africa", range(2016, 2022), 100, 2000),
}


@dataclass(frozen=True)
class Job:
    name: str
    ours: Sequence[object]
    plain: Sequence[object]
    # It runs before each of our runs, and is not timed.
    prepare: Callable[[], object] = lambda: None


def command(*words: object, workspace: str = "w") -> list[object]:
    return [FIRESIFT, *words, "--workspace", workspace]


def call(code: str) -> list[object]:
    return [sys.executable, "-W", "ignore", "-c", f"from firesift import api; {code}"]


def plain(*words: object) -> list[object]:
    return [sys.executable, HERE / "plain.py", *words]


def replace_folder(name: str, source: str | None = None) -> None:
    shutil.rmtree(name, ignore_errors=True)
    if source:
        shutil.copytree(source, name)


def once(made: str, *words: object) -> Callable[[], object]:
    """Run a command, unless a file of the pattern `made` shows that it has run."""
    return lambda: any(Path().glob(made)) or measure(*words)


def archive_rows(country: str, years: Sequence[int]) -> pd.DataFrame:
    paths = [real_data() / f"firms/world/modis_{year}.parquet" for year in years]
    rows = pd.concat(pd.read_parquet(path, filters=[("country", "=", country)]) for path in paths)
    rows[["longitude", "latitude"]] = rows[["longitude", "latitude"]].astype(float).round(4)
    return rows.drop(columns="country").sort_values("acq_date", kind="stable")


def detection_jobs(size: Size) -> Iterator[Job]:
    archive_rows(size.country, size.years).to_csv("rows.csv", index=False)
    measure(*command("ingest", "rows.csv"))
    days = "--from", f"{size.years[0]}-01-01", "--to", f"{size.years[-1]}-12-31"
    convert, outline = (
        plain("convert", "rows.csv", "p.geojson"),
        plain("outline", "rows.csv", "p.parquet"),
    )
    out = "--out", "out.parquet"
    yield Job("--help", [FIRESIFT, "--help"], plain("start"))
    yield Job(
        "ingest",
        command("ingest", "rows.csv", workspace="new"),
        plain("store", "rows.csv", "p.parquet"),
        lambda: replace_folder("new"),
    )
    yield Job(
        "score", command("score", "rows.csv", "--out", "out.geojson", workspace="none"), convert
    )
    yield Job(
        "api.score", call("api.score('rows.csv', workspace='none').to_file('out.geojson')"), convert
    )
    yield Job(
        "score --layer events",
        command("score", "rows.csv", "--layer", "events", *out, workspace="none"),
        outline,
    )
    yield Job(
        "api.events",
        call("api.events('rows.csv', workspace='none').to_parquet('out.parquet')"),
        outline,
    )
    yield Job("export --layer events", command("export", "--layer", "events", *out), outline)
    yield Job(
        "report --by month",
        command("report", *days, "--by", "month", "--out", "out.csv"),
        plain("totals", "rows.csv", "p.csv"),
    )
    yield Job(
        "map",
        command("map", *days, "--out", "out.html"),
        plain("outline_and_convert", "rows.csv", "p.geojson"),
    )
    yield Job(
        "export --columns firms",
        command("export", "--columns", "firms", *out),
        plain("query", "w", COPY),
    )
    yield Job("export", command("export", *out), plain("query", "w", ONE_INPUT))
    yield Job(
        "api.load_dataset",
        call("api.load_dataset('w', columns='firms')"),
        plain("read", "w/detections"),
    )
    yield Job("status", command("status"), plain("count", "w"))
    yield Job(
        "atlas",
        [FIRESIFT, "atlas", "rows.csv", "--alone", "--out", "out.npz"],
        plain("hot_cells", "rows.csv", "p.csv"),
    )

    fit, trained = plain("fit", "rows.csv", "p.txt"), once("w/models/trees*", *command("train"))
    measure(*fit)
    test = plain("judge", "rows.csv", "p.txt")
    yield Job("train", command("train"), fit)
    yield Job("api.train", call("api.train(workspace='w')"), fit)
    yield Job("evaluate", command("evaluate", "--model", "trees"), [*test, "p.png"], trained)
    yield Job(
        "api.evaluate", call("api.evaluate('trees', workspace='w')"), [*test, "p.png"], trained
    )
    yield Job("models compare", command("models", "compare", "trees", "trees"), test, trained)
    yield Job("api.compare", call("api.compare('trees', 'trees', workspace='w')"), test, trained)
    yield Job("models", command("models"), plain("cards", "w"), trained)
    yield Job(
        "models promote", command("models", "promote", "starter"), plain("cards", "w"), trained
    )
    yield Job("api.inputs", call("api.inputs(workspace='w')"), plain("cards", "w"), trained)


def backfill_jobs(size: Size) -> Iterator[Job]:
    rows = archive_rows(size.country, [2021])
    rows[rows["acq_date"].astype(str).str[:7] == "2021-03"].to_csv("month.csv", index=False)
    measure(*command("ingest", "month.csv", workspace="month"))
    with WeatherStandIn() as weather:
        use_settings(weather.settings())
        fill = command("backfill", "--only", "weather", workspace="filled")
        fetch = plain("weather", weather.settings()["weather_url"], "month.csv", "p.parquet")
        yield Job("backfill --only weather", fill, fetch, lambda: replace_folder("filled", "month"))
        replace_folder("filled", "month")
        status, filled = command("status", workspace="filled"), once("filled/weather", *fill)
        yield Job("backfill, with nothing to do", fill, status, filled)
        yield Job("backfill --plan", [*fill, "--plan"], status, filled)


def night_jobs(size: Size) -> Iterator[Job]:
    if size is SIZES["small"]:
        rows = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
        region, day = "19,34,29,42", datetime(2026, 8, 2, tzinfo=UTC)
    else:
        rows, region, day = busy_region.busy_weeks(), busy_region.REGION, busy_region.LAST_DAY
    rows = rows[rows["acquired_at"] > day - timedelta(days=7)]
    with FirmsStandIn(rows, day) as firms, Recipient() as recipient:
        address = recipient.url.replace("http", "json")
        settings = firms.settings(with_key=True) | {"history_days": "7", "alert_urls": address}
        use_settings(settings | {"region": region})

        def night(job: str, hour: int, workspace: str) -> list[object]:
            return command(job, "--as-of", day + timedelta(hours=hour), workspace=workspace)

        def after(hour: int, earlier: str | None) -> Callable[[], None]:
            """Make `n` a copy of the workspace after that hour's night."""

            def prepare() -> None:
                if earlier:
                    after(hour - 1, None)()
                if not Path(f"at{hour}").exists():
                    firms.now = day + timedelta(hours=hour)
                    replace_folder(f"at{hour}", earlier)
                    measure(*night("nightly", hour, f"at{hour}"))
                firms.now = day + timedelta(hours=12)
                replace_folder("n", f"at{hour}")

            return prepare

        rows[rows["acquired_at"] <= day + timedelta(hours=12)].pipe(as_download, "week.csv")
        week, quiet = plain("outline_and_convert", "week.csv", "p.geojson"), after(12, "at11")
        yield Job("nightly, with a new overpass", night("nightly", 12, "n"), week, after(11, None))
        yield Job("nightly, with nothing new", night("nightly", 13, "n"), week, quiet)
        yield Job("watch", night("watch", 13, "n"), week, quiet)
        yield Job(
            "alerts test", command("alerts", "test", workspace="n"), plain("notify", address), quiet
        )
        yield Job(
            "gis config",
            command("gis", "config", "--out", "ogc", workspace="n"),
            plain("count", "n"),
            quiet,
        )
        fire = rows["id"][rows["acquired_at"] < day].iloc[-1]
        yield Job(
            "correct",
            command("correct", fire, "static_land", "--yes", workspace="n"),
            plain("count", "n"),
            quiet,
        )


def as_download(rows: pd.DataFrame, path: str) -> None:
    rows.join(schema.firms_times(rows)).drop(columns=["id", "acquired_at"]).to_csv(
        path, index=False
    )


def danger_jobs(size: Size) -> Iterator[Job]:
    """Made-up weather, since its values don't bear on the time."""
    random, dates = np.random.default_rng(0), pd.date_range("2018-01-01", "2021-12-31")
    days = pd.MultiIndex.from_product([range(size.stations), dates], names=["station", "date"])
    ranges = {"temp": (5, 40), "rh": (10, 90), "wind": (0, 40), "rain": (0, 2)}
    table = pd.DataFrame(
        {n: random.uniform(*r, len(days)).round(1) for n, r in ranges.items()}, days
    )
    table.to_csv("days.csv")
    is_fire = table["temp"] - table["rh"] / 3 + random.normal(0, 5, len(days)) > 10
    table.assign(fire=is_fire.astype(int))[:15_000].to_csv("fires.csv")
    fit, train = (
        plain("fit_danger", "fires.csv", "p.joblib"),
        command("danger", "train", "fires.csv", "--model", "dt", "--repeats", 1),
    )
    measure(*fit)
    trained, out = once("w/models/danger/*", *train), ("--out", "out.csv")
    yield Job(
        "danger index",
        command("danger", "index", "days.csv", "--latitude", 38, *out),
        plain("index", "days.csv", "p.csv"),
    )
    yield Job("danger train", train, fit)
    yield Job(
        "danger predict",
        command("danger", "predict", "days.csv", *out),
        plain("predict_danger", "days.csv", "p.joblib", "p.csv"),
        trained,
    )
    bounds = [f"--set={name}={low}..{high}" for name, (low, high) in ranges.items()]
    predict = plain("predict_danger", "fires.csv", "p.joblib", "p.csv")
    yield Job("danger optimise", command("danger", "optimise", *bounds), predict, trained)
    with WeatherStandIn() as weather:
        side = 1.5 * size.stations**0.25
        use_settings(weather.settings())
        grid = command("danger", "map", f"--region=20,36,{20 + side},{36 + side}", workspace="new")
        yield Job(
            "danger map", grid, plain("index", "days.csv", "p.csv"), lambda: replace_folder("new")
        )


def tile_jobs(size: Size) -> Iterator[Job]:
    plant(Workspace("t"), real_data(), size.tiles)
    read = plain("tiles", "t")
    rows = "rows = api.load_dataset('t', columns='id,label,frp,ndvi_tile')"
    names = f"(f'tiles/planted/{{n}}.tif' for n in range({size.tiles}))"
    yield Job("api.load_tile", call(f"all(api.load_tile(n, 't').size for n in {names})"), read)
    yield Job("api.load_tiles", call(f"{rows}; api.load_tiles(rows, 't').values"), read)
    items = "api.torch_dataset(rows, ['frp'], 'label', tiles=True, workspace='t')"
    with_torch = plain("tiles", "t", "with torch")
    yield Job("api.torch_dataset", call(f"{rows}; all({items})"), with_torch)


def other_jobs(size: Size) -> Iterator[Job]:
    """Those with one size of input."""
    if size is SIZES["small"]:
        scar = real_data() / "burnt/llutxent_2018"
        before, after = scar / "nbr_before.tif", scar / "nbr_after.tif"
        rows = archive_rows("Spain", [2018])
        rows[rows["acq_date"].astype(str).str[:7] == "2018-08"].to_csv("scar.csv", index=False)
        words = (
            "burnt-area",
            "scar.csv",
            "--before",
            before,
            "--after",
            after,
            "--out",
            "out.parquet",
        )
        yield Job(
            "burnt-area",
            command(*words, workspace="none"),
            plain("scar", before, after, "p.parquet"),
        )
        return
    day = global_day()
    day.to_csv("day.csv", index=False)
    score = command("score", "day.csv", "--out", "out.geojson", workspace="none")
    yield Job("score, a global day", score, plain("convert", "day.csv", "p.geojson"))

    def store_a_million() -> None:
        if not Path("million").exists():
            days = (day.assign(acq_date=f"2023-11-{n:02}") for n in range(1, 12))
            pd.concat(days).to_csv("million.csv", index=False)
            measure(*command("ingest", "million.csv", workspace="million"))

    export = command("export", "--columns", "firms", "--out", "out.parquet", workspace="million")
    yield Job(
        "export --columns firms, a million rows",
        export,
        plain("query", "million", COPY),
        store_a_million,
    )


GROUPS = (detection_jobs, backfill_jobs, night_jobs, danger_jobs, tile_jobs, other_jobs)


def timed(job: Job) -> tuple[Cost, Cost]:
    ours, theirs = [], []
    while len(ours) < 3 and sum(each.seconds for each in ours) < _SLOW_SECONDS:
        job.prepare()
        ours.append(measure(*job.ours))
        theirs.append(measure(*job.plain))
    return min(ours, key=lambda cost: cost.seconds), min(theirs, key=lambda cost: cost.seconds)


def main(words: Sequence[str]) -> None:
    cells: dict[str, dict[str, str]] = {}
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for group in GROUPS:
                use_settings({})
                for job in group(size):
                    if not words or any(word in f"{job.name} ({name})" for word in words):
                        ours, theirs = timed(job)
                        ratio = ours.seconds / theirs.seconds
                        cpu = ours.cpu_seconds / theirs.cpu_seconds
                        found = f"{ours}, × {ratio:.2f}, in CPU × {cpu:.2f}"
                        print(f"{job.name} ({name}): {found}", file=sys.stderr, flush=True)
                        cells.setdefault(job.name, {})[name] = (
                            f"{ours.seconds:.1f} s, × {ratio:.2g}"
                        )
    for job, by_size in cells.items():
        print(f"| `{job}` | {by_size.get('small', '')} | {by_size.get('large', '')} |")


if __name__ == "__main__":
    main(sys.argv[1:])
