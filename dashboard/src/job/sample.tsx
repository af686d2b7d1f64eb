import "./sample.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { isNumber, readSample, sampleUrl, toJson, type ExactRow, type Value } from "../api/sample";
import type { Output } from "../api/types";
import { usePoll } from "../api/use-poll";
import { absent, epochSeconds, moment, plural, seconds } from "../format";
import { Icon } from "../ui/icon";
import { Empty, Pending } from "../ui/states";
import { Table, type Column } from "../ui/table";

function fieldOf({ row }: ExactRow, name: string): Value | undefined {
  return typeof row === "object" && Object.hasOwn(row, name) ? row[name] : undefined;
}

function Cell({ value }: { value: Value | undefined }): VNode {
  if (value === undefined) return <span class="muted">{absent}</span>;
  if (value === null) return <i class="muted">NULL</i>;
  return <code class="sample-value">{typeof value === "string" ? value : toJson(value)}</code>;
}

function lateness({ time, watermark }: ExactRow): string {
  return time && watermark ? seconds(epochSeconds(watermark) - epochSeconds(time)) : absent;
}

/** A row's event time may be in none of its columns, as after a select, or where nothing reads that column. */
function hidesItsTime({ row, time }: ExactRow): boolean {
  return time !== undefined && !Object.values(row).includes(time);
}

function columnsOf(rows: ExactRow[], declared: Output["columns"]): (Column<ExactRow> | false)[] {
  const found = new Set(rows.flatMap(({ row }) => (typeof row === "object" ? Object.keys(row) : [])));
  const names = new Set([...declared.map(({ name }) => name).filter((name) => found.has(name)), ...found]);
  return [
    { title: "Seen", cell: (row) => <span class="muted">{moment(row.seen)}</span> },
    rows.some((row) => row.op) && { title: "Change", cell: (row) => <code>{row.op}</code> },
    rows.some(hidesItsTime) && { title: "Event time", cell: (row) => <Cell value={row.time} /> },
    rows.some((row) => row.watermark) && { title: "Behind the watermark", kind: "figure", cell: lateness },
    ...[...names].map((name): Column<ExactRow> => ({
      title: name,
      subtitle: declared.find((column) => column.name === name)?.type,
      kind: rows.some((row) => isNumber(fieldOf(row, name))) ? "figure" : undefined,
      cell: (row) => <Cell value={fieldOf(row, name)} />,
    })),
    rows.some(({ row }) => typeof row === "string") && {
      title: "The start of a row over 4 KiB",
      cell: ({ row }) => typeof row === "string" && <Cell value={row} />,
    },
  ];
}

interface Props {
  job: string;
  /** An output, or a sink. */
  name: string;
  /** Of that output, or of the sink's input. */
  output?: Output;
}

export function SampleView({ job, name, output }: Props): VNode {
  const [paused, setPaused] = useState(false);
  const url = sampleUrl(job, name);
  const { data: rows, error } = usePoll(url, () => readSample(url), { paused });
  if (!rows) return <Pending error={error} />;
  if (rows.length === 0) {
    return (
      <Empty icon="clock" title={`No rows on ${name} so far`}>
        <p>They show here as they come.</p>
      </Empty>
    );
  }

  const missing = output?.unread_columns.filter((column) => rows.every((row) => fieldOf(row, column) === undefined));
  return (
    <>
      <div class="table-note">
        <span>A sample of {plural(rows.length, "row")}, the newest first.</span>
        {output?.connected === false && <span>Nothing reads this output.</span>}
        {!!missing?.length && <span>Left out, as nothing reads them: {missing.join(", ")}.</span>}
        {error && <span class="bad toned">Not up to date: {error.message}.</span>}
        <button type="button" class="button small push" onClick={() => setPaused(!paused)}>
          <Icon name={paused ? "play" : "pause"} />
          {paused ? "Follow" : "Pause"}
        </button>
      </div>
      <Table
        label={`Rows of ${name}`}
        bounded
        rows={rows.toReversed()}
        keyOf={(_, index) => index}
        columns={columnsOf(rows, output?.columns ?? [])}
      />
    </>
  );
}
