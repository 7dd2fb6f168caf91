"""A seeded season: what burns, and what goes wrong. It imports nothing of firesift."""

import random
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
START = datetime(2025, 8, 10, tzinfo=UTC)
# In the open Pacific, so that the only towns and assets are the season's own.
WEST, SOUTH, EAST, NORTH = -130, -41, -126, -39
# One pixel's step, which is 0.4 by 0.37 km.
STEP_EAST, STEP_NORTH, PIXEL_KM2 = 0.0047, 0.00333, 0.148
# When each satellite passes, in minutes of the day.
PASSES = {"N20": (40, 700), "N21": (90, 750), "Aqua": (130, 790)}
VIIRS = ("N20", "N21")
RECIPIENTS = {"all": "info", "chief": "warning", "minister": "critical", "program": "info"}
UNSEEN_PLACE = WEST + 2, SOUTH + 1.9
_SHAPES = ("speck", "steady", "grows", "merges", "pauses", "crosses", "at_plant", "smoulders")


@dataclass(frozen=True)
class Pixel:
    at: datetime
    longitude: float
    latitude: float
    satellite: str
    megawatts: float
    # From when FIRMS has the row.
    arrives: datetime
    is_fire: bool = True

    @property
    def is_in_region(self):
        return WEST <= self.longitude <= EAST and SOUTH <= self.latitude <= NORTH


@dataclass(frozen=True)
class Run:
    at: datetime
    # Satellites whose endpoint fails, and those whose newest rows in the region can't be read.
    failing: frozenset = frozenset()
    unreadable: frozenset = frozenset()
    is_disk_full: bool = False
    # The process dies at this write or message of the run.
    killed_at: int | None = None
    # By recipient: "down", or "refuses" for one that takes only short messages.
    trouble: dict = field(default_factory=dict)
    # When somebody dismisses a fire or takes that back: "before" the run, or "during" it.
    correction: str | None = None
    # What the weather service does: "answers", "fails" or "is silent".
    weather: str = "answers"
    are_scans_down: bool = False


@dataclass(frozen=True)
class Season:
    has_key: bool
    pixels: list[Pixel]
    assets: list[tuple[float, float]]
    # The places of towns of 2,000 people, by name.
    towns: dict[str, tuple[float, float]]
    # When each satellite that dies makes its last overpass.
    deaths: dict[str, datetime]
    runs: list[Run]
    # What a geostationary satellite shows in the hour before some runs.
    scans: list[Pixel]


def overpasses(deaths, until):
    times = (
        (START + day * DAY + timedelta(minutes=minute), satellite)
        for day in range(-9, (until - START).days + 1)
        for satellite, minutes in PASSES.items()
        for minute in minutes
    )
    return sorted((at, name) for at, name in times if at <= min(until, deaths.get(name, until)))


def draw_season(seed, run_count=10):
    draw = random.Random(seed)
    runs = _draw_runs(draw, run_count)
    end = runs[-1].at
    deaths = {
        name: START + draw.uniform(0.2, 1) * (end - START) for name in PASSES if draw.random() < 0.2
    }
    passes, pixels, assets, towns = overpasses(deaths, end), [], [], {}
    for plot, shape in enumerate(draw.sample(_SHAPES, draw.randint(3, 5))):
        corner = (
            EAST - 2.5 * STEP_EAST if shape == "crosses" else WEST + 1,
            SOUTH + 0.3 * (plot + 1),
        )
        begins = START + draw.uniform(-0.1, 0.6) * (end - START)
        pixels += _draw_fire(draw, shape, corner, begins, passes)
        if draw.random() < 0.25:
            assets.append((corner[0], corner[1] - 0.005))
        if draw.random() < 0.5:
            towns[f"Town{plot}"] = corner[0], corner[1] + draw.choice([0.01, 0.025, 0.04, 0.06])
    has_key = draw.random() < 0.5
    runs = [replace(run, are_scans_down=draw.random() < 0.2) for run in runs]
    scans = _draw_scans(draw, pixels, runs) if has_key else []
    return Season(has_key, pixels, assets, towns, deaths, runs, scans)


