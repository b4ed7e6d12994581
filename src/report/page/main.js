// Reads the page's data, shows the verdict, and starts the other views.

const ITEMS_SHOWN_AT_FIRST = 6;
const ITEMS_PER_CLICK = 50;

// Decodes what EncodeReportPageData() in page_data.cc wrote: Base64, then deflate, then JSON.
async function readData() {
  const text = atob($("#data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function weakItem({ name, cause, detail }) {
  const image = data.byName.get(name);
  const label = element("b", {}, name);
  const title = image ? element("button", { className: "plain", onclick: () => selectAndShow(image) }, label) : label;
  const why = element("div", { className: "note" }, sentenceOf(detail));
  return element("li", {}, image ? thumbnailOf(image, 72, { withKeypoints: false }) : element("span"), element("div", {}, title, " ", chipOf(cause), why));
}

function conflictItem(conflict) {
  const images = imagesOf(conflict);
  const names = [element("b", {}, conflict.first), " and ", element("b", {}, conflict.second)];
  const title = element("button", { className: "plain", onclick: () => selectAndShow(...images) }, ...names);
  const chip = element("span", { className: `chip ${conflict.isResolved ? "good" : "bad"}` }, conflict.cause);
  const why = element("div", { className: "note" }, `${formatCount(conflict.inliers)} inliers. ${sentenceOf(conflict.detail)}`);
  const thumbnails = images.map((image) => thumbnailOf(image, 72, { withKeypoints: false }));
  return element("li", {}, ...thumbnails, element("div", {}, title, " ", chip, why));
}

// Fills a list with the first few entries, and makes the button add more.
function showGrowingList(list, button, entries, itemOf) {
  const showMore = (count) => {
    list.append(...entries.slice(list.children.length, list.children.length + count).map(itemOf));
    const left = entries.length - list.children.length;
    Object.assign(button, { hidden: left === 0, textContent: `Show more (${formatCount(left)})` });
  };
  list.parentElement.hidden = entries.length === 0;
  button.onclick = () => showMore(ITEMS_PER_CLICK);
  showMore(ITEMS_SHOWN_AT_FIRST);
}

// Splits a sentence into text and <code> elements, which hold its `commands` and --options.
const withCode = (text) =>
  text.split(/(`[^`]*`|--[a-z-]+)/).map((part, i) => (i % 2 ? element("code", {}, part.replaceAll("`", "")) : part));

function showFigures() {
  const features = data.images.reduce((sum, image) => sum + image.features, 0);
  const { model, images, pieces, weak } = data;
  const figures = [
    model ? [model.placed, `of ${formatCount(images.length)} photos placed`] : [images.length, "photos"],
    model && [pieces.length, pieces.length === 1 ? "piece" : "pieces"],
    model && [model.points, "points"],
    model && [`${model.errorPx.toFixed(2)} px`, "mean reprojection error"],
    [Math.round(features / (images.length || 1)), "features per photo"],
    [data.pairsVerified, data.pairsPlanned ? `of ${formatCount(data.pairsPlanned)} pairs verified` : "pairs"],
    [weak.length, weak.length === 1 ? "weak photo" : "weak photos"],
  ];
  for (const [figure, label] of figures.filter(Boolean)) {
    $("#figures").append(element("div", {}, element("dt", {}, label), element("dd", {}, formatCount(figure))));
  }
}

function showVerdict() {
  document.title = `${data.title} · Tiepoint`;
  $("#title").textContent = data.title;
  $("#verdict").classList.add(data.outlook);
  $("#headline").textContent = data.headline;
  Object.assign($("#notes"), { textContent: data.notes.join(" "), hidden: data.notes.length === 0 });
  showFigures();
  showGrowingList($("#conflicts"), $("#more-conflicts"), data.conflicts, conflictItem);
  if (data.conflicts.length < data.conflictCount) {
    $("#conflicts-note").textContent = `This page lists ${data.conflicts.length} of the ${formatCount(data.conflictCount)} pairs. Use --json to get them all.`;
  }
  showGrowingList($("#weak"), $("#more-weak"), data.weak, weakItem);
  $("#advice-part").hidden = data.advice.length === 0;
  $("#advice").append(...data.advice.map((advice) => element("li", {}, ...withCode(advice))));
}

const data = linkRecords(await readData());
$("#loading").remove();
$("main").hidden = false;
showVerdict();
if (data.pieces.length > 0) showModel();
else $("#model").hidden = $("nav a").hidden = true;
if (data.images.length > 0) {
  showMatrix();
  showGraph();
  showPair();
  showPhotos();
} else {
  for (const part of ["#overlap", "#pair", "#photos"]) $(part).hidden = true;
}
showTracks();
showCameras();
showStages();
for (const [name, value] of Object.entries(data.options)) {
  if (value) $("#options").append(element("li", {}, `${name} = ${value}`));
}
