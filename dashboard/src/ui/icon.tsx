import "./icon.css";
import type { VNode } from "preact";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const strokes = {
  check: `${ring}M5.25 8.25l2 2l3.5-4`,
  clock: `${ring}M8 4.75V8l2.25 1.5`,
  close: "M4 4l8 8M12 4l-8 8",
  dark: "M13.5 9.5A6 6 0 0 1 6.5 2.5a5.75 5.75 0 1 0 7 7z",
  failed: `${ring}M6 6l4 4M10 6l-4 4`,
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  info: `${ring}M8 7.5V11M8 5v.01`,
  light:
    "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  minus: "M3 8h10",
  operator: "M8 1.75l5.5 3.1v6.3L8 14.25l-5.5-3.1v-6.3z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 2.75v10.5L13 8z",
  plus: "M3 8h10M8 3v10",
  restart: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2v3.5H10",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 0 0 0-9.5M10.5 10.5L14 14",
  shuffle: "M2 4.5h2.5l6 7H14M2 11.5h2.5l6-7H14M12.5 2.5l2 2l-2 2M12.5 9.5l2 2l-2 2",
  sink: "M1.5 8H10M7 5l3 3l-3 3M10 2.5h4v11h-4",
  source: "M6 8h8.5M11.5 5l3 3l-3 3M6 2.5H2v11h4",
  stop: "M3.75 3.75h8.5v8.5h-8.5z",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  worker: "M2 2.75h12v4.5H2zM2 8.75h12v4.5H2zM4.5 5v.01M4.5 11v.01",
};

export type IconName = keyof typeof strokes;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={strokes[name]} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }): VNode {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
