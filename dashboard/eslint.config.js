// Patterns start at the repository's root, where `npm run lint` runs ESLint so that it reaches the tests too.
import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const markupSinks = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default defineConfig(
  { ignores: ["dashboard/src/api/openapi.d.ts"] },
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["tests/dashboard/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["dashboard/src/**/*.{ts,tsx}"],
    extends: [typescript.configs.strictTypeChecked, hooks.configs["recommended-latest"]],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: fileURLToPath(new URL(".", import.meta.url)) },
    },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: `:matches(Identifier, JSXIdentifier)[name=${markupSinks}]`,
          message: "Names, rows and errors must stay text.",
        },
      ],
    },
  },
);
