// Renders splats with WebGL 2. All panels share one offscreen canvas, since browsers limit the number of contexts.
class SplatRenderer {
  // The layout of `PackedSplat` in html_page.cpp.
  static STRIDE = 28;
  static OFFSETS = { sphere: 0, normal: 16, ambientOcclusion: 20, origin: 22, error: 25 };

  #gl = document.createElement("canvas").getContext("webgl2", { antialias: false, alpha: false });
  #program;
  #buffers;

  constructor(onRestored) {
    if (!this.#gl) return;
    this.#initializeContext();
    this.#gl.canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.#gl.canvas.addEventListener("webglcontextrestored", () => {
      this.#initializeContext();
      onRestored();
    });
  }

  get isSupported() {
    return this.#gl !== null;
  }

  render(canvas, panel, camera, colorMode) {
    const gl = this.#gl;
    const size = Math.round(canvas.clientWidth * devicePixelRatio);
    if (size === 0 || gl.isContextLost()) return;
    // Antialiases by 2x supersampling, unless devicePixelRatio is already at least 2.
    const bufferSize = devicePixelRatio < 2 ? 2 * size : size;
    if (gl.canvas.width !== bufferSize || gl.canvas.height !== bufferSize)
      gl.canvas.width = gl.canvas.height = bufferSize;
    gl.viewport(0, 0, bufferSize, bufferSize);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);

    const getUniform = (name) => gl.getUniformLocation(this.#program, name);
    gl.uniformMatrix3fv(getUniform("axes"), false, camera.computeAxes());
    gl.uniform2fv(getUniform("translation"), camera.translation);
    gl.uniform1f(getUniform("scale"), camera.scale);
    gl.uniform1f(getUniform("pixelSize"), 2 / bufferSize);

    const splatCount = this.#bindSplats(panel);
    const { STRIDE, OFFSETS } = SplatRenderer;
    [
      [4, gl.FLOAT, OFFSETS.sphere],
      [3, gl.BYTE, OFFSETS.normal],
      [2, gl.UNSIGNED_BYTE, OFFSETS.ambientOcclusion],
      [3, gl.UNSIGNED_BYTE, OFFSETS[colorMode]],
    ].forEach(([componentCount, type, offset], location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, componentCount, type, true, STRIDE, offset);
      gl.vertexAttribDivisor(location, 1);
    });
    gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, splatCount);

    canvas.width = canvas.height = size;
    canvas.getContext("2d").drawImage(gl.canvas, 0, 0, size, size);
  }

  // Deletes the vertex buffers of all panels.
  releaseBuffers() {
    for (const buffer of this.#buffers.values()) this.#gl.deleteBuffer(buffer);
    this.#buffers.clear();
  }

  #initializeContext() {
    const gl = this.#gl;
    this.#buffers = new Map();
    this.#program = gl.createProgram();
    for (const [type, id] of [[gl.VERTEX_SHADER, "vertex-shader"], [gl.FRAGMENT_SHADER, "fragment-shader"]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, document.getElementById(id).textContent);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    if (!gl.getProgramParameter(this.#program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(this.#program));
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.clearColor(1, 1, 1, 1);
  }

  // Returns the splat count. A panel's splats are decoded and uploaded on first use.
  #bindSplats(panel) {
    const gl = this.#gl;
    const isNew = !this.#buffers.has(panel);
    if (isNew) this.#buffers.set(panel, gl.createBuffer());
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers.get(panel));
    if (isNew) gl.bufferData(gl.ARRAY_BUFFER, panel.bytes ?? decodeBase64(panel.splats), gl.STATIC_DRAW);
    return gl.getBufferParameter(gl.ARRAY_BUFFER, gl.BUFFER_SIZE) / SplatRenderer.STRIDE;
  }
}
