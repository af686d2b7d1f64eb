import { useEffect, useState } from "preact/hooks";
import { ApiError, post } from "../api/client";
import { inTurn, pause } from "../api/pacing";
import type { Graph, JobText, Verdict } from "../api/types";
import { messageOf } from "../format";

export interface Check {
  /** The latest, which is of an earlier text unless `current`. */
  verdict?: Verdict;
  current: boolean;
  /** Of the last text that was valid, so that the plan does not vanish at each keystroke. */
  plan?: Graph;
  /** Why the text could not be checked. */
  failure?: string;
}

const typingPauseMs = 300;

/** Checks a job once typing pauses, and keeps trying while the coordinator does not answer. */
export function useCheck(job: JobText): Check {
  const request = JSON.stringify(job);
  const [last, setLast] = useState<Omit<Check, "current"> & { request?: string }>({});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;

    function settle(verdict: Verdict): void {
      if (!signal.aborted) setLast(({ plan }) => ({ request, verdict, plan: verdict.graph ?? plan }));
      controller.abort();
    }
    async function check(): Promise<void> {
      try {
        settle(await post("/api/check", {}, JSON.parse(request) as JobText));
      } catch (error) {
        const message = messageOf(error);
        const isRefusal = error instanceof ApiError && error.status !== undefined && error.status < 500;
        if (isRefusal) settle({ valid: false, errors: [{ message }], warnings: [] });
        else if (!signal.aborted) setLast(({ plan }) => ({ plan, failure: message }));
      }
    }

    void pause(typingPauseMs).then(async () => {
      while (!signal.aborted) await inTurn("/api/check", signal, check);
    });
    return () => controller.abort();
  }, [request]);

  return { ...last, current: last.request === request };
}
