import "./load.css";
import type { VNode } from "preact";
import type { Load } from "../api/types";
import { percent } from "../format";

/** Less backpressure than this share of the time is the ordinary give and take between stages. */
const notableBackpressure = 0.1;

const parts = ["busy", "waiting", "backpressured"] as const;

export function isBackpressured(share: number | undefined): boolean {
  return share !== undefined && share >= notableBackpressure;
}

/** What best describes how the time was spent. */
export function describeLoad(load: Load): string {
  const working = load.waiting > load.busy ? "waiting" : "busy";
  const part = isBackpressured(load.backpressured) ? "backpressured" : working;
  return `${percent(load[part])} ${part}`;
}

export function LoadBar({ load }: { load: Load }): VNode {
  const words = [...parts, "idle" as const].map((part) => `${percent(load[part])} ${part}`).join(", ");
  return (
    <span class="load-bar" role="img" aria-label={words} title={words}>
      {parts.map((part) => (
        <span key={part} class={part} style={{ width: `${load[part] * 100}%` }} />
      ))}
    </span>
  );
}

export function LoadCell({ load }: { load: Load }): VNode {
  return (
    <span class="load-cell">
      <LoadBar load={load} />
      {describeLoad(load)}
    </span>
  );
}

export function LoadLegend(): VNode {
  return (
    <ul class="load-legend" aria-label="Legend">
      {[...parts, "idle"].map((part) => (
        <li key={part}>
          <span class="load-bar">
            <span class={part} style={{ width: "100%" }} />
          </span>
          {part}
        </li>
      ))}
    </ul>
  );
}
