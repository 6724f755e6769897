import { download, get, post } from "./api.js";
import { attempt, badge, button, card, code, faint, frames, h, paged, show, table, tableRow } from "./dom.js";
import { count, counted, duration, functionName, place, siteOf, threadName } from "./format.js";

export const threadColumns = [
  ["Thread", threadName],
  ["Place", (t) => (t.carrier ? "on " + t.carrier : t.place)],
  ["Waits for", (t) => t.waitsFor && [code(t.waitsFor), t.holder && ` of #${t.holder}`]],
  ["For at least", (t) => t.waited ? duration(t.waited) : "", "number"],
  ["Holds", (t) => t.holds && code(t.holds.join(", "))],
  ["Labels", (t) => [t.creator && `started by #${t.creator} `, Object.entries(t.labels ?? {}).map(([key, value]) => `${key}=${value} `)]],
];

export function threads({ live }) {
  const query = { dump: 0, container: 0, q: "" };
  const search = h("input", { type: "search", placeholder: "Search names, stacks, labels and locks, or #id", "aria-label": "Search" });
  const about = faint(""), tree = h("div"), results = h("div", { class: "stack-up" });

  const ask = (what, more) => (offset) => get("dump/" + what, { ...query, ...more, offset });

  function group(g) {
    const site = siteOf(g.stack) ?? g.entry;
    const operation = g.stack?.[0] !== site && functionName(g.stack?.[0].function);
    const details = h("details", { class: "card" }, h("summary", {},
      h("b", {}, counted(g.count, g.kind === "goroutine" ? "goroutine" : "thread")),
      badge(g.state, g.status), code(place(site)), operation && faint("in " + operation)));
    details.addEventListener("toggle", () => attempt(async () => {
      details.append(frames(g));
      if (g.number < 0) return;
      const members = table(threadColumns, [], "");
      const { more } = await paged(members.tBodies[0], ask("threads", { group: g.number }), (t) => tableRow(threadColumns, t));
      details.append(members, more);
    }), { once: true });
    return details;
  }

  let latest = 0; // an earlier search may be answered later
  async function showGroups() {
    const mine = ++latest, list = h("div", { class: "stack-up" });
    const { total, more } = await paged(list, ask("groups"), group);
    if (mine !== latest) return;
    show(results, total ? [list, more] : card("", faint("No thread matches.")));
    if (total) list.firstChild.open = true;
  }

  function branch(label, { id, within, children }) {
    const choose = button([label + " ", faint(count(within))], () => {
      tree.querySelector("[aria-pressed=true]").ariaPressed = false;
      choose.ariaPressed = true;
      query.container = id;
      return showGroups();
    }, "plain");
    choose.ariaPressed = id === query.container;
    const list = h("ul", { class: "tree" }), inside = h("div", { hidden: "" }, list);
    const twist = button("▸", async () => {
      if (!list.firstChild) inside.append((await paged(list, ask("containers", { container: id }), container)).more);
      inside.hidden = !inside.hidden;
      Object.assign(twist, { textContent: inside.hidden ? "▸" : "▾", ariaExpanded: !inside.hidden });
    }, "plain twist");
    twist.ariaLabel = "Expand " + label;
    if (id === 0) twist.click();
    return h("li", {}, children ? twist : h("span", { class: "twist" }), choose, inside);
  }

  const container = (c) => branch(`${c.kind} ${c.name ?? c.id}${c.owner ? ` of #${c.owner}` : ""}`, c);

  async function load(fresh) {
    const d = await (fresh ? post("dump") : get("dump"));
    Object.assign(query, { dump: d.number, container: 0 });
    about.textContent = [`${counted(d.threads, "thread")} at ${new Date(d.time).toLocaleTimeString("en-GB")}.`, ...d.notes ?? []].join(" ");
    show(tree, h("ul", { class: "tree" }, branch("All threads", { id: 0, within: d.threads, children: true })));
    await showGroups();
  }

  let typing;
  search.oninput = () => {
    clearTimeout(typing);
    query.q = search.value;
    typing = setTimeout(() => attempt(showGroups), 250);
  };
  return {
    element: h("section", {},
      h("div", { class: "toolbar" }, live && button("Take a dump", () => load(true), "primary"), search,
        button("Save", () => download("dump/file", "weft-dump.json")), about),
      h("div", { class: "sidebar" }, card("Scopes and executors", tree), results)),
    async enter(text) {
      if (text) search.value = query.q = text;
      if (!query.dump || text) {
        about.textContent = "Reading the threads…";
        await load(live);
      }
    },
  };
}
