// Helpers and state that all views of the report share. The scripts of this folder are joined into
// one module, in the order of CMakeLists.txt, so they see each other's names. main.js comes last,
// and defines `data` from what page_data.cc wrote.

// These are values of a pair's `state`. STATES in pair.js lists them all.
const UNFINISHED = 0;
const VERIFIED = 1;
const OVERLAY = 5;
const CONTRADICTED = 6;
const LOOK_ALIKE = 7;
const EXCLUDED = 8;

const $ = (selector) => document.querySelector(selector);
const formatCount = (number) => number.toLocaleString("en");
const sentenceOf = (clause) => `${clause[0].toUpperCase()}${clause.slice(1)}.`;
// Returns the colour that style.css defines under that name, as "#rrggbb".
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

const colourScheme = matchMedia("(prefers-color-scheme: dark)");

// Makes a DOM element. Children that are strings become text nodes, so no name is read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns the red, green and blue of that colour.
const channelsOf = (name) => colour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16));
// Packs an opaque colour into one pixel of an ImageData, on a little-endian machine.
const packed = (red, green, blue) => (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;

// Returns the buttons that call `zoomBy(factor)`.
function zoomButtons(zoomBy) {
  const button = (text, ariaLabel, factor) => element("button", { ariaLabel, onclick: () => zoomBy(factor) }, text);
  return element("div", { className: "zoom" }, button("+", "Zoom in", 2), button("−", "Zoom out", 0.5));
}

// Clears a canvas and sizes it for the screen's resolution. Returns a context that draws in CSS
// pixels.
function resetCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function drawDot(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

// These affine maps of the unit square take stored pixels to upright ones, for EXIF's orientations
// 1 to 8. Each has the six arguments of a canvas's transform().
const ORIENTATIONS = [
  [1, 0, 0, 1, 0, 0], [-1, 0, 0, 1, 1, 0], [-1, 0, 0, -1, 1, 1], [1, 0, 0, -1, 0, 1],
  [0, 1, 1, 0, 0, 0], [0, 1, -1, 0, 1, 0], [0, -1, -1, 0, 1, 1], [0, -1, 1, 0, 0, 1],
];

// The rectangle of a canvas in which one photo is drawn, upright and as large as fits a given box.
class PhotoFrame {
  constructor(image, boxWidth, boxHeight) {
    this.image = image;
    this.toUpright = ORIENTATIONS[image.orientation - 1] ?? ORIENTATIONS[0];
    const { width, height } = image.camera;
    const aspect = this.toUpright[0] === 0 ? height / width : width / height;
    this.width = Math.max(1, Math.min(boxWidth, boxHeight * aspect));
    this.height = Math.max(1, Math.min(boxHeight, boxWidth / aspect));
    this.left = this.top = 0;
  }

  async load() {
    if (!this.image.thumbnail) return;
    this.picture = element("img", { src: `data:image/webp;base64,${this.image.thumbnail}` });
    await this.picture.decode();
  }

  // Returns the canvas position of the quantised keypoint whose x and y are coordinates[offset] and
  // coordinates[offset + 1].
  positionOf(coordinates, offset) {
    const [x, y] = [coordinates[offset], coordinates[offset + 1]].map((step) => (step + 0.5) / data.keypointSteps);
    const [a, b, c, d, e, f] = this.toUpright;
    return [this.left + this.width * (a * x + c * y + e), this.top + this.height * (b * x + d * y + f)];
  }

  draw(context) {
    context.save();
    context.transform(this.width, 0, 0, this.height, this.left, this.top);
    context.transform(...this.toUpright);
    context.fillStyle = colour("scene");
    context.imageSmoothingQuality = "high";
    if (this.picture) context.drawImage(this.picture, 0, 0, 1, 1);
    else context.fillRect(0, 0, 1, 1);
    context.restore();
  }
}

// Returns a canvas of at most `side` pixels across, on which the photo appears once it is decoded.
function thumbnailOf(image, side, { withKeypoints }) {
  const frame = new PhotoFrame(image, side, 0.75 * side);
  const canvas = element("canvas", { style: `width: ${frame.width}px; height: ${frame.height}px` });
  const context = resetCanvas(canvas, frame.width, frame.height);
  frame.load().then(() => {
    frame.draw(context);
    if (!withKeypoints) return;
    context.fillStyle = colour("inlier");
    // The number of dots is in proportion to the photo's features, so that a poor photo looks poor.
    const count = image.keypoints.length / 2;
    const dots = Math.min(count, Math.ceil((2 * side * image.features) / data.maxFeatures));
    for (let i = 0; i < dots; ++i) {
      drawDot(context, ...frame.positionOf(image.keypoints, 2 * Math.floor((i * count) / dots)), 0.8);
    }
  });
  return canvas;
}

// Turns the page's data into linked objects. Each image gets its camera, the cause of its weakness
// and its pairs, best first, and the columns of pairs become an object for each pair.
function linkRecords(data) {
  const cameras = new Map(data.cameras.map((camera) => [camera.id, Object.assign(camera, { images: 0 })]));
  data.byName = new Map(data.images.map((image) => [image.name, image]));
  data.maxFeatures = 1;
  data.images.forEach((image, index) => {
    Object.assign(image, { index, camera: cameras.get(image.camera), pairs: [], cause: "" });
    ++image.camera.images;
    data.maxFeatures = Math.max(data.maxFeatures, image.features);
  });
  for (const { name, cause } of data.weak) Object.assign(data.byName.get(name) ?? {}, { cause });

  const columns = data.pairs;
  data.lines = columns.lines ?? [];
  let linesOffset = 0;
  data.pairs = (columns.first ?? []).map((first, i) => {
    const pair = {
      first: data.images[first],
      second: data.images[columns.second[i]],
      state: columns.state[i],
      kind: columns.kind[i],
      matches: columns.matches[i],
      inliers: columns.inliers[i],
      drawnInliers: columns.drawnInliers[i],
      drawnOutliers: columns.drawnOutliers[i],
      linesOffset,
    };
    linesOffset += 4 * (pair.drawnInliers + pair.drawnOutliers);
    pair.first.pairs.push(pair);
    pair.second.pairs.push(pair);
    return pair;
  });
  data.maxInliers = data.pairs.reduce((max, pair) => Math.max(max, pair.inliers), 20);
  for (const image of data.images) image.pairs.sort((a, b) => b.inliers - a.inliers || b.matches - a.matches);
  for (const conflict of data.conflicts) {
    Object.assign(pairOf(data.byName.get(conflict.first), data.byName.get(conflict.second)) ?? {}, { conflict });
  }
  return data;
}

const otherOf = (pair, image) => (pair.first === image ? pair.second : pair.first);
const pairOf = (first, second) => first.pairs.find((pair) => otherOf(pair, first) === second);

const imagesOf = (conflict) => [conflict.first, conflict.second].map((name) => data.byName.get(name));
const isInConflict = (pair) => pair?.conflict?.isResolved === false;

// Maps a pair's inliers onto a logarithmic scale, from 0 at 15 inliers to 1 for the strongest pair.
const strengthOf = (pair) => Math.max(0, Math.log(pair.inliers / 15) / Math.log(data.maxInliers / 15));

// This is the selected pair of images, which every view shows. `second` is undefined for a photo
// that is in no pair. The listeners are called after each change.
const selection = { first: undefined, second: undefined, listeners: [] };

// Selects two images. Without a second, it takes the one that the first shares the most inliers
// with.
function select(first, second = first.pairs[0] && otherOf(first.pairs[0], first)) {
  Object.assign(selection, { first, second });
  for (const listener of selection.listeners) listener();
}

function selectAndShow(first, second) {
  select(first, second);
  $("#pair").scrollIntoView({ behavior: "smooth", block: "nearest" });
}
