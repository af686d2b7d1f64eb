// What the login page and the dashboard hand to each other. Storage is per origin, so each cluster has its own.

const sessionKey = "weir.session";
const refusalKey = "weir.refusal";

export function storedSession(): string | null {
  return localStorage.getItem(sessionKey);
}

export function storeSession(session: string): void {
  localStorage.setItem(sessionKey, session);
}

/** Forgets a session that was refused, so that the login page does not try it again and come straight back. */
export function dropSession(session: string, refusal: string): void {
  // Another tab may have logged in meanwhile.
  if (storedSession() === session) localStorage.removeItem(sessionKey);
  sessionStorage.setItem(refusalKey, refusal);
}

/** Why the last session was dropped. It is given once. */
export function takeRefusal(): string | null {
  const refusal = sessionStorage.getItem(refusalKey);
  sessionStorage.removeItem(refusalKey);
  return refusal;
}
