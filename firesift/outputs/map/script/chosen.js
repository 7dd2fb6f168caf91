// What the address names: a fire, a detection, a site, a photo, an asset or a spot.
import {
  assets,
  detections,
  findDetection,
  findFire,
  fires,
  photos,
  placeOf,
  sites,
} from "./data.js";
import { selection, state } from "./state.js";

function find(kind, id) {
  if (kind === "fire" || kind === "detection") {
    const row = kind === "fire" ? findFire(id) : findDetection(id);
    return row < 0 ? null : { row, place: placeOf(kind === "fire" ? fires : detections, row) };
  }
  if (kind === "asset") {
    const row = assets.name.indexOf(id);
    return row < 0 ? null : { row, place: placeOf(assets, row) };
  }
  if (kind === "spot") {
    const [latitude, longitude] = id.split(",").map(Number);
    return Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180
      ? { place: { latitude, longitude } }
      : null;
  }
  const place = (kind === "site" ? sites : photos).find((each) => each.id === id);
  return place ? { place } : null;
}

let latest = null;

// Null if nothing is chosen. It has no `place` if the page lacks what is named.
export function chosen() {
  const kind = selection();
  if (!kind) return null;
  const id = state[kind];
  if (latest?.kind !== kind || latest.id !== id) latest = { kind, id, ...find(kind, id) };
  return latest;
}
