import "./edge.css";
import type { VNode } from "preact";
import type { GraphEdge } from "../api/types";
import { percent, rate } from "../format";
import { Icon } from "../ui/icon";
import { sideOutput, type Position } from "./layout";
import { isBackpressured } from "./load";

export interface EdgeProps {
  edge: GraphEdge;
  selected: boolean;
  onClick: () => void;
}

function classesOf(edge: GraphEdge, selected: boolean): string {
  return `${isBackpressured(edge.backpressured) ? "held" : ""} ${selected ? "selected" : ""}`;
}

export function EdgeLine({ edge, path, selected, onClick }: EdgeProps & { path: string }): VNode {
  return (
    <g class={`edge ${classesOf(edge, selected)}`} onClick={onClick}>
      <path class="edge-reach" d={path} />
      <path class="edge-line" d={path} />
    </g>
  );
}

export function EdgeLabel({ edge, at, selected, onClick }: EdgeProps & { at: Position }): VNode | null {
  const side = sideOutput(edge.from, edge.output);
  const held = isBackpressured(edge.backpressured);
  if (edge.rate === undefined && !side && !edge.shuffle) return null;

  const words = [
    `Rows from ${edge.output} to ${edge.to}`,
    edge.rate !== undefined && rate(edge.rate),
    edge.shuffle && "shuffled between tasks",
    held && `backpressured ${percent(edge.backpressured)} of the time`,
  ]
    .filter(Boolean)
    .join(", ");
  return (
    <button
      type="button"
      class={`edge-label detail ${classesOf(edge, selected)}`}
      style={{ left: at.x, top: at.y }}
      aria-label={words}
      title={words}
      onClick={onClick}
    >
      {side && <span class="muted">{side}</span>}
      {(edge.rate !== undefined || edge.shuffle) && (
        <span>
          {edge.shuffle && <Icon name="shuffle" />}
          {edge.rate === undefined ? "shuffle" : rate(edge.rate)}
        </span>
      )}
      {held && (
        <span>
          <Icon name="pause" />
          {percent(edge.backpressured)}
        </span>
      )}
    </button>
  );
}
