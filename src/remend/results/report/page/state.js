// What the person is looking at. The panels are drawn from this, afresh after each change.

export const state = {
  tab: "Groups",
  group: null, // the group in view, or null for all
  piece: null, // the piece whose joins are listed
  link: null, // the join or candidate in view
  filter: "",
  isListWhole: false,
  glued: null, // {group, count, isPlaying}
  entry: null, // {pair, points, preview} of a join that is being entered
};

let redraw = () => {};
export const onChange = (listener) => (redraw = listener);

export function change(fields = {}) {
  Object.assign(state, fields);
  redraw();
}
