// Draw fires, detections, sites, photos and the user's places, and say which a click means.
import { hasTiles } from "./backdrop.js";
import { chosen } from "./chosen.js";
import { drawDanger } from "./danger.js";
import {
  areas,
  assets,
  DAY,
  detectionId,
  detections,
  fires,
  overpasses,
  photos,
  pointRange,
  sites,
  toX,
  toY,
  unwrapped,
} from "./data.js";
import { Labels } from "./labels.js";
import { asItWas, fireAt, overpassBy, situation } from "./situation.js";
import { isShown, state } from "./state.js";
import {
  AREA_LOOK,
  ASSET_LOOK,
  CLASS_LOOKS,
  drawSymbol,
  fireLook,
  PHOTO_LOOKS,
  siteLook,
} from "./symbols.js";
import { canvasLayer, trace } from "./view.js";
import { areaText, minuteOf, siteName } from "./words.js";

const SCAR_COLOUR = "#3c281e99";
// It sets a burning fire off from the reds of fire danger.
const HALO = { fill: "#12202f", edge: "#fff", shape: "circle", width: 1 };
const WIND_COLOUR = "#0b5cad";
// From this zoom a fire is its perimeter and pixels, and below it a symbol.
const DETAIL_ZOOM = 9;
const PIXEL_METRES = 375;
const EQUATOR_METRES = 40_075_000;
const FIRES_LABELLED = 6;
const CROWD = 1500;
const BURNT = {
  burning: ["#e8501e38", "#b5230d"],
  field: ["#c99a2e44", "#96701a"],
  unknown: ["#8e5bbf33", "#6b3fa0"],
  ended: ["#66717c33", "#66717c"],
  dismissed: ["#66717c11", "#66717c"],
};

// What was last drawn that can be clicked, the uppermost last.
let targets = [];
let perimeters = [];

function drawUserPlaces(pen, frame) {
  if (isShown("areas")) {
    pen.beginPath();
    for (let area = 0; area < areas.name.length; area++) trace(pen, frame, areas.outlines, area);
    Object.assign(pen, { strokeStyle: `${AREA_LOOK.edge}aa`, lineWidth: 1.3 }).stroke();
  }
  if (!isShown("assets")) return;
  pen.beginPath();
  for (let asset = 0; asset < assets.name.length; asset++)
    trace(pen, frame, assets.outlines, asset);
  Object.assign(pen, { strokeStyle: ASSET_LOOK.fill, lineWidth: 1.6 }).stroke();
  for (let asset = 0; asset < assets.name.length; asset++) {
    const [x, y] = [frame.left(assets.x[asset]), frame.top(assets.y[asset])];
    if (frame.holds(x, y)) drawSymbol(pen, ASSET_LOOK, x, y, frame.zoom < DETAIL_ZOOM ? 2.5 : 5);
  }
}

function perimeterPath(frame, lines, shape) {
  const path = new Path2D();
  trace(path, frame, lines, shape);
  return path;
}

// Where it stood at the end of each earlier day.
function drawDailyPerimeters(pen, frame, fire) {
  Object.assign(pen, { strokeStyle: "#7a1a0a99", lineWidth: 0.8, fillStyle: "#5a2a1a18" });
  for (
    let midnight = Math.ceil(fires.first_seen[fire.row] / DAY) * DAY;
    midnight < fire.seen;
    midnight += DAY
  ) {
    const overpass = overpassBy(fire.row, midnight);
    if (overpass < 0) continue;
    const path = perimeterPath(frame, overpasses.perimeters, overpass);
    pen.fill(path, "evenodd");
    pen.stroke(path);
  }
}

function drawPerimeters(pen, frame, shownFires) {
  const kmOnScreen = (frame.scale * 1000) / EQUATOR_METRES;
  for (const fire of shownFires.toReversed()) {
    const size = Math.sqrt(fire.area) * kmOnScreen;
    if (!size || (frame.zoom < DETAIL_ZOOM && size < 8)) continue;
    const [lines, shape] = fire.isWhole
      ? [fires.perimeters, fire.row]
      : [overpasses.perimeters, fire.overpass];
    const [first, end] = pointRange(lines, shape);
    const reach = (10 + 2 * fire.area) * kmOnScreen;
    if (first === end || !frame.holds(frame.left(lines.x[first]), frame.top(lines.y[first]), reach))
      continue;
    const path = perimeterPath(frame, lines, shape);
    const [fillStyle, strokeStyle] = BURNT[fire.kind];
    Object.assign(pen, { fillStyle, strokeStyle, lineWidth: 1.6 });
    pen.fill(path, "evenodd");
    pen.stroke(path);
    if (fire.isWhole && fires.burnt_source[fire.row] === "sentinel-2") {
      pen.fillStyle = SCAR_COLOUR;
      pen.fill(perimeterPath(frame, fires.scars, fire.row), "evenodd");
    }
    perimeters.push({ path, choice: () => ({ fire: fires.id[fire.row] }) });
  }
}

