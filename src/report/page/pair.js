// Shows the selected pair: its two photos, a sample of its matches, and its outcome.

// At most this many inliers, and as many outliers, are joined by lines. More would hide the photos.
const MAX_LINES = 40;

// This maps a pair's state, from PairOutcomeCodeForPage() in page_data.cc, to its label, the label's CSS class,
// and an explanation.
const STATES = new Map([
  [-1, ["rejected", "bad", "Another program rejected this pair."]],
  [0, ["not verified yet", "doubtful", "Run `tiepoint match` to finish it."]],
  [1, ["verified", "good", ""]],
  [2, ["too few features", "bad", "One of the photos has almost nothing to match."]],
  [3, ["too few matches", "bad", "That is too few to estimate a two-view geometry."]],
  [4, ["no consistent geometry", "bad", "No single two-view geometry fits enough of them."]],
  [5, ["overlay", "bad", "They lie on a logo, a time stamp or another mark that is at the same pixels in both photos."]],
  [6, ["contradicts the view graph", "bad", "They fit a two-view geometry, but it contradicts the other pairs. Look-alike facades often cause this."]],
  [7, ["look-alike", "bad", "The photos show different things that look alike, or one is mirrored. If that is wrong, list the pair in the file of --keep-pairs."]],
  [8, ["excluded", "bad", "The pair is listed in the file of --exclude-pairs."]],
]);
// This maps a verified pair's PairKind to a remark on its geometry. A calibrated pair needs none.
const KINDS = new Map([
  [3, "The relative pose is only approximate, because a focal length is unknown or does not fit."],
  [4, "They lie mostly on one plane."],
  [5, "The motion is a pure rotation, so this pair gives no depth."],
  [6, "They lie on one plane, or the motion is a pure rotation."],
]);

// Returns the pair's entry of STATES. `pair` is undefined if the page has no record of the two
// images.
function stateOf(pair) {
  if (isInConflict(pair) && pair.state === VERIFIED) return [pair.conflict.cause, "doubtful", ""];
  if (pair) return STATES.get(pair.state) ?? STATES.get(-1);
  if (data.pairs.length < data.pairsPlanned) return ["not shown", "doubtful", "This pair was not tried, or is not among either photo's best pairs."];
  return ["not tried", "doubtful", "The pairing rule did not choose this pair."];
}

// Returns a few words on a pair: its number of inliers, or why it has none.
const summaryOf = (pair) => (pair?.state === VERIFIED ? `${formatCount(pair.inliers)} inliers` : stateOf(pair)[0]);

// Returns the sentences that explain a pair's state.
function reasonOf(pair) {
  if (!pair?.state) return stateOf(pair)[2];
  const raw = `${formatCount(pair.matches)} raw ${pair.matches === 1 ? "match" : "matches"}`;
  if (pair.state !== VERIFIED) return `${raw}. ${stateOf(pair)[2]}`;
  const guided = pair.matches > 0 && pair.inliers > pair.matches ? " and guided matching" : "";
  return `${formatCount(pair.inliers)} inliers, from ${raw}${guided}. ${KINDS.get(pair.kind) ?? ""}`;
}

// Places the images side by side, or one above the other on a narrow screen. Returns their frames
// and the height that they need.
function arrangeFrames(images, width) {
  const gap = 12;
  const stacked = width < 600;
  const room = stacked ? width : (width - gap) / 2;
  const frames = images.map((image) => new PhotoFrame(image, room, Math.min(room, 560)));
  const tallest = Math.max(...frames.map((frame) => frame.height));
  frames.forEach((frame, i) => {
    if (stacked) {
      frame.left = (room - frame.width) / 2;
      frame.top = i * (frames[0].height + gap);
    } else {
      frame.left = i === 0 ? room - frame.width : room + gap;
      frame.top = (tallest - frame.height) / 2;
    }
  });
  return [frames, Math.max(...frames.map((frame) => frame.top + frame.height))];
}

