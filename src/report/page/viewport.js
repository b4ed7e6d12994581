// A square canvas that pans and zooms over the unit square.
//
// `draw(context, viewport)` paints it. `find(x, y, reach)` gives what lies there, as `{ text, images }`.
class Viewport {
  constructor(section, draw, find) {
    this.box = section.querySelector(".viewport");
    this.canvas = this.box.querySelector("canvas");
    Object.assign(this, { draw, find, zoom: 1, left: 0, top: 0 });
    this.tip = element("div", { className: "tip" });
    const button = (text, ariaLabel, factor) =>
      element("button", { ariaLabel, onclick: () => this.zoomBy(factor, 0.5, 0.5) }, text);
    const buttons = [button("+", "Zoom in", 2), button("−", "Zoom out", 0.5)];
    section.querySelector(".bar").append(element("div", { className: "zoom" }, ...buttons));
    this.box.append(this.tip);
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(this.box);
    choice.listeners.push(() => this.redraw());
  }

  toCanvas(x, y) {
    return [(x - this.left) * this.zoom * this.side, (y - this.top) * this.zoom * this.side];
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.side = this.canvas.clientWidth;
      if (this.side > 0) this.draw(contextOf(this.canvas, this.side, this.side), this);
    });
  }

  moveTo(left, top) {
    [this.left, this.top] = [left, top].map((at) => Math.min(Math.max(at, 0), 1 - 1 / this.zoom));
    this.redraw();
  }

  // About a point, given as shares of the canvas.
  zoomBy(factor, x, y) {
    const before = this.zoom;
    this.zoom = Math.min(Math.max(before * factor, 1), Math.max(8, data.images.length / 8));
    this.box.classList.toggle("zoomed", this.zoom > 1);
    const shift = 1 / before - 1 / this.zoom;
    this.moveTo(this.left + x * shift, this.top + y * shift);
  }

  under(event) {
    const scale = 1 / (this.zoom * this.canvas.clientWidth);
    return this.find(this.left + event.offsetX * scale, this.top + event.offsetY * scale, 8 * scale);
  }

  listen() {
    let grip;
    const canvas = this.canvas;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      grip = { x: event.offsetX, y: event.offsetY, left: this.left, top: this.top };
    };
    canvas.onpointermove = (event) => {
      this.tip.textContent = grip ? "" : (this.under(event)?.text ?? "");
      if (!grip) return;
      const [x, y] = [grip.x - event.offsetX, grip.y - event.offsetY];
      grip.moved ||= Math.hypot(x, y) > 4;
      this.moveTo(grip.left + x / this.zoom / this.side, grip.top + y / this.zoom / this.side);
    };
    canvas.onpointerup = (event) => {
      const found = grip && !grip.moved && this.under(event);
      grip = undefined;
      if (found) chooseAndShow(...found.images);
    };
    canvas.onpointercancel = canvas.onpointerleave = () => {
      grip = undefined;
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
