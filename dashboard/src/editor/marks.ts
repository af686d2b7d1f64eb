import type { Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import type { Remark, Verdict } from "../api/types";

export type Problem = Remark & { severity: "error" | "warning" };

export function problemsOf(verdict?: Verdict): Problem[] {
  return [
    ...(verdict?.errors ?? []).map((remark): Problem => ({ ...remark, severity: "error" })),
    ...(verdict?.warnings ?? []).map((remark): Problem => ({ ...remark, severity: "warning" })),
  ];
}

/** The word at a remark's line and column, if it has them. */
export function rangeOf(text: Text, { line: number, column = 1 }: Remark): { from: number; to: number } | undefined {
  if (number === undefined) return undefined;
  const line = text.line(Math.min(Math.max(number, 1), text.lines));
  // The server counts characters, and the editor UTF-16 units.
  const before = Array.from(line.text)
    .slice(0, Math.max(column - 1, 0))
    .join("").length;
  const word = /^(?:[\p{L}\p{N}_]+|"[^"]*"|'[^']*'|.)/u.exec(line.text.slice(before))?.[0] ?? "";
  return { from: line.from + before, to: line.from + before + word.length };
}

export function diagnosticsOf(text: Text, verdict: Verdict): Diagnostic[] {
  return problemsOf(verdict).flatMap((problem) => {
    const range = rangeOf(text, problem);
    return range ? [{ ...range, severity: problem.severity, message: problem.message }] : [];
  });
}