// The newest first, and one to a spot, which keeps 200,000 of them quick.
function drawPixels(pen, frame, { pixels, minute }) {
  const showsSites = isShown("sites");
  const isDetailed = frame.zoom >= DETAIL_ZOOM;
  const radius = Math.max(2.5, Math.min(7, (0.45 * PIXEL_METRES * frame.scale) / EQUATOR_METRES));
  const taken = new Set();
  const drawn = [];
  for (let index = pixels.length - 1; index >= 0; index--) {
    const row = pixels[index];
    const isStoodFor = detections.fire[row] >= 0 || (detections.site[row] >= 0 && showsSites);
    if (!isDetailed && isStoodFor) continue;
    const [x, y] = [frame.left(detections.x[row]), frame.top(detections.y[row])];
    const spot = (x >> 2) * 4096 + (y >> 2);
    if (!frame.holds(x, y) || taken.has(spot)) continue;
    taken.add(spot);
    drawn.push({ row, x, y });
  }
  for (const { row, x, y } of drawn.reverse()) {
    pen.globalAlpha = minute - detections.minute[row] < DAY / 4 ? 1 : 0.4;
    drawSymbol(pen, CLASS_LOOKS[detections.class[row]], x, y, radius);
    const fire = detections.fire[row];
    // A pixel of a fire leads to the fire, and once that is open, to the pixel.
    const choice = () =>
      fire >= 0 && fire !== openFire() ? { fire: fires.id[fire] } : { detection: detectionId(row) };
    targets.push({ x, y, radius, choice });
  }
  pen.globalAlpha = 1;
}

function openFire() {
  const item = chosen();
  if (!item?.place) return -1;
  if (item.kind === "detection") return detections.fire[item.row];
  return item.kind === "fire" ? item.row : -1;
}

function drawFireSymbols(pen, frame, shownFires, labels) {
  const inView = [];
  for (const fire of shownFires) {
    const [x, y] = [frame.left(asItWas(fire, "x")), frame.top(asItWas(fire, "y"))];
    if (frame.holds(x, y)) inView.push({ fire, x, y });
  }
  const isDetailed = frame.zoom >= DETAIL_ZOOM;
  const shrink = inView.length > CROWD ? 0.45 : 1;
  const taken = new Set();
  const drawn = [];
  for (const { fire, x, y } of inView) {
    const spot = (x >> 2) * 4096 + (y >> 2);
    if (taken.has(spot) || (isDetailed && fire.area > 1)) continue;
    taken.add(spot);
    const least = { burning: 4.5, provisional: 7 }[fire.kind] ?? 2.8;
    drawn.push({ fire, x, y, radius: shrink * Math.min(17, least + 1.1 * Math.sqrt(fire.area)) });
  }
  for (const { fire, x, y, radius } of drawn.reverse()) {
    if (frame.zoom >= DETAIL_ZOOM + 1.5 && !fires.provisional[fire.row]) continue;
    if (state.danger && fire.kind === "burning") drawSymbol(pen, HALO, x, y, radius + 2.5);
    drawSymbol(pen, fireLook(fire), x, y, radius);
    targets.push({ x, y, radius, choice: () => ({ fire: fires.id[fire.row] }) });
    if (fire.kind === "burning" && shrink === 1) labels.reserve(x, y, radius);
  }
  const worst = inView
    .filter(({ fire }) => fire.kind === "burning" && fire.area >= 1)
    .slice(0, FIRES_LABELLED);
  for (const { fire, x, y } of isDetailed ? [] : worst) {
    const gap = shrink * Math.min(17, 4.5 + 1.1 * Math.sqrt(fire.area)) + 4;
    labels.write(areaText(fire.area), x, y, { gap, font: "700 13px", colour: "#a11f0a" });
  }
}

function drawSites(pen, frame) {
  const radius = frame.zoom < 5 ? 2 : frame.zoom < DETAIL_ZOOM ? 3.5 : 7;
  for (const site of isShown("sites") ? sites : []) {
    const [x, y] = [frame.left(site.x), frame.top(site.y)];
    if (!frame.holds(x, y)) continue;
    drawSymbol(pen, siteLook(site), x, y, radius);
    targets.push({ x, y, radius, choice: () => ({ site: site.id }) });
  }
}

function drawPhotos(pen, frame, { minute, isLatest }) {
  for (const photo of isShown("photos") ? photos : []) {
    const [x, y] = [frame.left(photo.x), frame.top(photo.y)];
    if (!frame.holds(x, y) || (!isLatest && minuteOf(photo.acquired_at) > minute)) continue;
    const radius = photo.class === "fire" ? 8 : 3;
    drawSymbol(pen, PHOTO_LOOKS[photo.class], x, y, radius);
    targets.push({ x, y, radius, choice: () => ({ photo: photo.id }) });
  }
}

