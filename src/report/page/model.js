// Draws one piece of the model in 3D: its points, and a pyramid for each camera. model_view.h
// describes the data. The eye orbits a target, with z pointing up on the screen.

// The eye's focal length is this many heights of the canvas.
const EYE_FOCAL = 1.3;
const NEAR_DEPTH = 0.005;
const RADIANS_PER_PIXEL = 0.008;
// One press of an arrow key does as much as a drag of this many pixels.
const PIXELS_PER_KEY = 20;
// The first view is fitted to a sample of about this many points.
const POINTS_TO_FIT_BY = 1000;

const dotProduct = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const crossProduct = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
// Returns `from` plus the sum of the terms, each of which is a factor and a vector.
const movedBy = (from, ...terms) => from.map((value, i) => terms.reduce((sum, [factor, vector]) => sum + factor * vector[i], value));

// The viewer's eye, which looks at `target` from `distance` away.
class OrbitingEye {
  // Starts above and behind the cameras, looking the way that they do on average.
  constructor(cameras) {
    const gaze = movedBy([0, 0, 0], ...cameras.map((camera) => [1, camera.ahead]));
    Object.assign(this, { target: [0, 0, 0], distance: 2.6, yaw: Math.atan2(gaze[0], gaze[1]) + 0.35, pitch: 0.5 });
  }

  // Returns the eye's position, and the directions of right, down and ahead on the screen.
  frame() {
    const [sin, cos] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const ahead = [sin * Math.cos(this.pitch), cos * Math.cos(this.pitch), -Math.sin(this.pitch)];
    const right = [cos, -sin, 0];
    return { position: movedBy(this.target, [-this.distance, ahead]), right, down: crossProduct(ahead, right), ahead };
  }

  orbit(x, y) {
    this.yaw += x * RADIANS_PER_PIXEL;
    this.pitch = Math.min(Math.max(this.pitch + y * RADIANS_PER_PIXEL, -Math.PI / 2), Math.PI / 2);
  }

  // Moves the scene by these shares of the canvas's height.
  pan(x, y) {
    const { right, down } = this.frame();
    const reach = this.distance / EYE_FOCAL;
    this.target = movedBy(this.target, [-x * reach, right], [-y * reach, down]);
  }

  zoom(factor) {
    this.distance = Math.min(Math.max(this.distance / factor, 0.02), 50);
  }
}

// Turns a piece's whole numbers into its cameras, with the corners of their pyramids, and its points.
function unpackPiece(piece) {
  const vectorAt = (offset) => piece.poses.slice(offset, offset + 3).map((steps) => steps / data.viewSteps);
  const size = Math.min(0.09, 0.4 / Math.sqrt(piece.images.length));
  const cameras = piece.images.map((index, i) => {
    const image = data.images[index];
    const [centre, right, ahead] = [0, 3, 6].map((offset) => vectorAt(9 * i + offset));
    const { width, height, params } = image.camera;
    // The edges of every pyramid are equally long, whatever its field of view.
    const scale = size / Math.hypot(width / 2, height / 2, params[0]);
    const down = crossProduct(ahead, right);
    const corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([x, y]) =>
      movedBy(centre, [(scale * x * width) / 2, right], [(scale * y * height) / 2, down], [scale * params[0], ahead]),
    );
    return { image, centre, ahead, corners };
  });
  return {
    cameras,
    positions: Float32Array.from(piece.positions, (steps) => steps / data.viewSteps),
    shades: Uint32Array.from(piece.colours, (bits) => packed(17 * (bits >> 8), 17 * ((bits >> 4) & 15), 17 * (bits & 15))),
  };
}

