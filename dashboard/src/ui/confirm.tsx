import "./confirm.css";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, sentence } from "../format";
import { announce } from "./toasts";

interface Props {
  title: string;
  /** On the button that does it. */
  verb: string;
  danger?: boolean;
  /** Gives what to announce. What it throws is shown in the dialog, which stays open for another try. */
  act: (fields: FormData) => Promise<string>;
  onClose: () => void;
  children: ComponentChildren;
}

export function textOf(fields: FormData, name: string): string {
  const value = fields.get(name);
  return typeof value === "string" ? value.trim() : "";
}

/** A modal dialog that asks before an action, and waits for it. */
export function Confirm({ title, verb, danger, act, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [working, setWorking] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(form: HTMLFormElement): Promise<void> {
    setWorking(true);
    setRefusal(undefined);
    try {
      announce(await act(new FormData(form)));
      dialog.current?.close();
    } catch (error) {
      const text = sentence(messageOf(error));
      if (dialog.current?.open) setRefusal(text);
      else announce(text, "bad");
    }
    setWorking(false);
  }

  return (
    <dialog ref={dialog} class="card confirm" aria-labelledby={titleId} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!working) void submit(event.currentTarget);
        }}
      >
        <h2 id={titleId}>{title}</h2>
        {children}
        {refusal && (
          <p class="notice bad" role="alert">
            {refusal}
          </p>
        )}
        <div class="row">
          <button type="button" class="button push" onClick={() => dialog.current?.close()}>
            {working ? "Hide" : "Go back"}
          </button>
          <button class={`button primary ${danger ? "danger" : ""}`} aria-disabled={working}>
            {working ? "Working…" : verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
