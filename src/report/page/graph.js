const EDGES_PER_PHOTO = 6;
const MOST_LABELS = 40;

function showGraph() {
  const span = (axis) =>
    data.images.reduce(([low, high], image) => [Math.min(low, image[axis]), Math.max(high, image[axis])], [Infinity, -Infinity]);
  const [[left, right], [top, bottom]] = [span("x"), span("y")];
  const extent = 1.16 * (Math.max(right - left, bottom - top) || 1);
  const places = data.images.map(({ x, y }) => [
    0.5 + (x - (left + right) / 2) / extent,
    0.5 + (y - (top + bottom) / 2) / extent,
  ]);
  const verified = (image) => image.pairs.filter((pair) => pair.state === VERIFIED);
  const edges = new Set(data.images.flatMap((image) => verified(image).slice(0, EDGES_PER_PHOTO)));
  const weakLast = [...data.images].sort((a, b) => Boolean(a.cause) - Boolean(b.cause));

  function drawScale(context, view) {
    const metresAcross = extent / view.zoom;
    const power = 10 ** Math.floor(Math.log10(metresAcross / 4));
    const metres = [5, 2, 1].map((step) => step * power).find((length) => length <= metresAcross / 4);
    const length = (view.side * metres) / metresAcross;
    Object.assign(context, { fillStyle: colour("muted"), textAlign: "right" });
    context.fillRect(view.side - 12 - length, view.side - 12, length, 2);
    context.fillText(`${counted(metres)} m`, view.side - 12, view.side - 17);
  }

  // Those that have room.
  function drawLabels(context, view, images, at) {
    Object.assign(context, { fillStyle: colour("muted"), strokeStyle: "white", lineWidth: 3, textAlign: "center" });
    const taken = [];
    for (const { name: whole, index } of images) {
      const name = whole.length > 20 ? `…${whole.slice(-18)}` : whole;
      const half = context.measureText(name).width / 2;
      const [x, y] = [Math.min(Math.max(at[index][0], half + 2), view.side - half - 2), at[index][1] - 12];
      if (taken.some((label) => Math.abs(label.x - x) < label.half + half && Math.abs(label.y - y) < 14)) continue;
      taken.push({ x, y, half });
      context.strokeText(name, x, y);
      context.fillText(name, x, y);
    }
  }

  function draw(context, view) {
    context.font = "11px Inter, system-ui, sans-serif";
    const at = places.map((place) => view.toCanvas(...place));
    const isSeen = ([x, y]) => Math.min(x, y) > -20 && Math.max(x, y) < view.side + 20;
    const radius = Math.min(7, Math.max(1.2, (0.13 * view.side * view.zoom) / Math.sqrt(places.length)));
    const [main, other, weak, ink] = ["main", "other", "weak", "ink"].map(colour);
    const drawEdge = (pair) => {
      const [from, to] = [at[pair.first.index], at[pair.second.index]];
      if (!isSeen(from) && !isSeen(to)) return;
      context.lineWidth = (radius / 7) * (0.6 + 2 * strengthOf(pair));
      context.beginPath();
      context.moveTo(...from);
      context.lineTo(...to);
      context.stroke();
    };
    context.strokeStyle = `${main}44`;
    edges.forEach(drawEdge);
    context.strokeStyle = `${ink}99`;
    if (choice.first) verified(choice.first).forEach(drawEdge);

    for (const image of weakLast.filter(({ index }) => isSeen(at[index]))) {
      const isChosen = image === choice.first || image === choice.second;
      const size = isChosen || image.cause ? Math.max(radius, 3.5) : radius;
      context.fillStyle = ink;
      if (isChosen) drawDot(context, ...at[image.index], size + 2.5);
      context.fillStyle = image.cause ? weak : image.piece === 1 ? main : other;
      drawDot(context, ...at[image.index], size);
      context.fillStyle = "white";
      if (data.inMetres && !image.hasGps) drawDot(context, ...at[image.index], 0.55 * size);
    }
    const seen = data.images.filter(({ index }) => isSeen(at[index]));
    if (seen.length <= MOST_LABELS) drawLabels(context, view, seen, at);
    if (data.inMetres) drawScale(context, view);
  }

  function find(x, y, reach) {
    let nearest;
    let least = 2 * reach;
    places.forEach(([placeX, placeY], index) => {
      const distance = Math.hypot(placeX - x, placeY - y);
      if (distance < least) [nearest, least] = [data.images[index], distance];
    });
    return nearest && { text: `${nearest.name}: ${nearest.cause || `${nearest.neighbours} verified pairs`}`, images: [nearest] };
  }

  new Viewport($("#graph"), draw, find);
  $("#graph-note").textContent = `By ${data.inMetres ? "GPS, north up" : "overlap"}; each photo's ${EDGES_PER_PHOTO} best pairs. Click a photo; Ctrl-scroll zooms.`;
  $("#no-gps").hidden = !data.inMetres || data.images.every((image) => image.hasGps);
}
