// The camera of camera.h, controlled by mouse, touch and keyboard.
class OrbitCamera {
  #target;
  #onChange;
  #pointers = new Map();

  constructor(target, onChange) {
    this.#target = target;
    this.#onChange = onChange;
    target.addEventListener("pointerdown", (event) => {
      target.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    });
    target.addEventListener("pointermove", (event) => this.#handleDrag(event));
    target.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    target.addEventListener("contextmenu", (event) => event.preventDefault());
    target.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    target.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
  }

  reset({ azimuth, elevation, halfExtent: radius }) {
    Object.assign(this, { azimuth, elevation, scale: 0.92 / radius, translation: [0, 0] });
    this.#onChange();
  }

  // Returns the camera's right, up and backward axes.
  computeAxes() {
    const [sinA, cosA] = [Math.sin(this.azimuth), Math.cos(this.azimuth)];
    const [sinE, cosE] = [Math.sin(this.elevation), Math.cos(this.elevation)];
    return [[cosA, 0, -sinA], [-sinA * sinE, cosE, -cosA * sinE], [sinA * cosE, sinE, cosA * cosE]].flat();
  }

  // The deltas are in panel widths. Elevation is not clamped, so that an upside-down object can be viewed upright.
  #moveCamera(deltaX, deltaY, isPanning) {
    if (isPanning) {
      this.translation =
        [this.translation[0] + (2 * deltaX) / this.scale, this.translation[1] - (2 * deltaY) / this.scale];
    } else {
      this.azimuth -= Math.PI * deltaX * (Math.cos(this.elevation) < -0.01 ? -1 : 1);
      this.elevation += Math.PI * deltaY;
    }
    this.#onChange();
  }

  #zoom(factor) {
    this.scale = Math.min(200, Math.max(0.05, this.scale * factor));
    this.#onChange();
  }

  #handleDrag(event) {
    const previousPosition = this.#pointers.get(event.pointerId);
    if (!previousPosition) return;
    const currentPosition = [event.clientX, event.clientY];
    this.#pointers.set(event.pointerId, currentPosition);
    const otherPointer = [...this.#pointers.values()].find((position) => position !== currentPosition);
    const width = this.#target.firstElementChild.clientWidth * this.#pointers.size;
    const isPanning = otherPointer !== undefined || event.shiftKey || event.buttons > 1;
    const [deltaX, deltaY] = [0, 1].map((axis) => (currentPosition[axis] - previousPosition[axis]) / width);
    this.#moveCamera(deltaX, deltaY, isPanning);
    const measurePinchDistance = ([x, y]) => Math.max(1, Math.hypot(x - otherPointer[0], y - otherPointer[1]));
    if (otherPointer) this.#zoom(measurePinchDistance(currentPosition) / measurePinchDistance(previousPosition));
  }

  #handleWheel(event) {
    event.preventDefault();
    const deltaPixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A touchpad pinch is reported as small wheel deltas with ctrlKey set.
    this.#zoom(Math.exp(-deltaPixels * (event.ctrlKey ? 0.01 : 0.0015)));
  }

  #handleKeyDown(event) {
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const factor = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || factor)) return;
    event.preventDefault();
    if (direction) this.#moveCamera(direction[0] / 24, direction[1] / 24, event.shiftKey);
    if (factor) this.#zoom(factor);
  }
}
