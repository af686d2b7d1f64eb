import type { VNode } from "preact";
import type { Status } from "../api/types";
import { Badge, type Tone } from "../ui/badge";
import type { IconName } from "../ui/icon";

type State = Status["state"];

const looks: Record<State, { label: string; tone: Tone; icon: IconName }> = {
  PENDING: { label: "Pending", tone: "info", icon: "clock" },
  RUNNING: { label: "Running", tone: "good", icon: "play" },
  RESTARTING: { label: "Restarting", tone: "warn", icon: "restart" },
  FINISHED: { label: "Finished", tone: "info", icon: "check" },
  STOPPED: { label: "Stopped", tone: "plain", icon: "stop" },
  CANCELED: { label: "Canceled", tone: "plain", icon: "close" },
  FAILED: { label: "Failed", tone: "bad", icon: "failed" },
};

export function hasEnded(state: string): boolean {
  return !["PENDING", "RUNNING", "RESTARTING"].includes(state);
}

export function StateBadge({ state }: { state: State }): VNode {
  const { label, tone, icon } = looks[state];
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}
