// The files of this folder are joined into one module, in the order of CMakeLists.txt.

const VERIFIED = 1;
const OVERLAY = 5;
const CONTRADICTED = 6;

const $ = (selector) => document.querySelector(selector);
const counted = (number) => number.toLocaleString("en");
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function contextOf(canvas, width, height) {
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

// From the stored pixels to the upright ones, on the unit square, by EXIF's orientation.
const ORIENTATIONS = [
  [1, 0, 0, 1, 0, 0], [-1, 0, 0, 1, 1, 0], [-1, 0, 0, -1, 1, 1], [1, 0, 0, -1, 0, 1],
  [0, 1, 1, 0, 0, 0], [0, 1, -1, 0, 1, 0], [0, -1, -1, 0, 1, 1], [0, -1, 1, 0, 0, 1],
];

// One photo, upright and as large as fits a box.
class Frame {
  constructor(image, boxWidth, boxHeight) {
    this.image = image;
    this.turn = ORIENTATIONS[image.orientation - 1] ?? ORIENTATIONS[0];
    const { width, height } = image.camera;
    const aspect = this.turn[0] === 0 ? height / width : width / height;
    this.width = Math.max(1, Math.min(boxWidth, boxHeight * aspect));
    this.height = Math.max(1, Math.min(boxHeight, boxWidth / aspect));
    this.left = this.top = 0;
  }

  async load() {
    if (!this.image.thumbnail) return;
    this.picture = element("img", { src: `data:image/webp;base64,${this.image.thumbnail}` });
    await this.picture.decode();
  }

  // Of the spot at that index of a list of coordinates.
  placeOf(spots, at) {
    const [x, y] = [spots[at], spots[at + 1]].map((step) => (step + 0.5) / data.spotSteps);
    const [a, b, c, d, e, f] = this.turn;
    return [this.left + this.width * (a * x + c * y + e), this.top + this.height * (b * x + d * y + f)];
  }

  draw(context) {
    context.save();
    context.transform(this.width, 0, 0, this.height, this.left, this.top);
    context.transform(...this.turn);
    context.fillStyle = colour("ink");
    context.imageSmoothingQuality = "high";
    if (this.picture) context.drawImage(this.picture, 0, 0, 1, 1);
    else context.fillRect(0, 0, 1, 1);
    context.restore();
  }
}

function thumbnailOf(image, side, withKeypoints) {
  const frame = new Frame(image, side, 0.75 * side);
  const canvas = element("canvas", { style: `width: ${frame.width}px; height: ${frame.height}px` });
  const context = contextOf(canvas, frame.width, frame.height);
  frame.load().then(() => {
    frame.draw(context);
    if (!withKeypoints) return;
    context.fillStyle = colour("inlier");
    // In proportion to its features, so that a poor photo looks poor.
    const count = image.keypoints.length / 2;
    const dots = Math.min(count, Math.ceil((2 * side * image.features) / data.mostFeatures));
    for (let i = 0; i < dots; ++i) {
      drawDot(context, ...frame.placeOf(image.keypoints, 2 * Math.floor((i * count) / dots)), 0.8);
    }
  });
  return canvas;
}

// Gives each image its camera, its weakness and its pairs, best first.
function link(data) {
  const cameras = new Map(data.cameras.map((camera) => [camera.id, Object.assign(camera, { images: 0 })]));
  data.byName = new Map(data.images.map((image) => [image.name, image]));
  data.mostFeatures = 1;
  data.images.forEach((image, index) => {
    Object.assign(image, { index, camera: cameras.get(image.camera), pairs: [], cause: "" });
    ++image.camera.images;
    data.mostFeatures = Math.max(data.mostFeatures, image.features);
  });
  for (const { name, cause } of data.weak) Object.assign(data.byName.get(name) ?? {}, { cause });

  const columns = data.pairs;
  data.lines = columns.lines ?? [];
  let linesAt = 0;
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
      linesAt,
    };
    linesAt += 4 * (pair.drawnInliers + pair.drawnOutliers);
    pair.first.pairs.push(pair);
    pair.second.pairs.push(pair);
    return pair;
  });
  data.mostInliers = data.pairs.reduce((most, pair) => Math.max(most, pair.inliers), 20);
  for (const image of data.images) image.pairs.sort((a, b) => b.inliers - a.inliers || b.matches - a.matches);
  return data;
}

const otherOf = (pair, image) => (pair.first === image ? pair.second : pair.first);
const pairOf = (first, second) => first.pairs.find((pair) => otherOf(pair, first) === second);

// From 0 for the weakest of pairs to 1 for the strongest.
const strengthOf = (pair) => Math.max(0, Math.log(pair.inliers / 15) / Math.log(data.mostInliers / 15));

// The chosen pair, which every view follows. `second` is unset for a photo that is in no pair.
const choice = { first: undefined, second: undefined, listeners: [] };

function choose(first, second = first.pairs[0] && otherOf(first.pairs[0], first)) {
  Object.assign(choice, { first, second });
  for (const listener of choice.listeners) listener();
}

function chooseAndShow(first, second) {
  choose(first, second);
  $("#pair").scrollIntoView({ behavior: "smooth", block: "nearest" });
}
