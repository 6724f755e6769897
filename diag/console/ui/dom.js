// Everything on the page is made here, from nodes and never from markup, so that the
// program's names and labels stay text.
import { count, functionName } from "./format.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  show(element, children);
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show replaces what is in an element. Children may be nested lists, or false.
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

// attempt runs an action, and shows its failure, or clears the last one.
export async function attempt(action) {
  const problem = document.getElementById("problem");
  try {
    await action();
    // A poll that succeeds must not wipe out the failure of something that the user did.
    if (!action.repeats || problem.source === action) problem.hidden = true;
  } catch (error) {
    Object.assign(problem, { textContent: "Failed: " + error.message, hidden: false, source: action });
  }
}

// button is disabled while its action runs.
export function button(label, action, kind = "") {
  const element = h("button", { class: kind }, label);
  element.onclick = async () => {
    element.disabled = true;
    await attempt(action);
    element.disabled = false;
  };
  return element;
}

export const card = (title, ...children) => h("div", { class: "card" }, title && h("h2", {}, title), children);

export const faint = (text) => h("span", { class: "faint" }, text);

export const code = (text) => h("code", {}, text);

export const badge = (kind, text = kind) => h("span", { class: "badge " + kind }, text);

export const tile = (label, value) => h("div", { class: "card tile" }, h("span", {}, label), h("b", {}, value));

// A column is a heading, a function of an item, and optionally the class "number".
export const tableRow = (columns, item) => h("tr", {}, columns.map(([, cell, kind = ""]) => h("td", { class: kind }, cell(item))));

export function table(columns, items, none = "None.") {
  if (items.length === 0 && none) return faint(none);
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, , kind = ""]) => h("th", { class: kind }, heading)))),
    h("tbody", {}, items.map((item) => tableRow(columns, item))));
}

// frames shows a group's or a leak's stack.
export function frames({ stack = [], entry, createdAt }) {
  const line = (frame, before = "") =>
    h("li", {}, before + functionName(frame.function), frame.file && h("span", {}, `${frame.file}:${frame.line}`));
  return h("ol", { class: "frames" },
    stack.map((frame) => line(frame)),
    entry && entry.function !== stack.at(-1)?.function && line(entry, "runs "),
    createdAt && line(createdAt, "created by "),
    !stack.length && !entry && h("li", {}, "No stack."));
}

// paged fills list a page at a time, and returns the total and a button for the next page.
export async function paged(list, fetchPage, render) {
  let shown = 0;
  const next = async () => {
    const { items, total } = await fetchPage(shown);
    list.append(...items.map(render));
    shown += items.length;
    more.textContent = `Show more (${count(total - shown)} left)`;
    more.hidden = shown >= total;
    return total;
  };
  const more = button("", next, "plain");
  return { total: await next(), more };
}

// timed returns a control that runs an action for a chosen number of seconds.
export function timed(label, choices, action) {
  const length = h("select", { "aria-label": "Duration" }, choices.map((n) => h("option", { value: n }, `for ${n} s`)));
  const progress = h("progress", { hidden: "" });
  const start = button(label, async () => {
    const began = performance.now();
    Object.assign(progress, { max: length.value * 1000, value: 0, hidden: false });
    const ticker = setInterval(() => (progress.value = performance.now() - began), 100);
    await action(Number(length.value)).finally(() => {
      clearInterval(ticker);
      progress.hidden = true;
    });
  }, "primary");
  return [start, length, progress];
}
