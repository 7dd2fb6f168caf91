// Build the page's elements. Strings become text nodes, so a name that holds markup stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);
export const badge = (text, kind = "") => element("span", { className: `badge ${kind}` }, text);
export const figure = (value, label, properties = {}) =>
  element("div", properties, element("b", {}, value), label);

let toastTimer;
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 4000);
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    prompt("Copy this:", text);
  }
}
