import { useEffect, useState } from "preact/hooks";

/** What is open below a job's graph: a node, and perhaps the rows of one of its outputs. */
export interface Selection {
  node: string;
  rows?: string;
}

export type Page =
  { kind: "jobs" | "workers" | "editor" | "unknown" } | { kind: "job"; name: string; selection?: Selection };

export const links = {
  jobs: "#/",
  workers: "#/workers",
  editor: "#/editor",
  job(name: string, selection?: Selection): string {
    const query = new URLSearchParams(selection && { node: selection.node });
    if (selection?.rows) query.set("rows", selection.rows);
    return `#/jobs/${encodeURIComponent(name)}${selection ? `?${query.toString()}` : ""}`;
  },
};

function parsePage(hash: string): Page {
  const [path = "", search] = hash.slice(1).split("?");
  if (["", "/", "/jobs"].includes(path)) return { kind: "jobs" };
  if (path === "/workers") return { kind: "workers" };
  if (path === "/editor") return { kind: "editor" };

  const name = /^\/jobs\/([^/]+)$/.exec(path)?.[1];
  if (!name) return { kind: "unknown" };
  const query = new URLSearchParams(search);
  const node = query.get("node");
  const selection = node ? { node, rows: query.get("rows") ?? undefined } : undefined;
  try {
    return { kind: "job", name: decodeURIComponent(name), selection };
  } catch {
    return { kind: "unknown" };
  }
}

export function usePage(): Page {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return parsePage(hash);
}
