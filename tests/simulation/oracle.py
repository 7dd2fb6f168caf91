"""Judge what recipients heard against what burnt. It imports nothing of firesift."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from tests.simulation.world import (
    DAY,
    HOUR,
    PIXEL_KM2,
    RECIPIENTS,
    STEP_EAST,
    STEP_NORTH,
    UNSEEN_PLACE,
    VIIRS,
    overpasses,
)

SEVERITIES = ["info", "warning", "critical"]
LARGE_KM2, LARGE_MEGAWATTS = 1, 300
_ID = r"\d{8}-[0-9a-f]{8}"
_STATUSES = {
    "no longer seen": "no_longer_seen",
    "not watched": "not_watched",
    "still hot": "still_hot",
    "may have left your region": "beyond_region",
    "withdrawn": "dismissed",
    "not confirmed": "not_confirmed",
}
_ENDS = "no_longer_seen", "dismissed"


@dataclass(frozen=True)
class Held:
    """A fire in firesift's record, after a run."""

    ids: list[str]
    status: str
    longitude: float
    latitude: float
    last_seen: object


@dataclass(frozen=True)
class Statement:
    id: str
    status: str
    # None if the message doesn't say.
    severity: str | None
    text: str
    run: int = 0
    # How much there was to know of the fire when this was said.
    knowledge: tuple = ()

    @property
    def is_of_wind(self):
        return "wind will turn" in self.text or "wind_shift" in self.text

    @property
    def is_provisional(self):
        signs = "nconfirmed", "Not confirmed", '"provisional": true'
        return any(sign in self.text for sign in signs)


@dataclass
class Heard:
    named: list[Statement] = field(default_factory=list)
    provisional: list[Statement] = field(default_factory=list)
    # The pixels of the fires that were only counted, with their severity then.
    counted: dict = field(default_factory=dict)
    # The last run in which a send could not be confirmed or recorded.
    in_doubt_at: int = -1


def km_between(one, other):
    east = (one[0] - other[0]) * math.cos(math.radians(one[1]))
    return 111.2 * math.hypot(east, one[1] - other[1])


def _place(pixel):
    return pixel.longitude, pixel.latitude


def _km_to(fire, place):
    return min(km_between(place, _place(pixel)) for pixel in fire)


def _solar_hour(at):
    return (at.hour + UNSEEN_PLACE[0] / 15) % 24


def _km2(fire):
    return PIXEL_KM2 * len(set(map(_place, fire)))


