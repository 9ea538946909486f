// The joins, weakest first, and the alternatives to them.

import { candidates, involves, joins } from "data";
import { button, make } from "dom";
import { inspect, overview } from "groups_panel";
import { allVerdicts, linkCard, linkRows } from "link_list";
import { linkScene } from "scenes";
import { change, state } from "state";
import { name, noun, pairName, unitNote } from "wording";

const weakestFirst = [...joins].sort((one, other) => one.confidence - other.confidence);
// One lasting element, so that typing in it survives the panel's redrawing.
const search = make("input", {
  type: "search",
  placeholder: `Find a ${noun}`,
  oninput: () => change({ filter: search.value }),
});

export function joinsPanel() {
  const { piece, group, link, filter } = state;
  const isWanted = (one) => {
    const ends = [one.first, one.second];
    if (piece) return involves(one, piece);
    return (
      ends.some((end) => end.id.toLowerCase().includes(filter.toLowerCase())) &&
      (!group || ends.some((end) => end.group === group))
    );
  };
  const [made, possible] = [weakestFirst, candidates].map((links) => links.filter(isWanted));
  if (search.value !== filter) search.value = filter;
  const showAll = button("Show all joins", () => (piece ? inspect(null) : change({ group: null })));
  const content = [
    link && linkCard(link),
    make(
      "h2",
      piece ? ["Joins of ", name(piece)] : group ? `Joins in group ${group.number}` : "Joins",
      made.length > 1 && make("small", " weakest first"),
    ),
    (piece || group) && make("div.buttons", showAll),
    !piece && search,
    made.length ? linkRows(made) : make("p.faint", "None."),
    allVerdicts(made),
    possible.length > 0 && [make("h2", "Alternatives", make("small", " not made")), linkRows(possible)],
    make("p.faint", unitNote),
  ];
  return {
    content,
    scene: link
      ? { ...linkScene(link), caption: pairName(link) }
      : { ...overview(piece), caption: piece && name(piece) },
  };
}
