import "./node-card.css";
import type { VNode } from "preact";
import type { GraphNode } from "../api/types";
import { compact, count, dateTime, moment, rate } from "../format";
import { Icon } from "../ui/icon";
import type { Box, Style } from "./layout";
import { isLoss, tellingCounts } from "./ledger";
import { describeLoad, isBackpressured, LoadBar } from "./load";

interface Props {
  node: GraphNode;
  box: Box;
  style: Style;
  selected: boolean;
  /** Whether the diagnosis names it. */
  blamed: boolean;
  onClick: () => void;
}

const countersShown = 4;

function Figures({ node }: { node: GraphNode }): VNode {
  return (
    <>
      {node.load && (
        <span class="node-load">
          <LoadBar load={node.load} />
          <span class="detail">{describeLoad(node.load)}</span>
          <span class="node-rate">{rate(node.rate)}</span>
        </span>
      )}
      <span class="node-ledger detail">
        {tellingCounts(node.counts)
          .slice(0, countersShown)
          .map(([name, value]) => (
            <span key={name} class={isLoss(name, value) ? "loss" : undefined} title={`${name}: ${count(value)}`}>
              <span>{name}</span> <b>{compact(value)}</b>
            </span>
          ))}
      </span>
      {node.watermark && (
        <span class="node-watermark detail" title={`Watermark: ${dateTime(node.watermark)} UTC`}>
          <Icon name="clock" />
          {moment(node.watermark).includes(" ") ? "" : "watermark "}
          {moment(node.watermark)}
        </span>
      )}
    </>
  );
}

export function NodeCard({ node, box, style, selected, blamed, onClick }: Props): VNode {
  const held = isBackpressured(node.load?.backpressured);
  return (
    <button
      type="button"
      class={`node ${held ? "held" : ""} ${blamed ? "blamed" : ""}`}
      style={{ left: box.x, top: box.y, width: box.width, height: box.height }}
      data-node={node.name}
      aria-pressed={selected}
      title={`${node.name}: ${node.does}`}
      onClick={onClick}
    >
      <span class="node-head">
        <Icon name={blamed ? "warning" : held ? "pause" : node.role} />
        <span class="node-name">{node.name.split(/(?<=[_:])/).map((part) => [part, <wbr />])}</span>
        <span class="node-kind detail">{node.kind.replace(` ${node.role}`, "")}</span>
      </span>
      {!node.load && <span class="node-does detail">{node.does}</span>}
      {style === "live" && <Figures node={node} />}
    </button>
  );
}