// Writes the pixels directly, with a depth buffer, because fillRect() would be too slow.
function drawPoints(context, { positions, shades }, { position, right, down, ahead }) {
  const { width, height } = context.canvas;
  const picture = context.createImageData(width, height);
  const pixels = new Uint32Array(picture.data.buffer);
  const depths = new Float32Array(width * height).fill(Infinity);
  const side = Math.round(devicePixelRatio * (shades.length < 5000 ? 3 : 2));
  const focal = EYE_FOCAL * height;
  const offset = [0, 0, 0];
  for (let i = 0; i < shades.length; ++i) {
    for (let axis = 0; axis < 3; ++axis) offset[axis] = positions[3 * i + axis] - position[axis];
    const depth = dotProduct(offset, ahead);
    if (depth < NEAR_DEPTH) continue;
    const left = Math.round((width - side) / 2 + (focal * dotProduct(offset, right)) / depth);
    const top = Math.round((height - side) / 2 + (focal * dotProduct(offset, down)) / depth);
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); ++y) {
      for (let x = Math.max(left, 0); x < Math.min(left + side, width); ++x) {
        if (depth >= depths[y * width + x]) continue;
        depths[y * width + x] = depth;
        pixels[y * width + x] = shades[i];
      }
    }
  }
  context.putImageData(picture, 0, 0);
}

class ModelView {
  constructor() {
    this.canvas = $("#model canvas");
    this.tip = $("#model .tip");
    this.inConflict = new Set(data.conflicts.filter((one) => !one.isResolved).flatMap((one) => [one.first, one.second]));
    this.showPiece(0);
    this.listenToPointers();
    this.listenToKeys();
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    selection.listeners.push(() => this.redraw());
  }

  showPiece(number) {
    const piece = data.pieces[number];
    this.piece = unpackPiece(piece);
    const drawn = piece.colours.length;
    const points = drawn < piece.pointCount ? `${formatCount(drawn)} of ${formatCount(piece.pointCount)}` : formatCount(drawn);
    $("#model-note").textContent = `${formatCount(piece.images.length)} photos and ${points} points.`;
    this.reset();
  }

  reset() {
    this.eye = new OrbitingEye(this.piece.cameras);
    // Perspective makes each step only approximate.
    for (let step = 0; step < 3; ++step) this.fitToCanvas();
    this.redraw();
  }

