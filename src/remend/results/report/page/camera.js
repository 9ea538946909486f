// Where a scene's things appear, as the viewer has turned, panned and zoomed it. scenes.js says what a scene is.

import { AXES, ORIGIN, add, chain, rotation, scale, scaling, translation, turned } from "math";

const MARGIN = 1.04;
const ZOOM_RANGE = [0.3, 200];
const DEPTH = 4; // scene sizes in front of and behind the middle, beyond which nothing is drawn

export class Camera {
  constructor(scene) {
    this.scene = scene;
    this.views = scene.things.map((thing) => thing.view);
    this.pan = ORIGIN;
    this.zoom = 1;
    // Lengths are divided by this, so that the graphics card's floats see the same numbers in any unit.
    this.size = Math.max(...this.#reach(0));
  }

  /** Turn by a rotation of the view. Each thing turns about its own middle: all of them, or only the `only`th. */
  turn(turning, only) {
    this.views = this.views.map((view, k) => (only === undefined || only === k ? chain(turning, view) : view));
    if (this.views.length === 1) this.pan = turned(turning, this.pan);
  }

  /** Turn as if the near side were pushed right and down by these angles. */
  roll(right, down, only) {
    this.turn(chain(rotation(AXES[1], -right), rotation(AXES[0], down)), only);
  }

  shift(right, down) {
    this.pan = add(this.pan, [right, down, 0]);
  }

  /** Magnify about the place that lies `right` and `down` of the middle. */
  magnify(factor, right = 0, down = 0) {
    const zoom = Math.min(Math.max(this.zoom * factor, ZOOM_RANGE[0]), ZOOM_RANGE[1]);
    this.shift(right * (this.zoom / zoom - 1), down * (this.zoom / zoom - 1));
    this.zoom = zoom;
  }

  /** What the renderer draws on a canvas of this size, with the sliders at `spread` and `cut`. */
  frame(width, height, { spread, cut, maps, scanColors, detail = 1 }) {
    const growth = this.scene.growth?.(spread) ?? 1;
    const items = this.scene.things.flatMap((thing, k) => {
      const slot = translation(scale([...thing.slot, 0], growth));
      const viewFromThing = chain(
        translation(this.pan),
        scaling(1 / this.size),
        slot,
        this.views[k],
        translation(scale(thing.centre, -1)),
      );
      const parts = thing.parts(spread).filter((part) => maps || part.side === undefined);
      return parts.map((part) => ({
        ...part,
        viewFromFile: chain(viewFromThing, part.pose),
        size: this.size,
        scanColors,
      }));
    });
    const [wide, high] = this.#reach(spread).map((reach) => (2 * MARGIN * reach) / this.size);
    const pixelsPerUnit = this.zoom * Math.min(width / wide, height / high);
    const depth = DEPTH * growth + Math.abs(this.pan[2]);
    const thickness = (growth * Math.max(...this.scene.things.map((thing) => thing.radius))) / this.size;
    return { items, pixelsPerUnit, depth, nearest: cut ? this.pan[2] + thickness * (2 * cut - 1) : -depth, detail };
  }

  /** Half the width and half the height of the scene. */
  #reach(spread) {
    const { things, growth } = this.scene;
    const along = (axis) =>
      things.reduce(
        (most, thing) => Math.max(most, Math.abs(thing.slot[axis]) + (thing.reach?.[axis] ?? thing.radius)),
        0,
      );
    return [0, 1].map((axis) => along(axis) * (growth?.(spread) ?? 1));
  }
}
