// The page's tables. Most are columns of one length, and a row is known by its number.
// Times are minutes since 1970, and `x` and `y` are Web Mercator from 0 to 1.
import { unpack } from "./unpack.js";

export const DAY = 1440;
export const data = await unpack(document.getElementById("data").textContent);
export const { detections, fires, overpasses, sites, photos, towns, areas, assets, limits } = data;

const centre = (data.box[0] + data.box[2]) / 2;
// A region across the antimeridian is drawn in one piece, past 180°.
export const unwrapped = (longitude) => longitude + 360 * Math.round((centre - longitude) / 360);
export const toX = (longitude) => longitude / 360 + 0.5;
export function toY(latitude) {
  const radians = (Math.max(-85.05, Math.min(85.05, latitude)) * Math.PI) / 180;
  return 0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI);
}

export const rowsOf = (column) => Array.from(column, (_, row) => row);
export const placeOf = (table, row) => ({
  longitude: table.longitude[row],
  latitude: table.latitude[row],
});

// For a sorted column of numbers: the first row of each number up to `count`.
function firstRows(column, count) {
  const first = new Int32Array(count + 1);
  for (const number of column) first[number + 1]++;
  for (let number = 0; number < count; number++) first[number + 1] += first[number];
  return first;
}

function indexLines(lines, shapeCount) {
  lines.x = lines.longitude.map(toX);
  lines.y = lines.latitude.map(toY);
  lines.firstLine = firstRows(lines.shape, shapeCount);
  lines.firstPoint = new Int32Array(lines.size.length + 1);
  lines.size.forEach((size, line) => {
    lines.firstPoint[line + 1] = lines.firstPoint[line] + size;
  });
}

for (const table of [detections, fires, overpasses, towns, areas, assets, data.danger]) {
  table.x = table.longitude.map((longitude) => toX(unwrapped(longitude)));
  table.y = table.latitude.map(toY);
}
for (const each of [...sites, ...photos]) {
  each.x = toX(unwrapped(each.longitude));
  each.y = toY(each.latitude);
}
for (const lines of [fires.perimeters, fires.scars]) indexLines(lines, fires.id.length);
indexLines(overpasses.perimeters, overpasses.fire.length);
for (const table of [areas, assets]) indexLines(table.outlines, table.name.length);
for (const sheet of data.coasts) {
  indexLines(sheet.land, 1);
  indexLines(sheet.borders, 1);
}
if (data.region) indexLines(data.region, 1);
fires.firstOverpass = firstRows(overpasses.fire, fires.id.length);

// The first and last point of a shape, the last excluded.
export function pointRange(lines, shape) {
  return [lines.firstPoint[lines.firstLine[shape]], lines.firstPoint[lines.firstLine[shape + 1]]];
}

export function detectionId(row) {
  const angle = (degrees, positive, negative) =>
    `${Math.abs(Math.round(degrees * 1e5))}${degrees < 0 ? negative : positive}`;
  const minute = new Date(detections.minute[row] * 6e4)
    .toISOString()
    .slice(0, 16)
    .replace(/\D/g, "");
  const { latitude, longitude } = placeOf(detections, row);
  return [
    detections.satellite[row],
    minute,
    angle(latitude, "N", "S"),
    angle(longitude, "E", "W"),
  ].join("-");
}

export function findDetection(id) {
  const latitude = Number.parseInt(id.split("-")[2], 10) / 1e5;
  return detections.latitude.findIndex(
    (each, row) =>
      Math.abs(each) === latitude && detectionId(row).toLowerCase() === id.toLowerCase(),
  );
}

// An id from before a merge finds the whole fire.
export function findFire(id) {
  const row = fires.id.indexOf(id);
  return row >= 0 ? row : fires.merged.findIndex((ids) => ids.split(",").includes(id));
}

export const lacksHistory = (row) => !detections.inputs[row].includes("history");
