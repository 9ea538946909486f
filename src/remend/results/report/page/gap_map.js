// A contact's gaps as a flat picture, and the scale that all such pictures share.

import { BYTE, arePieces, widestGap } from "data";
import { make } from "dom";
import { AXES, cross, dot, length, longAxis, mean, moved, subtract, unit } from "math";
import { GAP_COLORS } from "shaders";
import { lengthText } from "wording";

const [WIDTH, HEIGHT] = [264, 176]; // pixels: twice its size on the screen

/** A contact's points in the first piece's file, and its axes: along it, across it, and towards the second piece. */
export function outline(contact) {
  const each = (take) => Array.from({ length: contact.count }, (_, k) => take(k));
  const points = each((k) => moved(contact.fileFromSteps, contact.positions.subarray(3 * k)));
  const facing = mean(each((k) => contact.normals.subarray(4 * k, 4 * k + 3)));
  const normal = length(facing) ? unit(facing) : AXES[2];
  const along = longAxis(points, normal);
  return { points, along, across: cross(along, normal), normal };
}

/** The contact as it looks on the first piece. */
export function gapMap(contact) {
  if (!contact) return make("small", "No contact seen");
  const { points, along, across } = outline(contact);
  const [xs, ys] = [along, across].map((axis) => points.map((point) => dot(subtract(point, points[0]), axis)));
  const [[left, right], [top, bottom]] = [xs, ys].map((values) => [Math.min(...values), Math.max(...values)]);
  const zoom = Math.min(
    WIDTH / (right - left + 2 * contact.discRadius),
    HEIGHT / (bottom - top + 2 * contact.discRadius),
  );
  const canvas = make("canvas.gap-map", { width: WIDTH, height: HEIGHT, role: "img", ariaLabel: "Gap map" });
  const pen = canvas.getContext("2d");
  points.forEach((_, k) => {
    pen.fillStyle = colorOf(contact.normals[4 * k + 3] / BYTE);
    pen.beginPath();
    pen.arc(
      WIDTH / 2 + zoom * (xs[k] - (left + right) / 2),
      HEIGHT / 2 + zoom * (ys[k] - (top + bottom) / 2),
      0.7 * zoom * contact.discRadius,
      0,
      2 * Math.PI,
    );
    pen.fill();
  });
  return canvas;
}

export function legend() {
  const words = arePieces
    ? [`${lengthText(widestGap)} inside`, "touching", `${lengthText(widestGap)} apart`]
    : ["on each other", `${lengthText(widestGap)} apart`];
  const bar = make("div.bar", {
    style: `background: linear-gradient(to right, ${(arePieces ? [-1, 0, 1] : [0, 1]).map(colorOf)})`,
  });
  return make(
    "div.legend",
    bar,
    make(
      "div.ends",
      words.map((text) => make("span", text)),
    ),
  );
}

function colorOf(share) {
  const end = GAP_COLORS[share < 0 ? 0 : 2];
  return `rgb(${GAP_COLORS[1].map((middle, k) => Math.round(middle + Math.abs(share) * (end[k] - middle)))})`;
}
