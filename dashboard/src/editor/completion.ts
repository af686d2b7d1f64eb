// Completes the keys of a YAML job, and the values that are one of a few.
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { yamlLanguage } from "@codemirror/lang-yaml";
import { get } from "../api/client";
import { childrenOf, expand, schemasAt, type Level, type Schema } from "./schema";

type SyntaxNode = ReturnType<typeof yamlLanguage.parser.parse>["topNode"];

let jobSchema: Promise<Schema> | undefined;

/** If it cannot be had, nothing is offered, and the next completion asks again. */
function loadSchema(): Promise<Schema> {
  jobSchema ??= get("/api/job.schema.json").catch(() => {
    jobSchema = undefined;
    return {};
  });
  return jobSchema;
}

/** The maps around a position, the outermost first. */
function levelsAt(text: string, position: number): Level[] {
  const textOf = (node: SyntaxNode | null): string =>
    node ? text.slice(node.from, node.to).replace(/^["']|["']$/g, "") : "";
  const levels: Level[] = [];
  let node: SyntaxNode | null = yamlLanguage.parser.parse(text).resolveInner(position, 1);
  for (; node; node = node.parent) {
    if (node.name !== "Pair") continue;
    const pairs = node.parent?.getChildren("Pair") ?? [];
    const entries = new Map(pairs.map((pair) => [textOf(pair.firstChild), textOf(pair.lastChild)]));
    levels.unshift({ entries, key: textOf(node.firstChild) });
  }
  return levels;
}

function keyOptions(root: Schema, schemas: Schema[], level: Level, suffix: string): Completion[] {
  const keys = new Set(schemas.flatMap((schema) => Object.keys(schema.properties ?? {})));
  return [...keys]
    .filter((key) => !level.entries.has(key))
    .map((key) => {
      const rules = childrenOf(schemas, key).flatMap((child) => expand(root, child));
      return {
        label: key,
        apply: key + suffix,
        info: rules.find((rule) => rule.description)?.description,
        boost: schemas.some((schema) => schema.required?.includes(key)) ? 1 : 0,
      };
    });
}

function valueOptions(root: Schema, schemas: Schema[], level: Level): Completion[] {
  const rules = childrenOf(schemas, level.key).flatMap((child) => expand(root, child));
  const values = rules.flatMap((rule) => rule.enum ?? rule.examples ?? []).map(String);
  // Inside { }, a comma would end the value.
  return [...new Set(values)].map((label) => ({ label, apply: label.includes(",") ? `"${label}"` : label }));
}

export async function completeJob({ state, pos, explicit }: CompletionContext): Promise<CompletionResult | null> {
  const line = state.doc.lineAt(pos);
  const [, lead = "", word = ""] = /^(.*?)([\w-]*)$/.exec(line.text.slice(0, pos - line.from)) ?? [];
  const isKey = /(^|[{,])\s*$/.test(lead);
  if ((!isKey && !/:\s+$/.test(lead)) || (!word && !explicit)) return null;

  // A half-typed key does not parse as one, so a whole entry is put in its place.
  const from = pos - word.length;
  const after = state.sliceDoc(pos).replace(/^[\w-]+/, "");
  const needsColon = isKey && !after.startsWith(":");
  const levels = levelsAt(`${state.sliceDoc(0, from)}x${needsColon ? ": x" : ""}${after}`, from);
  const level = levels.at(-1);
  if (!level || (isKey && level.key !== "x")) return null;

  const root = await loadSchema();
  const schemas = schemasAt(root, levels);
  const options = isKey ? keyOptions(root, schemas, level, needsColon ? ": " : "") : valueOptions(root, schemas, level);
  return { from, options, validFor: /^[\w-]*$/ };
}
