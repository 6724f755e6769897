import { h } from "./dom.js";
import { bytes, compact } from "./format.js";

export const hues = ["#2563c9", "#e08a12", "#1d9a66", "#c62f3b", "#8454c8"];

const powersOfTwo = Array.from({ length: 50 }, (_, i) => 2 ** i);

// chart returns an element that draws lines, with a method to set their data.
// span, if given, is the length in seconds of an axis that is not the time of day.
export function chart(labels, { format = compact, height = 150, span, gutter = 64 } = {}) {
  const element = h("div");
  const axis = { stroke: "#5d6879", grid: { stroke: "#edf0f5", width: 1 }, ticks: { show: false }, font: "11px system-ui, sans-serif" };
  const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString("en-GB");
  const plot = new uPlot({
    width: 300, height, padding: [8, 24, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: span ? "recording" : "live" } },
    scales: {
      x: span ? { time: false, range: [0, span] } : {},
      y: { range: (_, least, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis, size: 24, space: 80, values: (_, ticks) => ticks.map(span ? (s) => s + " s" : clock) },
      { ...axis, size: gutter, ...(format === bytes && { incrs: powersOfTwo }), values: (_, ticks) => ticks.map(format) },
    ],
    series: [{}, ...labels.map((label, i) => ({
      label, stroke: hues[i], fill: hues[i] + "12", width: 1.6, points: { show: false },
      // Away from the pointer a live chart's legend shows the latest value.
      value: (u, value, series, at) => {
        value = at === null && !span ? u.data[series].at(-1) : value;
        return value == null ? "" : format(value);
      },
    }))],
  }, [[], ...labels.map(() => [])], element);
  new ResizeObserver(() => element.clientWidth && plot.setSize({ width: element.clientWidth, height })).observe(element);
  element.setData = (data) => {
    plot.setData(data);
    plot.setLegend({ idx: plot.cursor.idx ?? null });
  };
  return element;
}
