// One program draws both the scan and the lines of the dense mesh.

export const [CLAY, COLORS, IMAGE, LINES] = [0, 1, 2, 3];
export const [POSITION, NORMAL, COLOR, UV] = [0, 1, 2, 3];

const VERTEX = `#version 300 es
layout(location = ${POSITION}) in vec3 position;
layout(location = ${NORMAL}) in vec3 normal;
layout(location = ${COLOR}) in vec3 color;
layout(location = ${UV}) in vec2 uv;
uniform mat3 rotation;
uniform vec3 centre, scale;
uniform float lift;
out vec3 facing, paint;
out vec2 place;
void main() {
  gl_Position = vec4((rotation * (position - centre) + vec3(0, 0, lift)) * scale, 1);
  facing = rotation * normal;
  facing *= facing.z < 0.0 ? -1.0 : 1.0; // scans are wound either way
  paint = color;
  place = vec2(uv.x, 1.0 - uv.y);
}`;

// The light is from above and not from a side, so that symmetry looks symmetric.
const FRAGMENT = `#version 300 es
precision highp float;
uniform int style;
uniform sampler2D image;
in vec3 facing, paint;
in vec2 place;
out vec4 pixel;
void main() {
  vec3 n = normalize(facing + vec3(0, 0, 1e-4));
  float lit = max(dot(n, vec3(0, 0.38, 0.925)), 0.0);
  vec3 shown = mix(vec3(0.24, 0.22, 0.21), vec3(0.86, 0.82, 0.77), lit * (0.45 + 0.55 * lit)) + 0.07 * pow(lit, 30.0);
  if (style == ${COLORS}) shown = paint * (0.65 + 0.35 * lit);
  if (style == ${IMAGE}) shown = texture(image, place).rgb * (0.65 + 0.35 * lit);
  pixel = style == ${LINES} ? vec4(paint, 0.55) : vec4(shown, 1);
}`;

/** @param {WebGL2RenderingContext} gl */
export function makeProgram(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of /** @type {const} */ ([
    [gl.VERTEX_SHADER, VERTEX],
    [gl.FRAGMENT_SHADER, FRAGMENT],
  ])) {
    const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`WebGL: ${gl.getProgramInfoLog(program)}`);
  return program;
}
