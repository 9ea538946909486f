// The result, unpacked from the page's data. report/content.py and report/surfaces.py write it.

import { chain, inverse, rigid, scaling, translation } from "math";

const data = JSON.parse(document.getElementById("data").textContent);

export const BYTE = 127; // a stored normal's length, and a stored share's limit
export const { poses, widestGap, constraintsFormat } = data;
export const arePieces = poses.kind === "pieces";

function bytes(text) {
  const letters = atob(text);
  const result = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) result[k] = letters.charCodeAt(k);
  return result.buffer;
}

/** Triangles if it has `faces`, and else discs. `positions` are whole steps, which `fileFromSteps` places. */
function unpacked(packed) {
  if (!packed) return null;
  const positions = new Uint16Array(bytes(packed.positions));
  const count = positions.length / 3;
  return {
    count,
    positions,
    fileFromSteps: chain(translation(packed.corner), scaling(packed.step)),
    discRadius: packed.discRadius,
    normals: packed.normals && new Int8Array(bytes(packed.normals)),
    colors: packed.colors && new Uint8Array(bytes(packed.colors)),
    faces: packed.faces && new (count < 2 ** 16 ? Uint16Array : Uint32Array)(bytes(packed.faces)),
  };
}

export const groups = data.groups.map((group, number) => ({
  ...group,
  number,
  view: rigid(group.view),
  members: [],
  joins: [],
}));
export const pieces = poses.fragments.map((entry, index) => ({
  ...entry,
  ...data.pieces[index],
  index,
  group: groups[entry.group],
  surface: unpacked(data.pieces[index].surface),
}));
const byId = new Map(pieces.map((piece) => [piece.id, piece]));
export const pair = (ids) => ids.map((id) => byId.get(id));

/** A join or a candidate. Its `pose` is first_from_second, and its `contact` lies in the first piece's file. */
function link(entry, contact) {
  const [first, second] = pair(entry.between);
  const pose = entry.first_from_second ?? chain(inverse(first.transform), second.transform);
  return { ...entry, first, second, pose, contact: unpacked(contact), isMade: !entry.first_from_second };
}

export const joins = poses.joins.map((entry, k) => link(entry, data.joins[k]));
export const candidates = poses.candidates.map((entry, k) => link(entry, data.candidates[k]));

for (const piece of pieces) piece.group.members.push(piece);
for (const join of joins) join.first.group.joins.push(join);
for (const group of groups) {
  group.steps = group.steps.map((step) => ({
    ...step,
    piece: pieces[step.piece],
    onto: step.onto.map((k) => pieces[k]),
  }));
}
export const joined = groups.filter((group) => group.members.length > 1);
export const loose = pieces.filter((piece) => piece.group.members.length === 1);
export const involves = (link, piece) => link.first === piece || link.second === piece;
