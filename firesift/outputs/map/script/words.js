// Sizes, times and places as people say them, and as the messages and the report do.
import { towns } from "./data.js";

const POINTS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];
const WAYS = [
  "north",
  "north-east",
  "east",
  "south-east",
  "south",
  "south-west",
  "west",
  "north-west",
];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const KM_A_DEGREE = 111.2;

export const CLASS_NAMES = {
  vegetation_fire: "Vegetation fire",
  static_land: "Plant or flare",
  volcano: "Volcano",
  offshore: "Offshore",
  other: "Not a fire",
};
export const SITE_NAMES = {
  industry: "Industrial site",
  flare: "Gas flare",
  volcano: "Volcano",
  offshore: "Offshore site",
};

const wholeNumbers = new Intl.NumberFormat("en", {
  maximumFractionDigits: 0,
  roundingMode: "halfEven",
});
export const count = (number) => wholeNumbers.format(number);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const plain = (name) => name.replaceAll("_", " ");
export const compass = (degrees) => WAYS[Math.round(degrees / 45) % 8];
export const megawatts = (power) =>
  Number.isFinite(power) ? `${power < 10 ? power.toFixed(1) : count(power)} MW` : "unknown";
export const coordinates = ({ latitude, longitude }) =>
  `${latitude.toFixed(4)}, ${longitude.toFixed(4)}`;
export const monthName = (month) => MONTHS[(month + 12) % 12];
export const minuteOf = (text) => Date.parse(text) / 6e4;
export const isoMinute = (minute) => `${new Date(minute * 6e4).toISOString().slice(0, 16)}Z`;

export function areaText(km2) {
  if (km2 === 0) return "0 km²";
  return `${km2 < 9.95 ? Math.max(km2, 0.1).toFixed(1) : count(km2)} km²`;
}

export function dayText(minute) {
  const date = new Date(minute * 6e4);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
}

export const utc = (minute) =>
  `${dayText(minute)} ${isoMinute(minute).slice(0, 4)}, ${isoMinute(minute).slice(11, 16)} UTC`;

export function localTime(minute, timeZone) {
  const parts = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  try {
    return `${new Date(minute * 6e4).toLocaleString("en-GB", { ...parts, timeZone })} local time`;
  } catch {
    return utc(minute); // the browser doesn't know the zone
  }
}

export function duration(minutes) {
  if (minutes < 60) return `${Math.max(0, Math.round(minutes))} min`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${count(minutes / 1440)} days`;
}

// By the nearest of the page's towns. A fire has its own `place`, as in the layers.
export function placeText({ longitude, latitude }) {
  const narrowing = Math.cos((latitude * Math.PI) / 180);
  let nearest = { squared: Number.POSITIVE_INFINITY };
  for (let town = 0; town < towns.name.length; town++) {
    const north = latitude - towns.latitude[town];
    if (north * north > nearest.squared) continue;
    const east = (((longitude - towns.longitude[town] + 540) % 360) - 180) * narrowing;
    const squared = east * east + north * north;
    if (squared < nearest.squared) nearest = { squared, town, east, north };
  }
  const km = Math.round(Math.sqrt(nearest.squared) * KM_A_DEGREE);
  if (km > 300) return coordinates({ longitude, latitude });
  const point =
    POINTS[(Math.round((Math.atan2(nearest.east, nearest.north) * 4) / Math.PI) + 8) % 8];
  return km ? `${km} km ${point} of ${towns.name[nearest.town]}` : `at ${towns.name[nearest.town]}`;
}

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const siteName = (site) => site.name ?? SITE_NAMES[site.kind] ?? "Site";