// Draws `count` matches from data.lines, beginning at the index `start`. `name` is "inlier" or
// "outlier", and chooses the colour and the check box. Each mark has a dark casing, so that it
// shows on foliage and on sky alike.
function drawMatches(context, frames, start, count, name) {
  if (!$(`#show-${name}s`).checked) return;
  const matches = Array.from({ length: count }, (_, i) => frames.map((frame, side) => frame.positionOf(data.lines, start + 4 * i + 2 * side)));
  const lines = $("#show-lines").checked ? matches.filter((_, i) => i % Math.ceil(count / MAX_LINES) === 0) : [];
  for (const [shade, margin] of [[colour("casing"), 0.7], [colour(name), 0]]) {
    Object.assign(context, { fillStyle: shade, strokeStyle: shade, lineWidth: 1.6 + 2 * margin });
    for (const end of matches.flat()) drawDot(context, ...end, 1.8 + margin);
    for (const ends of lines) {
      context.beginPath();
      for (const end of ends) context.lineTo(...end);
      context.stroke();
    }
  }
}

async function drawPair() {
  const { first, second } = selection;
  const canvas = $("#pair-view");
  const [frames, height] = arrangeFrames(second ? [first, second] : [first], canvas.clientWidth);
  await Promise.all(frames.map((frame) => frame.load()));
  // The user may have selected another pair while the photos were being decoded.
  if (selection.first !== first || selection.second !== second) return;
  canvas.style.height = `${height}px`;
  const context = resetCanvas(canvas, canvas.clientWidth, height);
  for (const frame of frames) frame.draw(context);
  const pair = pairOf(first, second);
  if (!pair) return;
  if (pair.first !== first) frames.reverse();
  drawMatches(context, frames, pair.linesOffset + 4 * pair.drawnInliers, pair.drawnOutliers, "outlier");
  drawMatches(context, frames, pair.linesOffset, pair.drawnInliers, "inlier");
}

// Returns a note for a pair whose matches the page holds only in part, and otherwise "".
function sampleNoteOf(pair) {
  const drawn = pair.drawnInliers + pair.drawnOutliers;
  if (drawn >= Math.max(pair.matches, pair.inliers)) return "";
  if (drawn > 0) return `A sample of ${drawn} matches is drawn.`;
  return "To keep this file small, only each photo's best pairs have their matches drawn.";
}

function describePair() {
  const { first, second } = selection;
  const pair = pairOf(first, second);
  const partners = first.pairs.map((each) => [otherOf(each, first), each]);
  if (second && !pair) partners.unshift([second, pair]);
  $("#first").value = first.name;
  $("#second").replaceChildren(
    ...partners.map(([image, each]) => new Option(`${image.name} · ${summaryOf(each)}`, image.index, false, image === second)),
  );
  const [name, tone] = stateOf(pair);
  Object.assign($("#pair-state"), { textContent: name, className: `chip ${tone}` });
  const conflict = isInConflict(pair) ? ` ${sentenceOf(pair.conflict.detail)}` : "";
  $("#pair-reason").textContent = second ? reasonOf(pair) + conflict : "This photo is in no pair yet.";
  $("#pair-note").textContent = pair ? sampleNoteOf(pair) : "";
}

function showPair() {
  for (const image of data.images) $("#names").append(new Option(image.name));
  $("#first").oninput = ({ target }) => {
    if (data.byName.has(target.value)) select(data.byName.get(target.value));
  };
  $("#second").onchange = ({ target }) => select(selection.first, data.images[target.value]);
  for (const box of document.querySelectorAll("#pair .legend input")) box.onchange = drawPair;
  selection.listeners.push(describePair, drawPair);
  const [conflict] = data.conflicts;
  if (conflict && !conflict.isResolved) select(...imagesOf(conflict));
  else select(data.images.find((image) => image.piece === 1 && !image.cause) ?? data.images[0]);
  addEventListener("resize", drawPair);
}
