const PAGE_ROWS = 10;

// A column has a `title`, a `value` to sort by, and may have a `cell` and a `className`.
// Returns a function that shows other rows.
function sortableTable(host, columns, allRows, onClick) {
  let rows = allRows;
  let sorting = { column: undefined, sign: 1 };
  let page = 0;

  const headOf = (column) => {
    const onclick = () => {
      sorting = { column, sign: sorting.column === column ? -sorting.sign : 1 };
      show(rows);
      host.querySelectorAll("th")[columns.indexOf(column)].firstChild.focus();
    };
    const ariaSort = sorting.column !== column ? null : sorting.sign > 0 ? "ascending" : "descending";
    const title = column.value ? element("button", { className: "plain", onclick }, column.title) : "";
    return element("th", { className: column.className ?? "", ariaSort }, title);
  };
  const rowOf = (row) =>
    element(
      "tr",
      onClick ? { className: "chosen-by-click", onclick: () => onClick(row) } : {},
      ...columns.map(({ className = "", cell, value }) => element("td", { className }, cell ? cell(row) : counted(value(row)))),
    );
  const turnTo = (text, to) =>
    element("button", { disabled: to < 0 || to * PAGE_ROWS >= rows.length, onclick: () => render(to) }, text);

  function render(to) {
    page = to;
    const shown = rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    const head = element("thead", {}, element("tr", {}, ...columns.map(headOf)));
    const range = `${counted(page * PAGE_ROWS + 1)} to ${counted(page * PAGE_ROWS + shown.length)} of ${counted(rows.length)}`;
    host.replaceChildren(
      element("div", { className: "scrolls" }, element("table", {}, head, element("tbody", {}, ...shown.map(rowOf)))),
      element("div", { className: "pager note", hidden: rows.length <= PAGE_ROWS }, range, turnTo("Previous", page - 1), turnTo("Next", page + 1)),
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

const chipOf = (cause) => (cause ? element("span", { className: "chip bad" }, cause) : "");

function showPhotos() {
  const side = innerWidth < 640 ? 72 : 128;
  const nameOf = (image) =>
    element("div", {}, element("button", { className: "plain" }, image.name), element("div", { className: "if-narrow" }, chipOf(image.cause)));
  const columns = [
    { cell: (image) => thumbnailOf(image, side, $("#show-keypoints").checked) },
    { title: "Name", value: (image) => image.index, cell: nameOf },
    { title: "Features", className: "number", value: (image) => image.features },
    { title: "Pairs", className: "number", value: (image) => image.neighbours },
    { title: "Most inliers", className: "number if-wide", value: (image) => image.pairs[0]?.inliers ?? 0 },
    { title: "Piece", className: "number if-wide", value: (image) => image.piece || Infinity, cell: (image) => image.piece || "none" },
    { title: "Camera", className: "number if-wide", value: (image) => image.camera.id },
    { title: "Note", className: "if-wide", value: (image) => image.cause || "~", cell: (image) => chipOf(image.cause) },
  ];
  const show = sortableTable($("#photo-table"), columns, data.images, (image) => chooseAndShow(image));
  $("#filter").oninput = $("#show-keypoints").onchange = () => {
    const wanted = $("#filter").value.toLowerCase();
    show(data.images.filter((image) => `${image.name} ${image.cause}`.toLowerCase().includes(wanted)));
  };
}

function showCameras() {
  const sources = { guess: "a guess", exif: "from EXIF", user: "given", matches: "from the matches" };
  const focalOf = (camera) => Math.round(camera.params[0] ?? 0);
  const columns = [
    { title: "Camera", value: (camera) => camera.id },
    { title: "Model", className: "if-wide", value: (camera) => camera.model },
    { title: "Size", value: (camera) => camera.width, cell: (camera) => `${camera.width}×${camera.height}` },
    { title: "Focal length", value: focalOf, cell: (camera) => `${counted(focalOf(camera))} px, ${sources[camera.source]}` },
    { title: "Photos", className: "number if-wide", value: (camera) => camera.images },
  ];
  sortableTable($("#camera-table"), columns, data.cameras);
}

function showStages() {
  const names = { start: "start the device", pair: "choose pairs", guided: "guided matching", view_graph: "view graph" };
  const longest = Math.max(...data.stages.map((stage) => stage.seconds));
  for (const { name, seconds } of data.stages.filter((stage) => stage.seconds >= 0.005)) {
    const time = seconds < 120 ? `${seconds.toFixed(seconds < 10 ? 2 : 1)} s` : `${counted(Math.round(seconds / 60))} min`;
    $("#stages").append(
      element("span", {}, names[name] ?? name),
      element("i", { style: `width: ${(100 * seconds) / longest}%` }),
      element("span", { className: "note" }, time),
    );
  }
  $("#stages-note").textContent = data.stages.length
    ? "Of all finished jobs on this database, but not of shards. Stages overlap, so their sum is more than the whole."
    : "No job of Tiepoint's has finished on this database.";
}
