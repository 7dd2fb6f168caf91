// All that the reader has chosen lives in the address, so reload, Back and a shared link agree.

const NOTHING_CHOSEN = { fire: "", detection: "", site: "", photo: "", asset: "", spot: "" };
const DEFAULTS = {
  ...NOTHING_CHOSEN,
  tab: "",
  search: "",
  time: "",
  span: "",
  hide: "",
  least: "",
  area: "",
  danger: "",
  base: "",
  view: "",
};
// Browsers refuse more than a few changes of address a second.
const WRITE_DELAY_MS = 150;

export const state = { ...DEFAULTS };
const listeners = [];
let pendingWrite = null;

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of Object.keys(DEFAULTS)) state[name] = given.get(name) ?? "";
}

export function address() {
  const chosen = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  return `${location.href.split("#")[0]}#${chosen.toString().replace(/%2C|%3A/g, decodeURIComponent)}`;
}

function writePending() {
  if (pendingWrite === null) return;
  clearTimeout(pendingWrite);
  pendingWrite = null;
  history.replaceState(null, "", address());
}

function notify() {
  for (const listener of listeners) listener();
}

export const onChange = (listener) => listeners.push(listener);

// A change that Back undoes.
export function choose(changes) {
  writePending();
  Object.assign(state, changes);
  history.pushState(null, "", address());
  notify();
}

// A change that needs no redrawing and no step in the history, such as where the map has moved to.
export function note(changes) {
  Object.assign(state, changes);
  pendingWrite ??= setTimeout(writePending, WRITE_DELAY_MS);
}

// One of a run of small changes, such as a slider's.
export function adjust(changes) {
  note(changes);
  notify();
}

export const select = (changes) => choose({ ...NOTHING_CHOSEN, ...changes });
export const selection = () => Object.keys(NOTHING_CHOSEN).find((kind) => state[kind]);
export const isShown = (layer) => !state.hide.split(",").includes(layer);

export function setShown(layer, shown) {
  const others = state.hide.split(",").filter((each) => each && each !== layer);
  choose({ hide: (shown ? others : [...others, layer]).join(",") });
}

read();
addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  pendingWrite = null;
  read();
  notify();
});
