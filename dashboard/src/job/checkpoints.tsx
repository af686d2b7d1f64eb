import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Checkpoint } from "../api/types";
import { absent, bytes, count, milliseconds, moment } from "../format";
import { Badge } from "../ui/badge";
import { Empty } from "../ui/states";
import { Bar, Table, type Column } from "../ui/table";

type Phase = keyof NonNullable<Checkpoint["phases_ms"]>;

const phases: { phase: Phase; title: string; subtitle: string }[] = [
  { phase: "align", title: "Align", subtitle: "barriers reach the tasks" },
  { phase: "state", title: "State", subtitle: "written and uploaded" },
  { phase: "sinks", title: "Sinks", subtitle: "stage their rows" },
  { phase: "metadata", title: "Metadata", subtitle: "its own file is stored" },
  { phase: "commit", title: "Commit", subtitle: "output is published" },
];

function phaseColumn({ phase, title, subtitle }: (typeof phases)[number]): Column<Checkpoint> {
  return {
    title,
    subtitle,
    cell: ({ phases_ms: times, ms }) =>
      times ? <Bar value={times[phase]} most={ms} text={milliseconds(times[phase])} /> : absent,
  };
}

export function Checkpoints({ checkpoints }: { checkpoints: Checkpoint[] }): VNode {
  const [slowestFirst, setSlowestFirst] = useState(false);
  if (checkpoints.length === 0)
    return <Empty icon="clock" title="No checkpoint since this coordinator took up the job" />;

  const bySlowness = checkpoints.toSorted((a, b) => b.ms - a.ms);
  const failed = checkpoints.filter((checkpoint) => !checkpoint.completed).length;
  return (
    <>
      <div class="table-note">
        Of the last {count(checkpoints.length)}, the median took {milliseconds(bySlowness[bySlowness.length >> 1]?.ms)}{" "}
        and the slowest {milliseconds(bySlowness[0]?.ms)}; {failed || "none"} failed. The first three phases overlap.
        <label class="tick push">
          <input type="checkbox" checked={slowestFirst} onChange={() => setSlowestFirst(!slowestFirst)} />
          Slowest first
        </label>
      </div>
      <Table
        label="Checkpoints"
        bounded
        rows={slowestFirst ? bySlowness : checkpoints.toReversed()}
        keyOf={(checkpoint) => `${checkpoint.number} ${checkpoint.begun}`}
        columns={[
          {
            title: "Number",
            cell: ({ number, completed }) => (
              <>
                {count(number)} {!completed && <Badge tone="bad">Failed</Badge>}
              </>
            ),
          },
          { title: "Begun", cell: (checkpoint) => moment(checkpoint.begun) },
          { title: "Size", kind: "figure", cell: (checkpoint) => bytes(checkpoint.bytes) },
          { title: "Took", kind: "figure", cell: (checkpoint) => <b>{milliseconds(checkpoint.ms)}</b> },
          ...phases.map(phaseColumn),
        ]}
      />
    </>
  );
}
