import { useLayoutEffect, useState } from "preact/hooks";
import type { JobText, Language } from "../api/types";
import { firstTexts } from "./starters";

export interface Draft {
  language: Language;
  /** Each language keeps its own, so that a switch loses nothing. */
  texts: Record<Language, string>;
  variables: Record<string, string>;
  name: string;
  parallelism: string;
  folder: string;
  savepoint: string;
  batch: boolean;
  fresh: boolean;
}

const draftKey = "weir.draft";

const blank: Draft = {
  language: "yaml",
  texts: firstTexts,
  variables: {},
  name: "",
  parallelism: "",
  folder: "",
  savepoint: "",
  batch: false,
  fresh: false,
};

function storedDraft(): Draft {
  try {
    const stored = JSON.parse(localStorage.getItem(draftKey) ?? "{}") as Partial<Draft>;
    // These two replace a job's state, so they are never on without having just been asked for.
    return { ...blank, ...stored, fresh: false, savepoint: "" };
  } catch {
    return blank;
  }
}

/** The draft, which survives a reload, and a function that changes some of its fields. */
export function useDraft(): [Draft, (change: Partial<Draft>) => void] {
  const [draft, setDraft] = useState(storedDraft);
  useLayoutEffect(() => {
    try {
      localStorage.setItem(draftKey, JSON.stringify(draft));
    } catch (error) {
      console.warn("The draft is too large to be kept.", error);
    }
  }, [draft]);
  return [draft, (change) => setDraft((last) => ({ ...last, ...change }))];
}

/** Each `${NAME}` or `${NAME:-default}` of a text, with its default. `$${` and `${env:NAME}` are none. */
export function variablesIn(text: string): Map<string, string | undefined> {
  const uses = [...text.matchAll(/(?<!\$)\$\{(\w+)(?::-([^}]*))?\}/g)];
  return new Map(uses.map(([, name = "", fallback]) => [name, fallback]));
}

export function jobOf(draft: Draft): JobText {
  const text = draft.texts[draft.language];
  const used = variablesIn(text);
  return {
    text,
    language: draft.language,
    variables: Object.fromEntries(Object.entries(draft.variables).filter(([name, value]) => used.has(name) && value)),
    name: draft.name.trim() || undefined,
    parallelism: draft.parallelism ? Number(draft.parallelism) : undefined,
    folder: draft.folder.trim() || undefined,
    savepoint: draft.savepoint.trim() || undefined,
    batch: draft.batch,
    fresh: draft.fresh,
  };
}
