// The view is orthographic, with x to the right, y down and z away, as in the picture.

/** The gap map's colours: pieces that run into each other, that touch, and that lie apart. */
export const GAP_COLORS = [
  [190, 40, 45],
  [250, 240, 175],
  [35, 90, 180],
];

const glslColor = (color) => `vec3(${color}) / 255.0`;

const VERTEX = `
layout(location = 0) in vec3 steps;
layout(location = 1) in vec4 normalAndShare;
layout(location = 2) in vec3 scanColor;
uniform mat4 viewFromSteps;
uniform vec3 clipFromView;
uniform vec3 color;
uniform float scanColors, discRadius, pixelsPerUnit, side;
out vec3 inSteps, inView, tint;
flat out vec3 discNormal;
flat out float radius;

void main() {
  inSteps = steps;
  inView = (viewFromSteps * vec4(steps, 1)).xyz;
  tint = mix(color, scanColor, scanColors);
  discNormal = normalize(mat3(viewFromSteps) * (normalAndShare.xyz + 1e-6));
  radius = discRadius * normalAndShare.w;
#ifdef GAPS
  float gap = normalAndShare.w;
  tint = mix(${glslColor(GAP_COLORS[1])}, gap < 0.0 ? ${glslColor(GAP_COLORS[0])} : ${glslColor(GAP_COLORS[2])}, abs(gap));
  radius = discRadius;
  inView.z -= 1.5 * radius;  // in front of the surface that it lies on
  if (side * discNormal.z > 0.0) inView.z = 1e30;  // but never through a thin wall
#endif
  gl_Position = vec4(inView * clipFromView, 1);
  gl_PointSize = max(2.0 * radius * pixelsPerUnit, 1.5);
}`;

const FRAGMENT = `
uniform vec3 clipFromView;
uniform float opacity, nearest;
in vec3 inSteps, inView, tint;
flat in vec3 discNormal;
flat in float radius;
#ifdef PICKING
uniform float owner;
out uvec4 result;
#else
out vec4 result;
#endif

void main() {
#ifdef DISCS
  // A disc across the normal, curved away at the rim so that neighbours meet halfway.
  vec3 normal = discNormal.z > 0.0 ? -discNormal : discNormal;
  vec2 offset = 2.0 * gl_PointCoord - 1.0;
  float rise = dot(offset, normal.xy) / max(-normal.z, 0.3);
  float squared = dot(offset, offset) + rise * rise;
  if (squared > 1.0) discard;
  gl_FragDepth = gl_FragCoord.z + 0.5 * clipFromView.z * radius * (rise + 0.6 * squared);
#else
  vec3 normal = normalize(cross(dFdx(inView), dFdy(inView)));
  normal = normal.z > 0.0 ? -normal : normal;
#endif
  if (inView.z < nearest) discard;
#if defined(PICKING)
  result = uvec4(round(inSteps), owner);
#elif defined(GAPS)
  result = vec4(tint * (0.8 - 0.2 * normal.z), 1);
#else
  float light = 0.4 + 0.5 * max(dot(normal, vec3(-0.42, -0.55, -0.72)), 0.0) - 0.16 * normal.z;
  result = vec4(tint * light, 1) * opacity;
#endif
}`;

/** The vertex and fragment shader for some of the features DISCS, GAPS and PICKING. */
export function sources(features) {
  const start = `#version 300 es\n${features.map((name) => `#define ${name}\n`).join("")}precision highp float;\nprecision highp int;\n`;
  return [start + VERTEX, start + FRAGMENT];
}
