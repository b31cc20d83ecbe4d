import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Users' text stays text: build nodes with h().",
}));

export default [
  { ignores: ["sdk/rollcall.js", "sdk/tracker.js"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markup],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  // `npm run lint` checks the examples with this file too, from the repository's root.
  { files: ["build.js", "examples/*.mjs", "examples/*/*.js"], languageOptions: { globals: globals.node } },
  {
    files: ["**/*.jsx"],
    languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } },
    // ESLint does not see that a tag uses its component.
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^[A-Z]" }] },
  },
  // Tests run in Node and hand functions to the page, where the fixture has put `rollcall`.
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, rollcall: "readonly" } } },
];
