import { adoptToken, get } from "./api.js";
import { attempt, h, show } from "./dom.js";
import { leaks } from "./leaks.js";
import { locks } from "./locks.js";
import { overview } from "./overview.js";
import { recording } from "./recording.js";
import { threads } from "./threads.js";

// A view is made when it is first shown, and returns its element and what to do on entry.
const allViews = [
  { name: "overview", title: "Overview", make: overview },
  { name: "threads", title: "Threads", make: threads, file: "dump" },
  { name: "locks", title: "Lock chains", make: locks, file: "dump" },
  { name: "leaks", title: "Leaks", make: leaks },
  { name: "recording", title: "Recording", make: recording, file: "recording" },
];

adoptToken();
addEventListener("hashchange", () => adoptToken() && location.reload());

attempt(async () => {
  const status = await get("status"), p = status.process;
  document.title = `${p.program} · weft console`;
  show(document.getElementById("process"), `${p.program} · pid ${p.pid} · ${p.go} · ${p.engine} engine · ${p.poller}${status.live ? "" : " · from a file"}`);
  const views = allViews.filter((v) => status.live || status[v.file]);
  show(document.querySelector("nav"), views.map((v) => (v.link = h("a", { href: "#" + v.name }, v.title))));

  const route = () => attempt(async () => {
    const address = new URLSearchParams(location.hash.slice(1));
    const chosen = views.find((v) => address.has(v.name)) ?? views[0];
    if (!chosen.element) document.querySelector("main").append(Object.assign(chosen, chosen.make(status)).element);
    for (const v of views) {
      v.link.ariaCurrent = v === chosen ? "page" : null;
      if (v.element) v.element.hidden = v !== chosen;
    }
    await chosen.enter?.(address.get(chosen.name));
  });
  addEventListener("hashchange", route);
  await route();
});
