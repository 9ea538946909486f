// Mouse, touch and keys on the 3D view.

import { byId } from "dom";
import { camera, pick, redraw, unitsPerPixel } from "stage";

const TURN = 0.008; // radians for each pixel dragged
const KEY_TURN = 0.15; // radians
const KEY_ZOOM = 1.2;
const WHEEL_ZOOM = 0.0015; // for each pixel scrolled
const LINE = 30; // pixels, where a wheel counts in lines
const CLICK_SLACK = 4; // pixels that a pointer may stray during a click

export function listenForGestures() {
  const canvas = byId("view");
  const pointers = new Map();
  let [travelled, only, perPixel] = [0, undefined, 0];
  const fromMiddle = (event) => [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];

  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, fromMiddle(event));
    perPixel = unitsPerPixel();
    travelled = pointers.size > 1 || event.button ? Infinity : 0;
    only = camera.scene.turnsApart ? Number(fromMiddle(event)[0] * perPixel > camera.pan[0]) : undefined;
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [before, now] = [pointers.get(event.pointerId), fromMiddle(event)];
    const [right, down] = [now[0] - before[0], now[1] - before[1]];
    pointers.set(event.pointerId, now);
    travelled += Math.hypot(right, down);
    if (travelled <= CLICK_SLACK) return;
    const other = [...pointers.values()].find((place) => place !== now);
    if (other) {
      const [was, is] = [before, now].map((place) => Math.hypot(place[0] - other[0], place[1] - other[1]) || 1);
      camera.shift((right * perPixel) / 2, (down * perPixel) / 2);
      camera.magnify(is / was);
      perPixel *= was / is;
    } else if (event.shiftKey || event.buttons > 1) camera.shift(right * perPixel, down * perPixel);
    else camera.roll(right * TURN, down * TURN, only);
    redraw();
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travelled <= CLICK_SLACK)
      camera.scene.onPick?.(pick(event.offsetX, event.offsetY));
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const [scrolled, units] = [event.deltaY * (event.deltaMode ? LINE : 1), unitsPerPixel()];
    camera.magnify(Math.exp(-scrolled * WHEEL_ZOOM), ...fromMiddle(event).map((pixels) => pixels * units));
    redraw();
  };
  canvas.onkeydown = (event) => {
    const push = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const zoom = { "+": KEY_ZOOM, "=": KEY_ZOOM, "-": 1 / KEY_ZOOM }[event.key];
    if (event.ctrlKey || event.metaKey || !(push || zoom)) return;
    event.preventDefault();
    if (push) camera.roll(push[0] * KEY_TURN, push[1] * KEY_TURN);
    else camera.magnify(zoom);
    redraw();
  };
}
