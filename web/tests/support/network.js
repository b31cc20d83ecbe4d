// What can stand between a browser and Rollcall.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer, request } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { answers, cleanUp, freePort, scratchFolder, stopProcess, until } from "./server.js";

/** A TCP relay to `server` that can refuse WebSockets, cut connections, be down, stall, or swallow connections without a word. */
export async function startRelay(t, server) {
  const pairs = new Set();
  const relay = {
    blockSockets: false,
    /** When each WebSocket handshake arrived. */
    handshakes: [],
    cut: () => pairs.forEach((pair) => pair.forEach((end) => end.destroy())),
    down: false,
    goDown: () => ((relay.down = true), relay.cut()),
    comeBack: () => (relay.down = false),
    /** Holds back what browsers send, and gives the way to let it all through at once. */
    stall() {
      const held = [...pairs];
      held.forEach(([browser, upstream]) => browser.unpipe(upstream));
      return () => held.forEach(([browser, upstream]) => browser.pipe(upstream));
    },
    swallow: () => pairs.forEach((pair) => pair.forEach((end) => end.unpipe().resume())),
  };
  const listener = createServer((browser) => {
    if (relay.down) return browser.destroy();
    const upstream = connect(server.port, "127.0.0.1");
    const pair = [browser, upstream];
    pairs.add(pair);
    for (const end of pair) end.on("error", () => browser.destroy());
    browser.on("close", () => (pairs.delete(pair), upstream.end()));
    browser.once("data", (head) => {
      const handshake = head.includes("GET /v1/socket");
      if (handshake) relay.handshakes.push(Date.now());
      if (handshake && relay.blockSockets) return browser.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      upstream.write(head);
      browser.pipe(upstream).pipe(browser);
    });
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  cleanUp(t, () => (listener.close(), relay.cut()));
  return Object.assign(relay, { url: `http://127.0.0.1:${listener.address().port}` });
}

/**
 * An HTTP proxy to `server`. It awaits `gateway.before(path)`, and answers by itself if that gives a status. Otherwise
 * it forwards the request, and awaits `gateway.after(path)` before it passes the answer on.
 */
export async function startGateway(t, server) {
  const gateway = { before: () => {}, after: () => {} };
  const listener = createHttpServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const [body, path] = [Buffer.concat(await incoming.toArray().catch(() => [])), url.split("?")[0]];
    const status = await gateway.before(path);
    if (status) return response.writeHead(status, { "Access-Control-Allow-Origin": "*" }).end("<h1>Sorry</h1>");
    const forwarded = request(server.url + url, { method, headers }, async (answer) => {
      await gateway.after(path);
      answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    forwarded.on("error", () => response.destroy()).end(body);
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  cleanUp(t, () => listener.close().closeAllConnections());
  return Object.assign(gateway, { url: `http://127.0.0.1:${listener.address().port}` });
}

/** nginx with its stock timeouts and buffering, serving Rollcall at /presence/ as docs/sdk.md shows. */
export async function startNginx(t, server) {
  const [port, folder] = [await freePort(), scratchFolder()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${temporary.join(" ")}
      server {
        listen 127.0.0.1:${port};
        location /presence/ {
          proxy_pass ${server.url}/;
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
          proxy_set_header Host $http_host;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }
      }
    }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { env, stdio: "inherit" });
  cleanUp(t, async () => {
    await stopProcess(nginx);
    rmSync(folder, { recursive: true, force: true });
  });
  const url = `http://127.0.0.1:${port}/presence`;
  await until("nginx is ready", () => answers(`${url}/healthz`));
  return { url };
}
