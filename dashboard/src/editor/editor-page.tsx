import "./editor-page.css";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { post } from "../api/client";
import type { Cluster, JobText, Language } from "../api/types";
import { messageOf, sentence } from "../format";
import { links } from "../router";
import { Icon } from "../ui/icon";
import { Tabs, type Tab } from "../ui/tabs";
import { CodeEditor, type CodeHandle } from "./code-editor";
import { jobOf, useDraft } from "./draft";
import { Plan } from "./plan";
import { CheckBadge, Problems } from "./problems";
import { Settings } from "./settings";
import { starters } from "./starters";
import { useCheck } from "./use-check";

const languages: Tab<Language>[] = [
  { id: "yaml", label: "YAML" },
  { id: "sql", label: "SQL" },
];

function StarterList({ language, onChoose }: { language: Language; onChoose: (text: string) => void }): VNode {
  function choose(list: HTMLSelectElement): void {
    const starter = starters.find(({ title }) => title === list.value);
    list.value = "";
    if (starter) onChoose(starter.text);
  }
  return (
    <select class="starters" aria-label="Start from an example" onChange={(event) => choose(event.currentTarget)}>
      <option value="">Start from an example…</option>
      {starters
        .filter((starter) => starter.language === language)
        .map(({ title }) => (
          <option key={title}>{title}</option>
        ))}
    </select>
  );
}

/** Goes to the job's page once it is taken. A refusal is given for as long as the job stays the same. */
function useSubmit(job: JobText): { submit: () => Promise<void>; submitting: boolean; refusal?: string } {
  const [submitting, setSubmitting] = useState(false);
  const [refused, setRefused] = useState<{ request: string; message: string }>();
  const request = JSON.stringify(job);
  async function submit(): Promise<void> {
    setSubmitting(true);
    setRefused(undefined);
    try {
      location.assign(links.job((await post("/api/jobs", {}, job)).name));
    } catch (error) {
      setRefused({ request, message: sentence(messageOf(error)) });
      setSubmitting(false);
    }
  }
  return { submit, submitting, refusal: refused?.request === request ? refused.message : undefined };
}

export function EditorPage({ coordinator }: { coordinator?: Cluster["coordinator"] }): VNode {
  const [draft, change] = useDraft();
  const job = jobOf(draft);
  const check = useCheck(job);
  const { submit, submitting, refusal } = useSubmit(job);
  const code = useRef<CodeHandle>(null);
  const { language } = draft;
  const verdict = check.current ? check.verdict : undefined;
  const takesNoJobs = coordinator?.takes_jobs === false;

  return (
    <>
      <div class="page-head">
        <h1>Editor</h1>
        <span class="push" role="status" aria-label="Check">
          <CheckBadge check={check} />
        </span>
        <button
          type="button"
          class="button primary"
          disabled={submitting || takesNoJobs || verdict?.valid === false}
          onClick={() => void submit()}
        >
          <Icon name="play" />
          {submitting ? "Submitting…" : "Submit"}
        </button>
      </div>
      {takesNoJobs && (
        <p class="notice info">
          This cluster belongs to one <code>weir run</code>, so it checks jobs but takes none. To submit, start one with{" "}
          <code>weir cluster start</code>.
        </p>
      )}
      {refusal && (
        <p class="notice bad" role="alert">
          {refusal}
        </p>
      )}
      <div class="editor">
        <section class="card source" aria-label="Source">
          <StarterList language={language} onChoose={(text) => code.current?.replaceText(text)} />
          <Tabs label="Language" tabs={languages} current={language} onChoose={(id) => change({ language: id })}>
            <CodeEditor
              language={language}
              text={job.text}
              verdict={verdict}
              onEdit={(text) => change({ texts: { ...draft.texts, [language]: text } })}
              handle={code}
            />
          </Tabs>
          <Problems check={check} onChoose={(remark) => code.current?.goTo(remark)} />
          <p class="keys muted">
            {language === "yaml" && "Ctrl+Space completes. "}Esc and then Tab leaves the text. The draft is kept in this
            browser.
          </p>
        </section>
        <Plan check={check} />
        <Settings
          draft={draft}
          defaults={{ name: check.verdict?.name, folder: coordinator?.folder }}
          onChange={change}
        />
      </div>
    </>
  );
}
