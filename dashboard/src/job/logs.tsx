import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useRoute } from "../api/use-poll";
import { count, moment } from "../format";
import { Badge, type Tone } from "../ui/badge";
import { Empty, Pending } from "../ui/states";
import { Table } from "../ui/table";

const entriesShown = 300;
/** The coordinator reads the log files anew for each request. */
const pollMs = 5000;

const tones: Record<string, Tone> = { warning: "warn", error: "bad", critical: "bad" };

export function Logs({ job }: { job: string }): VNode {
  const [filter, setFilter] = useState("");
  const { data, error } = useRoute("/api/jobs/{name}/logs", { name: job }, { everyMs: pollMs });
  if (!data) return <Pending error={error} />;

  const matching = data.entries.filter(({ process, level, message }) =>
    `${process} ${level} ${message}`.toLowerCase().includes(filter.toLowerCase()),
  );
  const shown = matching.slice(-entriesShown).reverse();
  return (
    <>
      <div class="table-note">
        {count(shown.length)} of {count(data.entries.length)}, the newest first.
        <input
          class="push"
          type="search"
          aria-label="Filter the log"
          placeholder="Filter"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      {shown.length === 0 ? (
        <Empty icon="search" title={filter ? "No entry matches" : "Nothing has been logged"} />
      ) : (
        <Table
          label="Log"
          bounded
          rows={shown}
          keyOf={(_, index) => index}
          columns={[
            { title: "Time", cell: (entry) => moment(entry.time) },
            { title: "Process", cell: (entry) => entry.process },
            { title: "Level", cell: ({ level }) => <Badge tone={tones[level] ?? "plain"}>{level}</Badge> },
            { title: "Message", kind: "prose", cell: (entry) => <code>{entry.message}</code> },
          ]}
        />
      )}
    </>
  );
}
