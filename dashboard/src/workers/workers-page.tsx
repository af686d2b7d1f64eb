import type { VNode } from "preact";
import type { Cluster, Worker } from "../api/types";
import type { Polled } from "../api/use-poll";
import { bytes } from "../format";
import { links } from "../router";
import { Facts } from "../ui/facts";
import { Empty, Pending } from "../ui/states";
import { Table } from "../ui/table";
import { useKill } from "./kill";

function JobLinks({ jobs }: { jobs: string[] }): VNode {
  if (jobs.length === 0) return <span class="muted">None</span>;
  return (
    <>
      {jobs.map((job, index) => [
        index > 0 && ", ",
        <a key={job} href={links.job(job)}>
          {job}
        </a>,
      ])}
    </>
  );
}

function Workers({ workers }: { workers: Worker[] }): VNode {
  const { killButton, killDialog } = useKill();
  return (
    <div class="card">
      {workers.length === 0 ? (
        <Empty icon="worker" title="The cluster has no worker">
          <p>
            Jobs wait until there is one. Start it with <code>weir cluster add-worker</code> or <code>weir worker</code>
            .
          </p>
        </Empty>
      ) : (
        <Table
          label="Workers"
          rows={workers}
          keyOf={(worker) => worker.id}
          columns={[
            { title: "Worker", cell: (worker) => <b>{worker.id}</b> },
            { title: "Address", cell: (worker) => worker.address },
            { title: "Process", kind: "figure", cell: (worker) => worker.pid },
            { title: "Cores", kind: "figure", cell: (worker) => worker.cores },
            { title: "Memory", kind: "figure", cell: (worker) => bytes(worker.memory_bytes) },
            { title: "Jobs", kind: "prose", cell: (worker) => <JobLinks jobs={worker.jobs} /> },
            workers.some((worker) => worker.local) && { title: "Try a crash", kind: "figure", cell: killButton },
          ]}
        />
      )}
      {killDialog}
    </div>
  );
}

export function WorkersPage({ cluster: { data, error } }: { cluster: Polled<Cluster> }): VNode {
  if (!data) return <Pending error={error} />;
  const { version, pid, memory_bytes: memory, folder } = data.coordinator;
  return (
    <>
      <div class="page-head">
        <h1>Workers</h1>
      </div>
      <Workers workers={data.workers} />
      <section class="card card-head" aria-label="Coordinator">
        <h2>Coordinator</h2>
        <Facts
          facts={[
            ["Version", version],
            ["Process", String(pid)],
            ["Memory", bytes(memory)],
            ["Folder", folder],
          ]}
        />
      </section>
    </>
  );
}
