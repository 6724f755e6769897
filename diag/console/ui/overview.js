import { get } from "./api.js";
import { chart } from "./chart.js";
import { attempt, badge, card, code, h, show, table, tile } from "./dom.js";
import { bytes, count, counted, duration, functionName, threadName } from "./format.js";

const samplesKept = 300;

const parked = (t) => t.blocked + t.waiting + t.timedWaiting;
const total = (t) => t.runnable + parked(t);
const rate = (field) => (m, last) => (last ? (m[field] - last[field]) / (m.at - last.at) : null);

const plots = [
  ["Threads", {
    waiting: (m) => m.threads.waiting, timed: (m) => m.threads.timedWaiting,
    runnable: (m) => m.threads.runnable, blocked: (m) => m.threads.blocked,
  }],
  ["Scheduling latency", { median: (m) => m.latency.median, p99: (m) => m.latency.p99 }, duration],
  ["Memory", { heap: (m) => m.heapBytes, resident: (m) => m.residentBytes, frozen: (m) => m.frozenBytes }, bytes],
  ["Carriers", { mounted: (m) => m.mounted, queued: (m) => m.queued, pinned: (m) => m.pinned }],
  ["Scheduler, each second", { steals: rate("steals"), "hand-overs": rate("handOvers"), pins: rate("pins") }],
  ["Stacks, each second", { freezes: rate("freezes"), thaws: rate("thaws") }],
];

const carrierColumns = [
  ["Carrier", (c) => c.name],
  ["State", (c) => (c.idle ? badge("idle") : badge("runnable", "busy"))],
  ["Running", (c) => c.thread ? [threadName({ id: c.thread, name: c.threadName }), " ", code(functionName(c.function))] : ""],
  ["Queued", (c) => count(c.queued), "number"],
];

const functionColumns = [
  ["Function", (f) => h("a", { href: "#threads=" + encodeURIComponent(functionName(f.entry.function)) }, code(functionName(f.entry.function)))],
  ["Threads", (f) => count(total(f.threads)), "number"],
  ["Runnable", (f) => count(f.threads.runnable), "number"],
  ["Parked", (f) => count(parked(f.threads)), "number"],
];

export function overview() {
  const alert = h("div", { class: "card alert deadlocked", hidden: "" });
  const tiles = h("div", { class: "row tiles" }), carriers = h("div"), functions = h("div");
  const charts = plots.map(([, series, format]) => chart(Object.keys(series), { format }));
  const element = h("section", {}, alert, tiles,
    h("div", { class: "row", style: "--least: max(340px, 30%)" }, plots.map(([title], i) => card(title, charts[i]))),
    h("div", { class: "row wide" }, card("Threads by function", functions), card("Carriers", carriers)));

  const history = [];
  const poll = async () => {
    const m = await get("metrics");
    history.push({ ...m, at: Date.parse(m.time) / 1000 });
    if (history.length > samplesKept) history.shift();
    plots.forEach(([, series], i) =>
      charts[i].setData([(m) => m.at, ...Object.values(series)].map((of) => history.map((m, j) => of(m, history[j - 1])))));
    show(tiles,
      tile("Threads", count(total(m.threads))), tile("Parked", count(parked(m.threads))), tile("Frozen", count(m.frozenThreads)),
      tile("Mounted", `${m.mounted} of ${m.parallelism}`), tile("Latency, p99", duration(m.latency.p99)),
      tile("Stacks", bytes(m.residentBytes + m.frozenBytes)), tile("Heap", bytes(m.heapBytes)));
    show(functions, table(functionColumns, m.functions, "No thread is alive."));
    show(carriers, table(carrierColumns, m.carriers, "None: the program is idle, or on the portable engine."));
    alert.hidden = !m.deadlocks;
    show(alert, h("b", {}, counted(m.deadlocks, "deadlock") + ". "), h("a", { href: "#locks" }, "See the lock chains"));
  };
  poll.repeats = true;
  // A program with millions of threads is asked less often.
  const loop = async () => {
    const began = performance.now();
    if (!document.hidden) await attempt(poll);
    setTimeout(loop, Math.max(1000, 10 * (performance.now() - began)));
  };
  loop();
  return { element };
}
