// Start the page, and draw all of it again whenever the state changes.
import { renderBackdrop } from "./backdrop.js";
import { chosen } from "./chosen.js";
import { renderControls, setUpControls } from "./controls.js";
import { fires } from "./data.js";
import { detailOf } from "./details.js";
import { button, byId } from "./dom.js";
import { renderLists } from "./lists.js";
import { choiceAt, renderOverlay } from "./overlay.js";
import { adjust, note, onChange, select, state } from "./state.js";
import { renderSummary } from "./summary.js";
import { applyView, map, viewOfPlace, viewOfShape } from "./view.js";
import { coordinates } from "./words.js";

// A page on a wall must come to say that it is stale.
const AGE_CHECK_MS = 600_000;
let shownItem = null;
// Where the reader was in the list, to go back to.
let left = { view: "", focus: "", scroll: 0 };

const close = () => select({ view: left.view });

function renderPanel() {
  const item = chosen();
  const focus = document.activeElement.id;
  const list = byId("browse").querySelector(".scroll");
  if (item && !shownItem) left = { ...left, focus, scroll: list.scrollTop };
  byId("browse").hidden = Boolean(item);
  byId("detail").hidden = !item;
  if (item)
    byId("detail").replaceChildren(
      button("‹ Back to the list", close, { id: "close" }),
      ...detailOf(item),
    );
  else renderLists();

  if (item && item !== shownItem) {
    byId("detail").scrollTop = 0;
    byId("detail-title").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (!item && shownItem) {
    list.scrollTop = left.scroll;
    (byId(left.focus) ?? byId("tab-fires")).focus();
  } else if (document.activeElement.id !== focus) {
    byId(focus)?.focus({ preventScroll: true });
  }
  shownItem = item;
}

// A link that names only a fire or a place opens on it.
function viewOfChosen() {
  const item = chosen();
  if (!item?.place) return "";
  return item.kind === "fire"
    ? viewOfShape(fires.perimeters, item.row)
    : viewOfPlace(item.place, 11);
}

function render() {
  renderSummary();
  renderControls();
  renderPanel();
  map.invalidateSize({ pan: false });
  if (!state.view && chosen()?.place) note({ view: viewOfChosen() });
  applyView();
  renderBackdrop();
  renderOverlay();
  if (!chosen()) left.view = state.view;
}

map.on("moveend", () => {
  if (!chosen()) left.view = state.view;
});

map.on("click", ({ containerPoint, latlng }) => {
  const { lat, lng } = latlng.wrap();
  const choice = choiceAt(containerPoint) ?? {
    spot: coordinates({ latitude: lat, longitude: lng }).replace(" ", ""),
  };
  const { lat: latitude, lng: longitude } = map.getCenter();
  select({ ...choice, view: viewOfPlace({ latitude, longitude }, map.getZoom()) });
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && chosen()) {
    close();
  } else if (event.key === "Escape" && state.search) {
    adjust({ search: "" });
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    if (chosen()) close();
    byId("search").focus();
  }
});

setUpControls();
onChange(render);
render();
setInterval(renderSummary, AGE_CHECK_MS);