  // Pans and zooms so that the cameras and all but the outermost points fill the canvas.
  fitToCanvas() {
    const { cameras, positions, shades } = this.piece;
    const project = this.projection();
    const stride = Math.ceil(shades.length / POINTS_TO_FIT_BY);
    const sample = Array.from({ length: shades.length / stride }, (_, i) => [...positions.subarray(3 * stride * i, 3 * stride * i + 3)]);
    const [points, centres] = [sample, cameras.map((camera) => camera.centre)].map((all) => all.map(project).filter(Boolean));
    const sides = [this.canvas.clientWidth, this.canvas.clientHeight];
    const [[shiftX, zoomX], [shiftY, zoomY]] = sides.map((side, axis) => {
      const sorted = points.map((point) => point[axis]).sort((a, b) => a - b);
      const outermost = Math.floor(0.02 * sorted.length);
      const values = [...sorted.slice(outermost, sorted.length - outermost), ...centres.map((centre) => centre[axis])];
      const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0]));
      return [(side - low - high) / 2 / sides[1], (0.8 * side) / (high - low)];
    });
    if (!Number.isFinite(shiftX + shiftY)) return;
    this.eye.pan(shiftX, shiftY);
    this.eye.zoom(Math.min(zoomX, zoomY, 1.3));
  }

  zoomBy(factor) {
    this.eye.zoom(factor);
    this.redraw();
  }

  dragBy(x, y, { pans }) {
    if (pans) this.eye.pan(x / this.canvas.clientHeight, y / this.canvas.clientHeight);
    else this.eye.orbit(x, y);
    this.redraw();
  }

  // Returns a function that gives a point's position in CSS pixels, or undefined behind the eye.
  projection() {
    const { position, right, down, ahead } = this.eye.frame();
    const { clientWidth: width, clientHeight: height } = this.canvas;
    return (point) => {
      const offset = movedBy(point, [-1, position]);
      const depth = dotProduct(offset, ahead);
      if (depth < NEAR_DEPTH) return undefined;
      const scale = (EYE_FOCAL * height) / depth;
      return [width / 2 + scale * dotProduct(offset, right), height / 2 + scale * dotProduct(offset, down)];
    };
  }

  redraw() {
    this.pendingFrame ??= requestAnimationFrame(() => {
      this.pendingFrame = undefined;
      if (this.canvas.clientWidth === 0) return;
      const context = resetCanvas(this.canvas, this.canvas.clientWidth, this.canvas.clientHeight);
      drawPoints(context, this.piece, this.eye.frame());
      this.drawCameras(context);
    });
  }

  drawCameras(context) {
    const project = this.projection();
    const [plain, doubted, selected] = ["camera", "camera-doubted", "camera-selected"].map(colour);
    context.lineJoin = "round";
    for (const { image, centre, corners } of this.piece.cameras) {
      const [apex, ...base] = [centre, ...corners].map(project);
      if (!apex || base.includes(undefined)) continue;
      const isSelected = image === selection.first || image === selection.second;
      context.strokeStyle = isSelected ? selected : image.cause || this.inConflict.has(image.name) ? doubted : plain;
      context.lineWidth = isSelected ? 2.5 : 1.25;
      context.beginPath();
      base.forEach((corner, i) => {
        context.moveTo(...apex);
        context.lineTo(...corner);
        context.lineTo(...base[(i + 1) % 4]);
      });
      context.stroke();
    }
  }

  // Returns the image whose camera is nearest to the pointer, if one is near.
  imageUnderPointer({ offsetX, offsetY }) {
    const project = this.projection();
    let [nearest, nearestDistance] = [undefined, 16];
    for (const { image, centre } of this.piece.cameras) {
      const [x, y] = project(centre) ?? [Infinity, Infinity];
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < nearestDistance) [nearest, nearestDistance] = [image, distance];
    }
    return nearest;
  }

  listenToPointers() {
    // This holds the last position of each pointer that is down.
    const pointers = new Map();
    let travelled = 0;
    const canvas = this.canvas;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      if (pointers.size === 0) travelled = 0;
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      this.tip.textContent = before ? "" : (this.imageUnderPointer(event)?.name ?? "");
      if (!before) return;
      const now = [event.offsetX, event.offsetY];
      const [x, y] = [now[0] - before[0], now[1] - before[1]];
      pointers.set(event.pointerId, now);
      travelled += Math.hypot(x, y);
      // Two fingers pinch and pan at once.
      const other = [...pointers.values()].find((position) => position !== now);
      const gapFrom = (position) => Math.max(1, Math.hypot(position[0] - other[0], position[1] - other[1]));
      if (other) this.eye.zoom(gapFrom(now) / gapFrom(before));
      this.dragBy(x / pointers.size, y / pointers.size, { pans: other || event.shiftKey || event.buttons > 1 });
    };
    canvas.onpointerup = (event) => {
      const image = pointers.delete(event.pointerId) && travelled < 4 && this.imageUnderPointer(event);
      if (image) selectAndShow(image);
    };
    canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.onpointerleave = () => (this.tip.textContent = "");
    canvas.oncontextmenu = (event) => event.preventDefault();
    // Until the view has the focus, the wheel scrolls the page past it.
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400));
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  listenToKeys() {
    this.canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const drag = (x, y) => () => this.dragBy(x * PIXELS_PER_KEY, y * PIXELS_PER_KEY, { pans: event.shiftKey });
      const action = {
        ArrowLeft: drag(-1, 0),
        ArrowRight: drag(1, 0),
        ArrowUp: drag(0, -1),
        ArrowDown: drag(0, 1),
        "+": () => this.zoomBy(1.25),
        "=": () => this.zoomBy(1.25),
        "-": () => this.zoomBy(0.8),
        Home: () => this.reset(),
      }[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    };
  }
}

function showModel() {
  const view = new ModelView();
  const choice = $("#model-piece");
  choice.append(...data.pieces.map((piece, i) => new Option(`Piece ${i + 1} · ${formatCount(piece.images.length)} photos`, i)));
  choice.hidden = data.pieces.length === 1;
  choice.onchange = () => view.showPiece(choice.value);
  $("#model-reset").onclick = () => view.reset();
  $("#model .bar").append(zoomButtons((factor) => view.zoomBy(Math.sqrt(factor))));
}
