// Draws the view graph, with a dot for each image at the position that layout.cc gave it.

// Only this many of each photo's best pairs are drawn as edges, unless the photo is selected.
const EDGES_PER_PHOTO = 6;
// Names are drawn only while at most this many images are in view.
const MAX_LABELS = 40;

function showGraph() {
  const rangeOf = (axis) =>
    data.images.reduce(([low, high], image) => [Math.min(low, image[axis]), Math.max(high, image[axis])], [Infinity, -Infinity]);
  const [[left, right], [top, bottom]] = [rangeOf("x"), rangeOf("y")];
  const extent = 1.16 * (Math.max(right - left, bottom - top) || 1);
  const positions = data.images.map(({ x, y }) => [
    0.5 + (x - (left + right) / 2) / extent,
    0.5 + (y - (top + bottom) / 2) / extent,
  ]);
  const verifiedPairsOf = (image) => image.pairs.filter((pair) => pair.state === VERIFIED);
  const edges = new Set(data.images.flatMap((image) => verifiedPairsOf(image).slice(0, EDGES_PER_PHOTO)));
  const weakLast = [...data.images].sort((a, b) => Boolean(a.cause) - Boolean(b.cause));

  function drawScaleBar(context, view) {
    const metresAcross = extent / view.zoom;
    const power = 10 ** Math.floor(Math.log10(metresAcross / 4));
    const metres = [5, 2, 1].map((step) => step * power).find((length) => length <= metresAcross / 4);
    const length = (view.side * metres) / metresAcross;
    Object.assign(context, { fillStyle: colour("muted"), textAlign: "right" });
    context.fillRect(view.side - 12 - length, view.side - 12, length, 2);
    context.fillText(`${formatCount(metres)} m`, view.side - 12, view.side - 17);
  }

  // Draws the images' names, leaving out each that would overlap an earlier one.
  function drawLabels(context, view, images, onCanvas) {
    Object.assign(context, { fillStyle: colour("muted"), strokeStyle: colour("card"), lineWidth: 3, textAlign: "center" });
    const taken = [];
    for (const { name: fullName, index } of images) {
      const name = fullName.length > 20 ? `…${fullName.slice(-18)}` : fullName;
      const halfWidth = context.measureText(name).width / 2;
      const [x, y] = [Math.min(Math.max(onCanvas[index][0], halfWidth + 2), view.side - halfWidth - 2), onCanvas[index][1] - 12];
      if (taken.some((label) => Math.abs(label.x - x) < label.halfWidth + halfWidth && Math.abs(label.y - y) < 14)) continue;
      taken.push({ x, y, halfWidth });
      context.strokeText(name, x, y);
      context.fillText(name, x, y);
    }
  }

  function draw(context, view) {
    context.font = "11px Inter, system-ui, sans-serif";
    const onCanvas = positions.map((position) => view.toCanvas(...position));
    const isVisible = ([x, y]) => Math.min(x, y) > -20 && Math.max(x, y) < view.side + 20;
    const radius = Math.min(7, Math.max(1.2, (0.13 * view.side * view.zoom) / Math.sqrt(positions.length)));
    const [main, other, weak, ink, card] = ["main", "other", "weak", "ink", "card"].map(colour);
    const drawEdge = (pair) => {
      const [from, to] = [onCanvas[pair.first.index], onCanvas[pair.second.index]];
      if (!isVisible(from) && !isVisible(to)) return;
      context.lineWidth = (radius / 7) * (0.6 + 2 * strengthOf(pair));
      context.beginPath();
      context.moveTo(...from);
      context.lineTo(...to);
      context.stroke();
    };
    context.strokeStyle = `${main}44`;
    edges.forEach(drawEdge);
    context.strokeStyle = `${ink}99`;
    if (selection.first) verifiedPairsOf(selection.first).forEach(drawEdge);

    for (const image of weakLast.filter(({ index }) => isVisible(onCanvas[index]))) {
      const isSelected = image === selection.first || image === selection.second;
      const size = isSelected || image.cause ? Math.max(radius, 3.5) : radius;
      context.fillStyle = ink;
      if (isSelected) drawDot(context, ...onCanvas[image.index], size + 2.5);
      context.fillStyle = image.cause ? weak : image.piece === 1 ? main : other;
      drawDot(context, ...onCanvas[image.index], size);
      context.fillStyle = card;
      if (data.inMetres && !image.hasGps) drawDot(context, ...onCanvas[image.index], 0.55 * size);
    }
    const visible = data.images.filter(({ index }) => isVisible(onCanvas[index]));
    if (visible.length <= MAX_LABELS) drawLabels(context, view, visible, onCanvas);
    if (data.inMetres) drawScaleBar(context, view);
  }

  function find(x, y, searchRadius) {
    let nearest;
    let nearestDistance = 2 * searchRadius;
    positions.forEach(([imageX, imageY], index) => {
      const distance = Math.hypot(imageX - x, imageY - y);
      if (distance < nearestDistance) [nearest, nearestDistance] = [data.images[index], distance];
    });
    return nearest && { text: `${nearest.name}: ${nearest.cause || `${nearest.neighbours} verified pairs`}`, images: [nearest] };
  }

  new Viewport($("#graph"), draw, find);
  $("#graph-note").textContent =
    `Photos are arranged by ${data.inMetres ? "GPS position, with north up" : "overlap"}. Lines show each photo's ${EDGES_PER_PHOTO} best pairs. ` +
    "Click a photo to select it, and hold Ctrl while you scroll to zoom.";
  $("#no-gps").hidden = !data.inMetres || data.images.every((image) => image.hasGps);
}
