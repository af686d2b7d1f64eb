import type { VNode } from "preact";
import type { Restart } from "../api/types";
import { milliseconds, moment } from "../format";
import { Empty } from "../ui/states";
import { Table } from "../ui/table";

export function Restarts({ restarts }: { restarts: Restart[] }): VNode {
  if (restarts.length === 0) return <Empty icon="check" title="No restart since this coordinator took up the job" />;
  return (
    <Table
      label="Restarts"
      bounded
      rows={restarts.toReversed()}
      keyOf={(_, index) => index}
      columns={[
        { title: "Time", cell: (restart) => moment(restart.time) },
        { title: "Ran again after", kind: "figure", cell: (restart) => milliseconds(restart.recovery_ms) },
        { title: "Reason", kind: "prose", cell: (restart) => restart.reason },
      ]}
    />
  );
}
