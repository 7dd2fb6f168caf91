// The slider, the filters and the keys. Each writes to the state, and shows only what the state says.
import { DANGER_COLOURS, dangerDays, dangerName } from "./danger.js";
import { areas, assets, data, detections, fires, photos } from "./data.js";
import { byId, element } from "./dom.js";
import { chosenStep, situation, steps } from "./situation.js";
import { adjust, choose, isShown, setShown, state } from "./state.js";
import {
  AREA_LOOK,
  ASSET_LOOK,
  CLASS_LOOKS,
  FIRE_LOOKS,
  PHOTO_LOOKS,
  SITE_LOOKS,
  symbol,
} from "./symbols.js";
import { CLASS_NAMES, counted, dayText, isoMinute, minuteOf, utc } from "./words.js";

const SELECTS = { span: "span", least: "least", area: "area", "danger-day": "danger" };
const slider = byId("until");
const ticks = new Map();

function addTick(group, layer, label, look) {
  const tick = element("input", {
    type: "checkbox",
    id: `show-${layer}`,
    onchange: () => setShown(layer, tick.checked),
  });
  ticks.set(layer, tick);
  byId(group).append(element("label", {}, tick, symbol(look), label));
}

function goToStep(step) {
  adjust({ time: step >= steps.length - 1 ? "" : isoMinute(steps[Math.max(0, step)].minute) });
}

function setUpLayers() {
  const ifAnyProvisional = fires.provisional.includes(1) ? ["provisional"] : [];
  for (const kind of ["burning", ...ifAnyProvisional, "unknown", "field", "ended", "dismissed"])
    addTick("fire-ticks", kind, FIRE_LOOKS[kind].label, FIRE_LOOKS[kind]);
  const classes = new Set(detections.class);
  for (const [name, look] of Object.entries(CLASS_LOOKS)) {
    if (classes.has(name)) addTick("class-ticks", name, CLASS_NAMES[name], look);
  }
  addTick("other-ticks", "sites", "Sites", SITE_LOOKS.industry);
  if (photos.length) addTick("other-ticks", "photos", "Photos", PHOTO_LOOKS.fire);
  if (areas.name.length) addTick("other-ticks", "areas", "Your areas", AREA_LOOK);
  if (assets.name.length) addTick("other-ticks", "assets", "Your assets", ASSET_LOOK);
  if (data.tiles) {
    const tick = element("input", {
      type: "checkbox",
      id: "base",
      onchange: () => choose({ base: tick.checked ? "on" : "" }),
    });
    byId("other-ticks").append(element("label", {}, tick, "Base map (needs a network)"));
  }
  byId("area-choice").hidden = !areas.name.length;
  byId("area").append(
    ...areas.name.toSorted().map((name) => element("option", { value: name }, name)),
  );

  const key = ["burning", "new", ...ifAnyProvisional, "field", "unknown", "ended"].map(
    (kind) => FIRE_LOOKS[kind],
  );
  key.push({ ...SITE_LOOKS.industry, label: "Persistent site" });
  if (assets.name.length) key.push({ ...ASSET_LOOK, label: "Your asset" });
  byId("key").append(...key.map((look) => element("span", {}, symbol(look), look.label)));
}

function setUpDanger() {
  byId("danger").hidden = !dangerDays.length;
  byId("danger-day").append(
    ...dangerDays.map((day) => element("option", { value: day }, dayText(minuteOf(day)))),
  );
  const entries = DANGER_COLOURS.map((colour, level) =>
    element("span", { style: `border-color: ${colour}80` }, dangerName(level)),
  );
  byId("danger-key").append(...entries.reverse());
}

function setUpTime() {
  slider.max = steps.length - 1;
  slider.oninput = () => goToStep(Number(slider.value));
  byId("earlier").onclick = () => goToStep(chosenStep() - 1);
  byId("later").onclick = () => goToStep(chosenStep() + 1);
  const most = steps.reduce((largest, step) => Math.max(largest, step.detections), 1);
  byId("activity").append(
    ...steps.map((step) =>
      element("i", { style: `height: ${100 * Math.sqrt(step.detections / most)}%` }),
    ),
  );
}

export function setUpControls() {
  setUpLayers();
  setUpDanger();
  setUpTime();
  for (const [id, name] of Object.entries(SELECTS))
    byId(id).onchange = () => choose({ [name]: byId(id).value });
  byId("search").oninput = () => adjust({ search: byId("search").value });
  byId("search").onkeydown = ({ key }) => {
    if (key === "Enter" && state.search.trim()) byId("list").querySelector("button")?.click();
  };
}

export function renderControls() {
  const { minute, pixels } = situation();
  const step = chosenStep();
  slider.value = step;
  slider.ariaValueText = utc(minute);
  byId("moment").textContent = utc(minute);
  byId("shown").textContent = counted(pixels.length, "detection");
  for (const [index, bar] of [...byId("activity").children].entries())
    bar.classList.toggle("past", index <= step);
  for (const [id, name] of Object.entries(SELECTS)) byId(id).value = state[name];
  for (const [layer, tick] of ticks) tick.checked = isShown(layer);
  if (data.tiles) byId("base").checked = Boolean(state.base);
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("danger-key").hidden = !state.danger;
}
