// Find fires, towns, sites and the user's places by name, and anything by its id or coordinates.
import { areas, assets, findDetection, fires, placeOf, rowsOf, sites, towns } from "./data.js";
import { detectionRow, fireRow, listRow, siteRow } from "./rows.js";
import { fireAt, situation } from "./situation.js";
import { select } from "./state.js";
import { AREA_LOOK, ASSET_LOOK, TOWN_LOOK } from "./symbols.js";
import { viewOfPlace, viewOfShape } from "./view.js";
import { coordinates, SITE_NAMES } from "./words.js";

const TOWN_ZOOM = 10.5;
const folded = (text) =>
  text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ");
const DEGREES = String.raw`\s*(-?\d+(?:\.\d+)?)\s*°?\s*`;
// Both compass letters stand after their numbers, or both before.
const TWO_ANGLES = [`()${DEGREES}([nsew]?)`, `([nsew])${DEGREES}()`].map(
  (angle) => new RegExp(`^${angle}[,;\\s]+${angle}$`),
);

let index = null;
function buildIndex() {
  const joined = (...texts) => folded(texts.join(" "));
  return {
    fires: fires.id.map((id, row) =>
      joined(
        id,
        fires.merged[row],
        fires.place[row],
        fires.towns[row].replace(/ \(.*?\)/g, ""),
        fires.country[row],
        fires.areas[row],
      ),
    ),
    towns: towns.name.map(folded),
    otherNames: towns.other_names.map(folded),
    sites: sites.map((site) =>
      joined(site.id, site.name, SITE_NAMES[site.kind], site.place, site.country),
    ),
    areas: areas.name.map(folded),
    assets: assets.name.map(folded),
  };
}

function spotRow(id, look, title, note, place, view = () => viewOfPlace(place, TOWN_ZOOM)) {
  const open = () => select({ spot: coordinates(place).replace(" ", ""), view: view() });
  return listRow({ id, look, title, notes: [note], open });
}

// The latitude comes first, unless compass letters say otherwise.
function typedPlaces(text) {
  const match = TWO_ANGLES.map((pattern) => text.match(pattern)).find(Boolean);
  if (!match) return [];
  const angles = [match.slice(1, 4), match.slice(4)].map(([before, number, after]) => ({
    degrees: /[sw]/.test(before + after) ? -number : Number(number),
    isLongitude: /[ew]/.test(before + after),
  }));
  if (angles[0].isLongitude) angles.reverse();
  const [latitude, longitude] = angles.map((angle) => angle.degrees);
  return Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 ? [{ latitude, longitude }] : [];
}

export function searchSections(text) {
  index ??= buildIndex();
  const wanted = folded(text.trim());
  const alsoCalled = (ending) =>
    rowsOf(index.otherNames).filter((row) =>
      `${index.otherNames[row]};`.includes(`;${wanted}${ending}`),
    );
  // A town's name in another language also finds what lies at that town.
  const words = [wanted, ...alsoCalled(";").map((row) => index.towns[row])];
  const matches = (name) =>
    rowsOf(index[name]).filter((row) => words.some((word) => index[name][row].includes(word)));
  const foundTowns = new Set([...alsoCalled(";"), ...matches("towns"), ...alsoCalled("")]);
  const { minute } = situation();
  const found = matches("fires")
    .map((row) => fireAt(row, minute))
    .filter(Boolean);
  const assetRow = (row) =>
    listRow({
      id: `asset-${row}`,
      look: ASSET_LOOK,
      title: assets.name[row],
      notes: [assets.kind[row]],
      open: () => select({ asset: assets.name[row], view: viewOfShape(assets.outlines, row) }),
    });
  const areaRow = (row) =>
    spotRow(`area-${row}`, AREA_LOOK, areas.name[row], areas.kind[row], placeOf(areas, row), () =>
      viewOfShape(areas.outlines, row),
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
    { title: "Towns", items: [...foundTowns], row: townRow },
    { title: "Sites", items: matches("sites").map((row) => sites[row]), row: siteRow },
    { title: "Your areas", items: matches("areas"), row: areaRow },
    { title: "Your assets", items: matches("assets"), row: assetRow },
  ];
}
