// Ties the panels, the 3D view and the header together.

import { arePieces, joined, pieces } from "data";
import { decisions, isSaved, save } from "decisions";
import { decisionsPanel } from "decisions_panel";
import { button, byId, fill } from "dom";
import { entryPanel } from "entry_panel";
import { listenForGestures } from "gestures";
import { gluingPanel, stopGluing } from "gluing_panel";
import { groupsPanel } from "groups_panel";
import { joinsPanel } from "joins_panel";
import { record } from "record";
import { show } from "stage";
import { change, onChange, state } from "state";
import { counted, headline } from "wording";

const canDecide = arePieces && pieces.length > 1;
const panels = {
  Groups: groupsPanel,
  Joins: joinsPanel,
  ...(arePieces && joined.length > 0 && { Gluing: gluingPanel }),
  ...(canDecide && { "New join": entryPanel, Decisions: decisionsPanel }),
};

function openTab(tab) {
  stopGluing();
  byId("panel").scrollTop = 0;
  change({ tab, link: null, piece: tab === "Groups" ? null : state.piece });
}

/** Redraw `region` with `content`, and leave the keyboard's focus on the control that takes the focused one's place. */
function refill(region, content) {
  // Counted from the end, since a card may come or go at the start.
  const controls = () => [...region.querySelectorAll("button, input, select")].reverse();
  const [focused, { scrollTop }] = [document.activeElement, region];
  const place = controls().indexOf(focused);
  fill(region, content);
  region.scrollTop = scrollTop;
  if (place >= 0) (region.contains(focused) ? focused : controls()[place])?.focus({ preventScroll: true });
}

onChange(() => {
  const { content, scene } = panels[state.tab]();
  refill(
    byId("tabs"),
    Object.keys(panels).map((tab) => button(tab, () => openTab(tab), { ariaCurrent: String(tab === state.tab) })),
  );
  refill(byId("panel"), content);
  Object.assign(byId("save"), { hidden: !canDecide, disabled: !decisions().length && isSaved() });
  byId("save").textContent = decisions().length ? `Save ${counted(decisions().length, "decision")}` : "Save decisions";
  show(scene);
});

document.title = `${headline} · remend`;
byId("headline").textContent = headline;
byId("save").onclick = save;
byId("print").onclick = () => print();
addEventListener("beforeprint", () => fill(byId("record"), record()));
addEventListener("beforeunload", (event) => isSaved() || event.preventDefault());
listenForGestures();
change();
