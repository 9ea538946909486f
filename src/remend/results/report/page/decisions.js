// The person's decisions, one for each pair of pieces, and the constraints file that results/constraints.py reads.
//
// A decision is {first, second, pose, rough}; without a pose it forbids the pair. It remembers the `link` that it was
// made on. Those in force for this result are the starting point, so that a file saved now holds them as well.

import { constraintsFormat, joins, pair, poses } from "data";
import { make } from "dom";

export const FILE_NAME = "constraints.json";

const keyOf = ({ first, second }) => [first.index, second.index].sort().join();
const joinOf = new Map(joins.map((join) => [keyOf(join), join]));
const decided = new Map();

function inForce(ids, details) {
  const [first, second] = pair(ids);
  const key = keyOf({ first, second });
  decided.set(key, { first, second, ...details, link: joinOf.get(key)?.pinned ? joinOf.get(key) : undefined });
}

poses.forbidden.forEach((ids) => inForce(ids));
poses.pins.forEach((pin) => inForce(pin.between, { pose: pin.first_from_second, rough: pin.rough }));

export const decisions = () => [...decided.values()];
export const decisionOn = (link) => decided.get(keyOf(link));
export const isAccepted = (link) => Boolean(decisionOn(link)?.pose) && decisionOn(link).link === link;
export const isRejected = (link) => decided.has(keyOf(link)) && !decisionOn(link).pose;
export const withdraw = (link) => decided.delete(keyOf(link));

export function accept(link) {
  const { first, second, pose, rough = false } = link;
  decided.set(keyOf(link), { first, second, pose, rough, link });
}

export function reject({ first, second }) {
  decided.set(keyOf({ first, second }), { first, second });
}

/** The file's content, with a line for each decision. */
export function constraintsText() {
  const ids = ({ first, second }) => `[${JSON.stringify(first.id)}, ${JSON.stringify(second.id)}]`;
  const rows = (pose) => JSON.stringify(pose).replaceAll(",", ", ");
  const pin = (one) => `{"between": ${ids(one)}, "rough": ${one.rough}, "first_from_second": ${rows(one.pose)}}`;
  const list = (lines) => (lines.length ? `[\n  ${lines.join(",\n  ")}\n ]` : "[]");
  const [pins, forbidden] = [true, false].map((isPin) => decisions().filter((one) => Boolean(one.pose) === isPin));
  return `{\n "format": ${constraintsFormat},\n "pins": ${list(pins.map(pin))},\n "forbidden": ${list(forbidden.map(ids))}\n}\n`;
}

let savedText = constraintsText();
export const isSaved = () => constraintsText() === savedText;

/** Hand the file to the browser, as a download. */
export function save() {
  savedText = constraintsText();
  make("a", {
    href: URL.createObjectURL(new Blob([savedText], { type: "application/json" })),
    download: FILE_NAME,
  }).click();
}