def _power(fire, place=None, km=0):
    """The most in one overpass: of the whole fire, or within `km` of a place."""
    power = defaultdict(float)
    for pixel in fire:
        if place is None or km_between(place, _place(pixel)) <= km:
            power[pixel.at] += pixel.megawatts
    return max(power.values(), default=0)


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
        # The ids whose place is only that of a scan, which can lie nearer to another fire.
        self._roughly_placed = set()
        # What firesift surely has, and what it may have.
        self._arrived, self._served = set(), set()
        # The scans that firesift may have, and those that it surely has.
        self._scans, self._sure_scans = set(), set()
        self._viirs_passes, self._dismissed, self._decisions = set(), set(), 0
        self.tally, self._runs_on_a_full_disk = defaultdict(int), set()

    def begin(self, run):
        self._run, self._number = run, self._number + 1
        self._counts, self.violations = defaultdict(int), []
        if run.is_disk_full:
            self._runs_on_a_full_disk.add(self._number)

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
        self._new_scans = {
            scan
            for scan in self._season.scans
            if timedelta(0) <= run.at - scan.at < 2 * HOUR and not run.are_scans_down
        }
        self._scans |= self._new_scans
        for at, satellite in overpasses(self._season.deaths, run.at):
            if satellite in VIIRS and satellite not in run.failing:
                self._viirs_passes.add(at)

    def decided(self, dismissed):
        """`dismissed` has the time and place of each detection that now stands dismissed."""
        self._decisions += 1
        self._dismissed = {p for p in self._season.pixels if (p.at, *_place(p)) in dismissed}

    def learn_places(self, held):
        for fire in held:
            if fire.ids[0] in self._roughly_placed:
                self._roughly_placed.remove(fire.ids[0])
                del self._places[fire.ids[0]]
            for name in fire.ids:
                self._places.setdefault(name, (fire.longitude, fire.latitude))

    def hear(self, recipient, body, is_received):
        sent = json.loads(body)
        statements = list(self._in_post(sent) if "features" in sent else self._in_message(sent))
        for said, place in statements:
            if place and said.is_provisional and said.id not in self._places:
                self._roughly_placed.add(said.id)
            if place:
                self._places.setdefault(said.id, place)
            if is_received:
                self._hear(recipient, said)
            elif said.status in _ENDS:
                self._heard[recipient].in_doubt_at = self._number
        rest = re.search(
            r"^(?:and )?(\d+) (?:more|on the map)", sent.get("message", ""), re.MULTILINE
        )
        if rest and is_received:
            self._counts[recipient] += int(rest[1])

    def _in_post(self, sent):
        for fire in (feature["properties"] for feature in sent["features"]):
            said = Statement(fire["id"], fire["status"], fire["severity"], json.dumps(fire))
            yield said, (fire["longitude"], fire["latitude"])

    def _in_message(self, sent):
        if single := re.search(f"^Fire ({_ID})$", sent["message"], re.MULTILINE):
            texts = [(f"{sent['title']}\n{sent['message']}", single[1])]
        else:
            texts = re.findall(rf"^- (.*\(({_ID})\).*)", sent["message"], re.MULTILINE)
        for text, name in texts:
            head = text.partition(":")[0].lower()
            status = "burning"
            for words, each in _STATUSES.items():
                if head == words or f"now {words}" in text.lower():
                    status = each
            link = re.search(r"mlat=([-\d.]+)&mlon=([-\d.]+)", text)
            said = Statement(name, status, head if head in SEVERITIES else None, text)
            yield said, link and (float(link[2]), float(link[1]))

    def _fire_of(self, name, fires):
        """An id starts with the day of one of its fire's pixels, or of a scan of it."""
        place = self._places[name]
        near = sorted((f for f in fires if _km_to(f, place) < 12), key=lambda f: _km_to(f, place))
        born = datetime.strptime(name[:8], "%Y%m%d").date()  # noqa: DTZ007
        for days_later in (0, 1, -1, 2, 3, 4) if self._scans else (0,):
            for fire in near:
                if any(pixel.at.date() == born + days_later * DAY for pixel in fire):
                    return fire
        raise AssertionError(f"No fire burnt where {name} is said to be")

    def _about(self, recipient, fire, fires):
        return [s for s in self._heard[recipient].named if self._fire_of(s.id, fires) == fire]

    def _hear(self, recipient, said):
        heard, fires = self._heard[recipient], fires_among(p for p in self._served if p.is_fire)
        is_unseen = km_between(self._places[said.id], UNSEEN_PLACE) < 1
        if said.is_provisional or is_unseen:
            self.tally["said of provisional fires"] += 1
            if said.status in _ENDS or not said.is_provisional:
                self._fail(3, recipient, f"heard more of {said.id} than scans can show")
            heard.provisional.append(replace(said, run=self._number))
            return
        raised = [each for each in heard.provisional if each.id == said.id]
        if raised and ": new fire" in said.text and raised[-1].run > heard.in_doubt_at:
            self._fail(4, recipient, f"heard of {said.id} as provisional, and again as new")
        fire = self._fire_of(said.id, fires)
        scans = len(self._scans_of(fire))
        knowledge = len(fire & (self._arrived | self._fresh)), len(fire), self._decisions, scans
        said = replace(said, run=self._number, knowledge=knowledge)
        earlier = self._about(recipient, fire, fires)
        self.tally[f"said {said.status}"] += 1
        if said.status == "no_longer_seen":
            self._check_evidence(recipient, said, fire)
        if said.severity == "critical" and not self._may_be_critical(fire):
            self._fail(1, recipient, f"heard that {said.id} is critical, and it never was")
        # A fire that began and ended between two runs is news, and one message says both.
        is_first_word = said.severity is not None and said.status != "dismissed"
        may_know = (
            earlier or heard.provisional or heard.in_doubt_at >= 0 or self._is_counted(heard, fire)
        )
        if said.status in _ENDS and not (may_know or is_first_word):
            self._fail(3, recipient, f"heard of the end of {said.id}, and never of the fire")
        own = [each for each in earlier if each.id == said.id and each.run > heard.in_doubt_at]
        is_of_wind = said.is_of_wind and not any(each.is_of_wind for each in own[-1:])
        self.tally["said that the wind turns"] += said.is_of_wind
        if (
            own
            and (own[-1].status, own[-1].knowledge) == (said.status, knowledge)
            and not is_of_wind
            # A run tells of the scans after it has told of the overpasses.
            and not (scans and own[-1].run == said.run and own[-1].text != said.text)
        ):
            self._fail(4, recipient, f"heard twice that {said.id} is {said.status}")
        heard.named.append(said)

    def _scans_of(self, fire):
        return {scan for scan in self._scans if _km_to(fire, _place(scan)) < 8}

    def _check_evidence(self, recipient, said, fire):
        last_seen = max(pixel.at for pixel in fire)
        for scan in self._scans_of(fire) & self._sure_scans:
            if (
                _km_to(fire, _place(scan)) < 1
                and self._run.at - 46 * HOUR < scan.at < last_seen + 11 * HOUR
            ):
                self._fail(3, recipient, f"got an all-clear of {said.id}, which scans show")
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
        known = self._arrived | (
            set() if was_killed else set(filter(self._is_surely_read, self._fresh))
        )
        # By the manual, an hour of scans raises a fire at night, or under a high sun.
        sure_scans = {
            s
            for s in self._new_scans
            if not 4 < _solar_hour(run.at) < 11 and not 14 < _solar_hour(run.at) < 21
        }
        if not (was_killed or run.is_disk_full):
            self._arrived = known
            self._sure_scans |= sure_scans
        for recipient, heard in ((name, self._heard[name]) for name in RECIPIENTS):
            if was_killed or run.is_disk_full:
                heard.in_doubt_at = self._number
            if not was_killed and run.trouble.get(recipient) != "down":
                self._check_told(recipient, known)
                if not run.is_disk_full and recipient not in run.trouble:
                    self._check_last_word(recipient, held)
                    is_scanned = any(_place(scan) == UNSEEN_PLACE for scan in sure_scans)
                    places = (self._places[each.id] for each in heard.provisional)
                    has_heard = any(km_between(each, UNSEEN_PLACE) < 1 for each in places)
                    was_counted = any(recipient in each.trouble for each in self._season.runs)
                    if (
                        is_scanned
                        and RECIPIENTS[recipient] == "info"
                        and not (has_heard or was_counted)
                    ):
                        self._fail(1, recipient, "has not heard of a fire that only scans show")
        return self.violations

    def _is_surely_read(self, pixel):
        """With no key, rows that are over a day late wait for the daily read of the week's feed."""
        now = self._run.at
        return self._season.has_key or now - pixel.at < DAY or now - pixel.arrives >= DAY

    def _threatened(self, fire):
        """The towns and assets that the fire is surely a danger to, by the manual's rules."""
        places = self._season.towns | dict(enumerate(self._season.assets))
        return [name for name, place in places.items() if _power(fire, place, 3) >= 101]

    def _severity(self, fire):
        """The least that it can be."""
        if _km2(fire) > 5.1 * LARGE_KM2 or self._threatened(fire):
            return "critical"
        is_near = any(_km_to(fire, asset) < 4 for asset in self._season.assets)
        is_large = _km2(fire) > 1.1 * LARGE_KM2 or _power(fire) >= LARGE_MEGAWATTS
        return "warning" if is_near or is_large else "info"

    def _may_be_critical(self, fire):
        places = [*self._season.towns.values(), *self._season.assets]
        columns, rows = (
            (max(values) - min(values)) / step + 1
            for values, step in zip(
                zip(*map(_place, fire), strict=True), (STEP_EAST, STEP_NORTH), strict=True
            )
        )
        most_km2 = PIXEL_KM2 * columns * rows  # a perimeter fills its gaps
        is_fierce_in_scans = any(scan.megawatts >= 300 for scan in self._scans_of(fire))
        if is_fierce_in_scans and any(_km_to(fire, each) < 6 for each in places):
            return True
        return most_km2 > 4 * LARGE_KM2 or any(_power(fire, each, 6) >= 99 for each in places)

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
            about = self._about(recipient, whole, fires)
            told, text = [each.severity or "info" for each in about], "".join(s.text for s in about)
            towns = [name for name in self._threatened(fire) if name in self._season.towns]
            is_whole = not any(recipient in run.trouble for run in self._season.runs)
            if is_whole and any(name not in text for name in towns):
                self._fail(1, recipient, f"has not heard that a fire threatens {towns}")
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
        if self._counts[recipient]:  # the count may hold late rows that were read early
            heard.counted = dict.fromkeys(self._fresh - known, "info") | heard.counted

    def _check_last_word(self, recipient, held):
        for fire in held:
            said = [s for s in self._heard[recipient].named if s.id in fire.ids]
            if not said or said[-1].status == fire.status:
                continue
            # By the manual, nothing more is said of a fire eleven days after it was last seen.
            if self._run.at - fire.last_seen > 11 * DAY:
                continue
            # What a full disk could not record can't be followed up, so it must be no all-clear.
            if said[-1].run in self._runs_on_a_full_disk and said[-1].status not in _ENDS:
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
