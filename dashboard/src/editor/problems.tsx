import type { VNode } from "preact";
import type { Remark } from "../api/types";
import { plural } from "../format";
import { Badge } from "../ui/badge";
import { Icon } from "../ui/icon";
import { problemsOf } from "./marks";
import type { Check } from "./use-check";

export function CheckBadge({ check: { verdict, current, failure } }: { check: Check }): VNode {
  if (failure) return <Badge tone="warn">Not checked: {failure}</Badge>;
  if (!verdict || !current) return <Badge tone="plain">Checking…</Badge>;
  return verdict.valid ? (
    <Badge tone="good" icon="check">
      Valid
    </Badge>
  ) : (
    <Badge tone="bad" icon="failed">
      {plural(verdict.errors.length, "error")}
    </Badge>
  );
}

export function Problems({ check, onChoose }: { check: Check; onChoose: (remark: Remark) => void }): VNode {
  return (
    <ul class="problems" aria-label="Problems">
      {problemsOf(check.verdict).map((problem, index) => (
        <li key={index} class={problem.severity === "error" ? "bad" : "warn"}>
          <button type="button" onClick={() => onChoose(problem)}>
            <Icon name={problem.severity === "error" ? "failed" : "warning"} />
            {problem.line !== undefined && (
              <code>
                {problem.line}:{problem.column ?? 1}
              </code>
            )}
            <span>{problem.message}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}
