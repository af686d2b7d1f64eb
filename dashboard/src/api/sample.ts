// Sampled rows keep their numbers as written. JSON.parse would round 64-bit integers and decimals.
import { LosslessNumber, parse } from "lossless-json";
import { getText, urlOf } from "./client";
import type { Route, SampledRow } from "./types";

export type Value = null | boolean | string | LosslessNumber | Value[] | { [field: string]: Value };

export interface ExactRow extends Omit<SampledRow, "number" | "row"> {
  number: LosslessNumber;
  row: Record<string, Value> | string;
}

export function sampleUrl(job: string, output: string): string {
  return urlOf("/api/jobs/{name}/sample" satisfies Route<"get">, { name: job, node: output });
}

export async function readSample(url: string): Promise<ExactRow[]> {
  const sample = parse(await getText(url), null, { onDuplicateKey: ({ newValue }) => newValue });
  return (sample as { rows: ExactRow[] }).rows;
}

export function isNumber(value: Value | undefined): value is LosslessNumber {
  return value instanceof LosslessNumber;
}

export function toJson(value: Value): string {
  if (isNumber(value)) return value.toString();
  if (Array.isArray(value)) return `[${value.map(toJson).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, field]) => `${JSON.stringify(name)}: ${toJson(field)}`);
  return `{${fields.join(", ")}}`;
}
