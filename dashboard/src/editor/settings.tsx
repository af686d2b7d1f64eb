import type { VNode } from "preact";
import { variablesIn, type Draft } from "./draft";

interface FieldProps {
  label: string;
  value: string;
  placeholder?: string;
  type?: "number";
  onInput: (value: string) => void;
}

function Field({ label, onInput, ...input }: FieldProps): VNode {
  return (
    <label class="field">
      {label}
      <input {...input} spellcheck={false} onInput={(event) => onInput(event.currentTarget.value)} />
    </label>
  );
}

interface Props {
  draft: Draft;
  /** The name and the folder that hold if none is given. */
  defaults: { name?: string; folder?: string };
  onChange: (change: Partial<Draft>) => void;
}

/** What the command line takes as flags. */
export function Settings({ draft, defaults, onChange }: Props): VNode {
  const bound = (key: "name" | "parallelism" | "folder" | "savepoint"): Pick<FieldProps, "value" | "onInput"> => ({
    value: draft[key],
    onInput: (value: string) => onChange({ [key]: value }),
  });
  const tick = (key: "batch" | "fresh", label: string): VNode => (
    <label class="tick">
      <input type="checkbox" checked={draft[key]} onChange={() => onChange({ [key]: !draft[key] })} />
      {label}
    </label>
  );
  const values = new Map(Object.entries(draft.variables));

  return (
    <section class="card settings" aria-label="Settings">
      <div class="fields">
        <Field label="Name" placeholder={defaults.name} {...bound("name")} />
        <Field label="Parallelism" type="number" placeholder="The job's own" {...bound("parallelism")} />
        {[...variablesIn(draft.texts[draft.language])].map(([name, fallback]) => (
          <Field
            key={name}
            label={`\${${name}}`}
            placeholder={fallback ?? "Needs a value"}
            value={values.get(name) ?? ""}
            onInput={(value) => onChange({ variables: { ...draft.variables, [name]: value } })}
          />
        ))}
      </div>
      {tick("fresh", "Start fresh: remove this job's earlier state and part files")}
      <details>
        <summary>More{(draft.folder || draft.savepoint || draft.batch) && " (in use)"}</summary>
        <div class="fields">
          <Field label="Paths are relative to" placeholder={defaults.folder} {...bound("folder")} />
          <Field label="Start from the savepoint" placeholder="An absolute path" {...bound("savepoint")} />
        </div>
        {tick("batch", "Run as a batch")}
      </details>
    </section>
  );
}
