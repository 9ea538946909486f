// The groups and the loose pieces.

import { candidates, involves, joined, loose } from "data";
import { make, row } from "dom";
import { groupScene } from "scenes";
import { change, state } from "state";
import { confidence, counted, name, noun, warnings } from "wording";

/** List the joins and alternatives of a piece, or of all if there is none. */
export const inspect = (piece) => change({ tab: "Joins", piece, link: null, filter: "" });

/** The groups in view, where a click inspects a piece. */
export const overview = (chosen) => ({
  ...groupScene(state.group, chosen),
  onPick: (found) => (found || chosen) && inspect(found?.piece ?? null),
});

export function groupsPanel() {
  const pieceRow = (piece, ...rest) => row(name(piece), () => inspect(piece), false, rest);
  const groupRow = (group) => {
    const weakest = group.joins.reduce(
      (least, join) => (join.confidence < least.confidence ? join : least),
      group.joins[0],
    );
    const label = [
      make("b", `Group ${group.number}`),
      ` · ${counted(group.members.length, noun)}, ${counted(group.joins.length, "join")}`,
    ];
    const heading = row(
      label,
      () => change({ group }),
      state.group === group,
      weakest && [make("small", "weakest"), confidence(weakest)],
    );
    return [heading, state.group === group && group.members.map((piece) => pieceRow(piece))];
  };
  const looseRow = (piece) => {
    const count = candidates.filter((link) => involves(link, piece)).length;
    const open = () => {
      change({ group: null });
      inspect(piece);
    };
    return row(name(piece), open, false, count > 0 && make("small", counted(count, "alternative")));
  };
  const content = [
    warnings(),
    make("h2", "Groups"),
    row("Everything", () => change({ group: null }), state.group === null),
    joined.map(groupRow),
    loose.length > 0 && [make("h2", `Loose ${noun}s`), loose.map(looseRow)],
  ];
  return { content, scene: { ...overview(null), caption: make("small", `Click a ${noun} to see its joins.`) } };
}
