"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
data.events = JSON.parse(data.events).map((e) => ({ ...e, shape: JSON.parse(e.geometry) }));
const points = data.points;
const LISTED = 200;
const STALE_HOURS = 36;

// Strings become text nodes, so a name that holds markup stays text.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
const word = (column, i) => points[column].words[points[column].codes[i]];
const plain = (name) => name.replace("_", " ");
const utc = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ") + " UTC";
const count = (n) => n.toLocaleString("en");
const place = (x, y) => L.latLng(y, data.wraps && x < 0 ? x + 360 : x);
const placeOf = (i) => place(points.x[i], points.y[i]);

const map = L.map("map", { preferCanvas: true, zoomAnimation: false, zoomSnap: 0.25, maxZoom: 16 });
map.fitBounds([[data.box[1], data.box[0]], [data.box[3], data.box[2]]], { padding: [20, 20], maxZoom: 10 });
const land = L.imageOverlay(data.land.image, data.land.bounds, { pane: "tilePane" }).addTo(map);
const base = L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {
  attribution: "© OpenStreetMap contributors",
});
L.control.scale({ imperial: false }).addTo(map);
byId("base").onchange = ({ target }) => {
  map.addLayer(target.checked ? base : land).removeLayer(target.checked ? land : base);
};

function marker([colour, shape], size = 12, strokeStyle = "white") {
  const canvas = Object.assign(element("canvas"), { width: 2 * size, height: 2 * size });
  canvas.style.width = `${size}px`;
  const pen = canvas.getContext("2d");
  const corners = { circle: 24, square: 4, diamond: 4, triangle: 3, star: 10 }[shape];
  for (let n = 0; n < corners; n++) {
    const angle = (2 * Math.PI * (shape === "square" ? n + 0.5 : n)) / corners;
    const reach = (size - 2) * (shape === "star" && n % 2 ? 0.45 : 1);
    pen.lineTo(size + reach * Math.sin(angle), size - reach * Math.cos(angle));
  }
  Object.assign(pen, { fillStyle: colour, strokeStyle, lineWidth: 2 });
  pen.closePath();
  pen.fill();
  pen.stroke();
  return canvas;
}
const photoMarker = () => marker(data.photo_looks.fire, 22, "black");
const markers = points.class.words.map((name) => marker(data.looks[name]));
const ticks = points.class.words.map((name) => {
  const tick = Object.assign(element("input"), { type: "checkbox", checked: true, id: name, onchange: filter });
  byId("classes").append(element("label", tick, marker(data.looks[name], 14), plain(name)));
  return tick;
});

// Points go on one canvas, at most one to a spot, which keeps 100,000 of them quick.
const canvas = Object.assign(element("canvas"), { className: "points" });
map.createPane("points").append(canvas);
map.getPane("points").style.zIndex = 350; // under the perimeters
const projected = points.x.map((_, i) => map.project(placeOf(i), 0));
let shown = [];

function eachOnScreen(visit) {
  const scale = 2 ** map.getZoom();
  const { min, max } = map.getPixelBounds();
  for (const i of shown) {
    const x = projected[i].x * scale;
    const y = projected[i].y * scale;
    if (x >= min.x && x <= max.x && y >= min.y && y <= max.y) visit(i, x - min.x, y - min.y);
  }
}

