import { keepCredential, setCredential } from "../credential.js";
import { t } from "../i18n.js";
import { h } from "../ui/dom.js";
import { checkField, textField } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { note } from "../ui/layout.js";
import { preferences } from "../ui/preferences.js";

/** @param {() => Promise<void>} enter rejects if the credential is refused @param {string} [reason] */
export function signIn(enter, reason) {
  const why = h("div", { role: "alert" }, reason && note("danger", reason));
  const fields = [
    textField("secret", t("Token or API key"), "", {
      type: "password",
      required: true,
      "data-bytes": null,
      autocomplete: "current-password",
      hint: t("Your app issues tokens. On the server, “rollcall token NAME --role admin” prints one."),
    }),
    checkField("keep", t("Stay signed in on this device"), false),
    why,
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

  return h(
    "main",
    { class: "gate" },
    h("img", { src: "console/logo.svg", alt: "", width: 44, height: 44 }),
    h("h1", {}, t("Sign in to Rollcall")),
    h("div", { class: "card" }, form(fields, submitButton(t("Sign in")), submit)),
    preferences(),
  );
}
