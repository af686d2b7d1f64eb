import "./graph-view.css";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Graph, GraphEdge } from "../api/types";
import type { Selection } from "../router";
import { IconButton } from "../ui/icon";
import { useSize } from "../ui/use-size";
import { clamp, detailScale, margin } from "./camera";
import { EdgeLabel, EdgeLine, type EdgeProps } from "./edge";
import { layOut, shapeOf, type Layout, type Style } from "./layout";
import { NodeCard } from "./node-card";
import { useCamera } from "./use-camera";

interface Props {
  graph: Graph;
  style: Style;
  selection?: Selection;
  /** The nodes that the diagnosis names. */
  blamed?: (string | undefined)[];
  onSelect: (selection?: Selection) => void;
  /** Goes in the bar below the graph. */
  children?: ComponentChildren;
}

/** From this many nodes on, a list helps to find one. */
const manyNodes = 9;

/** As high as the graph is when it fits the width, within bounds. */
function frameHeight(layout: Layout, width: number): number {
  const scale = clamp((width - 2 * margin) / layout.width, 0.3, 1);
  return Math.round(clamp(layout.height * scale + 2 * margin, 200, 580));
}

export function GraphView({ graph, style, selection, blamed, onSelect, children }: Props): VNode {
  const shape = shapeOf(graph);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- each poll gives a new graph, but seldom a new shape
  const layout = useMemo(() => layOut(graph, style), [shape, style]);
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const { camera, zoomIn, zoomOut, fit, visit, handlers } = useCamera(layout, frame, size);

  const edgeProps = (edge: GraphEdge): EdgeProps => ({
    edge,
    selected: selection?.rows === edge.output,
    onClick: () => onSelect({ node: edge.from, rows: edge.output }),
  });
  const routed = graph.edges.flatMap((edge, index) => {
    const route = layout.edges[index];
    return route ? [{ edge, key: index, ...route }] : [];
  });

  function find(list: HTMLSelectElement): void {
    const box = layout.nodes.get(list.value);
    if (box) visit(box);
    onSelect(box && { node: list.value });
  }

  return (
    <div class={`graph ${style} ${camera.scale < detailScale ? "far" : ""}`}>
      <div
        ref={frame}
        class="graph-frame"
        style={style === "live" ? { height: frameHeight(layout, size.width) } : undefined}
        role="group"
        aria-label="Graph. The arrow keys pan, plus and minus zoom, and 0 fits it."
        tabIndex={0}
        {...handlers}
      >
        <div
          class="graph-canvas"
          style={{
            transform: `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`,
            "--scale": camera.scale,
          }}
        >
          <svg width={layout.width} height={layout.height} aria-hidden="true">
            <marker
              id="arrow"
              markerUnits="userSpaceOnUse"
              markerWidth="8"
              markerHeight="8"
              refX="7"
              refY="4"
              orient="auto"
            >
              <path d="M0 0l8 4l-8 4z" />
            </marker>
            {routed.map(({ edge, key, path }) => (
              <EdgeLine key={key} path={path} {...edgeProps(edge)} />
            ))}
          </svg>
          {/* Each node is followed by its edges, which is the order for the Tab key. */}
          {graph.nodes.map((node) => {
            const box = layout.nodes.get(node.name);
            const selected = selection?.node === node.name;
            return [
              box && (
                <NodeCard
                  key={node.name}
                  {...{ node, box, style, selected }}
                  blamed={blamed?.includes(node.name) ?? false}
                  onClick={() => onSelect(selected && !selection.rows ? undefined : { node: node.name })}
                />
              ),
              routed
                .filter(({ edge }) => edge.from === node.name)
                .map(({ edge, key, label }) => <EdgeLabel key={key} at={label} {...edgeProps(edge)} />),
            ];
          })}
        </div>
      </div>
      <div class="graph-bar">
        {children}
        <div class="graph-tools push">
          {graph.nodes.length >= manyNodes && (
            <select
              aria-label="Find a node"
              value={selection?.node ?? ""}
              onChange={(event) => find(event.currentTarget)}
            >
              <option value="">Find a node…</option>
              {[...layout.nodes.keys()].sort().map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
          <IconButton icon="minus" label="Zoom out" onClick={zoomOut} />
          <IconButton icon="plus" label="Zoom in (or Ctrl and the wheel)" onClick={zoomIn} />
          <IconButton icon="fit" label="Fit the graph" onClick={fit} />
        </div>
      </div>
    </div>
  );
}
