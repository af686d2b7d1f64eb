import "./toasts.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon, IconButton } from "./icon";

interface Toast {
  text: string;
  tone: "good" | "bad";
}

const shownMs = 10_000;

let show: ((toast: Toast) => void) | undefined;

/** Says how an action ended, on whatever page is open by then. A failure stays until it is dismissed. */
export function announce(text: string, tone: Toast["tone"] = "good"): void {
  show?.({ text, tone });
}

export function Toasts(): VNode {
  const [toast, setToast] = useState<Toast>();
  show = setToast;
  useEffect(() => {
    if (toast?.tone !== "good") return undefined;
    const timer = setTimeout(() => setToast(undefined), shownMs);
    return () => clearTimeout(timer);
  }, [toast]);

  return (
    <div role="status">
      {toast && (
        <div class={`card toast ${toast.tone}`}>
          <Icon name={toast.tone === "good" ? "check" : "warning"} />
          <p>{toast.text}</p>
          <IconButton icon="close" label="Dismiss" onClick={() => setToast(undefined)} />
        </div>
      )}
    </div>
  );
}
