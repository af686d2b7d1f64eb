import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { History, Status } from "../api/types";
import { count } from "../format";
import { Tabs, type Tab } from "../ui/tabs";
import { Checkpoints } from "./checkpoints";
import { Logs } from "./logs";
import { Restarts } from "./restarts";

type Kind = "checkpoints" | "restarts" | "logs";

export function Records({ status, history }: { status: Status; history: History }): VNode {
  const [current, setCurrent] = useState<Kind>("checkpoints");
  const tabs: Tab<Kind>[] = [
    { id: "checkpoints", label: "Checkpoints", note: count(status.checkpoints) },
    { id: "restarts", label: "Restarts", note: count(status.restarts) },
    { id: "logs", label: "Logs" },
  ];
  return (
    <section class="card" aria-label="Records">
      <Tabs label="Records" tabs={tabs} current={current} onChoose={setCurrent}>
        {current === "checkpoints" && <Checkpoints checkpoints={history.checkpoints} />}
        {current === "restarts" && <Restarts restarts={history.restarts} />}
        {current === "logs" && <Logs job={status.name} />}
      </Tabs>
    </section>
  );
}