def _draw_scans(draw, pixels, runs):
    """Of fires that an overpass is soon to see or has lately seen, and of one that none sees."""
    scans = []
    for run in runs:
        near_in_time = (p for p in pixels if p.is_fire and abs(p.at - run.at) < 11 * HOUR)
        by_plot = {
            round(p.latitude / 0.3): (p.longitude, p.latitude)
            for p in near_in_time
            if p.is_in_region
        }
        places = [place for place in by_plot.values() if draw.random() < 0.5]
        for place in places + [UNSEEN_PLACE] * (draw.random() < 0.15):
            power = draw.choice([40, 150, 600])
            for minutes in range(59, 0, -5):
                at = run.at - timedelta(minutes=minutes)
                scans.append(Pixel(at, *place, "G18", power, at))
    return scans


def _draw_runs(draw, count):
    runs, at, outage = [], START + 4 * HOUR, (0, {})
    for number in range(count):
        at += draw.choice([1, 4, 11, 14, 24, 24, 30, 50]) * HOUR
        if draw.random() < 0.02:
            at += 12 * DAY
        if number >= outage[0] and draw.random() < 0.2:
            names = frozenset(draw.choice([VIIRS, VIIRS, VIIRS[:1], PASSES]))
            outage = number + draw.randint(1, 4), {draw.choice(["failing", "unreadable"]): names}
        faults = dict(outage[1]) if number < outage[0] else {}
        chance = draw.random()
        if number and chance < 0.08:
            faults["is_disk_full"] = True
        elif chance < 0.2:
            faults["killed_at"] = draw.randint(1, 45)
        trouble = {
            n: draw.choice(["down", "down", "refuses"]) for n in RECIPIENTS if draw.random() < 0.2
        }
        correction = draw.choice([None] * 6 + ["before", "during"]) if number else None
        faults["weather"] = draw.choice(["answers"] * 4 + ["fails", "is silent"])
        runs.append(Run(at, trouble=trouble, correction=correction, **faults))
    return runs


def _draw_fire(draw, shape, corner, begins, passes):
    def pixel(column, row, megawatts, is_fire=True):
        place = round(corner[0] + column * STEP_EAST, 5), round(corner[1] + row * STEP_NORTH, 5)
        return Pixel(at, *place, satellite, megawatts, at + delay, is_fire)

    pixels, seen, lasts = [], 0, draw.uniform(0.3, 4) * DAY
    power, pause = draw.choice([4, 30, 120, 400]), draw.choice([1.2, 2.2, 2.2, 5.5]) * DAY
    is_late = draw.random() < 0.2
    for at, satellite in passes:
        age = at - begins
        delay = (draw.choice([20, 40, 64]) if is_late else draw.choice([1, 2])) * HOUR
        if satellite not in VIIRS:
            continue
        if shape == "at_plant":
            pixels.append(pixel(-10, 0, 3, is_fire=False))
        if shape == "smoulders" and seen and lasts < age < lasts + 3 * DAY:
            pixels.append(pixel(0, 0, 1, is_fire=False))
        is_alight = timedelta(0) <= age <= lasts
        if shape == "pauses":
            is_alight = timedelta(0) <= age <= DAY / 2 or DAY / 2 + pause <= age <= DAY + pause
        if not is_alight or (shape == "speck" and seen):
            continue
        match shape:
            case "grows":  # by steps too small to be news in themselves, past the critical area
                rows = range(5) if seen == 0 else [4 + seen]
                pixels += [pixel(column, row, power / 5) for column in range(5) for row in rows]
            case "merges":
                pixels += [pixel(min(2 * seen, 8), 0, power), pixel(max(16 - 2 * seen, 8), 1, 20)]
            case "crosses":
                pixels.append(pixel(seen, 0, power))
            case _:
                pixels.append(
                    pixel(0, 0, 2 if shape == "speck" else power * draw.uniform(0.3, 1.5))
                )
        seen += 1
    return pixels
