import "./facts.css";
import type { VNode } from "preact";
import { absent } from "../format";

/** A line of named figures. Those that are absent are left out. */
export function Facts({ facts }: { facts: [name: string, value: string][] }): VNode {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== absent)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
