"""Judge what recipients heard against what burnt. It imports nothing of firesift."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from tests.simulation.world import DAY, HOUR, PIXEL_KM2, RECIPIENTS, VIIRS, overpasses

SEVERITIES = ["info", "warning", "critical"]
LARGE_KM2, LARGE_MEGAWATTS = 1, 300
_ID = r"\d{8}-[0-9a-f]{8}"
_STATUSES = {
    "no longer seen": "no_longer_seen",
    "not watched": "not_watched",
    "still hot": "still_hot",
    "may have left your region": "beyond_region",
    "withdrawn": "dismissed",
}
_ENDS = "no_longer_seen", "dismissed"


@dataclass(frozen=True)
class Held:
    """A fire in firesift's record, after a run."""

    ids: list[str]
    status: str
    longitude: float
    latitude: float


@dataclass(frozen=True)
class Statement:
    id: str
    status: str
    # None if the message doesn't say.
    severity: str | None
    run: int
    # How much there was to know of the fire when this was said.
    knowledge: tuple = ()


@dataclass
class Heard:
    named: list[Statement] = field(default_factory=list)
    # The pixels of the fires that were only counted, with their severity then.
    counted: dict = field(default_factory=dict)
    # The last run in which a send could not be confirmed or recorded.
    in_doubt_at: int = -1


def km_between(one, other):
    east = (one[0] - other[0]) * math.cos(math.radians(one[1]))
    return 111.2 * math.hypot(east, one[1] - other[1])


def _place(pixel):
    return pixel.longitude, pixel.latitude


def fires_among(pixels):
    """By the manual's rule: within 2 km and three days. The season draws no case at the limit."""
    fires = []
    for pixel in sorted(pixels, key=lambda pixel: pixel.at):
        joined, apart = {pixel}, []
        for fire in fires:
            recent = (each for each in fire if (pixel.at.date() - each.at.date()).days <= 3)
            if any(km_between(_place(pixel), _place(each)) <= 1.8 for each in recent):
                joined |= fire
            else:
                apart.append(fire)
        fires = [*apart, frozenset(joined)]
    return fires


