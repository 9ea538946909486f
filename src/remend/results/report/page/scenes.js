// What the 3D view can show.
//
// A scene is {subject, things, caption, slider, spread, growth, onPick, marks, turnsApart, hasMaps}; only the first
// two are needed. Things lie side by side, and each turns about its own centre. A thing is {centre, radius, view,
// slot, parts}, where parts(spread) lists {surface, pose, ...} for the slider's position; see renderer.js.

import { arePieces, groups } from "data";
import { outline } from "gap_map";
import {
  AXES,
  IDENTITY,
  add,
  chain,
  cross,
  inverse,
  length,
  mean,
  moved,
  perpendicular,
  rigid,
  rotation,
  scale,
  subtract,
  translation,
  unit,
} from "math";

const EXPLOSION = 1.2; // at the slider's end, a piece has moved out by this share of its distance from the centre
const ELBOW_ROOM = 1.05; // radii between the middle of the view and that of a piece beside it
const APPROACH = 1.5; // of its radius: how far out a piece starts when it is glued on

const part = (piece, pose, isGhost = false) => ({ piece, surface: piece.surface, color: piece.color, pose, isGhost });
const exploding = { slider: "Explode", growth: (spread) => 1 + 0.85 * EXPLOSION * spread };

function exploded(group, isGhost, slot) {
  const parts = (spread) =>
    group.members.map((piece) => {
      const outwards = subtract(moved(piece.transform, piece.centre), group.centre);
      return part(piece, chain(translation(scale(outwards, EXPLOSION * spread)), piece.transform), isGhost(piece));
    });
  return { ...group, slot, parts };
}

/** One group, or all groups and loose pieces if `group` is null. The others fade around a `chosen` piece. */
export function groupScene(group, chosen = null) {
  const isGhost = (piece) => chosen !== null && piece !== chosen;
  const things = group ? [exploded(group, isGhost, [0, 0])] : groups.map((one) => exploded(one, isGhost, one.slot));
  return { subject: group ?? groups, things, ...exploding };
}

/** A join or a candidate. Pieces open like a book to show the gap map; closed, they lie in the rest of their groups. */
export function linkScene(link) {
  const { first, second, contact } = link;
  const poses = [IDENTITY, link.pose];
  const centres = [first.centre, moved(link.pose, second.centre)];
  const apart = subtract(centres[1], centres[0]);
  const direction = length(apart) ? unit(apart) : AXES[0];
  const { normal, along } = contact ? outline(contact) : { normal: direction, along: perpendicular(direction) };
  const view = arePieces
    ? rigid([normal, along, cross(normal, along)])
    : chain(first.group.view, rigid(first.transform));
  const [centre, radius] = [mean(centres), Math.max(first.radius, second.radius)];

  const opened = (piece, k, spread) => {
    const goal = add(centre, scale(view[0], (k ? 1 : -1) * ELBOW_ROOM * radius));
    const place = add(centres[k], scale(subtract(goal, centres[k]), spread));
    const turn = arePieces ? rotation(along, ((k ? -1 : 1) * spread * Math.PI) / 2) : IDENTITY;
    const motion = chain(translation(place), turn, translation(scale(centres[k], -1)));
    const map = contact &&
      (arePieces || k === 0) && { surface: contact, pose: motion, side: arePieces ? 1 - 2 * k : 0 };
    return [part(piece, chain(motion, poses[k])), map].filter(Boolean);
  };
  const around = (piece, k) => {
    const fromGroup = chain(poses[k], inverse(piece.transform));
    const others = piece.group.members.filter((other) => other !== first && other !== second);
    return k && first.group === second.group
      ? []
      : others.map((other) => part(other, chain(fromGroup, other.transform), true));
  };
  const parts = (spread) => [
    ...[first, second]
      .flatMap((piece, k) => opened(piece, k, spread))
      .filter((one) => spread || !arePieces || one.piece),
    ...(spread || !arePieces ? [] : [first, second].flatMap(around)),
  ];
  const reach = [(1 + ELBOW_ROOM) * radius, ELBOW_ROOM * radius];
  const things = [{ centre, radius, reach, view, slot: [0, 0], parts }];
  const slider = arePieces ? "Open" : "Apart";
  return { subject: link, things, slider, spread: arePieces && link.isMade ? 1 : 0, hasMaps: Boolean(contact) };
}

/** A group after `count` steps of gluing. `arrival.share` says how far the last piece has come. */
export function gluingScene(group, count, arrival) {
  const parts = () =>
    group.steps.slice(0, count).map(({ piece, wayOut }, k) => {
      const distance = k === count - 1 && k > 0 ? APPROACH * piece.radius * (1 - arrival.share) ** 2 : 0;
      return part(piece, chain(translation(scale(wayOut, distance)), piece.transform));
    });
  return { subject: group.steps, things: [{ ...group, radius: 1.15 * group.radius, slot: [0, 0], parts }] };
}

/** Two pieces side by side, which turn separately. */
export function pairScene(pair) {
  const radius = Math.max(...pair.map((piece) => piece.radius));
  const things = pair.map((piece, k) => ({
    centre: piece.centre,
    radius,
    view: chain(piece.group.view, rigid(piece.transform)),
    slot: [(k ? 1 : -1) * ELBOW_ROOM * radius, 0],
    parts: () => [part(piece, IDENTITY)],
  }));
  return { subject: pair, things, turnsApart: true };
}
