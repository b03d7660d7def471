// Point clouds that the page recolors and picks points from.
const BLUE = [70, 150, 226], ORANGE = [252, 166, 58], GRAY = [206, 210, 216], HIGHLIGHT_COLOR = [36, 41, 47];

class PointCloud {
  constructor({ splats: encodedSplats }) {
    this.bytes = decodeBase64(encodedSplats);
    this.pointCount = this.bytes.length / SplatRenderer.STRIDE;
  }

  // Returns x, y, z and the radius.
  getSphere(pointIndex, bytes = this.bytes) {
    return new Float32Array(bytes.buffer, pointIndex * SplatRenderer.STRIDE + SplatRenderer.OFFSETS.sphere, 4);
  }

  // Returns packed splats for a SplatRenderer. `getColor(pointIndex)` returns an RGB color, or a falsy value to skip.
  buildSplats(getColor, radius) {
    const bytes = this.bytes.slice();
    let splatCount = 0;
    for (let pointIndex = 0; pointIndex < this.pointCount; ++pointIndex) {
      const rgb = getColor(pointIndex);
      if (!rgb) continue;
      bytes.copyWithin(
        splatCount * SplatRenderer.STRIDE, pointIndex * SplatRenderer.STRIDE, (pointIndex + 1) * SplatRenderer.STRIDE);
      bytes.set(rgb, splatCount * SplatRenderer.STRIDE + SplatRenderer.OFFSETS.origin);
      if (radius) this.getSphere(splatCount, bytes)[3] = radius;
      ++splatCount;
    }
    return bytes.subarray(0, splatCount * SplatRenderer.STRIDE);
  }

  // A splat radius at which colors are legible for any point count.
  get emphasisRadius() {
    return Math.min(0.06, 0.85 / Math.sqrt(this.pointCount));
  }

  // Returns the index of the clicked point nearest to the camera or, if none is hit, of the point nearest to the click.
  pickPoint(event, camera) {
    const box = event.target.getBoundingClientRect(), axes = camera.computeAxes();
    const x = ((2 * (event.clientX - box.left)) / box.width - 1) / camera.scale - camera.translation[0];
    const y = (1 - (2 * (event.clientY - box.top)) / box.height) / camera.scale - camera.translation[1];
    return findArgmax(Array.from({ length: this.pointCount }, (_, pointIndex) => {
      const projectOnAxis = (axis) => dot(axes.slice(3 * axis, 3 * axis + 3), this.getSphere(pointIndex));
      const distance = Math.hypot(projectOnAxis(0) - x, projectOnAxis(1) - y);
      return distance < this.emphasisRadius ? 100 + projectOnAxis(2) : -distance;
    }));
  }
}

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const findMax = (values) => values.reduce((a, b) => Math.max(a, b));
const findArgmax = (values) => values.indexOf(findMax(values));

// Decodes the rows of an int16-quantized matrix from the page's JSON.
function unpackMatrix({ width, scale, steps: encodedValues }) {
  const quantizedValues = new Int16Array(decodeBase64(encodedValues).buffer);
  const values = Float32Array.from(quantizedValues, (quantizedValue) => quantizedValue * scale);
  return Array.from({ length: values.length / width }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

// Returns a color map for values in [low, high], and its legend.
function createColorScale(label, low, high) {
  const { colormap } = content.scenes[0].errors;
  const getColor = (value) => {
    const position = Math.min(1, Math.max(0, (value - low) / (high - low) || 0)) * (colormap.length - 1);
    const stopIndex = Math.min(Math.floor(position), colormap.length - 2);
    return colormap[stopIndex].map(
      (channel, i) => Math.round(channel + (colormap[stopIndex + 1][i] - channel) * (position - stopIndex)));
  };
  const ticks = [low, (low + high) / 2, high].map((tick) => formatNumber(tick, 2));
  return { getColor, legend: createColormapLegend({ label, colormap, ticks }) };
}

// `panel.layers` are arrays of packed splats.
function renderLayers(renderer, canvas, panel, camera) {
  if (!panel.bytes) {
    panel.bytes = new Uint8Array(panel.layers.reduce((sum, { length }) => sum + length, 0));
    panel.layers.reduce((offset, layer) => (panel.bytes.set(layer, offset), offset + layer.length), 0);
  }
  renderer.render(canvas, panel, camera, "origin");
}
