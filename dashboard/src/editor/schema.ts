// Finds the parts of a draft-07 JSON Schema that apply at a place in a document.

export interface Schema {
  $ref?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  examples?: unknown[];
  required?: string[];
  properties?: Record<string, Schema | boolean>;
  additionalProperties?: Schema | boolean;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  if?: Schema;
  then?: Schema;
  else?: Schema;
  definitions?: Record<string, Schema>;
}

/** A map on the way to a place: its keys with their values as text, and the key that leads on. */
export interface Level {
  entries: Map<string, string>;
  key: string;
}

/** Knows only what tells connectors and operators apart: which keys a map has, and their values. */
function holds(condition: Schema, entries: Level["entries"]): boolean {
  const admits = ([key, rule]: [string, Schema | boolean]): boolean => {
    const allowed = typeof rule === "object" && (rule.const === undefined ? rule.enum : [rule.const]);
    return !allowed || !entries.has(key) || allowed.map(String).includes(entries.get(key) ?? "");
  };
  return (
    (condition.required ?? []).every((key) => entries.has(key)) &&
    Object.entries(condition.properties ?? {}).every(admits)
  );
}

/** A schema and all that it refers to, combines or chooses for a map with these entries. */
export function expand(
  root: Schema,
  schema: Schema | boolean | undefined,
  entries: Level["entries"] = new Map(),
): Schema[] {
  if (typeof schema !== "object") return [];
  const parts = [
    schema.$ref ? root.definitions?.[schema.$ref.replace("#/definitions/", "")] : undefined,
    ...[schema.allOf, schema.anyOf, schema.oneOf].flat(),
    schema.if && (holds(schema.if, entries) ? schema.then : schema.else),
  ];
  return [schema, ...parts.flatMap((part) => expand(root, part, entries))];
}

/** The schemas of the value of `key`, in a map that has these. */
export function childrenOf(schemas: Schema[], key: string): (Schema | boolean | undefined)[] {
  return schemas.map((schema) => schema.properties?.[key] ?? schema.additionalProperties);
}

/** The schemas of the last of these maps. */
export function schemasAt(root: Schema, levels: Level[]): Schema[] {
  let candidates: ReturnType<typeof childrenOf> = [root];
  let schemas: Schema[] = [];
  for (const { entries, key } of levels) {
    schemas = candidates.flatMap((candidate) => expand(root, candidate, entries));
    candidates = childrenOf(schemas, key);
  }
  return schemas;
}
