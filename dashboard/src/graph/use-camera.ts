import type { HTMLAttributes, RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Size } from "../ui/use-size";
import { centredOn, clamp, fitted, margin, opening, panned, zoomed, type Camera } from "./camera";
import type { Box, Layout } from "./layout";

interface Controls {
  camera: Camera;
  zoomIn: () => void;
  zoomOut: () => void;
  fit: () => void;
  /** Goes to a box, near enough to read it. */
  visit: (box: Box) => void;
  /** For the frame: dragging, Ctrl with the wheel, and keys. */
  handlers: HTMLAttributes<HTMLDivElement>;
}

const zoomStep = 1.3;
const panStep = 80;
/** A press that moves less than this is a click. */
const dragThreshold = 4;

/** The camera follows the frame's size until it is moved, and again from when the layout changes. */
export function useCamera(layout: Layout, frame: RefObject<HTMLElement>, size: Size): Controls {
  const [moved, setMoved] = useState<{ camera: Camera; layout: Layout }>();
  const drag = useRef<{ x: number; y: number; from: Camera }>();
  const camera = moved?.layout === layout ? moved.camera : opening(layout, [...layout.nodes.values()][0], size);

  const move = (to: Camera): void => setMoved({ camera: to, layout });
  const pan = (x: number, y: number): void => move(panned(camera, x, y));
  const zoom = (factor: number): void => move(zoomed(camera, factor, { x: size.width / 2, y: size.height / 2 }));
  const zoomIn = (): void => zoom(zoomStep);
  const zoomOut = (): void => zoom(1 / zoomStep);
  const fit = (): void => move(fitted(layout, size));
  const frameRect = (): DOMRect => frame.current?.getBoundingClientRect() ?? new DOMRect();

  const keys: Record<string, () => void> = {
    ArrowLeft: () => pan(panStep, 0),
    ArrowRight: () => pan(-panStep, 0),
    ArrowUp: () => pan(0, panStep),
    ArrowDown: () => pan(0, -panStep),
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    "0": fit,
  };

  const handlers: Controls["handlers"] = {
    onKeyDown(event) {
      const action = keys[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    },
    onPointerDown(event) {
      if (event.button === 0) drag.current = { x: event.clientX, y: event.clientY, from: camera };
    },
    onPointerMove(event) {
      if (event.buttons !== 1) drag.current = undefined;
      if (!drag.current) return;
      const [x, y] = [event.clientX - drag.current.x, event.clientY - drag.current.y];
      if (Math.hypot(x, y) < dragThreshold) return;
      // The capture also keeps the release from being a click on the node under it.
      event.currentTarget.setPointerCapture(event.pointerId);
      move(panned(drag.current.from, x, y));
    },
    onWheel(event) {
      // The wheel alone scrolls the page. A pinch on a touchpad comes with Ctrl.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = frameRect();
      const factor = Math.exp(-clamp(event.deltaY, -25, 25) / 100);
      move(zoomed(camera, factor, { x: event.clientX - left, y: event.clientY - top }));
    },
    onFocusIn({ target }) {
      if (!(target instanceof HTMLButtonElement) || !target.matches(":focus-visible")) return;
      const [inner, outer] = [target.getBoundingClientRect(), frameRect()];
      const shift = (before: number, after: number): number =>
        before > 0 ? before + margin : after < 0 ? after - margin : 0;
      const x = shift(outer.left - inner.left, outer.right - inner.right);
      const y = shift(outer.top - inner.top, outer.bottom - inner.bottom);
      if (x || y) pan(x, y);
    },
  };

  const visit = (box: Box): void => move(centredOn(box, size, Math.max(camera.scale, 0.9)));
  return { camera, zoomIn, zoomOut, fit, visit, handlers };
}
