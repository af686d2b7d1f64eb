// What the code editor is made of.
import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { sql } from "@codemirror/lang-sql";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentService, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, lintKeymap } from "@codemirror/lint";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Language } from "../api/types";
import { completeJob } from "./completion";

const highlighting = HighlightStyle.define([
  { tag: [tags.definition(tags.propertyName), tags.typeName], color: "var(--accent)" },
  { tag: tags.keyword, color: "var(--violet)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--blue)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--wire)" },
  ".cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLineGutter": { color: "var(--accent)", fontWeight: "700" },
  ".cm-lintRange-error": { backgroundColor: "var(--bad-wash)" },
  ".cm-tooltip, .cm-panels": {
    border: "1px solid var(--strong-line)",
    background: "var(--surface)",
    color: "var(--text)",
  },
  ".cm-tooltip": { maxWidth: "60ch", borderRadius: "6px", boxShadow: "var(--high-shadow)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { padding: "3px", fontFamily: "var(--mono)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-wash)", color: "var(--accent)" },
});

/** A new line keeps the indentation of the last, and goes deeper after a key that has no value yet. */
const yamlIndentation = indentService.of((context, position) => {
  const above = context.lineAt(position, -1);
  return context.lineIndent(position, -1) + (/:\s*$/.test(above.text) ? context.unit : 0);
});

export function createCodeState(text: string, language: Language, onEdit: (text: string) => void): EditorState {
  return EditorState.create({
    doc: text,
    extensions: [
      language === "sql" ? sql() : [yaml(), yamlIndentation, autocompletion({ override: [completeJob], icons: false })],
      lintGutter(),
      lineNumbers(),
      highlightActiveLineGutter(),
      history(),
      bracketMatching(),
      syntaxHighlighting(highlighting),
      theme,
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
        ...lintKeymap,
      ]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "The job's text" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onEdit(update.state.doc.toString());
      }),
    ],
  });
}
