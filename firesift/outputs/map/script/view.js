// The Leaflet map, where it looks, and canvases that follow it.
import { data, pointRange, unwrapped } from "./data.js";
import { element } from "./dom.js";
import { note, state } from "./state.js";

export const map = L.map("map", {
  zoomAnimation: false,
  fadeAnimation: false,
  zoomSnap: 0.25,
  minZoom: 0,
  maxZoom: 15,
});
map.attributionControl.setPrefix(false).addAttribution("NASA FIRMS · GeoNames · GSHHG");
L.control.scale({ imperial: false }).addTo(map);

function viewText(zoom, { lat, lng }) {
  return `${zoom},${lat.toFixed(4)},${lng.toFixed(4)}`;
}

function viewOfBounds(bounds, mostZoom, padding) {
  const zoom = Math.min(mostZoom, map.getBoundsZoom(bounds, false, L.point(padding, padding)));
  const middle = map
    .project(bounds.getSouthWest(), 0)
    .add(map.project(bounds.getNorthEast(), 0))
    .divideBy(2);
  return viewText(zoom, map.unproject(middle, 0));
}

export const viewOfPlace = ({ longitude, latitude }, zoom) =>
  viewText(zoom, { lat: latitude, lng: unwrapped(longitude) });

export function viewOfShape(lines, shape) {
  const [first, end] = pointRange(lines, shape);
  const bounds = L.latLngBounds([]);
  for (let point = first; point < end; point++)
    bounds.extend([lines.latitude[point], lines.longitude[point]]);
  return bounds.isValid() ? viewOfBounds(bounds.pad(0.35), 11.5, 40) : state.view;
}

let applied = null;
let isApplying = false;

// With no view in the address, the whole region shows.
export function applyView() {
  if (state.view === applied) return;
  const [west, south, east, north] = data.box;
  let numbers = state.view.split(",").map(Number);
  if (numbers.length !== 3 || !numbers.every(Number.isFinite)) {
    numbers = viewOfBounds(L.latLngBounds([south, west], [north, east]), 10, 16)
      .split(",")
      .map(Number);
  }
  const [zoom, latitude, longitude] = numbers;
  applied = state.view;
  isApplying = true;
  map.setView([latitude, longitude], zoom, { animate: false });
  isApplying = false;
}

map.on("moveend", () => {
  if (isApplying) return;
  applied = viewText(map.getZoom(), map.getCenter());
  note({ view: applied });
});

// What is in view, and where a place is on the screen.
function currentFrame() {
  const zoom = map.getZoom();
  const scale = 256 * 2 ** zoom;
  const { x: width, y: height } = map.getSize();
  const corner = map.getPixelBounds().min;
  return {
    zoom,
    scale,
    width,
    height,
    left: (x) => x * scale - corner.x,
    top: (y) => y * scale - corner.y,
    holds: (left, top, margin = 10) =>
      left > -margin && left < width + margin && top > -margin && top < height + margin,
  };
}

// Add a shape to the pen's path, less the points that would make no difference.
export function trace(pen, frame, lines, shape) {
  for (let line = lines.firstLine[shape]; line < lines.firstLine[shape + 1]; line++) {
    const first = lines.firstPoint[line];
    const last = lines.firstPoint[line + 1] - 1;
    let drawnX = frame.left(lines.x[first]);
    let drawnY = frame.top(lines.y[first]);
    let zoneBefore = -1;
    pen.moveTo(drawnX, drawnY);
    for (let point = first + 1; point <= last; point++) {
      const x = frame.left(lines.x[point]);
      const y = frame.top(lines.y[point]);
      // Off the screen, only a step from one of the eight zones around it to another counts.
      const zone = (x < -9) + 2 * (x > frame.width + 9) + 4 * (y < -9) + 8 * (y > frame.height + 9);
      if (zone !== zoneBefore && zoneBefore > 0)
        pen.lineTo(frame.left(lines.x[point - 1]), frame.top(lines.y[point - 1]));
      const isSeen = zone === 0 && Math.abs(x - drawnX) + Math.abs(y - drawnY) > 0.8;
      if (isSeen || zone !== zoneBefore || point === last) {
        pen.lineTo(x, y);
        drawnX = x;
        drawnY = y;
      }
      zoneBefore = zone;
    }
  }
}

// Gives a function that has the canvas drawn again before the next frame.
export function canvasLayer(name, zIndex, draw) {
  const canvas = element("canvas", { id: `${name}-canvas` });
  const pane = map.createPane(name);
  pane.style.zIndex = zIndex;
  pane.append(canvas);
  let isDue = false;
  function paint() {
    isDue = false;
    const frame = currentFrame();
    canvas.width = frame.width * devicePixelRatio;
    canvas.height = frame.height * devicePixelRatio;
    canvas.style.width = `${frame.width}px`;
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    draw(pen, frame);
  }
  function redraw() {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  }
  map.on("move resize", redraw);
  return redraw;
}
