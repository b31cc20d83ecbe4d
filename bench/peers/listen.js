// The HTTP server of the peers that run on Node.

import { createServer } from "node:http";

/** Listens on a free port of loopback, with Rollcall's backlog, and prints the URL. */
export function listen() {
  const server = createServer();
  return server.listen({ host: "127.0.0.1", port: 0, backlog: 8192 }, () => {
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    console.log(`http://127.0.0.1:${port}/`);
  });
}
