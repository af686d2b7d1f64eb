import "./charts.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import type { History } from "../api/types";
import { bytes, moment, rate, seconds } from "../format";
import { Empty } from "../ui/states";
import { useSize } from "../ui/use-size";
import { createPlot, dataOf, plotHeight, type Measure } from "./plot";

const measures: Measure[] = [
  {
    title: "Throughput",
    format: rate,
    lines: [
      { label: "read", colour: "--accent", value: (point) => point.read_rate },
      { label: "written", colour: "--violet", value: (point) => point.written_rate },
    ],
  },
  {
    title: "Watermark lag",
    format: seconds,
    lines: [{ label: "behind the clock", colour: "--blue", value: (point) => point.watermark_lag_seconds }],
  },
  {
    title: "Late rows",
    format: rate,
    lines: [{ label: "late", colour: "--warn-fill", value: (point) => point.late_rate }],
  },
  {
    title: "State",
    format: bytes,
    steps: Array.from({ length: 50 }, (_, power) => 2 ** power),
    lines: [{ label: "held", colour: "--wire", value: (point) => point.state_bytes }],
  },
];

function Chart({ measure, history }: { measure: Measure; history: History }): VNode {
  const target = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(history);
  latest.current = history;
  const [pointed, setPointed] = useState<number>();
  const { width } = useSize(target);

  useEffect(() => {
    if (!target.current) return undefined;
    const created = createPlot(target.current, measure, () => latest.current, setPointed);
    plot.current = created;
    const themeChanges = new MutationObserver(() => created.redraw());
    themeChanges.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    return () => {
      themeChanges.disconnect();
      created.destroy();
    };
  }, [measure]);
  useEffect(() => plot.current?.setSize({ width, height: plotHeight }), [width]);
  useEffect(() => plot.current?.setData(dataOf(history.points, measure)), [history, measure]);

  const point = history.points.at(pointed ?? -1);
  const hasValues = history.points.some((each) => measure.lines.some((line) => line.value(each) !== undefined));
  return (
    <figure class="chart" aria-label={measure.title}>
      <figcaption>
        <h3>
          {measure.title} {pointed !== undefined && <span class="muted">at {moment(point?.time)}</span>}
        </h3>
        {hasValues &&
          measure.lines.map((line) => (
            <span key={line.label} class="chart-value" style={{ "--colour": `var(${line.colour})` }}>
              <b>{measure.format(point && line.value(point))}</b> {line.label}
            </span>
          ))}
      </figcaption>
      <div ref={target} style={{ height: plotHeight, visibility: hasValues ? "visible" : "hidden" }} />
      {!hasValues && <p class="chart-empty">The job has had no watermark.</p>}
    </figure>
  );
}

export function Charts({ history }: { history: History }): VNode {
  return (
    <section class="card" aria-label="Over time">
      <div class="card-head">
        <h2>Over time</h2>
        <ul class="chart-marks push" aria-label="Marks">
          <li class="checkpoint">checkpoint</li>
          <li class="failed">failed checkpoint</li>
          <li class="restart">restart</li>
        </ul>
      </div>
      {history.points.length === 0 ? (
        <Empty icon="clock" title="Nothing has been measured" />
      ) : (
        <div class="charts">
          {measures.map((measure) => (
            <Chart key={measure.title} measure={measure} history={history} />
          ))}
        </div>
      )}
    </section>
  );
}
