// A host app on an origin of its own: it signs tokens, and its page loads the SDK from Rollcall.
import { once } from "node:events";
import { createServer } from "node:http";
import { isFirefox, newProfile } from "./browser.js";
import { cleanUp, token, until } from "./server.js";

const page = (url, options) => `<!doctype html><title>App</title><input>
<script type="module">
  import { connect } from "${url}/sdk/rollcall.js";
  const options = { url: "${url}", getToken: () => fetch("/token" + location.search).then((r) => r.text()), ...${options} };
  window.rollcall = { connect, options };
  if (!options.manual) rollcall.client = connect(options);
</script>`;

/** Serves what `html` makes of each URL, on an origin of its own. Gives that origin. */
export async function startHost(t, html) {
  const host = createServer((request, response) => {
    response.setHeader("Content-Type", "text/html").end(html(new URL(request.url, "http://host"), response));
  }).listen(0, "127.0.0.1");
  await once(host, "listening");
  cleanUp(t, () => host.close().closeAllConnections());
  return `http://127.0.0.1:${host.address().port}`;
}

/** `url` is where the browser finds Rollcall. `claims` go into every token, and may be changed.
 * While `app.broken` is set, the token route answers 502 with that body, which the page's `getToken` passes on. */
export async function startApp(t, { url }, claims = {}) {
  const app = { claims, tokens: 0, profile: await newProfile(t) };
  app.url = await startHost(t, ({ pathname, searchParams }, response) => {
    if (pathname === "/") return page(url, searchParams.get("options"));
    if (pathname !== "/token") return "<!doctype html><title>Elsewhere</title><input>";
    app.tokens++;
    if (app.broken !== undefined) {
      response.statusCode = 502;
      return app.broken;
    }
    return token(searchParams.get("user"), app.claims);
  });

  /** A tab of `user`, once online. Other options go to `connect`; with `manual` the page leaves that to the test. */
  app.open = async (user, { profile = app.profile, before, ...options } = {}) => {
    const tab = await profile.newPage();
    await recordFrames(tab);
    if (before) await tab.addInitScript(before);
    await tab.goto(`${app.url}/?${new URLSearchParams({ user, options: JSON.stringify(options) })}`);
    if (!options.manual) await connection(tab, { state: "online" });
    return tab;
  };
  return app;
}

/** Collects in `tab.sent` the frames that its sockets send. BiDi does not report those, so in Firefox the page does. */
export async function recordFrames(tab) {
  tab.sent = [];
  const record = (text) => void tab.sent.push(JSON.parse(text));
  if (!isFirefox) return tab.on("websocket", (socket) => socket.on("framesent", ({ payload }) => record(payload)));
  await tab.exposeFunction("recordFrame", record);
  await tab.addInitScript(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
      window.recordFrame?.(text);
      send.call(this, text);
    };
  });
}

/** The tab's connection, once it has the `wanted` fields. */
export const connection = (tab, wanted = {}) =>
  until(`the connection is ${JSON.stringify(wanted)}`, async () => {
    const now = await tab.evaluate(() => {
      const snapshot = window.rollcall?.client?.connection.getSnapshot();
      return snapshot && { ...snapshot, code: snapshot.error?.code };
    });
    return now && Object.entries(wanted).every(([key, value]) => now[key] === value) && now;
  });

/** Starts a watch in the tab. Gives its snapshots, and a wait for it to be fresh and hold just some users. */
export async function watch(tab, scope, options) {
  const handle = await tab.evaluateHandle((given) => rollcall.client.watch(...given), [scope, options]);
  const snapshot = () => handle.evaluate((roster) => roster.getSnapshot());
  const holds = (...ids) =>
    until(`the roster holds ${ids}`, async () => {
      const { users, stale } = await snapshot();
      return !stale && `${users.map(({ user }) => user).sort()}` === `${ids}` && users;
    });
  return { handle, snapshot, holds };
}

export const sent = (tab, type) => tab.sent.filter((frame) => frame.type === type);

/** Stops a tab's scripts while its sockets go on answering pings, as freezing does. Gives the way to thaw it. */
export async function freeze(tab) {
  const devtools = await tab.context().newCDPSession(tab);
  await devtools.send("Debugger.enable");
  await Promise.all([once(devtools, "Debugger.paused"), devtools.send("Debugger.pause")]);
  return () => devtools.send("Debugger.disable");
}
