// Shows the tables of photos and of cameras, the lengths of the tracks, and the time that each stage took.

const ROWS_PER_PAGE = 10;

// Fills the element `host` with a table that has pages and sorts by a click on a header. A column
// has a `title` and a function `value(row)` to sort by. It may have a function `cell(row)` that
// makes its content, and a `className`. Returns a function that replaces the table's rows.
function sortableTable(host, columns, allRows, onClick) {
  let rows = allRows;
  let sorting = { column: undefined, sign: 1 };
  let page = 0;

  const headerCellOf = (column) => {
    const onclick = () => {
      sorting = { column, sign: sorting.column === column ? -sorting.sign : 1 };
      show(rows);
      host.querySelectorAll("th")[columns.indexOf(column)].firstChild.focus();
    };
    const direction = sorting.sign > 0 ? "ascending" : "descending";
    const ariaSort = sorting.column === column ? direction : null;
    const title = column.value ? element("button", { className: "plain", onclick }, column.title) : "";
    return element("th", { className: column.className ?? "", ariaSort }, title);
  };
  const rowOf = (row) =>
    element(
      "tr",
      onClick ? { className: "chosen-by-click", onclick: () => onClick(row) } : {},
      ...columns.map(({ className = "", cell, value }) => element("td", { className }, cell ? cell(row) : formatCount(value(row)))),
    );
  const pageButton = (text, to) =>
    element("button", { disabled: to < 0 || to * ROWS_PER_PAGE >= rows.length, onclick: () => render(to) }, text);

  function render(to) {
    page = to;
    const shown = rows.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE);
    const head = element("thead", {}, element("tr", {}, ...columns.map(headerCellOf)));
    const range = `${formatCount(page * ROWS_PER_PAGE + 1)} to ${formatCount(page * ROWS_PER_PAGE + shown.length)} of ${formatCount(rows.length)}`;
    host.replaceChildren(
      element("div", { className: "scrolls" }, element("table", {}, head, element("tbody", {}, ...shown.map(rowOf)))),
      element("div", { className: "pager note", hidden: rows.length <= ROWS_PER_PAGE }, range, pageButton("Previous", page - 1), pageButton("Next", page + 1)),
    );
  }

  function show(chosen) {
    const value = sorting.column?.value ?? (() => 0);
    rows = [...chosen].sort((a, b) => sorting.sign * ((value(a) > value(b)) - (value(a) < value(b))));
    render(0);
  }

  show(allRows);
  return show;
}

// Returns a badge with the cause of a photo's weakness, or "" if it has none.
const chipOf = (cause) => (cause ? element("span", { className: "chip bad" }, cause) : "");

function showPhotos() {
  const side = innerWidth < 640 ? 72 : 128;
  const nameOf = (image) =>
    element("div", {}, element("button", { className: "plain" }, image.name), element("div", { className: "if-narrow" }, chipOf(image.cause)));
  const columns = [
    { cell: (image) => thumbnailOf(image, side, { withKeypoints: $("#show-keypoints").checked }) },
    { title: "Name", value: (image) => image.index, cell: nameOf },
    { title: "Features", className: "number", value: (image) => image.features },
    { title: "Verified pairs", className: "number", value: (image) => image.neighbours },
    { title: "Most inliers", className: "number if-wide", value: (image) => image.pairs[0]?.inliers ?? 0 },
    { title: "Tie points", className: "number if-wide", value: (image) => image.tiePoints },
    { title: "Coverage", className: "number if-wide", value: (image) => image.coveragePercent, cell: (image) => `${image.coveragePercent}%` },
    { title: "Piece", className: "number if-wide", value: (image) => image.piece || Infinity, cell: (image) => image.piece || "none" },
    { title: "Camera", className: "number if-wide", value: (image) => image.camera.id },
    { title: "Note", className: "if-wide", value: (image) => image.cause || "~", cell: (image) => chipOf(image.cause) },
  ];
  const show = sortableTable($("#photo-table"), columns, data.images, (image) => selectAndShow(image));
  $("#filter").oninput = $("#show-keypoints").onchange = () => {
    const wanted = $("#filter").value.toLowerCase();
    show(data.images.filter((image) => `${image.name} ${image.cause}`.toLowerCase().includes(wanted)));
  };
}

