// Draws a figure of a job's history with uPlot, and marks its checkpoints and restarts.
import "uplot/dist/uPlot.min.css";
import uPlot from "uplot";
import type { History, Point } from "../api/types";
import { epochSeconds, timeOfDay } from "../format";

export interface Line {
  label: string;
  /** The name of a CSS variable. */
  colour: string;
  value: (point: Point) => number | undefined;
}

export interface Measure {
  title: string;
  lines: Line[];
  format: (value: number | undefined) => string;
  /** The steps that its axis may take, where decimal ones would not be round. */
  steps?: number[];
}

export const plotHeight = 150;
const leastSpanSeconds = 30;
const font = "11px Inter, system-ui, sans-serif";

/** Looked up at each drawing, so that it follows the theme. */
function colour(variable: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

function drawMarks(plot: uPlot, { checkpoints, restarts }: History): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  const bottom = bbox.top + bbox.height;

  function strokeAt(times: string[], variable: string, from: number, to: number): void {
    ctx.strokeStyle = colour(variable);
    ctx.beginPath();
    for (const time of times) {
      const x = Math.round(plot.valToPos(epochSeconds(time), "x", true)) + 0.5;
      if (x < bbox.left || x > bbox.left + bbox.width + 1) continue;
      ctx.moveTo(x, from);
      ctx.lineTo(x, to);
    }
    ctx.stroke();
  }
  const begun = (completed: boolean): string[] =>
    checkpoints.filter((each) => each.completed === completed).map((each) => each.begun);

  ctx.save();
  ctx.lineWidth = pixel;
  strokeAt(begun(true), "--good", bottom + 2 * pixel, bottom + 6 * pixel);
  ctx.lineWidth = 1.5 * pixel;
  strokeAt(begun(false), "--bad", bottom - 6 * pixel, bottom + 6 * pixel);
  ctx.setLineDash([4 * pixel, 3 * pixel]);
  strokeAt(
    restarts.map((restart) => restart.time),
    "--bad",
    bbox.top,
    bottom,
  );
  ctx.restore();
}

export function dataOf(points: Point[], { lines }: Measure): uPlot.AlignedData {
  return [
    points.map((point) => epochSeconds(point.time)),
    ...lines.map((line) => points.map((point) => line.value(point) ?? null)),
  ];
}

/** `onPoint` gets the index of the point under the cursor, which all plots share. */
export function createPlot(
  target: HTMLElement,
  { lines, format, steps }: Measure,
  history: () => History,
  onPoint: (index: number | undefined) => void,
): uPlot {
  const axis = { font, stroke: () => colour("--muted"), ticks: { show: false } };
  const options: uPlot.Options = {
    width: target.clientWidth,
    height: plotHeight,
    padding: [10, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: "history" }, drag: { x: false, y: false } },
    scales: {
      x: { range: (_, first, last) => [first, Math.max(last, first + leastSpanSeconds)] },
      y: { range: (_, least, most) => [Math.min(0, least), most > 0 ? most * 1.1 : 1] },
    },
    axes: [
      { ...axis, size: 28, gap: 10, space: 80, grid: { show: false }, values: (_, ticks) => ticks.map(timeOfDay) },
      {
        ...axis,
        size: 62,
        space: 28,
        ...(steps && { incrs: steps }),
        grid: { stroke: () => colour("--line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => (tick === 0 ? "0" : format(tick))),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: () => colour(line.colour),
        fill: () => `${colour(line.colour)}18`,
        width: 1.75,
        points: { show: false },
      })),
    ],
    hooks: {
      draw: [(plot) => drawMarks(plot, history())],
      setCursor: [(plot) => onPoint(plot.cursor.idx ?? undefined)],
    },
  };
  return new uPlot(options, [[], ...lines.map(() => [])], target);
}
