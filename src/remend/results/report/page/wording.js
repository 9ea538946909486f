// How names, numbers and evidence are written, on the screen and in print.

import { arePieces, joined, loose, pieces, poses } from "data";
import { listed, make } from "dom";

const SURE = 0.9; // a join with less confidence is marked for a closer look
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });

export const noun = arePieces ? "piece" : "scan";
export const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

export const number = (value) => THREE_DIGITS.format(value);
export const lengthText = (value) => number(value) + (poses.unit ? ` ${poses.unit}` : "");
const areaText = (value) => number(value) + (poses.unit ? ` ${poses.unit}²` : "");
const shareText = (value) => `${Math.round(100 * value)}%`;

/** The measurements that have a title of their own, in the order that they are shown. */
export const MEASURES = new Map([
  ["overlap", ["Overlap", shareText]],
  ["residual", ["Residual", lengthText]],
  ["misclosure", ["Misclosure", lengthText]],
  ["contact_area", ["Contact area", areaText]],
  ["gap", ["Gap", lengthText]],
  ["penetration", ["Penetration", lengthText]],
  ["freedom", ["Free to slide", lengthText]],
]);

/** [title, text] for the measurement `key`. Others than the known ones get a unit if their last word tells it. */
export function measure(key, value) {
  const byName = /area$/.test(key) ? areaText : /(length|step|gap|distance)$/.test(key) ? lengthText : number;
  const [title, text] = MEASURES.get(key) ?? [key[0].toUpperCase() + key.slice(1).replaceAll("_", " "), byName];
  return [title, value === undefined ? "–" : text(value)];
}

/** The names of the measurements that any of `links` has, the known ones first. */
export function measuredIn(links) {
  const present = new Set(links.flatMap((link) => Object.keys(link.evidence)));
  return [...new Set([...MEASURES.keys(), ...present])].filter((key) => present.has(key));
}

export const name = (piece) => make("bdi.name", make("i", { style: `background: rgb(${piece.color})` }), piece.id);
export const names = (some) => listed(some.map(name));
export const pairName = (link) => [name(link.first), " – ", name(link.second)];
export const tags = (link) => [
  link.pinned && make("span.tag", "pinned"),
  link.verified === false && make("span.tag", "unconfirmed"),
];

/** Rounded down, so that no join reads as surer than it is. */
export const confidence = ({ confidence: value }) =>
  make(`span.confidence${value < SURE ? ".doubtful" : ""}`, (Math.floor(100 * value + 1e-6) / 100).toFixed(2));

export const headline =
  (joined.length
    ? `${pieces.length - loose.length} of ${counted(pieces.length, noun)} joined into ${counted(joined.length, "group")}`
    : `No convincing join among ${counted(pieces.length, noun)}`) +
  (joined.length && loose.length ? `, ${loose.length} loose` : "");

export const unitNote = poses.unit ? "" : "Lengths are in the files' own unit.";

export const warnings = () => [
  poses.contradictions.map((sentence) => make("p.contradiction", sentence)),
  poses.notices.map((sentence) => make("p.notice", sentence)),
];

/** What to do at the `index`th step of a gluing order. */
export function instruction({ piece, onto, tight }, index) {
  if (index === 0) return ["Start with ", name(piece), "."];
  if (!onto.length) return ["Hold ", name(piece), " in place; its neighbours follow."];
  const caution = tight && make("span.doubtful", " No free path was found: fit it before the glue around it sets.");
  return ["Glue ", name(piece), " to ", names(onto), ".", caution];
}