// Returns a camera's distortion in words, and its coefficients by name.
function distortionOf({ cornerDistortion, params, paramNames }) {
  const names = paramNames.split(",");
  const coefficients = names.map((name, i) => [name, params[i]]).slice(names.indexOf("cy") + 1);
  if (!paramNames) return "unknown";
  // A spherical camera has no principal point, and no coefficients after it.
  if (!names.includes("cy") || coefficients.every(([, value]) => !value)) return "none";
  const amount = cornerDistortion === null ? "" : `${Math.abs(100 * cornerDistortion).toFixed(1)}% ${cornerDistortion < 0 ? "barrel" : "pincushion"} `;
  const terms = coefficients.map(([name, value]) => `${name} = ${Number(value?.toPrecision(3))}`);
  return element("span", {}, amount, element("span", { className: "note" }, terms.join(", ")));
}

function showCameras() {
  const sources = { guess: "a guess", exif: "from EXIF", user: "given", matches: "from the matches" };
  const focalOf = (params) => Math.round(params[0] ?? 0);
  const isSpherical = (camera) => camera.model === "EQUIRECTANGULAR";
  const focalText = (camera, params) => (isSpherical(camera) ? "360°" : `${formatCount(focalOf(params))} px`);
  const columns = [
    { title: "Camera", value: (camera) => camera.id },
    { title: "Model", className: "if-wide", value: (camera) => camera.model, cell: (camera) => camera.model },
    { title: "Size", value: (camera) => camera.width, cell: (camera) => `${camera.width}×${camera.height}` },
    {
      title: "Focal length",
      value: (camera) => focalOf(camera.priorParams),
      cell: (camera) => focalText(camera, camera.priorParams) + (isSpherical(camera) ? "" : `, ${sources[camera.source]}`),
    },
    {
      title: "After alignment",
      value: (camera) => (camera.isPlaced ? focalOf(camera.params) : 0),
      cell: (camera) => (camera.isPlaced ? focalText(camera, camera.params) : "not placed"),
    },
    { title: "Distortion", value: (camera) => camera.cornerDistortion ?? 0, cell: distortionOf },
    { title: "Photos", className: "number if-wide", value: (camera) => camera.images },
  ];
  sortableTable($("#camera-table"), columns, data.cameras);
}

// Adds a row to a bar chart. `share` is the bar's length, from 0 to 1.
function addBar(chart, label, share, figure) {
  chart.append(element("span", {}, label), element("i", { style: `width: ${100 * share}%` }), element("span", { className: "note" }, figure));
}

// Counts the tracks in the ranges of lengths 2, 3 to 4, 5 to 8, and so on.
function showTracks() {
  const countsByLongest = new Map();
  let [tracks, observations] = [0, 0];
  for (const [length, count] of data.tracksByLength) {
    const longest = 2 ** Math.ceil(Math.log2(length));
    countsByLongest.set(longest, (countsByLongest.get(longest) ?? 0) + count);
    tracks += count;
    observations += length * count;
  }
  const most = Math.max(...countsByLongest.values());
  for (const [longest, count] of countsByLongest) {
    addBar($("#track-lengths"), longest === 2 ? "2 photos" : `${longest / 2 + 1} to ${longest} photos`, count / most, formatCount(count));
  }
  $("#tracks-note").textContent = tracks
    ? `The published inliers form ${formatCount(tracks)} tracks, each seen in ${(observations / tracks).toFixed(1)} photos on average.`
    : "There are no published inliers, and so no tracks.";
}

function showStages() {
  const names = { start: "start the device", pair: "choose pairs", guided: "guided matching", view_graph: "view graph" };
  const longest = Math.max(...data.stages.map((stage) => stage.seconds));
  for (const { name, seconds } of data.stages.filter((stage) => stage.seconds >= 0.005)) {
    const time = seconds < 120 ? `${seconds.toFixed(seconds < 10 ? 2 : 1)} s` : `${formatCount(Math.round(seconds / 60))} min`;
    addBar($("#stages"), names[name] ?? name, seconds / longest, time);
  }
  $("#stages-note").textContent = data.stages.length
    ? "These are the totals of all finished jobs on this database, not counting shards. Stages run at the same time, so their sum exceeds the time that the jobs took."
    : "No Tiepoint job has finished on this database.";
}
