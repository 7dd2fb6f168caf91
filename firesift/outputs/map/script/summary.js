// The head of the page: its time, its totals, and what the reader must be warned of.
import { DAY, data, detections, lacksHistory, limits } from "./data.js";
import { button, byId, element, figure } from "./dom.js";
import { situation } from "./situation.js";
import { choose, isShown, setShown, state } from "./state.js";
import { areaText, count, duration, utc } from "./words.js";

const notices = element("div", {});
byId("notices").append(notices);

const sum = (list, name) =>
  Math.round(100 * list.reduce((total, fire) => total + fire[name], 0)) / 100;
const notice = (id, lead, ...rest) => element("p", { id }, element("b", {}, lead), " ", ...rest);

function shareWithoutHistory() {
  const first = detections.minute.findLastIndex((minute) => minute <= data.now - DAY) + 1;
  let lacking = 0;
  for (let row = first; row < detections.minute.length; row++) lacking += lacksHistory(row);
  return lacking / Math.max(1, detections.minute.length - first);
}
const withoutHistory = shareWithoutHistory();

function currentNotices() {
  const found = [];
  const age = Date.now() / 6e4 - data.now;
  const silence = data.now - detections.minute.at(-1);
  if (age > 60 * limits.staleHours) {
    found.push(notice("stale", "Not current.", `This is the situation of ${duration(age)} ago.`));
  }
  if (!detections.minute.length) {
    found.push(
      notice("silence", "No detection", "on this page. Either nothing was hot, or no data came."),
    );
  } else if (silence > 60 * limits.staleHours) {
    found.push(
      notice(
        "silence",
        "No detection",
        `in the ${duration(silence)} before this page was made. Either nothing was hot, or no data came.`,
      ),
    );
  }
  if (withoutHistory > 0.1) {
    const text = `for ${Math.round(100 * withoutHistory)}% of the last day's detections, so some plants may show as fires.`;
    found.push(notice("no-history", "No history", text));
  }
  if (!situation().isLatest) {
    const text =
      "Fires are as they were then, but with the detections that came late, and with today's merges, corrections and knowledge of plants and field burns. So counts can differ from that night's own map.";
    found.push(notice("looking-back", "Looking back.", text));
  }
  if (!isShown("burning")) {
    const show = button("Show them", () => setShown("burning", true));
    found.push(notice("burning-hidden", "Burning fires are hidden.", show));
  }
  if (state.least || state.area) {
    const filters = [
      state.least && `of at least ${state.least} km²`,
      state.area && `in ${state.area}`,
    ].filter(Boolean);
    const clear = button("Show all", () => choose({ least: "", area: "" }));
    found.push(
      notice(
        "filtered",
        "Filtered.",
        `Only fires ${filters.join(" ")} are shown and counted. `,
        clear,
      ),
    );
  }
  return found;
}

export function renderSummary() {
  const { byKind, minute, isLatest } = situation();
  const { burning } = byKind;
  byId("as-of").textContent = isLatest ? `As of ${utc(minute)}` : `Looking back to ${utc(minute)}`;
  byId("totals").replaceChildren(
    figure(count(burning.length), "still burning", { id: "total-burning" }),
    figure(areaText(sum(burning, "area")), "their area", { id: "total-area" }),
    figure(`+${areaText(sum(burning, "growth"))}`, "in 24 hours", { id: "total-growth" }),
    figure(count(burning.filter((fire) => fire.isNew).length), "new in 24 hours", {
      id: "total-new",
    }),
    figure(count(byKind.field.length), "likely field burns", { id: "total-field-burns" }),
  );
  notices.replaceChildren(...currentNotices());
}
