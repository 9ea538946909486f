// Entering a join that remend missed, by three matching points on each of two pieces.

import { loose, pieces } from "data";
import { accept, decisionOn } from "decisions";
import { button, chooser, make } from "dom";
import { fitTriangle, length, moved, subtract, triangleVector } from "math";
import { linkScene, pairScene } from "scenes";
import { change, state } from "state";
import { lengthText, pairName } from "wording";

const THINNEST = 0.02; // a triangle's height over its longest side: on a flatter one the pieces could hinge
const WORST_MISFIT = 0.25; // of the longest side: points that miss each other by more do not match

const begun = (pair) => ({ pair, points: [[], []], clicks: [], preview: null });

function firstPair() {
  const first = state.piece ?? loose[0] ?? pieces[0];
  return [first, pieces.find((piece) => piece !== first)];
}

/** {link, misfit} for three points on each piece, or {fault} if they cannot be meant. */
function fitted({ pair: [first, second], points }) {
  const longest = (corners) => Math.max(...corners.map((corner, k) => length(subtract(corner, corners[(k + 1) % 3]))));
  if (points.some((corners) => length(triangleVector(corners)) <= THINNEST * longest(corners) ** 2)) {
    return { fault: "The points lie nearly on one line. Choose three that form a triangle." };
  }
  const pose = fitTriangle(points[1], points[0]);
  const misfit = Math.max(...points[0].map((point, k) => length(subtract(point, moved(pose, points[1][k])))));
  if (misfit > WORST_MISFIT * longest(points[0])) {
    return {
      fault: `The points miss each other by ${lengthText(misfit)}. Check that equal numbers mark the same spots.`,
    };
  }
  return { link: { first, second, pose, rough: true }, misfit };
}

function withClicks(entry, clicks) {
  const points = entry.pair.map((piece) => clicks.filter((click) => click.piece === piece).map((click) => click.point));
  const next = { pair: entry.pair, points, clicks, preview: null };
  return { ...next, preview: points.every((corners) => corners.length === 3) ? fitted(next) : null };
}

export function entryPanel() {
  const entry = (state.entry ??= begun(firstPair()));
  const { pair, points, clicks, preview } = entry;
  const choose = (k) => (piece) =>
    change({ entry: begun(piece === pair[1 - k] ? [pair[1], pair[0]] : pair.with(k, piece)) });
  const onPick = (found) => {
    if (found && points[pair.indexOf(found.piece)].length < 3) change({ entry: withClicks(entry, [...clicks, found]) });
  };
  const pin = () => {
    accept(preview.link);
    change({ tab: "Decisions", entry: null, link: null });
  };
  const content = [
    make("h2", "Enter a join"),
    ["Left piece", "Right piece"].map((title, k) => chooser(title, pieces, (piece) => piece.id, pair[k], choose(k))),
    make(
      "p",
      "Drag either piece to turn it. Click three spots on one, far apart, and the spots that touch them on the other, in the same order.",
    ),
    make("p.faint", `${points[0].length} of 3 on the left, ${points[1].length} of 3 on the right.`),
    preview?.fault && make("p.contradiction", preview.fault),
    preview?.link &&
      make("p", `The points meet within ${lengthText(preview.misfit)}. The next run snaps the pieces into place.`),
    preview?.link &&
      decisionOn(preview.link) &&
      make("p.notice", "This replaces your earlier decision on these two pieces."),
    make(
      "div.buttons",
      button("Pin this join", pin, { className: "primary", disabled: !preview?.link }),
      button("Undo a point", () => change({ entry: withClicks(entry, clicks.slice(0, -1)) }), {
        disabled: !clicks.length,
      }),
      button("Start again", () => change({ entry: begun(pair) }), { disabled: !clicks.length }),
    ),
  ];
  const marks = pair.flatMap((piece, k) => points[k].map((point, number) => ({ piece, point, label: number + 1 })));
  const scene = preview?.link ? linkScene(preview.link) : { ...pairScene(pair), marks, onPick };
  return { content, scene: { ...scene, caption: pairName({ first: pair[0], second: pair[1] }) } };
}
