// Vectors are [x, y, z]. Poses are four rows that act on column vectors, as in poses.json.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const length = (a) => Math.sqrt(dot(a, a));
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const mean = (vectors) => scale(vectors.reduce(add), 1 / vectors.length);
export const perpendicular = (a) => unit(cross(a, Math.abs(a[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]));

export const AXES = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
export const ORIGIN = [0, 0, 0];

/** The pose x ↦ rows · x + shift. */
export const rigid = (rows, shift = ORIGIN) => [
  ...[0, 1, 2].map((k) => [...rows[k].slice(0, 3), shift[k]]),
  [0, 0, 0, 1],
];
export const translation = (shift) => rigid(AXES, shift);
export const scaling = (factor) => rigid(AXES.map((axis) => scale(axis, factor)));
export const IDENTITY = rigid(AXES);

const column = (pose, k) => [pose[0][k], pose[1][k], pose[2][k]];
export const turned = (pose, a) => [dot(pose[0], a), dot(pose[1], a), dot(pose[2], a)];
export const moved = (pose, a) => add(turned(pose, a), column(pose, 3));

/** The product of poses: the last acts first. Spelled out, since every frame needs it for every piece. */
export const chain = (...poses) =>
  poses.reduce((a, [p, q, r]) =>
    a.map((row) => [
      row[0] * p[0] + row[1] * q[0] + row[2] * r[0],
      row[0] * p[1] + row[1] * q[1] + row[2] * r[1],
      row[0] * p[2] + row[1] * q[2] + row[2] * r[2],
      row[0] * p[3] + row[1] * q[3] + row[2] * r[3] + row[3],
    ]),
  );

export function inverse(pose) {
  const rows = [0, 1, 2].map((k) => column(pose, k));
  return rigid(rows, scale(turned(rows, column(pose, 3)), -1));
}

/** A right-handed turn about the unit vector `axis`, by Rodrigues' formula. */
export function rotation(axis, angle) {
  const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
  const row = (e) => add(add(scale(e, cosine), scale(cross(e, axis), sine)), scale(axis, dot(axis, e) * (1 - cosine)));
  return rigid(AXES.map(row));
}

/** The direction at right angles to the unit vector `normal` in which `points` spread most. */
export function longAxis(points, normal) {
  const [centre, u] = [mean(points), perpendicular(normal)];
  const v = cross(normal, u);
  let [difference, product] = [0, 0];
  for (const point of points) {
    const [a, b] = [u, v].map((axis) => dot(subtract(point, centre), axis));
    difference += a * a - b * b;
    product += 2 * a * b;
  }
  const angle = Math.atan2(product, difference) / 2;
  return add(scale(u, Math.cos(angle)), scale(v, Math.sin(angle)));
}

/** Twice a triangle's area, along its normal. */
export const triangleVector = ([a, b, c]) => cross(subtract(b, a), subtract(c, a));

/** The pose that lays the triangle `source` closest onto the triangle `target`, corner to corner. */
export function fitTriangle(source, target) {
  const [flatFromSource, flatFromTarget] = [source, target].map((corners) => {
    const [x, z] = [unit(subtract(corners[1], corners[0])), unit(triangleVector(corners))];
    return chain(rigid([x, cross(z, x), z]), translation(scale(mean(corners), -1)));
  });
  let [sine, cosine] = [0, 0];
  for (const k of [0, 1, 2]) {
    const [a, b] = [moved(flatFromSource, source[k]), moved(flatFromTarget, target[k])];
    sine += cross(a, b)[2];
    cosine += dot(a, b);
  }
  return chain(inverse(flatFromTarget), rotation(AXES[2], Math.atan2(sine, cosine)), flatFromSource);
}
