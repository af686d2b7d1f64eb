import "./inspector.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Graph, GraphNode, Output, Status } from "../api/types";
import { bytes, compact, count, dateTime, rate } from "../format";
import { sideOutput } from "../graph/layout";
import { rankedCounts } from "../graph/ledger";
import type { Selection } from "../router";
import { Badge } from "../ui/badge";
import { Facts } from "../ui/facts";
import { IconButton } from "../ui/icon";
import { Empty } from "../ui/states";
import { Tabs, type Tab } from "../ui/tabs";
import { SampleView } from "./sample";
import { hasEnded } from "./state";
import { Splits, Tasks } from "./tasks";

interface Props {
  status: Status;
  graph: Graph;
  node: GraphNode;
  /** The output whose rows are shown, if any. */
  rows?: string;
  onSelect: (selection?: Selection) => void;
}

/** Sets the id of an output's tab apart from the other tabs'. */
const rowsOf = "rows of ";

function tabsOf(node: GraphNode): Tab<string>[] {
  const sampled = new Set([node.name, ...node.outputs.map((output) => output.name)]);
  return [
    { id: "tasks", label: "Tasks", note: node.tasks && count(node.tasks.length) },
    ...(node.splits?.length ? [{ id: "splits", label: "Splits" }] : []),
    ...[...sampled].map((name) => {
      const side = sideOutput(node.name, name);
      const counted = node.counts?.[side];
      return {
        id: rowsOf + name,
        label: side ? `Rows: ${side}` : "Rows",
        note: counted ? compact(counted) : undefined,
      };
    }),
  ];
}

/** A sink has no main output. Its rows are those of the output that it reads. */
function outputNamed(graph: Graph, name: string): Output | undefined {
  const outputs = graph.nodes.flatMap((node) => node.outputs);
  const named = (wanted?: string): Output | undefined => outputs.find((output) => output.name === wanted);
  return named(name) ?? named(graph.edges.find((edge) => edge.to === name)?.output);
}

/** A node of a job, opened: its ledger, tasks, splits and rows. */
export function Inspector({ status, graph, node, rows, onSelect }: Props): VNode {
  const [wantsSplits, setWantsSplits] = useState(false);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => panel.current?.scrollIntoView({ block: "nearest" }), [node.name, rows]);
  const splits = wantsSplits && node.splits?.length ? node.splits : undefined;

  function choose(tab: string): void {
    setWantsSplits(tab === "splits");
    onSelect({ node: node.name, rows: tab.startsWith(rowsOf) ? tab.slice(rowsOf.length) : undefined });
  }

  function content(): VNode {
    if (hasEnded(status.state)) {
      return (
        <Empty icon="stop" title="The job has ended">
          <p>Tasks and rows can be seen only while it runs.</p>
        </Empty>
      );
    }
    if (rows) return <SampleView key={rows} job={status.name} name={rows} output={outputNamed(graph, rows)} />;
    if (splits) return <Splits splits={splits} />;
    return node.tasks?.length ? <Tasks tasks={node.tasks} /> : <Empty icon="clock" title="No task has reported yet" />;
  }

  return (
    <section ref={panel} class="inspector" aria-label={`Node ${node.name}`}>
      <div class="inspector-head">
        <div class="row">
          <h2>{node.name}</h2>
          <Badge tone="plain">
            {node.kind} · stage {node.stage}
          </Badge>
          <p class="muted">{node.does}</p>
        </div>
        <IconButton icon="close" label="Close the node" onClick={() => onSelect(undefined)} />
        <Facts
          facts={[
            ...rankedCounts(node.counts).map(([name, value]): [string, string] => [name, count(value)]),
            ["rate", rate(node.rate)],
            ["watermark", dateTime(node.watermark)],
            ["state", bytes(node.state_bytes)],
            ["left to read", count(node.lag)],
          ]}
        />
      </div>
      <Tabs
        label="About the node"
        tabs={tabsOf(node)}
        current={rows ? rowsOf + rows : splits ? "splits" : "tasks"}
        onChoose={choose}
      >
        {content()}
      </Tabs>
    </section>
  );
}