function drawArrow(pen, x, y, degrees) {
  pen.save();
  pen.translate(x, y);
  pen.rotate((degrees * Math.PI) / 180);
  const arrow = new Path2D("M-3 0V-34H-10L0 -52L10 -34H3V0Z");
  Object.assign(pen, { fillStyle: "#12202f", strokeStyle: "#fff", lineWidth: 3 });
  pen.stroke(arrow);
  pen.fill(arrow);
  pen.restore();
}

// A thin blue arrow that flies with the wind, unlike the black one of a fire's own movement.
function drawWinds(pen, frame, { visible, isLatest }, labels) {
  for (const { row } of isLatest ? visible : []) {
    const [x, y] = [frame.left(fires.x[row]), frame.top(fires.y[row])];
    if (!Number.isFinite(fires.wind_from[row]) || !frame.holds(x, y)) continue;
    const angle = ((fires.wind_from[row] + 180) * Math.PI) / 180;
    const length = frame.zoom < DETAIL_ZOOM ? 34 : 84;
    const arrow = new Path2D(`M0 -14V${-length}M-6 ${9 - length}L0 ${-length}L6 ${9 - length}`);
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 5 }).stroke(arrow);
    Object.assign(pen, { strokeStyle: WIND_COLOUR, lineWidth: 2.5 }).stroke(arrow);
    pen.restore();
    if (frame.zoom < DETAIL_ZOOM) continue;
    const [tipX, tipY] = [x + length * Math.sin(angle), y - length * Math.cos(angle)];
    const style = { gap: 8, font: "600 12px", colour: WIND_COLOUR };
    labels.write(`wind ${fires.wind_kmh[row]} km/h`, tipX, tipY, style);
  }
}

function markChosen(pen, frame, fire) {
  const place = chosen()?.place;
  if (!place) return;
  const x = frame.left(fire ? asItWas(fire, "x") : toX(unwrapped(place.longitude)));
  const y = frame.top(fire ? asItWas(fire, "y") : toY(place.latitude));
  if (fire?.kind === "burning" && Number.isFinite(asItWas(fire, "direction"))) {
    drawArrow(pen, x, y, asItWas(fire, "direction"));
  } else if (!fire || fire.area < 3 || frame.zoom < DETAIL_ZOOM) {
    pen.beginPath();
    pen.arc(x, y, 19, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#12202f", lineWidth: 2.5 }).stroke();
  }
}

function writeNames(frame, labels) {
  const writeAll = (table, style) => {
    table.name.forEach((name, row) => {
      labels.write(name, frame.left(table.x[row]), frame.top(table.y[row]), style);
    });
  };
  if (frame.zoom >= DETAIL_ZOOM) {
    if (isShown("assets")) writeAll(assets, { gap: 9, font: "600 12px", colour: ASSET_LOOK.fill });
    for (const site of isShown("sites") ? sites : []) {
      labels.write(siteName(site), frame.left(site.x), frame.top(site.y), {
        gap: 11,
        colour: "#005a8d",
      });
    }
  }
  if (!hasTiles()) labels.writeTowns();
  if (isShown("areas")) writeAll(areas, { gap: -20, font: "italic 12px", colour: AREA_LOOK.edge });
}

export const renderOverlay = canvasLayer("fires", 400, (pen, frame) => {
  const now = situation();
  const labels = new Labels(pen, frame);
  const fire = chosen()?.kind === "fire" && openFire() >= 0 ? fireAt(openFire(), now.minute) : null;
  targets = [];
  perimeters = [];
  if (hasTiles()) drawDanger(pen, frame);
  drawUserPlaces(pen, frame);
  drawPerimeters(pen, frame, now.visible);
  if (fire && frame.zoom >= DETAIL_ZOOM) drawDailyPerimeters(pen, frame, fire);
  drawPixels(pen, frame, now);
  drawSites(pen, frame);
  drawFireSymbols(pen, frame, now.visible, labels);
  drawPhotos(pen, frame, now);
  drawWinds(pen, frame, now, labels);
  writeNames(frame, labels);
  markChosen(pen, frame, fire);
});

const tester = document.createElement("canvas").getContext("2d");

// What lies under a point of the screen, or else within a finger's reach of it.
export function choiceAt({ x, y }) {
  const gap = (target) => Math.hypot(target.x - x, target.y - y) - target.radius;
  const under =
    targets.findLast((target) => gap(target) <= 1) ??
    perimeters.findLast(({ path }) => tester.isPointInPath(path, x, y)) ??
    targets.filter((target) => gap(target) <= 12).sort((a, b) => gap(a) - gap(b))[0];
  return under?.choice() ?? null;
}
