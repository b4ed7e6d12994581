// Draws the match matrix, which has a row and a column for each image and a cell for each pair.

// The labels of an axis are at least this many pixels apart, and have at most this many letters.
const AXIS_LABEL_PITCH = 14;
const AXIS_LABEL_LETTERS = 8;

// Returns the end of a photo's name without its extension, which is where names usually differ.
function axisLabelOf({ name }) {
  const letters = [...name.replace(/\.\w+$/, "")];
  return letters.length > AXIS_LABEL_LETTERS ? `…${letters.slice(1 - AXIS_LABEL_LETTERS).join("")}` : letters.join("");
}

// Labels as many of the visible rows or columns as fit. `edge` is "top" for rows, and "left" for
// columns.
function labelAxis(axis, edge, order, view) {
  const cell = (view.side * view.zoom) / order.length;
  const step = Math.ceil(AXIS_LABEL_PITCH / cell);
  const labels = [];
  for (let i = 0; i < order.length; i += step) {
    const at = (i + 0.5 - view[edge] * order.length) * cell;
    if (at >= 0 && at <= view.side) labels.push(element("span", { title: order[i].name, style: `${edge}: ${at + 1}px` }, axisLabelOf(order[i])));
  }
  axis.replaceChildren(...labels);
}

// Returns the pixel that shows each of the pairs, in the present colour scheme.
function shadesOf(pairs) {
  const [rejected, misleading, conflicting] = ["rejected", "false", "bad"].map((name) => packed(...channelsOf(name)));
  const [few, many] = ["few-inliers", "many-inliers"].map(channelsOf);
  return Uint32Array.from(pairs, (pair) => {
    if (isInConflict(pair)) return conflicting;
    if ([OVERLAY, CONTRADICTED, LOOK_ALIKE, EXCLUDED].includes(pair.state)) return misleading;
    if (pair.state !== VERIFIED) return rejected;
    const strength = strengthOf(pair);
    return packed(...few.map((value, i) => value + strength * (many[i] - value)));
  });
}

function showMatrix() {
  const count = data.images.length;
  // Conflicts and the strongest pairs are painted last, so that they win where several share a pixel.
  const pairs = data.pairs.filter((pair) => pair.state !== UNFINISHED).sort((a, b) => isInConflict(a) - isInConflict(b) || a.inliers - b.inliers);
  let shades = shadesOf(pairs);
  colourScheme.addEventListener("change", () => (shades = shadesOf(pairs)));
  let order, rowOf, firstRows, secondRows;

  // Orders the rows and columns as the user chose, by name or by overlap.
  function arrange() {
    order = $("#matrix-order").value === "name" ? data.images : data.orderByOverlap.map((i) => data.images[i]);
    rowOf = new Uint32Array(count);
    order.forEach((image, row) => (rowOf[image.index] = row));
    firstRows = Uint32Array.from(pairs, (pair) => rowOf[pair.first.index]);
    secondRows = Uint32Array.from(pairs, (pair) => rowOf[pair.second.index]);
  }

  // Writes the pixels directly, because there may be a million cells and fillRect() would be too
  // slow.
  function draw(context, view) {
    labelAxis($("#matrix-rows"), "top", order, view);
    labelAxis($("#matrix-columns"), "left", order, view);
    const side = view.canvas.width;
    const picture = context.createImageData(side, side);
    const pixels = new Uint32Array(picture.data.buffer);
    const cell = (side * view.zoom) / count;
    const gap = cell > 9 ? 1 : 0;
    const [left, top] = [view.left * count, view.top * count];
    const paint = (column, row, shade) => {
      const x = Math.floor((column - left) * cell);
      const y = Math.floor((row - top) * cell);
      const right = Math.min(side, Math.max(x + 1, Math.floor((column + 1 - left) * cell) - gap));
      const bottom = Math.min(side, Math.max(y + 1, Math.floor((row + 1 - top) * cell) - gap));
      for (let line = Math.max(y, 0); line < bottom; ++line) {
        for (let at = Math.max(x, 0); at < right; ++at) pixels[line * side + at] = shade;
      }
    };
    for (let i = 0; i < shades.length; ++i) {
      paint(firstRows[i], secondRows[i], shades[i]);
      paint(secondRows[i], firstRows[i], shades[i]);
    }
    context.putImageData(picture, 0, 0);
    if (!selection.second) return;
    const [row, column] = [selection.first, selection.second].map((image) => (rowOf[image.index] + 0.5) / count);
    const [x, y] = view.toCanvas(column, row);
    const size = Math.max(8, cell / devicePixelRatio);
    Object.assign(context, { strokeStyle: colour("ink"), lineWidth: 2 });
    context.strokeRect(x - size / 2, y - size / 2, size, size);
  }

  function find(x, y, searchRadius) {
    let images = [y, x].map((at) => order[Math.floor(at * count)]);
    const radiusInCells = (searchRadius * count) / 2;
    // If the cells are too small to aim at, the pointer selects the strongest pair near it.
    for (let i = 0; radiusInCells > 2 && i < pairs.length; ++i) {
      const isNear = (row, column) => Math.abs(row - y * count) < radiusInCells && Math.abs(column - x * count) < radiusInCells;
      if (isNear(firstRows[i], secondRows[i])) images = [pairs[i].first, pairs[i].second];
      else if (isNear(secondRows[i], firstRows[i])) images = [pairs[i].second, pairs[i].first];
    }
    const [first, second] = images;
    if (!first || !second) return undefined;
    if (first === second) return { text: first.name, images: [first] };
    return { text: `${first.name} and ${second.name}: ${summaryOf(pairOf(first, second))}`, images };
  }

  // The matrix opens in order of overlap if few neighbours by name match, because the order of the
  // names would then show only noise.
  const verified = pairs.filter((pair) => pair.state === VERIFIED);
  const gaps = verified.map((pair) => Math.abs(pair.first.index - pair.second.index));
  if (gaps.filter((gap) => gap === 1).length < count / 4) $("#matrix-order").value = "links";
  arrange();
  const view = new Viewport($("#matrix"), draw, find);
  $("#matrix-order").onchange = () => {
    arrange();
    view.redraw();
  };
  $("#matrix-note").textContent =
    data.pairs.length < data.pairsPlanned
      ? `Only each photo's best pairs are shown: ${formatCount(data.pairs.length)} of ${formatCount(data.pairsPlanned)} pairs.`
      : "Each photo has a row and a column. Click a cell to see its pair.";
}
