import type { Counts } from "../api/types";

const intake = ["read", "in"];
const yields = ["out", "written"];
const losses = ["late", "malformed", "errors", "failed_results", "partly_late"];

/** Whether a counter is of rows that did not make it into the answer, and has any. */
export function isLoss(name: string, value: number): boolean {
  return value > 0 && losses.includes(name);
}

/** A node's counters, the most telling first: what came in, what went out, what was lost, and the rest. */
export function rankedCounts(counts: Counts = {}): [name: string, value: number][] {
  const rank = ([name, value]: [string, number]): number =>
    [intake.includes(name), yields.includes(name), isLoss(name, value), value > 0, true].indexOf(true);
  return Object.entries(counts).sort((a, b) => rank(a) - rank(b));
}

/** Those of `rankedCounts` that are worth a place where room is short. */
export function tellingCounts(counts?: Counts): [name: string, value: number][] {
  return rankedCounts(counts).filter(([, value], index) => index < 2 || value > 0);
}
