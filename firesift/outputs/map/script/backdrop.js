// Land, sea, borders and fire danger, and the online base map where one is set.
import { drawDanger } from "./danger.js";
import { data, toX, toY } from "./data.js";
import { element } from "./dom.js";
import { state } from "./state.js";
import { canvasLayer, map, trace } from "./view.js";

const LAND = "#f6f4ee";
const COAST = "#8ba6b7";
const BORDER = "#8d8598";

const tiles =
  data.tiles &&
  L.tileLayer(data.tiles.address, {
    attribution: element("span", {}, data.tiles.credit).innerHTML,
  });
export const hasTiles = () => Boolean(tiles && state.base);

function rectangle(frame, [west, south, east, north]) {
  const [left, right] = [west, east].map((side) => Math.round(frame.left(toX(side))));
  const [top, bottom] = [north, south].map((side) => Math.round(frame.top(toY(side))));
  return { left, top, right, bottom };
}

// The sheets that suit the zoom, from the finest that fills the view.
function sheetsFor(frame) {
  const sheets = data.coasts.filter((sheet) => sheet.fromZoom <= frame.zoom);
  const filling = sheets.findLastIndex((sheet) => {
    const { left, top, right, bottom } = rectangle(frame, sheet.box);
    return left <= 0 && top <= 0 && right >= frame.width && bottom >= frame.height;
  });
  return sheets.slice(Math.max(filling, 0));
}

function drawSheet(pen, frame, sheet) {
  const { left, top, right, bottom } = rectangle(frame, sheet.box);
  pen.save();
  pen.beginPath();
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
  pen.clearRect(0, 0, frame.width, frame.height);
  pen.beginPath();
  trace(pen, frame, sheet.land, 0);
  // The fill covers the inner half of the line, and with it the cut at the antimeridian.
  Object.assign(pen, { strokeStyle: COAST, lineWidth: 1.4, fillStyle: LAND });
  pen.stroke();
  pen.fill("evenodd");
  pen.globalCompositeOperation = "source-atop";
  drawDanger(pen, frame);
  pen.beginPath();
  trace(pen, frame, sheet.borders, 0);
  Object.assign(pen, { strokeStyle: BORDER, lineWidth: 1 });
  pen.stroke();
  pen.restore();
}

// Nothing outside the region was watched, so it must not look like land with no fires.
function shadeOutside(pen, frame) {
  pen.beginPath();
  pen.rect(0, 0, frame.width, frame.height);
  trace(pen, frame, data.region, 0);
  pen.fillStyle = "#12202f1f";
  pen.fill("evenodd");
}

const redrawLand = canvasLayer("land", 150, (pen, frame) => {
  for (const sheet of sheetsFor(frame)) drawSheet(pen, frame, sheet);
  if (data.region) shadeOutside(pen, frame);
});

let drawnDanger = null;
export function renderBackdrop() {
  if (hasTiles()) tiles.addTo(map);
  else tiles?.remove();
  if (drawnDanger !== state.danger) redrawLand();
  drawnDanger = state.danger;
}
