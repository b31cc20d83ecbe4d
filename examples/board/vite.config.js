// The backend: a Rollcall of its own under /presence, and a route that signs tokens.
/** @import { IncomingMessage, ServerResponse } from "node:http" */
import { createHmac } from "node:crypto";
import { startRollcall } from "../start-rollcall.mjs";

const { url, secret } = await startRollcall({ ROLLCALL_PRESENCE__GRACE: "3s" });
const encode = (/** @type {object} */ part) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** A real app would name whoever is logged in. @param {IncomingMessage} request @param {ServerResponse} response */
function token(request, response) {
  const name = new URL(`${request.url}`, url).searchParams.get("name");
  const claims = { sub: name, name, rooms: ["board"], exp: Math.floor(Date.now() / 1000) + 3600 };
  const signed = `${encode({ alg: "HS256" })}.${encode(claims)}`;
  response.end(`${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`);
}

const proxy = { "/presence": { target: url, ws: true, rewrite: (path = "") => path.slice("/presence".length) } };
export default {
  plugins: [
    { name: "token", configureServer: (/** @type {any} */ vite) => void vite.middlewares.use("/token", token) },
  ],
  // The SDK is linked from this repository, and must use this app's React.
  resolve: { dedupe: ["react"] },
  server: { host: "127.0.0.1", port: Number(process.env.PORT ?? 7657), proxy },
};
