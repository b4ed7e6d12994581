// A square canvas that pans and zooms over the unit square.
//
// `draw(context, viewport)` paints it. `find(x, y, radius)` returns what lies near a point of the
// unit square, as `{ text, images }`: the text of a tooltip, and the images that a click selects.
class Viewport {
  constructor(section, draw, find) {
    this.box = section.querySelector(".viewport");
    this.canvas = this.box.querySelector("canvas");
    Object.assign(this, { draw, find, zoom: 1, left: 0, top: 0 });
    this.tip = element("div", { className: "tip" });
    section.querySelector(".bar").append(zoomButtons((factor) => this.zoomBy(factor, 0.5, 0.5)));
    this.box.append(this.tip);
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(this.box);
    selection.listeners.push(() => this.redraw());
    colourScheme.addEventListener("change", () => this.redraw());
  }

  // Converts a point of the unit square to CSS pixels of the canvas.
  toCanvas(x, y) {
    return [(x - this.left) * this.zoom * this.side, (y - this.top) * this.zoom * this.side];
  }

  redraw() {
    this.pendingFrame ??= requestAnimationFrame(() => {
      this.pendingFrame = undefined;
      this.side = this.canvas.clientWidth;
      if (this.side > 0) this.draw(resetCanvas(this.canvas, this.side, this.side), this);
    });
  }

  // Pans so that this point of the unit square lies at the top left, as far as the edges allow.
  moveTo(left, top) {
    [this.left, this.top] = [left, top].map((at) => Math.min(Math.max(at, 0), 1 - 1 / this.zoom));
    this.redraw();
  }

  // Zooms about a point of the canvas, whose x and y are given as shares of its side.
  zoomBy(factor, x, y) {
    const before = this.zoom;
    this.zoom = Math.min(Math.max(before * factor, 1), Math.max(8, data.images.length / 8));
    this.box.classList.toggle("zoomed", this.zoom > 1);
    const shift = 1 / before - 1 / this.zoom;
    this.moveTo(this.left + x * shift, this.top + y * shift);
  }

  findUnderPointer(event) {
    const scale = 1 / (this.zoom * this.canvas.clientWidth);
    return this.find(this.left + event.offsetX * scale, this.top + event.offsetY * scale, 8 * scale);
  }

  listen() {
    // While a button is down, this holds where the pointer and the view were when it was pressed.
    let drag;
    const canvas = this.canvas;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = { x: event.offsetX, y: event.offsetY, left: this.left, top: this.top };
    };
    canvas.onpointermove = (event) => {
      this.tip.textContent = drag ? "" : (this.findUnderPointer(event)?.text ?? "");
      if (!drag) return;
      const [x, y] = [drag.x - event.offsetX, drag.y - event.offsetY];
      drag.moved ||= Math.hypot(x, y) > 4;
      this.moveTo(drag.left + x / this.zoom / this.side, drag.top + y / this.zoom / this.side);
    };
    canvas.onpointerup = (event) => {
      const found = drag && !drag.moved && this.findUnderPointer(event);
      drag = undefined;
      if (found) selectAndShow(...found.images);
    };
    canvas.onpointercancel = canvas.onpointerleave = () => {
      drag = undefined;
      this.tip.textContent = "";
    };
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 200), event.offsetX / this.side, event.offsetY / this.side);
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }
}
