// Keeps the dashboard a light load, however often a page is opened, left or shown again.

const leastGapMs = 1000;

/** For each route, settles when its next request may start. */
const turns = new Map<string, Promise<void>>();

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

async function tabShown(): Promise<void> {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Runs `request` once the route's last one has ended and is a second old, and the tab is visible. If `signal` is
 * aborted by then, it is left out. `request` must not throw.
 */
export function inTurn(route: string, signal: AbortSignal, request: () => Promise<void>): Promise<void> {
  const turn = (turns.get(route) ?? Promise.resolve()).then(tabShown).then(async () => {
    if (!signal.aborted) await Promise.all([request(), pause(leastGapMs)]);
  });
  turns.set(route, turn);
  return turn;
}
