import "./jobs-page.css";
import type { VNode } from "preact";
import type { Status, Why } from "../api/types";
import { useRoute } from "../api/use-poll";
import { absent, compact, count, moment } from "../format";
import { hasEnded, StateBadge } from "../job/state";
import { lookOf } from "../job/why";
import { links } from "../router";
import { Icon } from "../ui/icon";
import { Empty, Pending } from "../ui/states";
import { Table } from "../ui/table";
import { useDiagnoses } from "./use-diagnoses";

function total(job: Status, counter: string): number {
  return Object.values(job.live ?? job.ledger).reduce((sum, counts) => sum + (counts[counter] ?? 0), 0);
}

function Diagnosis({ job, why }: { job: Status; why?: Why }): VNode {
  if (job.error) return <span class="bad toned">{job.error}</span>;
  if (hasEnded(job.state) || !why) return <span class="muted">{absent}</span>;
  const { tone, icon } = lookOf(why);
  return (
    <span class={`diagnosis ${tone}`}>
      <Icon name={icon} />
      {why.causes[0]?.text ?? why.summary}
    </span>
  );
}

function JobTable({ jobs }: { jobs: Status[] }): VNode {
  const diagnoses = useDiagnoses(jobs);
  return (
    <Table
      label="Jobs"
      rows={jobs.toSorted((a, b) => Number(hasEnded(a.state)) - Number(hasEnded(b.state)))}
      keyOf={(job) => job.name}
      columns={[
        { title: "Job", cell: ({ name }) => <a href={links.job(name)}>{name}</a> },
        { title: "State", cell: (job) => <StateBadge state={job.state} /> },
        { title: "Why", kind: "prose", cell: (job) => <Diagnosis job={job} why={diagnoses.get(job.name)} /> },
        { title: "Read", kind: "figure", cell: (job) => compact(total(job, "read")) },
        { title: "Written", kind: "figure", cell: (job) => compact(total(job, "written")) },
        { title: "Late", kind: "figure", cell: (job) => compact(total(job, "late")) },
        { title: "Watermark", cell: (job) => moment(job.watermark) },
        { title: "Restarts", kind: "figure", cell: (job) => count(job.restarts) },
      ]}
    />
  );
}

function Invitation(): VNode {
  return (
    <div class="invitation">
      <Empty icon="play" title="Run your first job">
        <p>
          The editor has jobs that make their own rows, so they need no files. Start one, watch it flow, and kill a
          worker to see it recover.
        </p>
        <a class="button primary" href={links.editor}>
          Open the editor
        </a>
        <p>
          Or, from a terminal: <code>weir submit job.yaml</code>
        </p>
      </Empty>
    </div>
  );
}

export function JobsPage(): VNode {
  const { data, error } = useRoute("/api/jobs");
  return (
    <>
      <div class="page-head">
        <h1>Jobs</h1>
        <a class="button push" href={links.editor}>
          <Icon name="plus" />
          New job
        </a>
      </div>
      <div class="card">
        {!data ? <Pending error={error} /> : data.jobs.length > 0 ? <JobTable jobs={data.jobs} /> : <Invitation />}
      </div>
    </>
  );
}
