// The gluing order, played step by step.

import { joined } from "data";
import { button, chooser, make, row } from "dom";
import { cross, dot, length, rotation, turned, unit } from "math";
import { gluingScene } from "scenes";
import { animate, camera } from "stage";
import { change, state } from "state";
import { instruction } from "wording";

const [ARRIVAL, PAUSE] = [900, 500]; // milliseconds
const TOWARDS_THE_EYE = [0, 0, -1];
const WIDEST_ANGLE = 1.0; // radians: the view turns until a piece comes in no further than this from the eye

const arrival = { share: 1 };
let timer = 0;

function goTo(group, count, isPlaying = false) {
  clearTimeout(timer);
  change({ glued: { group, count, isPlaying: isPlaying && count < group.steps.length } });
  const wayOut = turned(camera.views[0], group.steps[count - 1].wayOut);
  const axis = cross(wayOut, TOWARDS_THE_EYE);
  const angle = count > 1 ? Math.max(0, Math.atan2(length(axis), dot(wayOut, TOWARDS_THE_EYE)) - WIDEST_ANGLE) : 0;
  arrival.share = 0;
  animate(ARRIVAL, (share) => {
    camera.turn(rotation(length(axis) ? unit(axis) : [0, 1, 0], angle * (share - arrival.share)));
    arrival.share = share;
  });
  if (state.glued.isPlaying) timer = setTimeout(() => goTo(group, count + 1, true), ARRIVAL + PAUSE);
}

export function stopGluing() {
  clearTimeout(timer);
  arrival.share = 1;
  if (state.glued) state.glued.isPlaying = false;
}

export function gluingPanel() {
  const { group, count, isPlaying } = state.glued ?? {
    group: joined.includes(state.group) ? state.group : joined[0],
    count: 1,
  };
  const total = group.steps.length;
  const pause = () => {
    clearTimeout(timer);
    change({ glued: { group, count, isPlaying: false } });
  };
  const controls = make(
    "div.buttons",
    button("Back", () => goTo(group, count - 1), { disabled: count === 1 }),
    button(isPlaying ? "Pause" : "Play", isPlaying ? pause : () => goTo(group, count < total ? count + 1 : 1, true), {
      className: "primary",
    }),
    button("Next", () => goTo(group, count + 1), { disabled: count === total }),
  );
  const content = [
    make(
      "div.card",
      make("h2", "Gluing order"),
      joined.length > 1 &&
        chooser(
          "Group",
          joined,
          (one) => `Group ${one.number}`,
          group,
          (one) => goTo(one, 1),
        ),
      make("p.faint", "Each piece comes in along a straight path that the earlier ones leave free. Try it dry first."),
      controls,
    ),
    group.steps.map((step, k) => row([`${k + 1}. `, instruction(step, k)], () => goTo(group, k + 1), k + 1 === count)),
  ];
  const caption = [make("b", `Step ${count} of ${total}. `), instruction(group.steps[count - 1], count - 1)];
  return { content, scene: { ...gluingScene(group, count, arrival), caption } };
}
