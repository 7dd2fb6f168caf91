// The fires and detections at the chosen time, under the chosen filters.
// Kinds, order and totals follow outputs/reports/situation.py.
import { DAY, data, detections, fires, limits, overpasses, rowsOf } from "./data.js";
import { isShown, state } from "./state.js";
import { minuteOf } from "./words.js";

// Over a continent one overpass follows another with no pause.
const LONGEST_STEP_MINUTES = 45;
const SCAN_IS_CURRENT_MINUTES = 180;
const SEVERITIES = ["info", "warning", "critical"];

function overpassSteps() {
  const found = [];
  for (const minute of detections.minute) {
    const last = found.at(-1);
    if (
      last &&
      minute - last.minute <= limits.overpassMinutes &&
      minute - last.start <= LONGEST_STEP_MINUTES
    ) {
      last.minute = minute;
      last.detections++;
    } else {
      found.push({ start: minute, minute, detections: 1 });
    }
  }
  if (!found.length || found.at(-1).minute < data.now)
    found.push({ minute: data.now, detections: 0 });
  return found;
}

// The times that the slider stops at: the end of each overpass, and last the page's own.
export const steps = overpassSteps();

export function chosenStep() {
  const minute = minuteOf(state.time);
  if (Number.isNaN(minute)) return steps.length - 1;
  return Math.max(
    0,
    steps.findLastIndex((step) => step.minute <= minute),
  );
}

// The fire's last overpass by then, or -1.
export function overpassBy(fire, minute) {
  let row = fires.firstOverpass[fire + 1] - 1;
  while (row >= fires.firstOverpass[fire] && overpasses.minute[row] > minute) row--;
  return row >= fires.firstOverpass[fire] ? row : -1;
}

export function areaBy(fire, minute) {
  if (fires.last_seen[fire] <= minute) return fires.area_km2[fire];
  return overpasses.area_km2[overpassBy(fire, minute)] ?? 0;
}

// By fire, the power of its latest hour of scans.
const currentScans = new Map(
  rowsOf(data.scans.fire)
    .filter((row) => data.scans.minute[row] > data.now - SCAN_IS_CURRENT_MINUTES)
    .map((row) => [data.scans.fire[row], data.scans.frp[row]]),
);

// A column of the fires, as it was at that fire's time.
export function asItWas({ row, overpass }, name) {
  const isText = typeof fires[name][row] === "string";
  const isKept = overpass >= 0 && (!isText || overpasses.place[overpass]);
  return isKept ? overpasses[name][overpass] : fires[name][row];
}

// It has no area, and its figures are those of its last scan.
function provisionalAt(row, minute) {
  if (minute < data.now && fires.first_seen[row] > minute) return null;
  return {
    row,
    kind: fires.last_seen[row] > minute - SCAN_IS_CURRENT_MINUTES ? "provisional" : "unknown",
    area: 0,
    growth: 0,
    frp: fires.frp[row],
    scanned: 0,
    seen: Math.min(fires.last_seen[row], minute),
    isNew: fires.first_seen[row] > minute - DAY,
    rank: SEVERITIES.indexOf(fires.severity[row]),
    isWhole: true,
    overpass: -1,
  };
}

// Null before it was seen. At the page's own time, the figures are the layer's.
export function fireAt(row, minute) {
  const isLatest = minute >= data.now;
  const isWhole = isLatest || fires.last_seen[row] <= minute;
  if (fires.provisional[row]) return provisionalAt(row, minute);
  const overpass = isWhole ? -1 : overpassBy(row, minute);
  if (!isWhole && overpass < 0) return null;
  const area = isWhole ? fires.area_km2[row] : overpasses.area_km2[overpass];
  const frp = isWhole ? fires.frp[row] : overpasses.frp[overpass];
  const seen = isWhole ? fires.last_seen[row] : overpasses.minute[overpass];
  const growth = isLatest ? fires.growth_km2[row] : Math.max(0, area - areaBy(row, minute - DAY));
  // Looking back, a fire has its later status only once the evidence for that could be in.
  const isSettled = isLatest || (isWhole && seen < minute - 60 * limits.unseenHours);
  const status = isSettled ? fires.status[row] : "burning";
  const rank = SEVERITIES.indexOf(fires.severity[row]);
  let kind = "burning";
  if (fires.status[row] === "dismissed") kind = "dismissed";
  else if (status === "no_longer_seen") kind = "ended";
  else if (status !== "burning") kind = "unknown";
  else if (fires.agricultural[row] && rank === 0) kind = "field";
  const isNew = fires.first_seen[row] > minute - DAY;
  const scanned = isLatest ? (currentScans.get(row) ?? 0) : 0;
  return { row, kind, area, growth, frp, scanned, seen, isNew, rank, isWhole, overpass };
}

const worstFirst = (a, b) =>
  b.rank - a.rank ||
  b.scanned - a.scanned ||
  b.area + b.growth - (a.area + a.growth) ||
  b.frp - a.frp;
const largestFirst = (a, b) => b.area - a.area;

function work(minute) {
  const byKind = { burning: [], provisional: [], unknown: [], field: [], ended: [], dismissed: [] };
  const isHidden = new Uint8Array(fires.id.length);
  const shownKinds = new Set(Object.keys(byKind).filter(isShown));
  const least = Number(state.least) || 0;
  for (let row = 0; row < fires.id.length; row++) {
    const fire = fireAt(row, minute);
    if (!fire) continue;
    const isWanted =
      fire.area >= least &&
      (!state.area || `; ${fires.areas[row]}; `.includes(`; ${state.area}; `));
    if (isWanted) byKind[fire.kind].push(fire);
    isHidden[row] = !isWanted || !shownKinds.has(fire.kind);
  }
  for (const [kind, list] of Object.entries(byKind))
    list.sort(kind === "burning" || kind === "provisional" ? worstFirst : largestFirst);

  const from = state.span === "all" ? Number.NEGATIVE_INFINITY : minute - DAY;
  const shownClasses = new Set(Object.keys(data.looks).filter(isShown));
  const pixels = [];
  const doubtful = [];
  for (let row = 0; row < detections.minute.length && detections.minute[row] <= minute; row++) {
    const fire = detections.fire[row];
    if (detections.review[row]) doubtful.push(row);
    if (detections.minute[row] <= from || (fire >= 0 && isHidden[fire])) continue;
    if (shownClasses.has(detections.class[row])) pixels.push(row);
  }
  const visible = [...shownKinds].flatMap((kind) => byKind[kind]);
  return {
    minute,
    isLatest: minute >= data.now,
    byKind,
    visible,
    pixels,
    doubtful: doubtful.reverse(),
  };
}

let latest = {};
export function situation() {
  const key = JSON.stringify([state.time, state.span, state.hide, state.least, state.area]);
  if (latest.key !== key) latest = { key, ...work(steps[chosenStep()].minute) };
  return latest;
}
