import "./app.css";
import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import type { Cluster } from "./api/types";
import { useRoute, type Polled } from "./api/use-poll";
import { EditorPage } from "./editor/editor-page";
import { messageOf, sentence } from "./format";
import { JobPage } from "./job/job-page";
import { JobsPage } from "./jobs/jobs-page";
import { links, usePage, type Page } from "./router";
import { applyTheme, chooseTheme, systemIsDark } from "./theme";
import { Icon, IconButton } from "./ui/icon";
import { Empty } from "./ui/states";
import { Toasts } from "./ui/toasts";
import { WorkersPage } from "./workers/workers-page";

const titles = { jobs: "Jobs", workers: "Workers", editor: "Editor", unknown: "No such page" };

function ThemeButton(): VNode {
  const [theme, setTheme] = useState(applyTheme);
  useEffect(() => {
    const follow = (): void => setTheme(applyTheme());
    systemIsDark.addEventListener("change", follow);
    return () => systemIsDark.removeEventListener("change", follow);
  }, []);
  const other = theme === "dark" ? "light" : "dark";
  return <IconButton icon={other} label={`Use the ${other} theme`} onClick={() => setTheme(chooseTheme(other))} />;
}

function TopBar({ page, version }: { page: Page; version?: string }): VNode {
  const section = page.kind === "job" ? "jobs" : page.kind;
  return (
    <header class="top-bar">
      <a class="brand" href={links.jobs}>
        <img src="/assets/logo.svg" alt="" width="26" height="26" />
        Weir
      </a>
      <nav aria-label="Pages">
        {(["jobs", "workers", "editor"] as const).map((kind) => (
          <a key={kind} href={links[kind]} aria-current={kind === section ? "page" : undefined}>
            {titles[kind]}
          </a>
        ))}
      </nav>
      <span class="muted about">{version && `Version ${version} · `}Times are in UTC</span>
      <ThemeButton />
    </header>
  );
}

function Content({ page, cluster }: { page: Page; cluster: Polled<Cluster> }): VNode {
  const [fault] = useErrorBoundary((error) => console.error(error)) as [unknown, unknown];
  if (fault) {
    return (
      <Empty icon="warning" title="This page could not be drawn">
        <p>{messageOf(fault)}</p>
      </Empty>
    );
  }
  switch (page.kind) {
    case "jobs":
      return <JobsPage />;
    case "job":
      return <JobPage name={page.name} selection={page.selection} cluster={cluster.data} />;
    case "workers":
      return <WorkersPage cluster={cluster} />;
    case "editor":
      return <EditorPage coordinator={cluster.data?.coordinator} />;
    case "unknown":
      return (
        <Empty icon="search" title="There is no such page">
          <a href={links.jobs}>See the jobs</a>
        </Empty>
      );
  }
}

export function App(): VNode {
  const page = usePage();
  const cluster = useRoute("/api/cluster");
  const main = useRef<HTMLElement>(null);
  const title = page.kind === "job" ? page.name : titles[page.kind];

  useEffect(() => {
    document.title = `${title} · Weir`;
    // As after a page load, the keyboard starts at the top of what is new.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);

  return (
    <>
      <TopBar page={page} version={cluster.data?.coordinator.version} />
      {cluster.error && cluster.data && (
        <p class="outage" role="alert">
          <Icon name="warning" />
          {sentence(cluster.error.message)} What you see is from before. Trying again…
        </p>
      )}
      <main ref={main} tabIndex={-1} class={cluster.error && cluster.data && "stale"}>
        <Content key={`${page.kind}/${title}`} page={page} cluster={cluster} />
      </main>
      <Toasts />
    </>
  );
}
