// Draws surfaces with WebGL 2, and tells what lies under a pixel.
//
// A frame is {items, pixelsPerUnit, depth, nearest, detail}, with lengths in units of the scene's size.
// An item is {surface, viewFromFile, size, color, scanColors, isGhost, side}.
// `side` marks a gap map, and says which way it faces.

import { chain, moved } from "math";
import { sources } from "shaders";

const GHOST = { color: [205, 202, 196], opacity: 0.4 };

export class Renderer {
  constructor(gl) {
    this.gl = gl;
    this.programs = new Map();
    this.arrays = new WeakMap();
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  draw(frame) {
    const { gl } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const ghosts = frame.items.filter((item) => item.isGhost);
    for (const item of frame.items) if (!item.isGhost) this.#drawItem(frame, item);
    // Depth first and colour second, so that only the nearest layer of the ghosts veils what is behind it.
    gl.colorMask(false, false, false, false);
    for (const item of ghosts) this.#drawItem(frame, item);
    gl.colorMask(true, true, true, true);
    gl.enable(gl.BLEND);
    for (const item of ghosts) this.#drawItem(frame, item);
    gl.disable(gl.BLEND);
  }

  /** {item, point} at a pixel counted from the top left, with the point in the item's file; or null. */
  pick(frame, x, y) {
    const { gl } = this;
    const [width, height] = [gl.drawingBufferWidth, gl.drawingBufferHeight];
    const target = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    const layers = [
      [gl.RGBA32UI, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
    ].map(([format, slot]) => {
      const layer = gl.createRenderbuffer();
      gl.bindRenderbuffer(gl.RENDERBUFFER, layer);
      gl.renderbufferStorage(gl.RENDERBUFFER, format, width, height);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, slot, gl.RENDERBUFFER, layer);
      return layer;
    });
    gl.clear(gl.DEPTH_BUFFER_BIT);
    const items = frame.items.filter((item) => item.side === undefined);
    items.forEach((item, index) => this.#drawItem(frame, item, index + 1));
    const found = new Uint32Array(4);
    gl.readPixels(x, height - 1 - y, 1, 1, gl.RGBA_INTEGER, gl.UNSIGNED_INT, found);
    gl.deleteFramebuffer(target);
    layers.forEach((layer) => gl.deleteRenderbuffer(layer));
    const item = items[found[3] - 1];
    return item ? { item, point: moved(item.surface.fileFromSteps, found) } : null;
  }

  #drawItem({ pixelsPerUnit, depth, nearest, detail }, item, owner = 0) {
    const { gl } = this;
    const { surface } = item;
    const isMap = item.side !== undefined;
    const uniform = this.#use([!surface.faces && "DISCS", isMap && "GAPS", owner && "PICKING"].filter(Boolean));
    // Discs are stored in random order, so the first few, drawn larger, stand for all.
    const count = isMap ? surface.count : Math.ceil(surface.count * detail);
    const color = item.isGhost ? GHOST.color : (item.color ?? GHOST.color);
    gl.uniformMatrix4fv(uniform("viewFromSteps"), true, chain(item.viewFromFile, surface.fileFromSteps).flat());
    gl.uniform3f(
      uniform("clipFromView"),
      (2 * pixelsPerUnit) / gl.drawingBufferWidth,
      (-2 * pixelsPerUnit) / gl.drawingBufferHeight,
      1 / depth,
    );
    gl.uniform3fv(
      uniform("color"),
      color.map((value) => value / 255),
    );
    gl.uniform1f(uniform("scanColors"), item.scanColors && surface.colors && !item.isGhost ? 1 : 0);
    gl.uniform1f(uniform("discRadius"), ((surface.discRadius ?? 0) / item.size) * Math.sqrt(surface.count / count));
    gl.uniform1f(uniform("pixelsPerUnit"), pixelsPerUnit);
    gl.uniform1f(uniform("opacity"), item.isGhost ? GHOST.opacity : 1);
    gl.uniform1f(uniform("nearest"), nearest);
    gl.uniform1f(uniform("side"), item.side ?? 0);
    gl.uniform1f(uniform("owner"), owner);
    this.#bind(surface);
    if (!surface.faces) gl.drawArrays(gl.POINTS, 0, count);
    else
      gl.drawElements(
        gl.TRIANGLES,
        surface.faces.length,
        surface.faces instanceof Uint16Array ? gl.UNSIGNED_SHORT : gl.UNSIGNED_INT,
        0,
      );
  }

  /** Switch to the program with these features. Returns the function that finds its uniforms. */
  #use(features) {
    const { gl } = this;
    const key = features.join();
    if (!this.programs.has(key)) this.programs.set(key, this.#compiled(features));
    const { program, locations } = this.programs.get(key);
    gl.useProgram(program);
    return (name) => (name in locations ? locations[name] : (locations[name] = gl.getUniformLocation(program, name)));
  }

  #compiled(features) {
    const { gl } = this;
    const program = gl.createProgram();
    const shaders = sources(features).map((source, k) => {
      const shader = gl.createShader(k ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return shader;
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      throw new Error(gl.getProgramInfoLog(program) + shaders.map((shader) => gl.getShaderInfoLog(shader)).join());
    }
    return { program, locations: {} };
  }

  #bind(surface) {
    const { gl } = this;
    if (this.arrays.has(surface)) return gl.bindVertexArray(this.arrays.get(surface));
    this.arrays.set(surface, gl.createVertexArray());
    gl.bindVertexArray(this.arrays.get(surface));
    const upload = (target, values) => {
      gl.bindBuffer(target, gl.createBuffer());
      gl.bufferData(target, values, gl.STATIC_DRAW);
    };
    const attributes = [
      [surface.positions, 3, gl.UNSIGNED_SHORT, false],
      [surface.normals, 4, gl.BYTE, true],
      [surface.colors, 3, gl.UNSIGNED_BYTE, true],
    ];
    attributes.forEach(([values, width, type, isFraction], location) => {
      if (!values) return;
      upload(gl.ARRAY_BUFFER, values);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, type, isFraction, 0, 0);
    });
    if (surface.faces) upload(gl.ELEMENT_ARRAY_BUFFER, surface.faces);
  }
}
