import "./worker-chips.css";
import type { VNode } from "preact";
import type { Worker } from "../api/types";
import { bytes } from "../format";
import { Icon } from "../ui/icon";
import { useKill } from "./kill";

/** A job's workers, on its page, from where a recovery can be watched. */
export function WorkerChips({ workers }: { workers: Worker[] }): VNode {
  const { killButton, killDialog } = useKill();
  return (
    <>
      <ul class="worker-chips push" aria-label="Workers">
        {workers.map((worker) => (
          <li key={worker.id} title={`Process ${worker.pid} at ${worker.address}, using ${bytes(worker.memory_bytes)}`}>
            <Icon name="worker" />
            {worker.id}
            {killButton(worker)}
          </li>
        ))}
      </ul>
      {killDialog}
    </>
  );
}
