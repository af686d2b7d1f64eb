import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api/client";
import type { Status } from "../api/types";
import { Confirm, textOf } from "../ui/confirm";
import { hasEnded } from "./state";

interface Job {
  status: Status;
  /** The coordinator's, under which a savepoint's path is proposed. */
  folder?: string;
}

type Props = Job & { onClose: () => void };

function SavepointDialog({ status: { name }, folder, onClose }: Props): VNode {
  const [stamp] = useState(() => new Date().toISOString().replace(/[-:]|\.\d+/g, ""));
  async function act(fields: FormData): Promise<string> {
    const path = textOf(fields, "path");
    await post("/api/jobs/{name}/savepoint", { name }, { path });
    return `The savepoint is in ${path}.`;
  }
  return (
    <Confirm title={`Take a savepoint of ${name}`} verb="Take the savepoint" {...{ act, onClose }}>
      <p>A savepoint is a copy of the job's state, from which it can be started on any cluster.</p>
      <label class="field">
        Folder, as an absolute path on the coordinator
        <input name="path" required defaultValue={folder && `${folder}/savepoints/${name}-${stamp}`} />
      </label>
    </Confirm>
  );
}

function RescaleDialog({ status: { name, parallelism }, onClose }: Props): VNode {
  const [initial] = useState(parallelism);
  async function act(fields: FormData): Promise<string> {
    const wanted = Number(textOf(fields, "parallelism"));
    await post("/api/jobs/{name}/rescale", { name }, { parallelism: wanted });
    return `${name} now runs at a parallelism of ${wanted}.`;
  }
  return (
    <Confirm title={`Rescale ${name}`} verb="Rescale the job" {...{ act, onClose }}>
      <p>The job takes a checkpoint and restarts from it. Its keys and splits move to their new tasks.</p>
      <label class="field">
        Tasks for each stage
        <input name="parallelism" type="number" min={1} max={1024} required defaultValue={initial?.toString()} />
      </label>
    </Confirm>
  );
}

function StopDialog({ status: { name }, onClose }: Props): VNode {
  async function act(fields: FormData): Promise<string> {
    const savepoint = textOf(fields, "savepoint") || undefined;
    await post("/api/jobs/{name}/stop", { name }, { savepoint, drain: fields.has("drain") });
    return savepoint ? `${name} has stopped. Its savepoint is in ${savepoint}.` : `${name} was told to stop.`;
  }
  return (
    <Confirm title={`Stop ${name}?`} verb="Stop the job" {...{ act, onClose }}>
      <p>It ends after one more checkpoint, and resumes from there when it is submitted again.</p>
      <label class="field">
        Also take a savepoint, in this folder (optional)
        <input name="savepoint" placeholder="An absolute path on the coordinator" />
      </label>
      <label class="tick">
        <input name="drain" type="checkbox" />
        Drain: close all open windows first, for good
      </label>
    </Confirm>
  );
}

function CancelDialog({ status: { name }, onClose }: Props): VNode {
  async function act(): Promise<string> {
    await post("/api/jobs/{name}/cancel", { name });
    return `${name} was canceled.`;
  }
  return (
    <Confirm title={`Cancel ${name}?`} verb="Cancel the job" danger {...{ act, onClose }}>
      <p>It ends at once. It keeps its last checkpoint, and resumes from there when it is submitted again.</p>
    </Confirm>
  );
}

const dialogs = { Savepoint: SavepointDialog, Rescale: RescaleDialog, Stop: StopDialog, Cancel: CancelDialog };

type Action = keyof typeof dialogs;

export function Actions({ status, folder }: Job): VNode {
  const [open, setOpen] = useState<Action>();
  const Dialog = open && dialogs[open];
  const running = status.state === "RUNNING";
  const possible: Record<Action, boolean> = {
    // Of a job that has ended, a savepoint copies the last checkpoint.
    Savepoint: running || (hasEnded(status.state) && status.checkpoints > 0),
    Rescale: running,
    Stop: !hasEnded(status.state),
    Cancel: !hasEnded(status.state),
  };
  return (
    <div class="row push">
      {(Object.keys(dialogs) as Action[]).map((action) => (
        <button
          key={action}
          type="button"
          class={`button ${action === "Cancel" ? "danger" : ""}`}
          disabled={!possible[action]}
          onClick={() => setOpen(action)}
        >
          {action}
        </button>
      ))}
      {Dialog && <Dialog status={status} folder={folder} onClose={() => setOpen(undefined)} />}
    </div>
  );
}
