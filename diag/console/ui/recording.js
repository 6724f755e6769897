import { download, get, post } from "./api.js";
import { chart, hues } from "./chart.js";
import { button, card, code, faint, h, show, table, tile, timed } from "./dom.js";
import { bytes, count, duration, functionName, place, second } from "./format.js";

const rowsShown = 12;
const laneNames = { pin: "Pins", contention: "Contention", handover: "Hand-overs", gc: "GC pauses" };
const laneHues = { pin: hues[3], contention: hues[2], handover: hues[4], gc: "#5d6879" };

function timeline({ report, rates, marks, gauges }) {
  const options = { span: report.duration / second, gutter: 96, height: 120 };
  const kinds = { start: "starts", park: "parks", contention: "lock waits", yield: "yields" };
  const events = chart(Object.values(kinds).map((name) => name + "/s"), options);
  events.setData([rates.start.map((_, i, all) => ((i + 0.5) * options.span) / all.length), ...Object.keys(kinds).map((kind) => rates[kind])]);
  const column = (field) => gauges.map((g) => g[field]), times = column("at").map((at) => at / second);
  const load = chart(["mounted", "queued"], { ...options, gutter: 64, height: 100 });
  load.setData([times, column("mounted"), column("queued")]);
  const heap = chart(["heap"], { ...options, gutter: 64, height: 100, format: bytes });
  heap.setData([times, column("heapBytes")]);

  const percent = (ns) => (100 * ns) / report.duration + "%";
  const mark = (e) => h("i", {
    style: `left: ${percent(e.at)}; width: ${percent(e.duration ?? 0)}`,
    title: [e.duration && duration(e.duration), e.thread && `#${e.thread}`, e.name, e.reason, e.resource, place(e.site)].filter(Boolean).join(" · "),
  });
  const lanes = Object.entries(laneNames).map(([kind, name]) =>
    [h("span", {}, name), h("div", { class: "lane " + kind, style: "--hue: " + laneHues[kind] }, (marks[kind] ?? []).map(mark))]);
  return card("Timeline", h("div", { class: "lanes" }, lanes), events, h("div", { class: "row" }, load, heap));
}

function flames(view) {
  const area = h("div", { style: "max-height: 480px; overflow: hidden auto" });
  const which = h("select", { "aria-label": "Flame graph of" }, h("option", { value: "cpu" }, "CPU time"), h("option", { value: "waits" }, "time spent waiting"));
  const draw = () => {
    const root = view[which.value];
    show(area, !root.value && faint("No samples."));
    if (!root.value) return;
    const graph = flame.create().width(area.clientWidth).inverted(true).sort(true).minFrameSize(2).transitionDuration(150)
      .setLabelHandler((d) => `${d.data.name}: ${duration(d.data.value)}`);
    flame.select(area).datum(structuredClone(root)).call(graph);
  };
  which.onchange = draw;
  let width = 0;
  new ResizeObserver(() => {
    if (area.offsetWidth && area.offsetWidth !== width) requestAnimationFrame(draw);
    width = area.offsetWidth || width;
  }).observe(area);
  return card(["Flame graph of ", which], area);
}

const costColumns = [
  ["What", (c) => c.what],
  ["Where", (c) => code(place(c.site))],
  ["Count", (c) => count(c.count), "number"],
  ["Total", (c) => duration(c.total), "number"],
  ["Longest", (c) => duration(c.longest), "number"],
];

function render(view) {
  const r = view.report, share = (ns) => ((100 * ns) / r.cpu).toFixed(1) + "%";
  const ranked = (title, columns, rows) => card(title, table(columns, rows.slice(0, rowsShown)));
  return [
    r.notes && card("", r.notes.join(" ")),
    h("div", { class: "row tiles" },
      tile("Recorded", duration(r.duration)), tile("CPU", duration(r.cpu)), tile("Threads started", count(r.started)),
      tile("Latency, p99", duration(r.latency.p99)), tile("Collections", count(r.collector.count)), tile("GC pauses", duration(r.collector.total))),
    timeline(view), flames(view),
    h("div", { class: "row wide" },
      ranked("Contended locks", costColumns, r.locks), ranked("Pins", costColumns, r.pins),
      ranked("Hot functions", [
        ["Function", (f) => code(functionName(f.function))], ["Self", (f) => share(f.self), "number"], ["With callees", (f) => share(f.total), "number"],
      ], r.hot),
      ranked("Waits", costColumns, r.waits), ranked("Hand-overs", costColumns, r.handOvers)),
  ];
}

export function recording(status) {
  const results = h("div", { class: "stack-up" }, card("", faint("A recording samples starts, waits, pins, hand-overs, the CPU and the collector.")));
  const saves = h("span", { class: "toolbar", hidden: "" },
    button("Save", () => download("recording/file", "weft-recording.jsonl")),
    button("Save the CPU profile", () => download("recording/pprof", "default.pgo")));
  const present = (view) => {
    show(results, render(view));
    saves.hidden = false;
  };
  const start = status.live && timed("Record", [3, 10, 60, 300], async (seconds) => present(await post("recording", { for: seconds * second })));
  return {
    element: h("section", {}, h("div", { class: "toolbar" }, start, saves), results),
    async enter() {
      if (status.recording && saves.hidden) present(await get("recording"));
    },
  };
}
