import type { VNode } from "preact";
import type { Cluster, Status } from "../api/types";
import { useRoute } from "../api/use-poll";
import { count, milliseconds, moment } from "../format";
import { GraphView } from "../graph/graph-view";
import { LoadLegend } from "../graph/load";
import { links, type Selection } from "../router";
import { Facts } from "../ui/facts";
import { Empty, Pending } from "../ui/states";
import { WorkerChips } from "../workers/worker-chips";
import { Actions } from "./actions";
import { Charts } from "./charts";
import { Inspector } from "./inspector";
import { Records } from "./records";
import { hasEnded, StateBadge } from "./state";
import { WhyBanner } from "./why";

interface Props {
  selection?: Selection;
  cluster?: Cluster;
}

function KnownJob({ status, selection, cluster }: Props & { status: Status }): VNode {
  const { name } = status;
  const why = useRoute("/api/jobs/{name}/why", { name });
  const graph = useRoute("/api/jobs/{name}/graph", { name });
  const history = useRoute("/api/jobs/{name}/history", { name }, { everyMs: 2000 });
  const selected = graph.data?.nodes.find((node) => node.name === selection?.node);
  // A selection can be linked to, but is not a step for the Back button.
  const select = (next?: Selection): void => location.replace(links.job(name, next));

  return (
    <>
      <div class="page-head">
        <h1>{name}</h1>
        <span role="status" aria-label="State">
          <StateBadge state={status.state} />
        </span>
        <Actions status={status} folder={cluster?.coordinator.folder} />
      </div>
      <WhyBanner why={why} status={status} onSelect={select} />
      <section class="card" aria-label="Dataflow">
        <div class="card-head">
          <Facts
            facts={[
              ["Parallelism", count(status.parallelism)],
              ["Watermark", moment(status.watermark)],
              ["Checkpoints", count(status.checkpoints)],
              ["The last took", milliseconds(status.checkpoint_ms)],
              ["Restarts", count(status.restarts)],
            ]}
          />
          {cluster && !hasEnded(status.state) && (
            <WorkerChips workers={cluster.workers.filter((worker) => status.workers?.includes(worker.id))} />
          )}
        </div>
        {graph.data ? (
          <GraphView
            graph={graph.data}
            style="live"
            selection={selection}
            blamed={why.data?.causes.map((cause) => cause.node)}
            onSelect={select}
          >
            {!hasEnded(status.state) && <LoadLegend />}
            <span class="muted">
              {hasEnded(status.state)
                ? "The counts are as of the last checkpoint."
                : "Choose a node for its tasks, or an edge for its rows."}
            </span>
          </GraphView>
        ) : (
          <Pending error={graph.error} />
        )}
        {graph.data && selected && (
          <Inspector status={status} graph={graph.data} node={selected} rows={selection?.rows} onSelect={select} />
        )}
      </section>
      {history.data ? (
        <>
          <Charts history={history.data} />
          <Records status={status} history={history.data} />
        </>
      ) : (
        <Pending error={history.error} />
      )}
    </>
  );
}

export function JobPage({ name, ...rest }: Props & { name: string }): VNode {
  const { data: status, error } = useRoute("/api/jobs/{name}", { name });
  if (error?.status === 404) {
    return (
      <Empty icon="search" title={`This cluster has no job named ${name}`}>
        <a href={links.jobs}>See the jobs that it has</a>
      </Empty>
    );
  }
  return status ? <KnownJob status={status} {...rest} /> : <Pending error={error} />;
}
