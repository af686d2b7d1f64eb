// The arithmetic of panning and zooming.
import type { Size } from "../ui/use-size";
import type { Box, Position } from "./layout";

/** A point p of the graph is drawn at (x, y) + scale × p. */
export interface Camera extends Position {
  scale: number;
}

export const margin = 24;
const leastScale = 0.03;
const mostScale = 2;

/** Below this, nodes show only their name, load and rate, in larger letters. */
export const detailScale = 0.62;
/** Below this, not even names can be read. */
const legibleScale = 0.3;

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

export function centredOn(box: Box, frame: Size, scale: number): Camera {
  const x = frame.width / 2 - (box.x + box.width / 2) * scale;
  const y = frame.height / 2 - (box.y + box.height / 2) * scale;
  return { x, y, scale };
}

export function fitted(content: Size, frame: Size): Camera {
  const room = Math.min((frame.width - 2 * margin) / content.width, (frame.height - 2 * margin) / content.height);
  return centredOn({ x: 0, y: 0, width: content.width, height: content.height }, frame, clamp(room, leastScale, 1));
}

/** The whole graph if it can be read so, or else as much as can be, from its first node on. */
export function opening(content: Size, first: Box | undefined, frame: Size): Camera {
  const whole = fitted(content, frame);
  if (whole.scale >= legibleScale || !first) return whole;
  const wanted = centredOn(first, frame, legibleScale);
  const along = (offset: number, length: number, room: number): number => {
    const spare = room - length * legibleScale;
    return spare >= 2 * margin ? spare / 2 : clamp(offset, spare - margin, margin);
  };
  return {
    ...wanted,
    x: along(wanted.x, content.width, frame.width),
    y: along(wanted.y, content.height, frame.height),
  };
}

export function panned(camera: Camera, x: number, y: number): Camera {
  return { ...camera, x: camera.x + x, y: camera.y + y };
}

/** What is at `anchor` of the frame stays there. */
export function zoomed(camera: Camera, factor: number, anchor: Position): Camera {
  const scale = clamp(camera.scale * factor, leastScale, mostScale);
  const ratio = scale / camera.scale;
  return { x: anchor.x - (anchor.x - camera.x) * ratio, y: anchor.y - (anchor.y - camera.y) * ratio, scale };
}
