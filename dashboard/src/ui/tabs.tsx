import "./tabs.css";
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";

export interface Tab<Id> {
  id: Id;
  label: string;
  /** A figure beside the label. */
  note?: string;
}

interface Props<Id> {
  label: string;
  tabs: Tab<Id>[];
  current: Id;
  onChoose: (id: Id) => void;
  children: ComponentChildren;
}

export function Tabs<Id extends string>({ label, tabs, current, onChoose, children }: Props<Id>): VNode {
  const id = useId();
  const position = tabs.findIndex((tab) => tab.id === current);

  function onKeyDown(event: KeyboardEvent): void {
    const targets: Record<string, number> = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: -1 };
    const target = targets[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
    const button = buttons.at(target % buttons.length);
    button?.focus();
    button?.click();
  }

  return (
    <>
      <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {tabs.map((tab, index) => (
          <button
            key={tab.id}
            id={`${id}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === position}
            tabIndex={index === position ? 0 : -1}
            onClick={() => onChoose(tab.id)}
          >
            {tab.label}
            {tab.note && <span class="tab-note">{tab.note}</span>}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-labelledby={`${id}-${position}`}>
        {children}
      </div>
    </>
  );
}
