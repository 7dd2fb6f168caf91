// Find fires, towns, sites and the user's places by name, and anything by its id or coordinates.
import {
  areas,
  assets,
  data,
  findDetection,
  fires,
  placeOf,
  rowsOf,
  sites,
  towns,
} from "./data.js";
import { detectionRow, fireRow, listRow, siteRow } from "./rows.js";
import { fireAt, situation } from "./situation.js";
import { select } from "./state.js";
import { AREA_LOOK, ASSET_LOOK, TOWN_LOOK } from "./symbols.js";
import { viewOfPlace, viewOfShape } from "./view.js";
import { coordinates, SITE_NAMES } from "./words.js";

const TOWN_ZOOM = 10.5;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

let index = null;
function buildIndex() {
  return {
    fires: fires.id.map((id, row) =>
      folded(
        [id, fires.merged[row], fires.place[row], fires.country[row], fires.areas[row]].join(" "),
      ),
    ),
    towns: towns.name.map(folded),
    sites: sites.map((site) => folded([site.id, site.name, SITE_NAMES[site.kind]].join(" "))),
    areas: areas.name.map(folded),
    assets: assets.name.map(folded),
  };
}

function spotRow(id, look, title, note, place, view = () => viewOfPlace(place, TOWN_ZOOM)) {
  const open = () => select({ spot: coordinates(place).replace(" ", ""), view: view() });
  return listRow({ id, look, title, notes: [note], open });
}

function typedPlaces(text) {
  const match = text.match(/^(-?\d+(?:\.\d+)?)[,;\s]+(-?\d+(?:\.\d+)?)$/);
  if (!match) return [];
  const [latitude, longitude] = match.slice(1).map(Number);
  return Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 ? [{ latitude, longitude }] : [];
}

export function searchSections(text) {
  index ??= buildIndex();
  const wanted = folded(text.trim());
  const matches = (name) => rowsOf(index[name]).filter((row) => index[name][row].includes(wanted));
  const { minute } = situation();
  const found = matches("fires").map((row) => fireAt(row, minute) ?? fireAt(row, data.now));
  const userRow = (table, look) => (row) =>
    spotRow(
      `${look.shape}-${row}`,
      look,
      table.name[row],
      table.kind[row],
      placeOf(table, row),
      () => viewOfShape(table.outlines, row),
    );
  const townRow = (row) =>
    spotRow(`town-${row}`, TOWN_LOOK, towns.name[row], towns.province[row], placeOf(towns, row));
  return [
    {
      title: "Coordinates",
      items: typedPlaces(wanted),
      row: (place) => spotRow("typed", TOWN_LOOK, coordinates(place), "latitude, longitude", place),
    },
    {
      title: "Detection",
      items: [findDetection(wanted)].filter((row) => row >= 0),
      row: detectionRow,
    },
    {
      title: "Fires",
      items: found.sort((a, b) => b.area - a.area),
      row: (fire) => fireRow(fire, minute),
    },
    { title: "Towns", items: matches("towns"), row: townRow },
    { title: "Sites", items: matches("sites").map((row) => sites[row]), row: siteRow },
    { title: "Your areas", items: matches("areas"), row: userRow(areas, AREA_LOOK) },
    { title: "Your assets", items: matches("assets"), row: userRow(assets, ASSET_LOOK) },
  ];
}
