import "./login.css";
import type { Answer, Refusal } from "../api/types";
import { messageOf, sentence } from "../format";
import { storedSession, storeSession, takeRefusal } from "../session";
import { applyTheme } from "../theme";
import { parseFragment } from "./fragment";

const form = document.getElementById("form") as HTMLFormElement;
const token = document.getElementById("token") as HTMLInputElement;
const refusal = document.getElementById("refusal") as HTMLElement;

async function logIn(key: string): Promise<void> {
  const response = await fetch("/login", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ key }),
  }).catch(() => {
    throw new Error("The coordinator does not answer.");
  });
  if (!response.ok) throw new Error(((await response.json()) as Refusal).error);
  storeSession(((await response.json()) as Answer<"/login", "post">).session);

  // Without the cookie the dashboard would send the browser back here, again and again.
  const dashboard = await fetch("/", { redirect: "manual", cache: "no-store" });
  if (dashboard.type === "opaqueredirect") throw new Error("The dashboard needs a cookie. Allow them for this site.");
}

function askForToken(reason: string | null): void {
  refusal.textContent = reason && sentence(reason);
  refusal.hidden = !reason;
  form.hidden = false;
  token.select();
  token.focus();
}

/** Goes to the dashboard with the first key that works. If none does, the first one's refusal is shown. */
async function enter(keys: (string | null | undefined)[]): Promise<void> {
  const refusals = [];
  for (const key of keys) {
    if (!key) continue;
    try {
      await logIn(key);
      location.replace(`/${location.hash}`);
      return;
    } catch (error) {
      refusals.push(messageOf(error));
    }
  }
  askForToken(refusals[0] ?? takeRefusal());
}

function followLink(): void {
  const { key, route } = parseFragment(location.hash);
  history.replaceState(null, "", route ? `/login#${route}` : "/login");
  try {
    applyTheme();
    void enter([key, storedSession()]);
  } catch {
    askForToken("The dashboard needs to store its session. Allow site data for this site.");
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void enter([token.value.trim()]);
});
// A link that is pasted over this page changes only the fragment, and loads nothing.
addEventListener("hashchange", followLink);
followLink();
