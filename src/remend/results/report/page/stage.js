// The 3D view: which scene it shows, when it is drawn, and the tools beneath it.

import { Camera } from "camera";
import { pieces } from "data";
import { byId, fill, make } from "dom";
import { moved } from "math";
import { Renderer } from "renderer";

const SLOW_FRAME = 40; // milliseconds: if frames take longer while the view moves, it draws fewer discs
const LEAST_DETAIL = 1 / 16; // of the discs
const COARSE_DETAIL = 0.3; // below this, the view also has half as many pixels each way
const REST = 250; // milliseconds without a change, after which the view is drawn in full
const MOST_PIXEL_RATIO = 2;

const canvas = byId("view");
const gl = canvas.getContext("webgl2");
let renderer = gl && new Renderer(gl);
let [isWaiting, detail, lastDrawn, restTimer, animation] = [false, 1, -Infinity, 0, null];

export let camera = null;

const settings = () => ({
  spread: Number(byId("spread").value),
  cut: Number(byId("cut").value),
  maps: byId("maps").checked,
  scanColors: byId("colors").checked,
});
const pixelRatio = () => canvas.width / (canvas.clientWidth || 1);
const currentFrame = (share = 1) => camera.frame(canvas.width, canvas.height, { ...settings(), detail: share });

/** Show a scene. One with the same `subject` as the last keeps the viewpoint and the slider. */
export function show(scene) {
  if (camera?.scene.subject === scene.subject) {
    camera.scene = scene;
  } else {
    camera = new Camera(scene);
    animation = null;
    byId("spread").value = scene.spread ?? 0;
    byId("cut").value = 0;
  }
  byId("spread-name").textContent = scene.slider ?? "";
  byId("spread-tool").hidden = !scene.slider;
  byId("maps-tool").hidden = !scene.hasMaps;
  canvas.classList.toggle("picking", Boolean(scene.marks));
  fill(
    byId("caption"),
    renderer ? scene.caption : "The 3D view needs WebGL 2, which this browser has turned off or lacks.",
  );
  redraw();
}

export function redraw() {
  if (!isWaiting) requestAnimationFrame(drawMoving);
  isWaiting = true;
}

/** Call `advance` with a share that rises from 0 to 1 over `duration` milliseconds, drawing each time. */
export function animate(duration, advance) {
  const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
  animation = { start: performance.now(), duration: isCalm ? 1 : duration, advance };
  advance(0);
  redraw();
}

/** The length in the view, for `Camera`, of one CSS pixel. */
export const unitsPerPixel = () => pixelRatio() / currentFrame().pixelsPerUnit;

/** {piece, point} under a place on the canvas, in CSS pixels, or null. The point is in the piece's file. */
export function pick(x, y) {
  const found = renderer?.pick(currentFrame(), Math.floor(x * pixelRatio()), Math.floor(y * pixelRatio()));
  return found ? { piece: found.item.piece, point: found.point } : null;
}

/** Where a point of a piece's file appears on the canvas, in CSS pixels. */
export function project(piece, point, frame = currentFrame()) {
  const [x, y] = moved(frame.items.find((item) => item.piece === piece).viewFromFile, point);
  return [canvas.width / 2 + x * frame.pixelsPerUnit, canvas.height / 2 + y * frame.pixelsPerUnit].map(
    (value) => value / pixelRatio(),
  );
}

/** A still picture of a scene, as a new canvas. */
export function portrait(scene, width, height) {
  const picture = make("canvas.portrait", { width, height });
  Object.assign(canvas, { width, height });
  renderer?.draw(new Camera(scene).frame(width, height, { spread: 0 }));
  picture.getContext("2d").drawImage(canvas, 0, 0);
  redraw();
  return picture;
}

function drawMoving(now) {
  isWaiting = false;
  if (animation) {
    const share = Math.min(Math.max(now - animation.start, 0) / animation.duration, 1);
    animation.advance(share);
    if (share < 1) redraw();
    else animation = null;
  }
  const isMoving = restTimer !== 0;
  if (isMoving) detail = Math.min(Math.max(detail * (now - lastDrawn > SLOW_FRAME ? 0.7 : 1.05), LEAST_DETAIL), 1);
  lastDrawn = now;
  draw(isMoving ? detail : 1);
  clearTimeout(restTimer);
  restTimer = setTimeout(() => {
    if (isWaiting) return;
    restTimer = 0;
    if (isMoving && detail < 1) draw(1);
  }, REST);
}

function draw(share) {
  const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO) / (share < COARSE_DETAIL ? 2 : 1);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
    Math.max(1, Math.round(size * ratio)),
  );
  if (width !== canvas.width || height !== canvas.height) Object.assign(canvas, { width, height });
  const frame = currentFrame(share);
  renderer?.draw(frame);
  const marks = (camera.scene.marks ?? []).map(({ piece, point, label }) => {
    const [x, y] = project(piece, point, frame);
    return make("span", { style: `left: ${x}px; top: ${y}px` }, label);
  });
  fill(byId("marks"), marks);
}

byId("colors-tool").hidden = !pieces.some((piece) => piece.surface.colors);
byId("tools").oninput = redraw;
byId("reset").onclick = () => {
  camera = new Camera(camera.scene);
  redraw();
};
canvas.addEventListener("webglcontextlost", (event) => event.preventDefault()); // or it is never restored
canvas.addEventListener("webglcontextrestored", () => {
  renderer = new Renderer(gl);
  redraw();
});
new ResizeObserver(redraw).observe(canvas);
