// Paths are relative to the repository's root, where `npm run lint` starts ESLint.

import { readFileSync, readdirSync } from "node:fs";

import js from "@eslint/js";
import globals from "globals";

const ASSETS = "crates/trace/src/page/assets";
const DECLARATION = /^(?:async function|function|class|const|let) (\w+)/gm;

const scripts = readdirSync(ASSETS)
  .filter((name) => name.endsWith(".js"))
  .map((name) => ({ path: `${ASSETS}/${name}`, text: readFileSync(`${ASSETS}/${name}`, "utf8") }));

const declaredIn = (text) => [...text.matchAll(DECLARATION)].map((match) => match[1]);

/** The page's scripts are joined into one module, so each sees the others' top-level names. */
function pageScript({ path, text }) {
  const others = scripts.flatMap((other) => (other.path === path ? [] : other.text)).join("\n");
  const imported = Object.fromEntries(declaredIn(others).map((name) => [name, "readonly"]));
  const exported = declaredIn(text).filter((name) => new RegExp(`\\b${name}\\b`).test(others));
  return {
    files: [path],
    languageOptions: { globals: { ...globals.browser, ...imported } },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: `^(${exported.join("|")})$` }] },
  };
}

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  ...scripts.map(pageScript),
  // The tests run in Node.js, and pass functions to the browser.
  {
    files: ["tests/browser/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