class Oracle:
    def __init__(self, season):
        self._season, self._number = season, -1
        self._heard, self._places = defaultdict(Heard), {}
        # What firesift surely has, and what it may have.
        self._arrived, self._served = set(), set()
        self._viirs_passes, self._dismissed, self._decisions = set(), set(), 0
        self.tally = defaultdict(int)

    def begin(self, run):
        self._run, self._number = run, self._number + 1
        self._counts, self.violations = defaultdict(int), []

    def fetched(self):
        """FIRMS is about to be asked."""
        run, self._fresh = self._run, set()
        for pixel in self._season.pixels:
            if (
                pixel.arrives <= run.at
                and pixel.is_in_region
                and pixel.satellite not in run.failing
            ):
                self._served.add(pixel)
                if pixel.satellite not in run.unreadable and run.at - pixel.at < 5 * DAY:
                    self._fresh.add(pixel)
        for at, satellite in overpasses(self._season.deaths, run.at):
            if satellite in VIIRS and satellite not in run.failing:
                self._viirs_passes.add(at)

    def decided(self, dismissed):
        """`dismissed` has the time and place of each detection that now stands dismissed."""
        self._decisions += 1
        self._dismissed = {p for p in self._season.pixels if (p.at, *_place(p)) in dismissed}

    def learn_places(self, held):
        for fire in held:
            for name in fire.ids:
                self._places.setdefault(name, (fire.longitude, fire.latitude))

    def hear(self, recipient, body, is_received):
        for name, status, severity, place in self._read(recipient, json.loads(body), is_received):
            if place:
                self._places.setdefault(name, place)
            if is_received:
                self._hear(recipient, name, status, severity)
            elif status in _ENDS:
                self._heard[recipient].in_doubt_at = self._number

    def _read(self, recipient, sent, is_received):
        for feature in sent.get("features", []):
            fire = feature["properties"]
            yield (
                fire["id"],
                fire["status"],
                fire["severity"],
                (fire["longitude"], fire["latitude"]),
            )
        if "title" not in sent or sent["title"].startswith("firesift"):
            return
        if single := re.search(f"^Fire ({_ID})$", sent["message"], re.MULTILINE):
            texts = [(single[1], f"{sent['title']}\n{sent['message']}")]
        else:
            lines = re.findall(rf"^- (.*\(({_ID})\).*)", sent["message"], re.MULTILINE)
            texts = [(name, line) for line, name in lines]
            rest = re.search(r"^(?:and )?(\d+) (?:more|on the map)", sent["message"], re.MULTILINE)
            self._counts[recipient] += int(rest[1]) if rest and is_received else 0
        for name, text in texts:
            head = text.partition(":")[0].lower()
            said = (
                s
                for words, s in _STATUSES.items()
                if head == words or f"now {words}" in text.lower()
            )
            link = re.search(r"mlat=([-\d.]+)&mlon=([-\d.]+)", text)
            place = (float(link[2]), float(link[1])) if link else None
            yield name, next(said, "burning"), head if head in SEVERITIES else None, place

    def _fire_of(self, name, fires):
        """An id starts with the day of one of its fire's pixels."""
        day, place = datetime.strptime(name[:8], "%Y%m%d").date(), self._places.get(name)  # noqa: DTZ007
        of_day = [
            (km_between(place, _place(p)), n)
            for n, f in enumerate(fires)
            for p in f
            if place and p.at.date() == day
        ]
        return fires[min(of_day)[1]] if of_day and min(of_day)[0] < 10 else None

    def _about(self, recipient, fire, fires):
        return [s for s in self._heard[recipient].named if self._fire_of(s.id, fires) == fire]

    def _hear(self, recipient, name, status, severity):
        heard, fires = self._heard[recipient], fires_among(p for p in self._served if p.is_fire)
        fire = self._fire_of(name, fires)
        knowledge = (
            len((fire or set()) & (self._arrived | self._fresh)),
            len(fire or ()),
            self._decisions,
        )
        said = Statement(name, status, severity, self._number, knowledge)
        earlier = self._about(recipient, fire, fires) if fire else []
        self.tally[status] += 1
        if status == "no_longer_seen":
            self._check_evidence(recipient, said, fire)
        # A fire that began and ended between two runs is news, and one message says both.
        is_first_word = severity is not None and status != "dismissed"
        may_know = earlier or heard.in_doubt_at >= 0 or self._is_counted(heard, fire or ())
        if status in _ENDS and not (may_know or is_first_word):
            self._fail(3, recipient, f"heard of the end of {name}, and never of the fire")
        last = next((s for s in reversed(earlier) if s.id == name), None)
        if (
            last
            and last.run > heard.in_doubt_at
            and (last.status, last.knowledge) == (status, knowledge)
        ):
            self._fail(4, recipient, f"heard twice that {name} is {status}")
        heard.named.append(said)

    def _check_evidence(self, recipient, said, fire):
        known = self._arrived | self._fresh
        near = [p for p in known if any(km_between(_place(p), _place(q)) < 0.5 for q in fire)]
        own_end = max((p.at for p in fire & known), default=min(p.at for p in fire))
        # Heat of much later days is another fire's, and has its own news.
        last = max([own_end, *(p.at for p in near if p.at - own_end < 4 * DAY)])
        rounds = {(at - last) // (6 * HOUR) for at in self._viirs_passes if at > last + 3 * HOUR}
        if self._run.at - last < 45 * HOUR or len(rounds) < 3:
            self._fail(3, recipient, f"got an all-clear of {said.id} with no evidence")
        outside = (p for p in self._season.pixels if not p.is_in_region)
        if any(km_between(_place(p), _place(q)) < 1 for p in outside for q in fire):
            self._fail(3, recipient, f"got an all-clear of {said.id}, which left the region")

    def end(self, held, was_killed):
        """Gives what is wrong after this run."""
        run = self._run
        known = self._arrived | (set() if was_killed else self._fresh)
        if not (was_killed or run.is_disk_full):
            self._arrived = known
        for recipient, heard in ((name, self._heard[name]) for name in RECIPIENTS):
            if was_killed or run.is_disk_full:
                heard.in_doubt_at = self._number
            if not was_killed and run.trouble.get(recipient) != "down":
                self._check_told(recipient, known)
                if not run.is_disk_full and recipient not in run.trouble:
                    self._check_last_word(recipient, held)
        return self.violations

    def _severity(self, fire):
        """The least that it can be, by the manual's rules."""
        power = defaultdict(float)
        for pixel in fire:
            power[pixel.at] += pixel.megawatts
        km2, is_fierce = (
            PIXEL_KM2 * len(set(map(_place, fire))),
            max(power.values()) >= LARGE_MEGAWATTS,
        )
        is_near = any(km_between(a, _place(p)) < 2 for a in self._season.assets for p in fire)
        if km2 > 5.1 * LARGE_KM2 or is_near:
            return "critical"
        return "warning" if km2 > 1.1 * LARGE_KM2 or is_fierce else "info"

    def _is_counted(self, heard, fire, severity="info"):
        ranks = (SEVERITIES.index(heard.counted[p]) for p in fire if p in heard.counted)
        return max(ranks, default=-1) >= SEVERITIES.index(severity)

    def _check_told(self, recipient, known):
        heard, fires = self._heard[recipient], fires_among(p for p in self._served if p.is_fire)
        for fire in fires_among(p for p in known if p.is_fire):
            severity = self._severity(fire)
            is_recent = self._run.at - max(p.at for p in fire) < 3 * DAY - HOUR
            concerns = SEVERITIES.index(severity) >= SEVERITIES.index(RECIPIENTS[recipient])
            if not (is_recent and concerns) or fire & self._dismissed:
                continue
            self.tally[f"{severity} fires checked"] += 1
            whole = next(each for each in fires if fire <= each)
            told = [s.severity or "info" for s in self._about(recipient, whole, fires)]
            if max(map(SEVERITIES.index, told), default=-1) >= SEVERITIES.index(severity):
                continue
            is_cramped = recipient in self._run.trouble
            if self._counts[recipient] and (is_cramped or severity == "info"):
                self._counts[recipient] -= 1
                heard.counted |= dict.fromkeys(fire, severity)
            elif not (
                (is_cramped or severity == "info") and self._is_counted(heard, fire, severity)
            ):
                place = _place(min(fire, key=lambda pixel: pixel.at))
                self._fail(1, recipient, f"has not heard that the fire at {place} is {severity}")

    def _check_last_word(self, recipient, held):
        for fire in held:
            said = [s for s in self._heard[recipient].named if s.id in fire.ids]
            if not said or said[-1].status == fire.status:
                continue
            # That a small fire was seen stays true when it goes out.
            is_small = all(each.severity in ("info", None) for each in said)
            if not (is_small and said[-1].status == "burning" and fire.status != "dismissed"):
                problem = (
                    f"last heard that {fire.ids[0]} is {said[-1].status}, but it is {fire.status}"
                )
                self._fail(2, recipient, problem)

    def _fail(self, rule, recipient, problem):
        when = f"Run {self._number} at {self._run.at:%m-%d %H:%M}"
        self.violations.append(f"{when}, rule {rule}: {recipient} {problem}")
