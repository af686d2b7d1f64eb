import { useRef } from "preact/hooks";
import { get } from "../api/client";
import type { Status, Why } from "../api/types";
import { usePoll } from "../api/use-poll";
import { hasEnded } from "../job/state";

/** Asks why of the jobs that have not ended, one at a time and in turn, so that more jobs make no more requests. */
export function useDiagnoses(jobs: Status[]): Map<string, Why> {
  const known = useRef(new Map<string, Why>());
  const turn = useRef(0);
  const active = jobs.filter((job) => !hasEnded(job.state));

  async function askNext(): Promise<void> {
    const job = active[turn.current++ % active.length];
    if (job) known.current.set(job.name, await get("/api/jobs/{name}/why", { name: job.name }));
  }
  usePoll("the diagnoses of all jobs", askNext, { paused: active.length === 0 });
  return known.current;
}
