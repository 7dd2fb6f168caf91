// Decisions made on the page. The browser keeps them until they leave as a file or as commands.
import { data } from "./data.js";
import { button, byId, copy, element } from "./dom.js";
import { adjust } from "./state.js";
import { CLASS_NAMES, counted, minuteOf, utc } from "./words.js";

const KEY = `firesift decisions ${data.title}`;
const CLASSES = ["vegetation_fire", "static_land", "volcano", "offshore"];

// Those that the workspace holds.
export const applied = new Map(Object.entries(data.decided));

function kept() {
  try {
    // They end up in a shell, and other pages on this disk can write to the same storage.
    return JSON.parse(localStorage.getItem(KEY)).filter(
      ([id, name]) =>
        /^\w[\w-]+$/.test(id) && CLASSES.includes(name) && applied.get(id)?.class !== name,
    );
  } catch {
    return [];
  }
}

export const decisions = new Map(kept());

// Or the next decision here would write over those made in another tab.
addEventListener("storage", () => {
  decisions.clear();
  for (const [id, name] of kept()) decisions.set(id, name);
  adjust({});
});

function save() {
  try {
    localStorage.setItem(KEY, JSON.stringify([...decisions]));
  } catch {
    // Where storage is refused, they last until the page is closed.
  }
  adjust({});
}

const command = ([id, name]) => `firesift correct ${id} ${name}`;

function download() {
  const text = ["id,class", ...[...decisions].map((pair) => pair.join(",")), ""].join("\n");
  element("a", {
    href: `data:text/csv,${encodeURIComponent(text)}`,
    download: "corrections.csv",
  }).click();
}

function appliedText({ class: name, by, at, note }) {
  return `${CLASS_NAMES[name]}, as ${by} decided on ${utc(minuteOf(at))}${note ? `: ${note}` : "."}`;
}

export function decisionControls(id) {
  const buttons = CLASSES.map((name) => {
    const isChosen = (decisions.get(id) ?? applied.get(id)?.class) === name;
    const decide = () => {
      if (isChosen || applied.get(id)?.class === name) decisions.delete(id);
      else decisions.set(id, name);
      save();
    };
    return button(CLASS_NAMES[name], decide, {
      id: `decide-${name}`,
      ariaPressed: String(isChosen),
    });
  });
  const controls = [
    element("h3", {}, "What is it?"),
    applied.has(id) && element("p", { id: "applied" }, appliedText(applied.get(id))),
    element("div", { className: "buttons" }, ...buttons),
  ];
  if (decisions.has(id)) {
    const line = command([id, decisions.get(id)]);
    controls.push(
      element(
        "p",
        { className: "caution" },
        "Noted in this browser only. It counts once you run the command, or hand in the file from Review.",
      ),
      button("Copy the command", () => copy(line), { id: "copy-command" }),
    );
  }
  return controls;
}

export function renderDecisions(isOpen) {
  byId("decisions").hidden = !isOpen || !decisions.size;
  const commands = [...decisions].map(command).join("\n");
  const forget = () => {
    if (!confirm(`Forget ${counted(decisions.size, "decision")}?`)) return;
    decisions.clear();
    save();
  };
  byId("decisions").replaceChildren(
    element(
      "p",
      {},
      element("b", {}, counted(decisions.size, "decision")),
      " in this browser. Run the commands, or add the file's rows to your corrections file. They leave this list once a run has applied them.",
    ),
    element("textarea", { value: commands, readOnly: true, rows: 3, ariaLabel: "Commands" }),
    element(
      "div",
      { className: "buttons" },
      button("Copy commands", () => copy(commands)),
      button("Save file", download),
      button("Forget", forget),
    ),
  );
}
