// The decisions so far, and how to use them.

import { FILE_NAME, decisions, withdraw } from "decisions";
import { button, make, row } from "dom";
import { overview } from "groups_panel";
import { linkScene } from "scenes";
import { change, state } from "state";
import { pairName, warnings } from "wording";

export const verdictOf = ({ pose, rough }) => (!pose ? "rejected" : rough ? "entered by three points" : "accepted");

export function decisionsPanel() {
  const decisionRow = (decision) => {
    const link = decision.pose ? (decision.link ?? decision) : null;
    const remove = () => {
      withdraw(decision);
      change({ link: null });
    };
    const label = [pairName(decision), make("span.tag", verdictOf(decision))];
    return row(label, () => change({ link }), link !== null && state.link === link, button("Withdraw", remove));
  };
  const content = [
    warnings(),
    make("h2", "Decisions"),
    decisions().length
      ? decisions().map(decisionRow)
      : make("p.faint", "None yet. Accept or reject joins under Joins, or enter one under New join."),
    make("h2", "Using them"),
    make(
      "p",
      "Save the decisions, and run the same command again with ",
      make("code", `--constraints ${FILE_NAME}`),
      ".",
    ),
    make(
      "p.faint",
      "Accepted joins are then kept, and rejected pairs are never joined. The file includes the decisions of earlier rounds.",
    ),
  ];
  return { content, scene: state.link ? { ...linkScene(state.link), caption: pairName(state.link) } : overview(null) };
}
