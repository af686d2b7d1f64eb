import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../format";
import { ApiError, get, urlOf, type Parameters } from "./client";
import { inTurn, pause } from "./pacing";
import type { Answer, Route } from "./types";

/** The last answer stays through errors, so that a page does not go blank while the coordinator restarts. */
export interface Polled<T> {
  data?: T;
  error?: ApiError;
}

interface Options {
  everyMs?: number;
  paused?: boolean;
}

/** Calls `read` again and again. What was read under another `key` is not given. */
export function usePoll<T>(key: string, read: () => Promise<T>, { everyMs = 0, paused }: Options = {}): Polled<T> {
  const [polled, setPolled] = useState<Polled<T> & { key: string }>({ key });
  const latestRead = useRef(read);
  latestRead.current = read;

  useEffect(() => {
    if (paused) return undefined;
    const controller = new AbortController();
    const { signal } = controller;

    async function refresh(): Promise<void> {
      try {
        const data = await latestRead.current();
        if (!signal.aborted) setPolled({ key, data });
      } catch (thrown) {
        const error = thrown instanceof ApiError ? thrown : new ApiError(messageOf(thrown));
        if (!signal.aborted) setPolled((last) => ({ key, error, data: last.key === key ? last.data : undefined }));
      }
    }

    void (async () => {
      while (!signal.aborted) await Promise.all([inTurn(key, signal, refresh), pause(everyMs)]);
    })();
    return () => controller.abort();
  }, [key, everyMs, paused]);

  return polled.key === key ? polled : {};
}

export function useRoute<R extends Route<"get">>(
  route: R,
  parameters: Parameters = {},
  options?: Options,
): Polled<Answer<R, "get">> {
  return usePoll(urlOf(route, parameters), () => get(route, parameters), options);
}
