// Joins and candidates in a panel: a row for each, a card for the one in view, and the buttons that decide them.

import { arePieces } from "data";
import { accept, isAccepted, isRejected, reject, withdraw } from "decisions";
import { button, make, row } from "dom";
import { gapMap, legend } from "gap_map";
import { change, state } from "state";
import { confidence, measure, measuredIn, pairName, tags } from "wording";

const FIRST_ROWS = 150; // more rows than this make each click slow, so the rest wait to be asked for

/** Buttons that accept and reject. Pressing one again withdraws the decision. */
function verdicts(link, labels) {
  const choices = [
    ["pin", "Accept", isAccepted, accept],
    ["forbid", "Reject", isRejected, reject],
  ];
  return choices.map(([kind, title, holds, decide], k) => {
    const onclick = () => {
      (holds(link) ? withdraw : decide)(link);
      change();
    };
    return (
      arePieces &&
      make(
        `button.${kind}`,
        { onclick, title, ariaLabel: title, ariaPressed: String(holds(link)) },
        labels?.[k] ?? title,
      )
    );
  });
}

export function linkRows(links) {
  const shown = state.isListWhole ? links : links.slice(0, FIRST_ROWS);
  const rows = shown.map((link) => {
    const open = () => change({ link: state.link === link ? null : link });
    return row([pairName(link), tags(link)], open, state.link === link, confidence(link), verdicts(link, ["✓", "✗"]));
  });
  return [
    rows,
    shown.length < links.length &&
      make(
        "p",
        button(`Show all ${links.length}`, () => change({ isListWhole: true })),
      ),
  ];
}

export function linkCard(link) {
  const measures = measuredIn([link]).map((key) => measure(key, link.evidence[key]));
  const facts = [["Confidence", confidence(link)], ...measures].map(([title, value]) => [
    make("dt", title),
    make("dd", value),
  ]);
  return make(
    "div.card",
    make("h2", pairName(link), tags(link), !link.isMade && make("span.tag", "alternative")),
    make("div.facts", make("dl", facts), arePieces && gapMap(link.contact)),
    legend(),
    make(
      "div.buttons",
      verdicts(link),
      button("Close", () => change({ link: null })),
    ),
  );
}

/** Buttons that decide all of `links` that are still open. */
export function allVerdicts(links) {
  const open = links.filter((link) => !isAccepted(link) && !isRejected(link));
  const all = (label, decide) => {
    const onclick = () => {
      open.forEach(decide);
      change();
    };
    return button(`${label} the ${open.length} undecided`, onclick);
  };
  return arePieces && open.length > 1 && make("div.buttons", all("Accept", accept), all("Reject", reject));
}
