// The map's symbols, which the lists and the key share. Colour and shape both differ by kind.
import { data } from "./data.js";
import { element } from "./dom.js";

export const FIRE_LOOKS = {
  new: { label: "New in 24 hours", fill: "#ffd21f", edge: "#c22a12", shape: "circle", width: 2 },
  burning: { label: "Burning", fill: "#d92d14", edge: "#fff", shape: "circle" },
  provisional: { label: "Unconfirmed", fill: "#fff", edge: "#d92d14", shape: "circle", width: 3 },
  field: { label: "Likely field burn", fill: "#c99a2e", edge: "#fff", shape: "diamond" },
  unknown: { label: "May still burn", fill: "#8e5bbf", edge: "#fff", shape: "circle" },
  ended: { label: "No longer seen", fill: "#8f99a3cc", edge: "#fff", shape: "circle" },
  dismissed: { label: "Dismissed", fill: "#ffffff99", edge: "#66717c", shape: "diamond" },
};
export const SITE_LOOKS = {
  industry: { fill: "#0072b2", edge: "#fff", shape: "square" },
  flare: { fill: "#0072b2", edge: "#fff", shape: "triangle" },
  volcano: { fill: "#b8508a", edge: "#fff", shape: "triangle" },
  offshore: { fill: "#009e73", edge: "#fff", shape: "diamond" },
};
export const PHOTO_LOOKS = {
  fire: { fill: "#f0e442", edge: "#000", shape: "star", width: 1 },
  nofire: { fill: "#fff", edge: "#000", shape: "circle", width: 1 },
};
export const CLASS_LOOKS = Object.fromEntries(
  Object.entries(data.looks).map(([name, [fill, shape]]) => [
    name,
    { fill, shape, edge: "#fff", width: 0.7 },
  ]),
);
export const ASSET_LOOK = { fill: "#6b3fa0", edge: "#fff", shape: "diamond" };
export const AREA_LOOK = { fill: "#fff0", edge: "#2f6f5e", shape: "square" };
export const TOWN_LOOK = { fill: "#2b3642", edge: "#fff", shape: "square" };

export const fireLook = (fire) =>
  FIRE_LOOKS[fire.kind === "burning" && fire.isNew ? "new" : fire.kind];
export const siteLook = (site) => SITE_LOOKS[site.kind] ?? SITE_LOOKS.industry;

export function drawSymbol(pen, look, x, y, radius) {
  pen.beginPath();
  if (look.shape === "circle") {
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  } else {
    const corners = { square: 4, diamond: 4, triangle: 3, star: 10 }[look.shape];
    for (let corner = 0; corner < corners; corner++) {
      const angle = (2 * Math.PI * (look.shape === "square" ? corner + 0.5 : corner)) / corners;
      const reach = radius * (look.shape === "star" && corner % 2 ? 0.55 : 1.25);
      pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
    }
    pen.closePath();
  }
  pen.fillStyle = look.fill;
  pen.strokeStyle = look.edge;
  pen.lineWidth = Math.min(look.width ?? 1.3, radius / 3);
  pen.fill();
  pen.stroke();
}

const images = new Map();
export function symbol(look) {
  if (!images.has(look)) {
    const canvas = element("canvas", { width: 40, height: 40 });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    pen.scale(2, 2);
    drawSymbol(pen, look, 10, 10, 6.5);
    images.set(look, canvas.toDataURL());
  }
  return element("img", { className: "symbol", alt: "", src: images.get(look) });
}
