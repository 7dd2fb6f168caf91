// One row of a list, for each kind of thing.
import { data, detectionId, detections, fires, placeOf } from "./data.js";
import { applied, decisions } from "./decisions.js";
import { badge, element } from "./dom.js";
import { asItWas } from "./situation.js";
import { select } from "./state.js";
import { CLASS_LOOKS, fireLook, PHOTO_LOOKS, siteLook, symbol } from "./symbols.js";
import { viewOfPlace, viewOfShape } from "./view.js";
import {
  areaText,
  CLASS_NAMES,
  capitalized,
  compass,
  counted,
  duration,
  megawatts,
  minuteOf,
  placeText,
  SITE_NAMES,
  siteName,
  utc,
} from "./words.js";

const CLOSE_ZOOM = 12;

export function listRow({ id, look, title, notes, figures = [], open }) {
  const words = element(
    "span",
    { className: "words" },
    element("b", {}, title),
    element("small", {}, ...notes),
  );
  const figure = element("span", { className: "figure" }, ...figures);
  return element(
    "button",
    { id: `row-${id}`, type: "button", className: "row", onclick: open },
    symbol(look),
    words,
    figure,
  );
}

function decided(id) {
  const [word, name] = decisions.has(id)
    ? ["noted", decisions.get(id)]
    : ["decided", applied.get(id)?.class];
  return name && badge(`${word}: ${CLASS_NAMES[name].toLowerCase()}`);
}

export function openFire(row) {
  const view = fires.provisional[row]
    ? viewOfPlace(placeOf(fires, row), CLOSE_ZOOM - 1)
    : viewOfShape(fires.perimeters, row);
  select({ fire: fires.id[row], view });
}
export const openSite = (site) => select({ site: site.id, view: viewOfPlace(site, CLOSE_ZOOM) });

// It is the highest so far, and so says nothing of a time before the fire's last overpass.
export function severityBadge({ row, rank, isWhole }) {
  const severity = fires.severity[row];
  return isWhole && rank > 0 && badge(severity, severity === "critical" ? "hot" : "warm");
}

export function fireRow(fire, minute = data.now) {
  const { row } = fire;
  const isBurning = fire.kind === "burning";
  const direction = asItWas(fire, "direction");
  const isMoving = isBurning && fire.growth > 0 && Number.isFinite(direction);
  return listRow({
    id: fires.id[row],
    look: fireLook(fire),
    title: capitalized(asItWas(fire, "place")),
    notes: [
      (isBurning || fire.kind === "provisional") && severityBadge(fire),
      fire.scanned > 0 && badge(`${megawatts(fire.scanned)} in scans`, "warm"),
      isBurning && fire.isNew && badge("new", "new"),
      isBurning && asItWas(fire, "assets") && badge("near an asset"),
      decided(fires.id[row]) || (fires.review[row] && badge("unsure")),
      `seen ${duration(minute - fire.seen)} ago`,
      isMoving && `, moving ${compass(direction)}`,
    ],
    figures: [
      element("b", {}, fires.provisional[row] ? megawatts(fire.frp) : areaText(fire.area)),
      fire.growth >= 0.05 &&
        !fire.isNew &&
        element("small", { className: "growth" }, `+${areaText(fire.growth)}`),
    ],
    open: () => openFire(row),
  });
}

// The model counts a pixel's own hot days. At a site, only the site's count is shown.
export function reasonText(row) {
  const reason = detections.reason[row];
  const site = data.sites[detections.site[row]];
  if (!site || !reason.startsWith("hot on ")) return reason;
  return `at a site that was hot on ${counted(site.hot_days, "day")} of the past year`;
}

export function detectionRow(row) {
  const id = detectionId(row);
  const place = placeOf(detections, row);
  return listRow({
    id,
    look: CLASS_LOOKS[detections.class[row]],
    title: `${CLASS_NAMES[detections.class[row]]}? ${capitalized(placeText(place))}`,
    notes: [decided(id), `${capitalized(reasonText(row))}. ${utc(detections.minute[row])}`],
    open: () => select({ detection: id, view: viewOfPlace(place, CLOSE_ZOOM) }),
  });
}

export function siteRow(site) {
  return listRow({
    id: site.id,
    look: siteLook(site),
    title: siteName(site),
    notes: [site.name && `${SITE_NAMES[site.kind]}, `, site.place],
    figures: [element("small", {}, counted(site.hot_days, "hot day"))],
    open: () => openSite(site),
  });
}

export function photoRow(photo) {
  return listRow({
    id: photo.id,
    look: PHOTO_LOOKS[photo.class],
    title: capitalized(placeText(photo)),
    notes: [
      `${photo.path}, ${photo.acquired_at ? utc(minuteOf(photo.acquired_at)) : "time unknown"}`,
    ],
    open: () => select({ photo: photo.id, view: viewOfPlace(photo, CLOSE_ZOOM) }),
  });
}
