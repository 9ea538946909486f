// The report on paper: every group with its joins and gluing order, what stayed loose, and the files.

import { arePieces, candidates, joined, loose, pieces, poses } from "data";
import { decisions, isAccepted, isRejected } from "decisions";
import { verdictOf } from "decisions_panel";
import { make } from "dom";
import { gapMap, legend } from "gap_map";
import { groupScene } from "scenes";
import { portrait } from "stage";
import {
  MEASURES,
  confidence,
  counted,
  headline,
  instruction,
  measure,
  measuredIn,
  name,
  names,
  noun,
  pairName,
  tags,
  unitNote,
  warnings,
} from "wording";

const PORTRAIT = [1200, 900]; // pixels: about 280 to the inch at its printed width

const table = (titles, rows) =>
  make(
    "table",
    make(
      "thead",
      make(
        "tr",
        titles.map((title) => make("th", title)),
      ),
    ),
    make(
      "tbody",
      rows.map((cells) =>
        make(
          "tr",
          cells.map((cell) => make("td", cell)),
        ),
      ),
    ),
  );

function linkTable(links) {
  const keys = measuredIn(links).filter((key) => MEASURES.has(key));
  const verdict = (link) => (isAccepted(link) ? "accepted" : isRejected(link) ? "rejected" : "");
  const titles = [
    "Join",
    "Confidence",
    ...keys.map((key) => measure(key)[0]),
    ...(arePieces ? ["Gap map", "Decision"] : []),
  ];
  const cells = (link) => [
    [pairName(link), tags(link)],
    confidence(link),
    ...keys.map((key) => measure(key, link.evidence[key])[1]),
    ...(arePieces ? [gapMap(link.contact), verdict(link)] : []),
  ];
  return links.length > 0 && [table(titles, links.map(cells)), arePieces && legend()];
}

const groupSection = (group) => [
  make("h2", `Group ${group.number}: ${counted(group.members.length, noun)}, ${counted(group.joins.length, "join")}`),
  portrait(groupScene(group), ...PORTRAIT),
  make("p", names(group.members)),
  linkTable(group.joins),
  group.steps.length > 0 && [
    make("h3", "Gluing order"),
    make(
      "ol",
      group.steps.map((step, k) => make("li", instruction(step, k))),
    ),
  ],
];

export function record() {
  const settings = Object.entries(poses.settings).map(([key, value]) => `${key} ${JSON.stringify(value)}`);
  const fileOf = (piece) => [piece.file ?? "in memory", piece.part !== null && ` (${piece.part})`];
  return [
    make("h1", headline),
    make(
      "p.faint",
      `Made by remend ${poses.version}${settings.length ? ` with ${settings.join(", ")}` : ""}. ${unitNote}`,
    ),
    warnings(),
    joined.map(groupSection),
    loose.length > 0 && [make("h2", `Loose ${noun}s`), make("p", names(loose))],
    candidates.length > 0 && [make("h2", "Alternatives, not made"), linkTable(candidates)],
    decisions().length > 0 && [
      make("h2", "Decisions"),
      table(
        ["Pair", "Decision"],
        decisions().map((one) => [pairName(one), verdictOf(one)]),
      ),
    ],
    make("h2", "Files"),
    table(
      ["Name", "Group", "File", "SHA-256 begins"],
      pieces.map((piece) => [
        name(piece),
        piece.group.number,
        make("span.name", fileOf(piece)),
        make("code", piece.sha256?.slice(0, 16)),
      ]),
    ),
  ];
}
