// Pans and zooms the canvas. A point p of the drawing is seen at `scale * p + (x, y)`.

const READABLE_SCALE = 0.8;
const VIEW_MARGIN = 16;

const camera = {
  x: 0,
  y: 0,
  scale: 1,
  dragged: false, // Whether the last press moved the drawing, and so was no click.

  get width() {
    return byId("canvas").clientWidth;
  },
  get height() {
    return byId("canvas").clientHeight;
  },

  set({ x, y, scale }) {
    Object.assign(this, { x, y, scale });
    byId("world").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  },

  pan(dx, dy) {
    this.set({ x: this.x + dx, y: this.y + dy, scale: this.scale });
  },

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.min(3, Math.max(Math.min(0.02, this.scale), this.scale * factor));
    const ratio = scale / this.scale;
    this.set({ x: x - (x - this.x) * ratio, y: y - (y - this.y) * ratio, scale });
  },

  // Centres the area; one that is too tall at `leastScale` is shown from its top.
  fit(area, leastScale = 0.001) {
    const room = (axis) => (this[axis] - 2 * VIEW_MARGIN) / area[axis];
    const scale = Math.max(leastScale, Math.min(1, room("width"), room("height")));
    this.set({
      x: this.width / 2 - scale * (area.x + area.width / 2),
      y: Math.max(VIEW_MARGIN, (this.height - scale * area.height) / 2) - scale * area.y,
      scale,
    });
  },

  // Moves only if the area cannot be read where it is.
  show(area) {
    const within = (start, size, whole) => start >= 0 && start + this.scale * size <= whole;
    const seen =
      this.scale >= READABLE_SCALE &&
      within(this.x + this.scale * area.x, area.width, this.width) &&
      within(this.y + this.scale * area.y, area.height, this.height);
    if (!seen) this.fit(area, READABLE_SCALE);
  },

  listen() {
    const canvas = byId("canvas");
    let press = null;
    canvas.addEventListener("pointerdown", (event) => {
      press = event.button === 0 ? { x: event.clientX, y: event.clientY } : null;
      this.dragged = false;
    });
    addEventListener("pointermove", (event) => {
      if (!press) return;
      const [dx, dy] = [event.clientX - press.x, event.clientY - press.y];
      if (this.dragged || Math.hypot(dx, dy) > 4) {
        this.dragged = true;
        press = { x: event.clientX, y: event.clientY };
        this.pan(dx, dy);
      }
    });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (press = null));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
        const [dx, dy] = [unit * event.deltaX, unit * event.deltaY];
        const { left, top } = canvas.getBoundingClientRect();
        if (event.ctrlKey || event.metaKey) {
          const factor = Math.exp(-Math.max(-25, Math.min(25, dy)) / 100);
          this.zoom(factor, event.clientX - left, event.clientY - top);
        } else if (event.shiftKey && dx === 0) this.pan(-dy, 0);
        else this.pan(-dx, -dy);
      },
      { passive: false },
    );
  },
};
