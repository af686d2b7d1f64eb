import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GraphNode } from "../api/types";
import { plural } from "../format";
import { GraphView } from "../graph/graph-view";
import type { Selection } from "../router";
import { Empty, Pending } from "../ui/states";
import type { Check } from "./use-check";

function NodeSummary({ node }: { node: GraphNode }): VNode {
  return (
    <div class="plan-node">
      <p>
        <b>{node.name}</b> {node.does}
      </p>
      {node.outputs.map(({ name, columns }) => (
        <p key={name} class="muted">
          <code>
            {name} ({columns.map((column) => `${column.name} ${column.type}`).join(", ")})
          </code>
        </p>
      ))}
    </div>
  );
}

export function Plan({ check: { plan, verdict, failure } }: { check: Check }): VNode {
  const [selection, setSelection] = useState<Selection>();
  const selected = plan?.nodes.find((node) => node.name === selection?.node);
  const stages = new Set(plan?.nodes.map((node) => node.stage));
  const outdated = verdict?.valid === false;
  return (
    <section class={`card plan-card ${outdated ? "outdated" : ""}`} aria-label="Plan">
      <div class="card-head">
        <h2>Plan</h2>
        {plan && (
          <span class="muted">
            {outdated
              ? "Of the last text that was valid"
              : `${plural(plan.nodes.length, "node")} in ${plural(stages.size, "stage")}`}
          </span>
        )}
      </div>
      {plan ? (
        <GraphView graph={plan} style="plan" selection={selection} onSelect={setSelection}>
          <span class="muted">Choose a node for its columns.</span>
        </GraphView>
      ) : (verdict ?? failure) ? (
        <Empty icon="operator" title="The plan is drawn once the job is valid" />
      ) : (
        <Pending />
      )}
      {selected && <NodeSummary node={selected} />}
    </section>
  );
}
