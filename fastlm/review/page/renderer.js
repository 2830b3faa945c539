// Drawing one surface, and one mesh of lines over it, in WebGL 2.

import { CLAY, COLOR, COLORS, IMAGE, LINES, makeProgram, NORMAL, POSITION, UV } from "./shaders.js";

const LIFT = 0.8; // mm: the lines are drawn this much nearer, since the scan bulges between their ends

/** @typedef {{vertices: Float32Array, colors: Uint8Array, edges: Uint32Array}} Lines */
/** @typedef {{array: WebGLVertexArrayObject, buffers: WebGLBuffer[]}} Upload */

export class Renderer {
  /** @type {Map<Drawing | Lines, Upload>} */
  #uploads = new Map();
  /** @type {Map<ImageBitmap, WebGLTexture>} */
  #textures = new Map();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("This browser has WebGL 2 turned off, so it cannot show scans. Try another.");
    this.gl = gl;
    this.program = makeProgram(gl);
  }

  /**
   * @param {import("./camera.js").Camera} camera
   * @param {Drawing | null} drawing
   * @param {Map<number, ImageBitmap>} images
   * @param {boolean} colored
   * @param {Lines | null} lines
   */
  draw(camera, drawing, images, colored, lines) {
    const { gl, program } = this;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    this.#keepOnly([drawing, lines, ...images.values()]);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    if (!drawing) return;
    gl.enable(gl.DEPTH_TEST);
    gl.disable(gl.BLEND);
    gl.useProgram(program);
    gl.uniformMatrix3fv(uniform("rotation"), true, camera.rotation.flat());
    gl.uniform3fv(uniform("centre"), camera.centre);
    const depth = drawing.reach + Math.hypot(...camera.centre);
    gl.uniform3f(uniform("scale"), (2 * camera.zoom) / camera.size[0], (2 * camera.zoom) / camera.size[1], -1 / depth);
    gl.uniform1f(uniform("lift"), 0);
    this.#bind(drawing, drawing.triangles);
    let first = 0;
    for (const [number, count] of drawing.runs) {
      const image = colored && images.get(number);
      if (image) this.#bindImage(image);
      gl.uniform1i(uniform("style"), image ? IMAGE : colored && drawing.colors ? COLORS : CLAY);
      gl.drawElements(gl.TRIANGLES, 3 * count, gl.UNSIGNED_INT, 3 * Uint32Array.BYTES_PER_ELEMENT * first);
      first += count;
    }
    if (!lines) return;
    gl.enable(gl.BLEND);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.uniform1i(uniform("style"), LINES);
    gl.uniform1f(uniform("lift"), LIFT);
    this.#bind(lines, lines.edges);
    gl.drawElements(gl.LINES, lines.edges.length, gl.UNSIGNED_INT, 0);
  }

  /**
   * @param {(Drawing | Lines) & Partial<Drawing>} mesh
   * @param {Int32Array | Uint32Array} indices
   */
  #bind(mesh, indices) {
    const { gl } = this;
    const known = this.#uploads.get(mesh);
    const upload = known ?? { array: gl.createVertexArray(), buffers: [] };
    gl.bindVertexArray(upload.array);
    if (known) return;
    this.#uploads.set(mesh, upload);
    const fill = (/** @type {number} */ target, /** @type {ArrayBufferView} */ values) => {
      upload.buffers.unshift(gl.createBuffer());
      gl.bindBuffer(target, upload.buffers[0]);
      gl.bufferData(target, values, gl.STATIC_DRAW);
    };
    fill(gl.ELEMENT_ARRAY_BUFFER, indices);
    for (const [location, values, width, type] of /** @type {const} */ ([
      [POSITION, mesh.vertices, 3, gl.FLOAT],
      [NORMAL, mesh.normals, 4, gl.BYTE],
      [COLOR, mesh.colors, 3, gl.UNSIGNED_BYTE],
      [UV, mesh.uv, 2, gl.FLOAT],
    ])) {
      if (!values) continue;
      fill(gl.ARRAY_BUFFER, values);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, type, true, 0, 0);
    }
  }

  /** @param {ImageBitmap} image */
  #bindImage(image) {
    const { gl } = this;
    const known = this.#textures.get(image);
    const texture = known ?? gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    if (known) return;
    this.#textures.set(image, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
  }

  /**
   * Frees the rest at once: the collector does not see the graphics card fill up over thousands of scans.
   * @param {unknown[]} wanted
   */
  #keepOnly(wanted) {
    for (const [mesh, { array, buffers }] of this.#uploads) {
      if (wanted.includes(mesh)) continue;
      this.gl.deleteVertexArray(array);
      for (const buffer of buffers) this.gl.deleteBuffer(buffer);
      this.#uploads.delete(mesh);
    }
    for (const [image, texture] of this.#textures) {
      if (wanted.includes(image)) continue;
      this.gl.deleteTexture(texture);
      this.#textures.delete(image);
    }
  }
}
