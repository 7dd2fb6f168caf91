// All that is known of the chosen fire, detection, site, photo, asset or spot.
import { dangerAt, dangerDay, dangerDays } from "./danger.js";
import {
  assets,
  DAY,
  data,
  detectionId,
  detections,
  fires,
  lacksHistory,
  overpasses,
  rowsOf,
  sites,
} from "./data.js";
import { decisionControls } from "./decisions.js";
import { badge, button, copy, element, figure } from "./dom.js";
import { fireRow, openFire, openSite, reasonText, severityBadge } from "./rows.js";
import { areaBy, asItWas, fireAt, situation } from "./situation.js";
import { address } from "./state.js";
import { FIRE_LOOKS } from "./symbols.js";
import * as words from "./words.js";

const DAYS_CHARTED = 14;
const LOOKS_CHARTED = 16;
const TOWNS_SHOWN = 5;
const NO_HISTORY =
  "No history of this place is stored, so a plant that the atlas lacks would look like a fire.";

const heading = (text) =>
  element("h2", { id: "detail-title", tabIndex: -1 }, words.capitalized(text));
const caution = (text) => element("p", { className: "caution" }, text);
const percent = (probability) => `${Math.round(100 * probability)}%`;
const dateText = (day) => words.dayText(words.minuteOf(day));

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return element(
    "dl",
    {},
    ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

function placeFacts(place, id) {
  const day = dangerDay();
  const danger = day ? { [`Danger, ${dateText(day)}`]: dangerAt(place, day) } : {};
  return { ...danger, Coordinates: words.coordinates(place), Id: id };
}

function sharing(place, id) {
  const buttons = [
    button("Copy link", () => copy(address()), { id: "copy-link" }),
    button("Copy coordinates", () => copy(words.coordinates(place)), { id: "copy-coordinates" }),
    id && button("Copy id", () => copy(id), { id: "copy-id" }),
  ];
  return element("div", { className: "buttons" }, ...buttons);
}

// Each bar has a pale part and a strong one, as shares of the whole width.
function bars(title, rows, className = "bars") {
  const part = (share) => element("i", { style: `width: ${100 * share}%` });
  const row = ({ label, pale, strong, text }) =>
    element(
      "li",
      {},
      element("span", {}, label),
      element("span", { className: "bar" }, part(pale), part(strong)),
      element("span", {}, text),
    );
  return [element("h3", {}, title), element("ul", { className }, ...rows.map(row))];
}

function growthByDay(fire) {
  const lastDay = Math.floor(fire.seen / DAY);
  const firstDay = Math.max(
    Math.floor(fires.first_seen[fire.row] / DAY),
    lastDay - DAYS_CHARTED + 1,
  );
  const rows = [];
  for (let day = firstDay; day <= lastDay; day++) {
    const before = areaBy(fire.row, day * DAY - 1);
    const after = day === lastDay ? fire.area : areaBy(fire.row, (day + 1) * DAY - 1);
    const growth = Math.max(0, after - before);
    const text = `+${words.areaText(growth).replace(" km²", "")} → ${words.areaText(after)}`;
    rows.push({
      label: words.dayText(day * DAY),
      pale: before / fire.area,
      strong: growth / fire.area,
      text,
    });
  }
  return bars("Growth by day (UTC)", rows);
}

// Scans give the power between overpasses, on a scale of their own.
function powerThroughTime({ row }, minute) {
  const seen = (table, rows, by) =>
    rows.map((each) => ({ minute: table.minute[each], frp: table.frp[each], by }));
  const ofFire = (table) => rowsOf(table.fire).filter((each) => table.fire[each] === row);
  const looks = [
    ...seen(overpasses, ofFire(overpasses), "overpass"),
    ...seen(data.scans, ofFire(data.scans), "scans"),
  ]
    .filter((look) => look.minute <= minute)
    .sort((a, b) => a.minute - b.minute)
    .slice(-LOOKS_CHARTED);
  if (!looks.length) return [];
  const most = Math.max(1, ...looks.map((look) => look.frp));
  const rows = looks.map(({ minute, frp, by }) => ({
    label: `${words.dayText(minute)} ${new Date(minute * 6e4).toISOString().slice(11, 16)}`,
    pale: by === "scans" ? frp / most : 0,
    strong: by === "scans" ? 0 : frp / most,
    text: words.megawatts(frp),
  }));
  const key = looks.some((look) => look.by === "scans") ? ", pale for an hour's scans" : "";
  return bars(`Power (UTC${key})`, rows, "bars timed");
}

function provisionalDetail(fire, place) {
  const { row } = fire;
  const zone = fires.time_zone[row];
  return [
    heading(fires.place[row]),
    badge(FIRE_LOOKS.provisional.label),
    severityBadge(fire),
    caution(
      "Only a geostationary satellite has seen this heat. It may be no fire, and its place may be a few kilometres out.",
    ),
    fire.kind === "unknown" &&
      caution("The scans no longer show it, but they can miss a small fire."),
    facts({
      "Towns near": fires.towns[row].split("; ").slice(0, TOWNS_SHOWN).join("; "),
      "Assets near": fires.assets[row],
      "Last seen": words.localTime(fire.seen, zone),
      "First seen": words.localTime(fires.first_seen[row], zone),
      "Your areas": fires.areas[row],
      Country: fires.country[row],
      ...placeFacts(place, fires.id[row]),
    }),
    ...powerThroughTime(fire, situation().minute),
    sharing(place, fires.id[row]),
  ];
}

function burnt(row) {
  const [best, low, high] = [fires.burnt_km2, fires.burnt_low_km2, fires.burnt_high_km2].map(
    (column) => words.areaText(column[row]),
  );
  const source = fires.burnt_source[row] === "estimate" ? "estimated" : "mapped by Sentinel-2";
  return `${best} (${low.replace(" km²", "")} to ${high}), ${source}`;
}

function movement(fire) {
  const [direction, speed] = [asItWas(fire, "direction"), asItWas(fire, "speed_km_a_day")];
  if (Number.isFinite(direction)) return `${words.compass(direction)}, ${speed} km a day`;
  return speed === 0 ? "staying in place" : "";
}

function windFacts(row) {
  if (!Number.isFinite(fires.wind_from[row])) return {};
  const gusts = Number.isFinite(fires.gust_kmh[row]) ? `, gusts ${fires.gust_kmh[row]}` : "";
  const shiftsAt = fires.shift_at[row];
  return {
    Wind: `from the ${words.compass(fires.wind_from[row])} at ${fires.wind_kmh[row]} km/h${gusts}`,
    Humidity: Number.isFinite(fires.humidity[row]) && `${fires.humidity[row]}%`,
    Downwind: fires.downwind[row],
    "Wind shifts":
      Number.isFinite(shiftsAt) &&
      `${words.localTime(shiftsAt, fires.time_zone[row])}, to come from the ${words.compass(fires.shift_from[row])}`,
    "Downwind then": fires.downwind_then[row],
  };
}

const WHY_UNKNOWN = {
  not_watched: "Not watched: satellite data is missing since it was last seen.",
  still_hot: "The heat there is now taken for a plant, or for another fire.",
  beyond_region: "It reached the edge of your region, and nothing is watched beyond.",
};

function fireDetail({ row, place: now }) {
  const fire = fireAt(row, situation().minute);
  const [id, zone] = [fires.id[row], fires.time_zone[row]];
  const firstSeen = words.localTime(fires.first_seen[row], zone);
  if (!fire)
    return [
      heading(fires.place[row]),
      caution(`Not yet seen at this time. It was first seen on ${firstSeen}.`),
    ];
  if (fires.provisional[row]) return provisionalDetail(fire, now);
  const place = { longitude: asItWas(fire, "longitude"), latitude: asItWas(fire, "latitude") };
  const firstPixel = detections.fire.indexOf(row);
  const figures = [
    figure(words.areaText(fire.area), "area"),
    figure(`+${words.areaText(fire.growth)}`, "in 24 hours"),
    figure(words.megawatts(fire.frp), "last overpass"),
  ];
  return [
    heading(asItWas(fire, "place")),
    badge(FIRE_LOOKS[fire.kind].label, fire.kind === "burning" ? "hot" : ""),
    severityBadge(fire),
    fire.isNew && badge("new", "new"),
    fires.confirmed[row] && badge("confirmed by a photo"),
    element("div", { className: "figures" }, ...figures),
    fires.review[row] &&
      caution(
        `Unsure: most of its detections are in doubt. Their mean probability of a fire is ${percent(fires.p_fire[row])}.`,
      ),
    firstPixel >= 0 && lacksHistory(firstPixel) && caution(NO_HISTORY),
    fire.kind === "unknown" && caution(WHY_UNKNOWN[fires.status[row]]),
    fire.kind === "ended" &&
      element("p", {}, "Cloud and smoke can hide a fire: not seen is not out."),
    facts({
      Burnt: fire.isWhole && burnt(row),
      "Towns near": asItWas(fire, "towns").split("; ").slice(0, TOWNS_SHOWN).join("; "),
      ...(situation().isLatest ? windFacts(row) : {}),
      Moving: fire.kind === "burning" && movement(fire),
      "Assets near": asItWas(fire, "assets"),
      "Last seen": words.localTime(fire.seen, zone),
      "First seen": firstSeen,
      "Land cover": fires.fuel[row] || fires.land_cover[row],
      Strongest:
        fire.isWhole &&
        `${words.megawatts(fires.peak_frp[row])}, of ${words.counted(fires.detections[row], "detection")}`,
      "Your areas": fires.areas[row],
      Country: fires.country[row],
      ...placeFacts(place, id),
    }),
    ...growthByDay(fire),
    ...powerThroughTime(fire, situation().minute),
    element(
      "p",
      {},
      element(
        "small",
        {},
        "The area is that of satellite pixels. Less than that has usually burnt.",
      ),
    ),
    sharing(place, id),
    ...decisionControls(id),
  ];
}

function doubt(row) {
  const probability = detections.p_fire[row];
  if (probability >= 0.2 && probability <= 0.8)
    return `the model is unsure, at ${percent(probability)} for a fire`;
  if (detections.class[row] === "vegetation_fire")
    return "it looks like a fire, at a place where other heat is likely";
  return "it is taken for other heat, but a fire can't be ruled out here";
}

function detectionDetail({ row, place }) {
  const [id, fire, site] = [detectionId(row), detections.fire[row], sites[detections.site[row]]];
  return [
    heading(`Detection ${words.placeText(place)}`),
    badge(words.CLASS_NAMES[detections.class[row]]),
    detections.review[row] && caution(`To review: ${doubt(row)}.`),
    lacksHistory(row) && caution(NO_HISTORY),
    facts({
      Reason: reasonText(row),
      "Chance of fire": percent(detections.p_fire[row]),
      Seen: `${words.utc(detections.minute[row])}, by ${detections.satellite[row]}`,
      Power: words.megawatts(detections.frp[row]),
      ...placeFacts(place, id),
    }),
    fire >= 0 && button("Open its fire", () => openFire(fire)),
    site && button(`Open its site: ${words.siteName(site)}`, () => openSite(site)),
    ...decisionControls(id),
    sharing(place, id),
  ];
}

function siteDetail({ place: site }) {
  const thisMonth = new Date(data.now * 6e4).getUTCMonth();
  const months = site.history.split(",").map((days, index) => ({
    label: words.monthName(thisMonth - 11 + index),
    pale: 0,
    strong: days / 31,
    text: words.counted(Number(days), "day"),
  }));
  return [
    heading(`${words.siteName(site)}, ${site.place}`),
    badge(words.SITE_NAMES[site.kind]),
    facts({
      "Hot on": `${words.counted(site.hot_days, "day")} of the past year, in the stored detections`,
      "Usual power": words.megawatts(site.usual_frp),
      "Last seen": words.utc(words.minuteOf(site.last_seen)),
      ...placeFacts(site, site.id),
    }),
    ...bars("Hot days by month", months),
    sharing(site, site.id),
  ];
}

function photoDetail({ place: photo }) {
  return [
    heading(
      `${photo.class === "fire" ? "Photo of a fire" : "Photo with no fire"}, ${words.placeText(photo)}`,
    ),
    photo.thumbnail && element("img", { src: photo.thumbnail, alt: photo.path }),
    facts({
      File: photo.seconds === null ? photo.path : `${photo.path} at ${Math.round(photo.seconds)} s`,
      Taken: photo.acquired_at ? words.utc(words.minuteOf(photo.acquired_at)) : "time unknown",
      "Chance of fire": percent(photo.p_fire),
      ...placeFacts(photo),
    }),
    sharing(photo),
  ];
}

function assetDetail({ row, place }) {
  const { visible, minute } = situation();
  const near = visible.filter((fire) =>
    `; ${asItWas(fire, "assets")}`.includes(`; ${assets.name[row]} (`),
  );
  return [
    heading(assets.name[row]),
    badge("your asset"),
    facts({ Kind: assets.kind[row], Place: words.placeText(place), ...placeFacts(place) }),
    element("h3", {}, "Fires that have it among their three nearest assets"),
    near.length
      ? element("ul", {}, ...near.map((fire) => element("li", {}, fireRow(fire, minute))))
      : element("p", {}, "None of those shown."),
    sharing(place),
  ];
}

function spotDetail({ place }) {
  const forecast = Object.fromEntries(
    dangerDays.map((day) => [dateText(day), dangerAt(place, day)]),
  );
  const hasForecast = Object.values(forecast).some(Boolean);
  return [
    heading(words.placeText(place)),
    facts(placeFacts(place)),
    ...(hasForecast ? [element("h3", {}, "Fire danger by day"), facts(forecast)] : []),
    sharing(place),
  ];
}

const DETAILS = {
  fire: fireDetail,
  detection: detectionDetail,
  site: siteDetail,
  photo: photoDetail,
  asset: assetDetail,
  spot: spotDetail,
};

export function detailOf(item) {
  if (item.place) return DETAILS[item.kind](item).filter(Boolean);
  return [
    heading("Not on this page"),
    element(
      "p",
      {},
      `This page has no ${item.kind} ${item.id}. It may be older, or of another region.`,
    ),
  ];
}
