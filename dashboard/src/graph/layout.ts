import { graphlib, layout, type Edge, type EdgeLabel, type GraphLabel, type NodeLabel } from "@dagrejs/dagre";
import type { Graph, GraphEdge } from "../api/types";
import type { Size } from "../ui/use-size";

export interface Position {
  x: number;
  y: number;
}

/** Placed by its top left corner. */
export type Box = Position & Size;

export interface Layout extends Size {
  nodes: Map<string, Box>;
  /** In the order of the graph's edges. */
  edges: { path: string; label: Position }[];
}

/** A `live` graph has room for figures. A `plan` runs downwards, to fit beside the editor. */
export type Style = "live" | "plan";

const styles = {
  live: { direction: "LR", node: { width: 204, height: 124 }, label: { width: 72, height: 34 }, gap: 30 },
  plan: { direction: "TB", node: { width: 250, height: 76 }, label: { width: 72, height: 14 }, gap: 34 },
} as const;

/** The part after the dot in `revenue.late`, or empty for a node's main output. */
export function sideOutput(node: string, output: string): string {
  return output.slice(node.length + 1);
}

/** Is equal for graphs that are laid out alike, whatever their figures. */
export function shapeOf(graph: Graph): string {
  return JSON.stringify([graph.nodes.map((node) => node.name), graph.edges.map((edge) => [edge.output, edge.to])]);
}

/** A line through the points that leaves and reaches each of them along the flow. */
function curve(points: Position[], across: boolean): string {
  const steps = points.map((to, index) => {
    const from = points[index - 1];
    if (!from) return `M${to.x},${to.y}`;
    const [midX, midY] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    const controls = across ? `${midX},${from.y} ${midX},${to.y}` : `${from.x},${midY} ${to.x},${midY}`;
    return `C${controls} ${to.x},${to.y}`;
  });
  return steps.join("");
}

/** The middle of the side of a box by which rows come in (0) or go out (1). */
function port(box: Box, side: 0 | 1, across: boolean): Position {
  return { x: box.x + box.width * (across ? side : 0.5), y: box.y + box.height * (across ? 0.5 : side) };
}

export function layOut(graph: Graph, style: Style): Layout {
  const { direction, node: size, label, gap } = styles[style];
  const across = direction === "LR";
  // Dagre keeps ids as the keys of plain objects, where a node named `constructor` would go wrong.
  const id = (name: string): string => `node ${name}`;
  const ends = (edge: GraphEdge, index: number): Edge => ({ v: id(edge.from), w: id(edge.to), name: String(index) });

  const dagre = new graphlib.Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  dagre.setGraph({ rankdir: direction, ranksep: gap, nodesep: 22, edgesep: 12 });
  // Of two equally good orders Dagre takes the reverse of the one given, and the job's own reads better.
  for (const node of graph.nodes.toReversed()) dagre.setNode(id(node.name), { ...size });
  for (const edge of graph.edges.map(ends).reverse()) dagre.setEdge(edge, { ...label, labelpos: "c" });
  layout(dagre);

  const boxOf = (name: string): Box => {
    const { x = 0, y = 0 } = dagre.node(id(name));
    return { x: x - size.width / 2, y: y - size.height / 2, ...size };
  };
  const edges = graph.edges.map((edge, index) => {
    const { points = [], x = 0, y = 0 } = dagre.edge(ends(edge, index));
    const route = [port(boxOf(edge.from), 1, across), ...points.slice(1, -1), port(boxOf(edge.to), 0, across)];
    return { path: curve(route, across), label: { x, y } };
  });
  const { width = 0, height = 0 } = dagre.graph();
  return { width, height, edges, nodes: new Map(graph.nodes.map((node) => [node.name, boxOf(node.name)])) };
}
