import { get, post } from "./api.js";
import { badge, button, card, faint, frames, h, show, svg, table } from "./dom.js";
import { count, counted, duration, functionName, position, siteOf, threadName } from "./format.js";
import { threadColumns } from "./threads.js";

const kinds = ["deadlocked", "blocked", "open"];
const box = { width: 196, height: 62 };

const clip = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

// A resource such as wsync.Monitor@0xc000123456 is known by its address's end.
const shortResource = (name) => name.replace(/^thread #.*/, "join").replace(/^wsync\.(Reentrant)?/, "").replace(/@0x\w*(\w{4})/, " …$1");

function layOut(nodes) {
  const g = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 20, ranksep: 44, edgesep: 30, marginx: 6, marginy: 6 });
  for (const n of nodes) g.setNode(String(n.thread.id), { ...box, n });
  for (const n of nodes) {
    if (g.hasNode(String(n.next))) g.setEdge(String(n.thread.id), String(n.next), { width: 104, height: 18, labelpos: "c", n });
  }
  dagre.layout(g);
  return g;
}

function drawEdge({ points, x, y, n }) {
  const label = clip(shortResource(n.resource), 16), width = 6.4 * label.length + 14;
  return svg("g", { class: "edge " + n.kind }, svg("title", {}, n.resource),
    svg("path", { d: "M" + points.map((p) => `${p.x},${p.y}`).join("L"), "marker-end": `url(#arrow-${n.kind})` }),
    svg("rect", { x: x - width / 2, y: y - 9, width, height: 18, rx: 9 }),
    svg("text", { x, y: y + 4, class: "detail" }, label));
}

function drawNode({ x, y, n }, choose) {
  const site = siteOf(n.group.stack) ?? n.group.entry;
  const others = n.others ? ` +${count(n.others)}` : "";
  const line = (dy, kind, text) => svg("text", { x, y: y + dy, class: kind }, text);
  const node = svg("g", { class: "node " + n.kind, tabindex: 0, role: "button", onfocus: () => choose(node, n), onclick: () => choose(node, n) },
    svg("rect", { x: x - box.width / 2, y: y - box.height / 2, ...box, rx: 8 }),
    line(-11, "name", clip(threadName(n.thread), 24 - others.length) + others),
    line(6, "detail", clip(functionName(site?.function).split("/").pop(), 30)),
    line(21, "detail", clip([position(site), n.next ? n.thread.waited && duration(n.thread.waited) : n.group.status].filter(Boolean).join(" · "), 30)));
  return node;
}

function draw(nodes, details) {
  const g = layOut(nodes), { width, height } = g.graph();
  const choose = (node, n) => {
    drawing.querySelector(".chosen")?.classList.remove("chosen");
    node.classList.add("chosen");
    show(details, card([threadName(n.thread), " ", badge(n.kind), n.others > 0 && faint(` and ${count(n.others)} more like it`)],
      table(threadColumns, [n.thread]), frames(n.group)));
  };
  const arrow = (kind) => svg("marker", { id: "arrow-" + kind, class: kind, viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("path", { d: "M0,0 L10,5 L0,10 z" }));
  const boxes = g.nodes().map((id) => drawNode(g.node(id), choose));
  const drawing = svg("svg", { class: "graph", viewBox: `0 0 ${width} ${height}`, style: `width: clamp(${width * 0.75}px, 100%, ${width * 1.1}px)` },
    kinds.map(arrow), g.edges().map((e) => drawEdge(g.edge(e))), boxes);
  choose(drawing.querySelector(".node"), g.node(g.nodes()[0]).n);
  return drawing;
}

export function locks({ live }) {
  const about = h("span", { class: "toolbar" }), graph = h("div", { class: "card scroll", style: "max-height: 62vh" }), details = h("div");
  async function load() {
    const d = await (live ? post("chains") : get("dump"));
    show(about, kinds.map((kind) => d.chains[kind] && badge(kind, counted(d.chains[kind], kind + " chain"))),
      faint([d.nodes.length && "An arrow leads from a thread to the one that it waits for.",
        d.undrawn && `${counted(d.undrawn, "more chain")} did not fit; weft locks lists them.`, ...d.notes ?? []].filter(Boolean).join(" ")));
    show(details);
    show(graph, d.nodes.length ? draw(d.nodes, details) : faint("No thread is waiting for another."));
  }
  return { element: h("section", {}, h("div", { class: "toolbar" }, live && button("Look again", load, "primary"), about), graph, details), enter: load };
}
