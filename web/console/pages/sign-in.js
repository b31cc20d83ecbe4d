import { keepCredential, setCredential } from "../credential.js";
import { t } from "../i18n.js";
import { beginLogin } from "../login.js";
import { fill, h } from "../ui/dom.js";
import { checkField, textField } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { note, sayIfSlow } from "../ui/layout.js";
import { preferences } from "../ui/preferences.js";
import { providerButtons } from "../ui/providers.js";

/** @param {() => Promise<void>} enter rejects if the credential is refused @param {string} [reason] */
export function signIn(enter, reason) {
  const why = h("div", { role: "alert" }, reason && note("danger", reason));
  const keepField = checkField("keep", t("Stay signed in on this device"), false);
  const fields = [
    textField("secret", t("Token or API key"), "", {
      type: "password",
      required: true,
      "data-bytes": null,
      autocomplete: "current-password",
      hint: t("Your app issues tokens. On the server, “rollcall token NAME --role admin” prints one."),
    }),
    keepField,
  ];

  /** @param {import("../ui/form.js").Values} values */
  async function submit({ secret: typed, keep }) {
    why.replaceChildren();
    const secret = typed.replace(/^Bearer\s+/i, "");
    if (!/^[ -~]+$/.test(secret)) throw new Error(t("That is not a token or an API key."));
    setCredential({ secret });
    await enter().catch((error) => {
      setCredential(null);
      throw error;
    });
    keepCredential(keep);
  }

  /** @param {string} provider */
  async function leaveFor(provider) {
    why.replaceChildren();
    const keep = Boolean(keepField.querySelector(":checked"));
    await sayIfSlow(why, beginLogin(provider, keep)).catch((error) => fill(why, note("danger", error.message)));
  }

  const send = submitButton(t("Sign in"));
  const providers = providerButtons(leaveFor, () => send.classList.remove("primary"));
  return h(
    "main",
    { class: "gate" },
    h("img", { src: "console/logo.svg", alt: "", width: 44, height: 44 }),
    h("h1", {}, t("Sign in to Rollcall")),
    h("div", { class: "card stack" }, why, providers, form(fields, send, submit)),
    preferences(),
  );
}
