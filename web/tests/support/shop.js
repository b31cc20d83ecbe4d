// A site that the tracker counts.
import { startHost } from "./app.js";
import { newProfile } from "./browser.js";
import { startServer, until } from "./server.js";

/** A headless browser's own would be taken for a bot's. */
const userAgent =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
const EVER = "from=2020-01-01&to=2090-01-01";
const BADGES = '<p data-rollcall-online></p><p data-rollcall-online data-floor="5"></p>';

/** A shop on an origin of its own, whose every page has the tracker and two badges.
 * `policy` is its referrer policy, and `gateway` starts what stands before the server. `page` is its `data-page`,
 * and a `bare` one has no badges. The rest are `[visitors]` settings. */
export async function startShop(t, { policy, gateway, page, bare, ...visitors } = {}) {
  const server = await startServer(t, { visitors: { heartbeat: "200ms", timeout: "1m", grace: "5s", ...visitors } });
  const front = gateway ? await gateway(t, server) : server;
  const html = `<!doctype html><title>Shop</title><script async src="${front.url}/sdk/tracker.js"
    ${page ? `data-page="${page}"` : ""}></script>${bare ? "" : BADGES}`;
  const url = await startHost(t, (_, response) => (policy && response.setHeader("Referrer-Policy", policy), html));
  await server.call("PUT", "spaces/default", { visitors: { enabled: true, public_counts: true, origins: [url] } });
  const profile = await newProfile(t, { userAgent });
  return {
    server,
    front,
    url,
    profile,
    async open(path, before) {
      const tab = await profile.newPage();
      if (before) await tab.addInitScript(before);
      await tab.goto(url + path);
      return tab;
    },
    rows: (list, ready) =>
      until(`the ${list} are as expected`, async () => {
        const { items } = await server.get(`visitors/${list}?${EVER}`);
        return ready(items) && items;
      }),
  };
}

export const stillOpen = (rows) => rows.filter((row) => !row.ended_at).length;
