// What stands in for content that is empty, on its way, or not to be had.
import "./states.css";
import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../api/client";
import { sentence } from "../format";
import { Icon, type IconName } from "./icon";

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

/** For a poll that has had no answer yet. */
export function Pending({ error }: { error?: ApiError }): VNode {
  if (!error) {
    return (
      <p class="empty loading" role="status">
        Loading…
      </p>
    );
  }
  return (
    <div role="alert">
      <Empty icon="warning" title={sentence(error.message)}>
        <p>
          {error.status === undefined && (
            <>
              <code>weir cluster status</code> tells whether it runs.{" "}
            </>
          )}
          This page keeps trying.
        </p>
      </Empty>
    </div>
  );
}
