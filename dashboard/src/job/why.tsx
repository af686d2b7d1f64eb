import "./why.css";
import type { VNode } from "preact";
import type { Finding, Status, Why } from "../api/types";
import type { Polled } from "../api/use-poll";
import { sentence, withShortTimes } from "../format";
import type { Selection } from "../router";
import type { Tone } from "../ui/badge";
import { Icon, type IconName } from "../ui/icon";

/** The causes that are best understood by looking at the rows of a side output. */
const evidence: Record<string, string> = { late_rows: "late", malformed_rows: "malformed", failed_rows: "errors" };

/** The rest are folded, so that the graph stays in sight. */
const linesShown = 4;

export function lookOf(why: Why): { tone: Tone; icon: IconName } {
  if (why.state === "FAILED") return { tone: "bad", icon: "failed" };
  if (!why.healthy) return { tone: "warn", icon: "warning" };
  return why.state === "RUNNING" && why.settled ? { tone: "good", icon: "check" } : { tone: "plain", icon: "info" };
}

function Cause({ finding, onSelect }: { finding: Finding; onSelect: (selection: Selection) => void }): VNode {
  const { cause, node, text, advice } = finding;
  const side = evidence[cause];
  return (
    <div class="why-cause">
      <div>
        <p class="why-answer">{text}</p>
        {advice && <p>{advice}</p>}
      </div>
      {node && (
        <button type="button" class="button small" onClick={() => onSelect({ node, rows: side && `${node}.${side}` })}>
          {side ? "Show the rows" : "Show the node"}
        </button>
      )}
    </div>
  );
}

interface Props {
  why: Polled<Why>;
  status: Status;
  onSelect: (selection: Selection) => void;
}

export function WhyBanner({ why: { data: why, error }, status, onSelect }: Props): VNode {
  const { tone, icon } = why ? lookOf(why) : ({ tone: "plain", icon: "info" } as const);
  const notes = [
    ...(why?.notes ?? []).map(({ text, advice }) => withShortTimes(advice ? `${text} ${advice}` : text)),
    ...(status.upgrade_failure ? [`Its last upgrade was undone: ${status.upgrade_failure}`] : []),
    ...status.warnings.map((warning) => `Warning: ${warning}`),
  ];
  const lines = [
    ...(why?.causes ?? []).map((finding, index) => <Cause key={index} finding={finding} onSelect={onSelect} />),
    ...notes.map((note, index) => (
      <p key={`note ${index}`} class="why-note">
        {note}
      </p>
    )),
  ];
  return (
    <section class={`why ${tone}`} aria-label="Why">
      <Icon name={icon} />
      <div>
        {!why?.causes.length && <p class="why-answer">{why?.summary ?? (error ? sentence(error.message) : "…")}</p>}
        {lines.slice(0, linesShown)}
        {lines.length > linesShown && (
          <details>
            <summary>{lines.length - linesShown} more</summary>
            {lines.slice(linesShown)}
          </details>
        )}
      </div>
    </section>
  );
}
