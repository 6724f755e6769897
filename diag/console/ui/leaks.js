import { post } from "./api.js";
import { chart } from "./chart.js";
import { badge, card, faint, frames, h, show, timed } from "./dom.js";
import { bytes, second } from "./format.js";

const titles = { threads: "growing", heap: "growing" };

function finding(leak, seconds) {
  const stack = leak.kind !== "dropped" && frames({ ...leak, entry: leak.kind !== "heap" && leak.site });
  let trend;
  if (leak.trend) {
    trend = chart([leak.kind], { span: seconds, height: 110, format: leak.kind === "heap" ? bytes : undefined });
    trend.setData([leak.trend.map((_, i) => (i * seconds) / (leak.trend.length - 1)), leak.trend]);
  }
  return card([badge(leak.kind, titles[leak.kind]), " ", leak.summary], h("div", { class: "row", style: "align-items: start" }, stack, trend));
}

export function leaks() {
  const results = h("div", { class: "stack-up" }, card("", faint(
    "This finds the threads that can never wake, dropped continuations, and the functions and allocation sites that keep growing. " +
    "It runs the collector eight times.")));
  const look = timed("Look for leaks", [3, 10, 60, 300], async (seconds) => {
    const found = await post("leaks", { for: seconds * second });
    show(results, found.length ? found.map((leak) => finding(leak, seconds)) : card("", `No leak was found in ${seconds} s.`));
  });
  return { element: h("section", {}, h("div", { class: "toolbar" }, look), results) };
}
