// A real OpenID provider on loopback. Its sign-in page has a link for each account, and one to cancel.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { cleanUp } from "./server.js";

const CLIENT = { client_id: "rollcall", client_secret: "browser-tests-client-secret" };
const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const LIFETIMES = ["AccessToken", "AuthorizationCode", "Grant", "IdToken", "Interaction", "Session"];

/** Every account has consented already. */
async function loadExistingGrant({ oidc: { provider, client, session } }) {
  const grant = new provider.Grant({ clientId: client.clientId, accountId: session.accountId });
  grant.addOIDCScope("openid profile email");
  await grant.save();
  return grant;
}

/** `accounts` has each account's claims, by its id. */
export async function startProvider(t, accounts) {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const stop = () => listener.close().closeAllConnections();
  cleanUp(t, stop);
  const issuer = `http://127.0.0.1:${listener.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [issuer] }],
    jwks: { keys: [KEY] },
    cookies: { keys: ["browser-tests-cookie-key"] },
    claims: { openid: ["sub"], profile: ["name", "groups", "department"], email: ["email"] },
    pkce: { required: () => true },
    ttl: Object.fromEntries(LIFETIMES.map((kind) => [kind, 600])),
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    loadExistingGrant,
    // The stock pages load fonts from the internet.
    features: { devInteractions: { enabled: false } },
    renderError: (context, { error }) => void (context.body = `<!doctype html><h1>${error}</h1>`),
  });
  // The console's address is known only once Rollcall runs, and Rollcall needs the issuer first.
  const registered = new Set();
  provider.Client.prototype.redirectUriAllowed = (uri) => registered.has(uri);

  function interact(request, response, choice) {
    if (choice) {
      const result = choice === "Cancel" ? { error: "access_denied" } : { login: { accountId: choice } };
      return provider.interactionFinished(request, response, result).catch(() => response.writeHead(400).end());
    }
    const links = [...Object.keys(accounts), "Cancel"].map((id) => `<p><a href="?choice=${id}">${id}</a>`);
    response.setHeader("Content-Type", "text/html").end(`<!doctype html><h1>Who are you?</h1>${links.join("")}`);
  }
  const answer = provider.callback();
  listener.on("request", (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (pathname.startsWith("/interaction/")) interact(request, response, searchParams.get("choice"));
    else answer(request, response);
  });

  return {
    stop,
    register: ({ url }) => registered.add(`${url}/`),
    /** Rollcall's settings for it, with `more` lines. */
    toml: (label, more) => `[[auth.providers]]
      issuer = "${issuer}"
      audience = "${CLIENT.client_id}"
      login = { client_id = "${CLIENT.client_id}", client_secret = "${CLIENT.client_secret}", label = "${label}" }
      ${more}\n`,
  };
}
