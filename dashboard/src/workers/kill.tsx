import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api/client";
import type { Worker } from "../api/types";
import { Confirm } from "../ui/confirm";

function KillDialog({ worker: { id, jobs }, onClose }: { worker: Worker; onClose: () => void }): VNode {
  async function act(): Promise<string> {
    await post("/api/workers/{id}/kill", { id });
    return `${id} was killed. Another worker takes its place.`;
  }
  return (
    <Confirm title={`Kill the worker ${id}?`} verb="Kill the worker" danger {...{ act, onClose }}>
      <p>Its process ends at once, as in a crash, and the cluster starts another.</p>
      <p>
        {jobs.length > 0
          ? `These jobs restart from their last checkpoints: ${jobs.join(", ")}.`
          : "No job has tasks on it."}
      </p>
    </Confirm>
  );
}

/** The dialog is apart from the buttons, as a worker's button goes away with the worker. */
export function useKill(): { killButton: (worker: Worker) => VNode | false; killDialog?: VNode } {
  const [victim, setVictim] = useState<Worker>();
  return {
    killButton: (worker) =>
      worker.local && (
        <button
          type="button"
          class="button small danger"
          aria-label={`Kill ${worker.id}`}
          onClick={() => setVictim(worker)}
        >
          Kill
        </button>
      ),
    killDialog: victim && <KillDialog worker={victim} onClose={() => setVictim(undefined)} />,
  };
}
