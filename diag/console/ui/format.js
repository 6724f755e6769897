export const second = 1e9; // durations are in nanoseconds

export const count = (n) => Math.round(n).toLocaleString("en");

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function scaled(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}

export const bytes = (n) => scaled(n, ["B", "KiB", "MiB", "GiB", "TiB"].map((unit, i) => [1024 ** i, unit]));

export const duration = (ns) =>
  ns ? scaled(ns, [[1, "ns"], [1e3, "µs"], [1e6, "ms"], [second, "s"], [120 * second, "min"], [7200 * second, "h"]]) : "0";

const library = /^github\.com\/weft\/(?=weft\.)|^github\.com\/weft\/weft\//;

export const functionName = (name = "") => name.replace(library, "");

export const siteOf = (stack = []) => stack.find((frame) => !library.test(frame.function));

export const position = (frame) => (frame?.file ? `${frame.file.split("/").pop()}:${frame.line}` : "");

export const place = (frame) => `${functionName(frame?.function)} ${position(frame)}`.trim();

export const threadName = (t) => `#${t.id} ${t.name ?? ""}`.trim();