function draw() {
  const size = map.getSize();
  Object.assign(canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
  canvas.style.width = `${size.x}px`;
  L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const taken = new Set();
  eachOnScreen((i, x, y) => {
    const spot = ((x >> 2) * 4096 + (y >> 2)) * 8 + points.class.codes[i];
    if (taken.has(spot)) return;
    taken.add(spot);
    pen.drawImage(markers[points.class.codes[i]], x - 5, y - 5, 10, 10);
  });
}

const slider = Object.assign(byId("until"), { min: points.minute[0] ?? 0, max: points.minute.at(-1) ?? 0 });
slider.value = slider.max;
const perimeters = data.events.map((event) => {
  const style = { color: event.active ? "#d55e00" : "#555", weight: 2, dashArray: event.active ? null : "4" };
  const coordsToLatLng = ([x, y]) => place(x, y);
  return L.geoJSON(event.shape, { style, coordsToLatLng }).on("click", (click) => {
    L.DomEvent.stop(click);
    if (!openNearest(click)) open(click.latlng, eventText(event));
  });
});

function filter() {
  const until = Number(slider.value);
  const from = until - Number(byId("span").value);
  const onlyReview = byId("only-review").checked;
  const wanted = ticks.map((tick) => tick.checked);
  shown = [];
  points.minute.forEach((minute, i) => {
    const inTime = minute <= until && minute > from;
    if (inTime && wanted[points.class.codes[i]] && (!onlyReview || points.review[i])) shown.push(i);
  });
  data.events.forEach((event, n) => {
    const inTime = Date.parse(event.first_seen) / 6e4 <= until && Date.parse(event.last_seen) / 6e4 > from;
    map[(inTime || !points.minute.length) && (byId("vegetation_fire")?.checked ?? true) ? "addLayer" : "removeLayer"](perimeters[n]);
  });
  const time = points.minute.length ? `, up to ${utc(until * 6e4)}` : "";
  byId("shown").textContent = `${count(shown.length)} detections${time}`;
  draw();
}

function eventText(event) {
  return [
    element("strong", `Fire ${event.id}${event.active ? "" : ", no longer seen"}`),
    `${event.area_km2} km², of which ${event.growth_km2} in the last day`,
    `Peak ${count(event.peak_frp)} MW, from ${count(event.detections)} detections`,
    `${utc(event.first_seen)} to ${utc(event.last_seen)}`,
    ...(event.confirmed ? ["Confirmed by a photo"] : []),
    ...(event.danger_class ? [`Fire danger: ${plain(event.danger_class)}`] : []),
  ];
}

function pointText(i) {
  const lines = [
    element("strong", plain(word("class", i)) + (points.review[i] ? ", to review" : "")),
    word("reason", i),
    `Probability of a vegetation fire: ${points.p_fire[i].toFixed(2)}`,
    `${utc(points.minute[i] * 6e4)}, ${word("satellite", i)}, ${points.frp[i] ?? "unknown"} MW`,
  ];
  const away = (site) => placeOf(i).distanceTo(place(site.longitude, site.latitude));
  const [site] = data.sites.filter((each) => away(each) < 2000).sort((a, b) => away(a) - away(b));
  if (site) {
    const bars = site.history.split(",").map((days) => {
      return Object.assign(element("span"), { title: `${days} days`, style: `height: ${days}px` });
    });
    lines.push(`${site.name ?? "This site"}, by all satellites together: ${site.hot_days} hot days. By month:`);
    lines.push(Object.assign(element("div", ...bars), { className: "months" }));
  }
  return lines;
}

function open(at, lines) {
  map.openPopup(element("div", ...lines.map((line) => element("p", line))), at);
}

function openNearest({ containerPoint }) {
  let nearest = null;
  let least = 12;
  eachOnScreen((i, x, y) => {
    const away = Math.hypot(x - containerPoint.x, y - containerPoint.y);
    if (away <= least) [nearest, least] = [i, away];
  });
  if (nearest !== null) open(placeOf(nearest), pointText(nearest));
  return nearest !== null;
}

function list(id, heading, items, describe) {
  const more = items.length > LISTED ? ` (the first ${LISTED})` : "";
  byId(`${id}-heading`).textContent = `${heading}: ${count(items.length)}${more}`;
  for (const item of items.slice(0, LISTED)) {
    const { label, at, text } = describe(item);
    const button = element("button", ...label);
    button.onclick = () => {
      map.setView(at, 11, { animate: false });
      open(at, text());
    };
    byId(id).append(element("li", button));
  }
}

const fresh = data.events.filter((event) => event.new).sort((a, b) => b.peak_frp - a.peak_frp);
list("new", "New fires", fresh, (event) => ({
  label: [
    element("strong", `${count(Math.round(event.peak_frp))} MW`),
    `, ${event.area_km2.toFixed(1)} km² at ${event.latitude.toFixed(2)}, ${event.longitude.toFixed(2)}`,
    event.confirmed ? ", confirmed" : "",
  ],
  at: place(event.longitude, event.latitude),
  text: () => eventText(event),
}));
const doubtful = points.review.flatMap((flag, i) => (flag ? [i] : [])).reverse();
list("review", "To review", doubtful, (i) => ({
  label: [`${utc(points.minute[i] * 6e4).slice(5)}: ${word("reason", i)}`],
  at: placeOf(i),
  text: () => pointText(i),
}));

function photoText(photo) {
  const frame = photo.seconds === null ? "" : ` at ${Math.round(photo.seconds)} s`;
  return [
    element("strong", photo.class === "fire" ? "Photo of a fire" : "Photo with no fire"),
    ...(photo.thumbnail ? [Object.assign(element("img"), { src: photo.thumbnail, alt: photo.path })] : []),
    `${photo.path}${frame}, ${photo.acquired_at ? utc(photo.acquired_at) : "time unknown"}`,
    `Probability of a fire: ${photo.p_fire.toFixed(2)}`,
  ];
}

if (data.photos.length) {
  const layer = L.layerGroup().addTo(map);
  for (const photo of data.photos) {
    const at = place(photo.longitude, photo.latitude);
    const [fillColor] = data.photo_looks[photo.class];
    const icon = L.divIcon({ html: photo.class === "fire" && photoMarker(), className: "photo", iconSize: [22, 22] });
    const style = { radius: 3.5, color: "black", weight: 1, fillColor, fillOpacity: 1, bubblingMouseEvents: false };
    const mark = photo.class === "fire" ? L.marker(at, { icon, title: photo.path }) : L.circleMarker(at, style);
    mark.on("click", () => open(at, photoText(photo))).addTo(layer);
  }
  const tick = Object.assign(element("input"), { type: "checkbox", checked: true, id: "show-photos" });
  tick.onchange = () => map[tick.checked ? "addLayer" : "removeLayer"](layer);
  byId("classes").append(element("label", tick, photoMarker(), "photos"));
  list("photos", "Photos of fire", data.photos.filter((photo) => photo.class === "fire"), (photo) => ({
    label: [photoText(photo).at(-2)],
    at: place(photo.longitude, photo.latitude),
    text: () => photoText(photo),
  }));
}

if (data.danger.cells.length) {
  const { cells, colours, degrees } = data.danger;
  const colourOf = Object.fromEntries(colours);
  map.createPane("danger").style.cssText = "z-index: 300; pointer-events: none";
  const style = { renderer: L.canvas({ pane: "danger" }), stroke: false, fillOpacity: 0.4, interactive: false };
  const layer = L.layerGroup().addTo(map);
  const days = [...new Set(cells.map((cell) => cell.date))];
  byId("danger-day").append(...[...days, "Hidden"].map((day) => element("option", day)));
  byId("danger-day").onchange = () => {
    layer.clearLayers();
    for (const cell of cells.filter(({ date }) => date === byId("danger-day").value)) {
      const { lat, lng } = place(cell.longitude, cell.latitude);
      const corners = [-0.5, 0.5].map((side) => [lat + side * degrees, lng + side * degrees]);
      L.rectangle(corners, { ...style, color: colourOf[cell.danger_class] }).addTo(layer);
    }
  };
  byId("danger-day").onchange();
  for (const [name, colour] of colours) {
    byId("danger-key").append(Object.assign(element("span", plain(name)), { style: `border-color: ${colour}66` })); // as see-through as the cells
  }
  byId("danger").hidden = false;
}

const hours = (Date.now() - Date.parse(data.now)) / 36e5;
const age = hours < 48 ? `${Math.round(hours)} hours` : `${Math.round(hours / 24)} days`;
byId("age").textContent = `As of ${utc(data.now)}, ${age} ago`;
byId("age").classList.toggle("stale", hours > STALE_HOURS);

slider.oninput = byId("span").onchange = byId("only-review").onchange = filter;
map.on("moveend resize", draw).on("click", openNearest);
filter();
