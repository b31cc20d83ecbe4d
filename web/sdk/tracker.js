// Counts a site's visitors: <script async src="https://…/sdk/tracker.js" data-space="shop"></script>
// Its options, and the badge, are in docs/visitors.md.
(() => {
  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const { space = "default", page, dnt } = script.dataset;
  const base = new URL("../v1/visit", script.src).href;
  const loaded = Symbol.for(base + space);
  if (loaded in window) return;
  Object.assign(window, { [loaded]: true });

  /** @param {string} key @param {string} [value] */
  function stored(key, value) {
    try {
      if (value != null) localStorage.setItem(`rollcall:${space}:${key}`, value);
      return localStorage.getItem(`rollcall:${space}:${key}`);
    } catch {
      return value;
    }
  }

  let [shown, target, frame] = [0, 0, 0];
  const badges = () => /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-rollcall-online]"));

  /** Rises are shown in full and falls by halves, so the badge does not flicker. @param {number} online */
  function show(online) {
    const [from, began] = [shown, performance.now()];
    const still = !frame || matchMedia("(prefers-reduced-motion)").matches;
    target = Math.max(online, Math.floor((target + online) / 2));
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(function draw() {
      const done = still ? 1 : Math.min(1, (performance.now() - began) / 600);
      shown = from + (target - from) * done;
      const count = Math.round(shown);
      for (const badge of badges()) {
        const { floor = "0", text = "{n} online", few = "fewer than {n} online" } = badge.dataset;
        badge.textContent = count < +floor ? few.replace("{n}", floor) : text.replace("{n}", count.toLocaleString());
      }
      if (done < 1) frame = requestAnimationFrame(draw);
    });
  }

  const choice = /^#rollcall-(ignore|count)$/.exec(location.hash)?.[1];
  if (stored("choice", choice) === "ignore" || (navigator.doNotTrack === "1" && dnt !== "ignore")) {
    /** @type {EventSource | undefined} */
    let stream;
    // Hidden tabs let go, or six of them would take every HTTP/1.1 connection.
    const watch = () => {
      stream?.close();
      if (document.hidden || !badges().length) return;
      stream = new EventSource(`${base}/stream?space=${encodeURIComponent(space)}`);
      stream.onmessage = ({ data }) => show((target = JSON.parse(data).online));
    };
    document.addEventListener("visibilitychange", watch);
    return document.readyState === "loading" ? addEventListener("DOMContentLoaded", watch) : watch();
  }

  const visitor = () => stored("visitor") || stored("visitor", fresh);
  const fresh = crypto.getRandomValues(new BigUint64Array(2)).reduce((id, part) => id + part.toString(36), "");
  const hashRoute = () => /^#!?\/[^?]*/.exec(location.hash)?.[0] ?? "";
  const address = () => location.origin + location.pathname + hashRoute();

  /** @typedef {{ url: string, search: string, referrer: string, page?: string, ids?: object, busy?: boolean }} View */
  /** @type {View | null} */
  let view = null;
  let [input, heartbeat, timer] = [Date.now(), 10_000, 0];

  /** As plain text, which needs no preflight. @param {string} path @param {object} body */
  const post = (path, body) =>
    fetch(base + path, { method: "POST", body: JSON.stringify({ space, ...body }), credentials: "omit" });

  /** @param {View | null} left */
  const leave = (left) => left?.ids && navigator.sendBeacon(`${base}/leave`, JSON.stringify({ space, ...left.ids }));

  /** Beats, or opens the view once somebody looks at it. @param {View | null} mine */
  async function report(mine = view) {
    if (!mine || mine.busy) return;
    const { url, referrer, page, ids } = mine;
    let wait = heartbeat;
    mine.busy = true;
    try {
      if (!ids && document.hidden) return;
      const response = await (ids
        ? post("/beat", { ...ids, idle_ms: Math.max(0, Date.now() - input) })
        : post("", { visitor: visitor(), url, referrer, page, title: document.title }));
      if (response.status === 403) return;
      const answer = await response.json();
      if (answer.view) {
        mine.ids = { visitor: answer.visitor, view: answer.view };
        heartbeat = answer.heartbeat_ms;
        wait = badges().length ? 0 : heartbeat;
      }
      if (answer.ended) mine.ids = undefined;
      if (answer.online != null) show(Math.max(1, answer.online));
    } catch {
      // The next beat tries again.
    } finally {
      mine.busy = false;
    }
    if (mine !== view) return ids || leave(mine);
    clearTimeout(timer);
    timer = setTimeout(report, wait);
  }

  /** @param {boolean} [replaced] a query that is only replaced, as by a filter, is no new page */
  function route(replaced) {
    const [url, { search }, left] = [address(), location, view];
    if (left?.url === url && (replaced || left.search === search)) return (left.search = search);
    const name = hashRoute() ? location.pathname + hashRoute() : left ? undefined : page;
    const next = (view = { url, search, page: name, referrer: left?.url ?? document.referrer.split(/[?#]/)[0] });
    leave(left);
    input = Date.now();
    // By then a router has set the title.
    setTimeout(() => report(next));
  }

  for (const name of /** @type {const} */ (["pushState", "replaceState"])) {
    const original = history[name];
    history[name] = function (...given) {
      original.apply(this, given);
      route(name === "replaceState");
    };
  }
  for (const type of ["popstate", "pageshow"]) addEventListener(type, () => route());
  for (const type of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
    addEventListener(type, () => document.hidden || (input = Date.now()), { capture: true, passive: true });
  }
  addEventListener("pagehide", () => {
    leave(view);
    view = null;
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) input = Date.now();
    report();
  });
  route();
})();
