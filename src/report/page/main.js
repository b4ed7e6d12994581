// Reads the page's data, shows the verdict, and starts the other views.

const WEAK_PHOTOS_SHOWN_AT_FIRST = 5;
const WEAK_PHOTOS_PER_CLICK = 50;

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
  const why = element("div", { className: "note" }, `${detail[0].toUpperCase()}${detail.slice(1)}.`);
  return element("li", {}, image ? thumbnailOf(image, 72, { withKeypoints: false }) : element("span"), element("div", {}, title, " ", chipOf(cause), why));
}

function showMoreWeak(count) {
  const shown = $("#weak").children.length;
  $("#weak").append(...data.weak.slice(shown, shown + count).map(weakItem));
  const left = data.weak.length - shown - count;
  Object.assign($("#more-weak"), { hidden: left <= 0, textContent: `Show more (${formatCount(left)})` });
}

// Splits a sentence into text and <code> elements, which hold its `commands` and --options.
const withCode = (text) =>
  text.split(/(`[^`]*`|--[a-z-]+)/).map((part, i) => (i % 2 ? element("code", {}, part.replaceAll("`", "")) : part));

function showVerdict() {
  document.title = `${data.title} · Tiepoint`;
  $("#title").textContent = data.title;
  $("#verdict").classList.add(data.outlook);
  $("#headline").textContent = data.headline;
  const features = data.images.reduce((sum, image) => sum + image.features, 0);
  const figures = [
    [data.images.length, "photos"],
    [Math.round(features / (data.images.length || 1)), "features a photo"],
    [data.pairsVerified, data.pairsPlanned ? `of ${formatCount(data.pairsPlanned)} pairs verified` : "pairs"],
    [data.pieces.length, data.pieces.length === 1 ? "piece" : "pieces"],
    [data.weak.length, data.weak.length === 1 ? "weak photo" : "weak photos"],
  ];
  for (const [number, label] of figures) {
    $("#figures").append(element("div", {}, element("dt", {}, label), element("dd", {}, formatCount(number))));
  }
  $("#weak-part").hidden = data.weak.length === 0;
  $("#more-weak").onclick = () => showMoreWeak(WEAK_PHOTOS_PER_CLICK);
  showMoreWeak(WEAK_PHOTOS_SHOWN_AT_FIRST);
  $("#advice-part").hidden = data.advice.length === 0;
  $("#advice").append(...data.advice.map((advice) => element("li", {}, ...withCode(advice))));
}

const data = linkRecords(await readData());
$("#loading").remove();
$("main").hidden = false;
showVerdict();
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
