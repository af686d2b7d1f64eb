import { setDiagnostics } from "@codemirror/lint";
import { EditorView } from "@codemirror/view";
import type { Ref, VNode } from "preact";
import { useImperativeHandle, useLayoutEffect, useRef } from "preact/hooks";
import type { Language, Remark, Verdict } from "../api/types";
import { createCodeState } from "./code-state";
import { diagnosticsOf, rangeOf } from "./marks";

export interface CodeHandle {
  /** As an edit, which can be undone. */
  replaceText: (text: string) => void;
  goTo: (remark: Remark) => void;
}

interface Props {
  language: Language;
  /** Read when the language changes. In between, the editor owns the text. */
  text: string;
  /** On the text as it is now. Without one, the last marks stay, and move with the edits. */
  verdict?: Verdict;
  onEdit: (text: string) => void;
  handle: Ref<CodeHandle>;
}

export function CodeEditor(props: Props): VNode {
  const { language, verdict, handle } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>();
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const state = createCodeState(latest.current.text, language, (text) => latest.current.onEdit(text));
    const created = new EditorView({ state, parent: parent.current ?? undefined });
    view.current = created;
    return () => created.destroy();
  }, [language]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (state && verdict) view.current?.dispatch(setDiagnostics(state, diagnosticsOf(state.doc, verdict)));
  }, [verdict, language]);

  useImperativeHandle(handle, () => ({
    replaceText(text) {
      view.current?.dispatch({
        changes: { from: 0, to: view.current.state.doc.length, insert: text },
        selection: { anchor: 0 },
        scrollIntoView: true,
      });
    },
    goTo(remark) {
      const range = view.current && rangeOf(view.current.state.doc, remark);
      if (range) view.current?.dispatch({ selection: { anchor: range.from, head: range.to }, scrollIntoView: true });
      view.current?.focus();
    },
  }));

  return <div ref={parent} class="code" />;
}
