import { dropSession, storedSession } from "../session";
import type { Answer, Body, Refusal, Route } from "./types";

/** Values for a route's `{placeholders}`. The others go in its query. */
export type Parameters = Record<string, string>;

export class ApiError extends Error {
  /** `status` is absent if no answer came. */
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

const readTimeoutMs = 10_000;

export function urlOf(route: string, parameters: Parameters): string {
  const query = new URLSearchParams(parameters);
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => {
    query.delete(name);
    return encodeURIComponent(parameters[name] ?? "");
  });
  // A + means a space only to servers that read forms.
  const search = query.toString().replaceAll("+", "%20");
  return search ? `${path}?${search}` : path;
}

function refusalOf(status: number, text: string): string {
  try {
    return (JSON.parse(text) as Partial<Refusal>).error ?? text;
  } catch {
    return `the server answered with the status ${status}`;
  }
}

/** Gives the answer's text, or throws an ApiError. A 401 also leaves for the login page. */
async function send(url: string, request: RequestInit): Promise<string> {
  const session = storedSession();
  const headers = new Headers(request.headers);
  if (session) headers.set("Authorization", `Bearer ${session}`);

  let response: Response;
  let text: string;
  try {
    response = await fetch(url, { ...request, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError("the coordinator does not answer");
  }
  if (response.ok) return text;

  const refusal = refusalOf(response.status, text);
  if (response.status === 401) {
    if (session) dropSession(session, refusal);
    location.replace(`/login${location.hash}`);
  }
  throw new ApiError(refusal, response.status);
}

export function getText(url: string): Promise<string> {
  return send(url, { signal: AbortSignal.timeout(readTimeoutMs) });
}

export async function get<R extends Route<"get">>(route: R, parameters: Parameters = {}): Promise<Answer<R, "get">> {
  return JSON.parse(await getText(urlOf(route, parameters))) as Answer<R, "get">;
}

/** Has no time limit, since a savepoint takes as long as its state is large. */
export async function post<R extends Route<"post">>(
  route: R,
  parameters: Parameters,
  body?: Body<R>,
): Promise<Answer<R, "post">> {
  const content = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return JSON.parse(await send(urlOf(route, parameters), { method: "POST", ...content })) as Answer<R, "post">;
}
