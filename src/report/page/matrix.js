// As ImageData holds them on a little-endian machine.
const packed = (red, green, blue) => (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
const packedColour = (name) => packed(...colour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16)));

function showMatrix() {
  const count = data.images.length;
  const [rejected, misleading] = ["rejected", "false"].map(packedColour);
  const shadeOf = (pair) => {
    if (pair.state === OVERLAY || pair.state === CONTRADICTED) return misleading;
    if (pair.state !== VERIFIED) return rejected;
    const strength = strengthOf(pair);
    return packed(191 - 179 * strength, 219 - 165 * strength, 254 - 116 * strength);
  };
  // Where several share a pixel, the strongest is painted last.
  const pairs = data.pairs.filter((pair) => pair.state !== 0).sort((a, b) => a.inliers - b.inliers);
  const shades = Uint32Array.from(pairs, shadeOf);
  let order, rowOf, firstRows, secondRows;

  function arrange() {
    order = $("#matrix-order").value === "name" ? data.images : data.orderByLinks.map((i) => data.images[i]);
    rowOf = new Uint32Array(count);
    order.forEach((image, row) => (rowOf[image.index] = row));
    firstRows = Uint32Array.from(pairs, (pair) => rowOf[pair.first.index]);
    secondRows = Uint32Array.from(pairs, (pair) => rowOf[pair.second.index]);
  }

  // Pixel by pixel, since there may be a million cells.
  function draw(context, view) {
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
    if (!choice.second) return;
    const [row, column] = [choice.first, choice.second].map((image) => (rowOf[image.index] + 0.5) / count);
    const [x, y] = view.toCanvas(column, row);
    const size = Math.max(8, cell / devicePixelRatio);
    Object.assign(context, { strokeStyle: colour("weak"), lineWidth: 2 });
    context.strokeRect(x - size / 2, y - size / 2, size, size);
  }

  function find(x, y, reach) {
    let images = [y, x].map((at) => order[Math.floor(at * count)]);
    // A cell that is too small to aim at stands for the strongest pair near it.
    const cells = (reach * count) / 2;
    for (let i = 0; cells > 2 && i < pairs.length; ++i) {
      const isNear = (row, column) => Math.abs(row - y * count) < cells && Math.abs(column - x * count) < cells;
      if (isNear(firstRows[i], secondRows[i])) images = [pairs[i].first, pairs[i].second];
      else if (isNear(secondRows[i], firstRows[i])) images = [pairs[i].second, pairs[i].first];
    }
    const [first, second] = images;
    if (!first || !second) return undefined;
    if (first === second) return { text: first.name, images: [first] };
    return { text: `${first.name} and ${second.name}: ${briefly(pairOf(first, second))}`, images };
  }

  // Where names say nothing of overlap, their order shows only noise.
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
      ? `It shows each photo's best pairs: ${counted(data.pairs.length)} of ${counted(data.pairsPlanned)}.`
      : "A row and a column for each photo. Click a cell to see its pair.";
}
