import type { VNode } from "preact";
import type { Split, Task } from "../api/types";
import { absent, bytes, count, moment, percent, rate, seconds } from "../format";
import { LoadCell } from "../graph/load";
import { Badge } from "../ui/badge";
import { Bar, Table } from "../ui/table";

/** The busiest task's rows, as a multiple of the mean, from which the spread is called skewed. */
const notableSkew = 1.5;
/** With fewer rows than this, an uneven spread is chance. */
const rowsToJudge = 100;
const hotShare = 0.25;

/** People, and `weir why`, count tasks from 1. */
function taskNumber(index: number): number {
  return index + 1;
}

function Skew({ tasks }: { tasks: Task[] }): VNode | null {
  const total = tasks.reduce((sum, task) => sum + task.rows, 0);
  if (tasks.length < 2 || total < rowsToJudge) return null;
  const busiest = tasks.reduce((most, task) => (task.rows > most.rows ? task : most));
  const skew = (busiest.rows * tasks.length) / total;
  return (
    <p class="table-note">
      {skew >= notableSkew && (
        <Badge tone="warn" icon="warning">
          Skewed
        </Badge>
      )}
      Task {taskNumber(busiest.index)} has had {percent(busiest.rows / total)} of the rows, which is {skew.toFixed(1)}{" "}
      times an even share.
    </p>
  );
}

function HotKey({ task: { hot_key: hot } }: { task: Task }): VNode {
  if (!hot) return <>{absent}</>;
  return (
    <>
      <code>{hot.key}</code> <Badge tone={hot.share >= hotShare ? "warn" : "plain"}>{percent(hot.share)}</Badge>
    </>
  );
}

export function Tasks({ tasks }: { tasks: Task[] }): VNode {
  const most = Math.max(...tasks.map((task) => task.rows));
  const known = (field: keyof Task): boolean => tasks.some((task) => task[field] !== undefined);
  return (
    <>
      <Skew tasks={tasks} />
      <Table
        label="Tasks"
        bounded
        rows={tasks}
        keyOf={(task) => task.index}
        columns={[
          { title: "Task", cell: (task) => taskNumber(task.index) },
          { title: "Worker", cell: (task) => task.worker },
          {
            title: "Rows since the last restart",
            cell: ({ rows }) => <Bar value={rows} most={most} text={count(rows)} />,
          },
          { title: "Rate", kind: "figure", cell: (task) => rate(task.rate) },
          { title: "Load", hint: "Of the last five seconds", cell: (task) => <LoadCell load={task.load} /> },
          known("watermark") && { title: "Watermark", cell: (task) => moment(task.watermark) },
          known("state_bytes") && { title: "State", kind: "figure", cell: (task) => bytes(task.state_bytes) },
          known("hot_key") && { title: "Commonest key", kind: "prose", cell: (task) => <HotKey task={task} /> },
        ]}
      />
    </>
  );
}

export function Splits({ splits }: { splits: Split[] }): VNode {
  const most = Math.max(...splits.map((split) => split.rows));
  return (
    <>
      <p class="table-note">Of each task's open splits, those that are furthest behind or busiest.</p>
      <Table
        label="Splits"
        bounded
        rows={splits}
        keyOf={(split) => split.name}
        columns={[
          { title: "Split", kind: "prose", cell: (split) => <code>{split.name}</code> },
          { title: "Task", cell: (split) => taskNumber(split.task) },
          { title: "Rows", cell: ({ rows }) => <Bar value={rows} most={most} text={count(rows)} /> },
          { title: "Watermark", cell: (split) => moment(split.watermark) },
          {
            title: "Silent for",
            kind: "figure",
            hint: "An idle split holds no watermark back",
            cell: (split) => (
              <>
                {split.idle && <Badge tone="plain">Idle</Badge>} {seconds(split.silent_seconds)}
              </>
            ),
          },
          splits.some((split) => split.lag !== undefined) && {
            title: "Left to read",
            kind: "figure",
            cell: (split) => count(split.lag),
          },
        ]}
      />
    </>
  );
}
