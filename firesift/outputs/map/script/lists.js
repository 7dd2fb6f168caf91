// The tabs, and the list under them.
import { fires, photos, sites } from "./data.js";
import { renderDecisions } from "./decisions.js";
import { button, byId, element } from "./dom.js";
import { detectionRow, fireRow, photoRow, siteRow } from "./rows.js";
import { searchSections } from "./search.js";
import { situation } from "./situation.js";
import { choose, isShown, state } from "./state.js";
import { count, minuteOf } from "./words.js";

const FIRST_ROWS = 20;
const MORE_ROWS = 100;
const FIRE_TITLES = {
  provisional: "Unconfirmed, from geostationary scans",
  burning: "Burning, the worst first",
  unknown: "May still burn",
  ended: "No longer seen",
  field: "Likely field burns",
  dismissed: "Dismissed",
};
const sitesByHeat = sites.toSorted(
  (a, b) => Boolean(b.name) - Boolean(a.name) || b.hot_days - a.hot_days,
);
// How many rows each section has been unfolded to, by its title.
const unfolded = new Map();

function tabsOf({ byKind, doubtful, minute, isLatest }) {
  const row = (fire) => fireRow(fire, minute);
  const unsure = byKind.burning.filter((fire) => fires.review[fire.row]);
  const ofFire = photos.filter(
    (photo) => photo.class === "fire" && (isLatest || !(minuteOf(photo.acquired_at) > minute)),
  );
  const isFiltered = state.least || state.area;
  const noFire = isFiltered
    ? "No burning fire passes the filters."
    : "No wildfire was seen burning.";
  const fireSections = Object.entries(FIRE_TITLES)
    .filter(([kind]) => isShown(kind))
    .map(([kind, title]) => ({
      title,
      items: byKind[kind],
      row,
      ifEmpty: kind === "burning" && !byKind.provisional.length && noFire,
    }));
  const reviewSections = [
    { title: "Unsure fires", items: unsure, row },
    {
      title: "Doubtful detections",
      items: doubtful,
      row: detectionRow,
      ifEmpty: "No detection on this page is in doubt.",
    },
  ];
  const tabs = [
    { name: "", label: "Fires", sections: fireSections },
    {
      name: "review",
      label: `Review ${count(unsure.length + doubtful.length)}`,
      sections: reviewSections,
    },
    {
      name: "sites",
      label: "Sites",
      sections: [
        {
          title: "Persistent heat",
          items: sitesByHeat,
          row: siteRow,
          ifEmpty: "No site is known here.",
        },
      ],
    },
  ];
  if (photos.length) {
    tabs.push({
      name: "photos",
      label: "Photos",
      sections: [
        {
          title: "Photos of fire",
          items: ofFire,
          row: photoRow,
          ifEmpty: "No photo shows a fire.",
        },
      ],
    });
  }
  return [...tabs, { name: "layers", label: "Layers", sections: [] }];
}

function section({ title, items, row, ifEmpty }) {
  if (!items.length) return ifEmpty ? [element("p", { className: "empty" }, ifEmpty)] : [];
  const shown = unfolded.get(title) ?? FIRST_ROWS;
  const list = element(
    "ul",
    { ariaLabel: title },
    ...items.slice(0, shown).map((item) => element("li", {}, row(item))),
  );
  const parts = [element("h2", {}, `${title} · ${count(items.length)}`), list];
  if (items.length > shown) {
    const unfold = () => {
      unfolded.set(title, shown + MORE_ROWS);
      renderLists();
      byId("list").querySelectorAll(`ul[aria-label="${title}"] button`)[shown].focus();
    };
    parts.push(
      button(`Show more of ${count(items.length - shown)}`, unfold, { className: "more" }),
    );
  }
  return parts;
}

export function renderLists() {
  const tabs = tabsOf(situation());
  const isSearching = state.search.trim() !== "";
  const open = isSearching ? null : (tabs.find((tab) => tab.name === state.tab) ?? tabs[0]);
  const tabButton = (tab) =>
    button(tab.label, () => choose({ tab: tab.name, search: "" }), {
      id: `tab-${tab.name || "fires"}`,
      ariaCurrent: String(tab === open),
    });
  byId("tabs").replaceChildren(...tabs.map(tabButton));
  const parts = (open?.sections ?? searchSections(state.search)).flatMap(section);
  if (isSearching && !parts.length)
    parts.push(element("p", { className: "empty" }, "Nothing on this page matches."));
  byId("list").replaceChildren(...parts);
  byId("layers").hidden = open?.name !== "layers";
  renderDecisions(open?.name === "review");
}
