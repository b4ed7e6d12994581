const MOST_LINES = 60;

// By a pair's state: its name, its tone, and the reason.
const STATES = new Map([
  [-1, ["rejected", "bad", "Another program rejected this pair."]],
  [0, ["not verified yet", "doubtful", "Run `tiepoint match` to finish it."]],
  [1, ["verified", "good", ""]],
  [2, ["too few features", "bad", "One of the photos has almost nothing to match."]],
  [3, ["too few matches", "bad", "The photos share too little to fit a geometry to."]],
  [4, ["no consistent geometry", "bad", "The matches look alike, but no one camera motion explains them."]],
  [5, ["overlay", "bad", "The matches lie on something that stays put on screen, such as a logo."]],
  [6, ["contradicts the view graph", "bad", "The matches agree with each other but not with the other pairs, as between look-alike facades."]],
]);
const KINDS = new Map([
  [3, "Its pose is only rough, as a focal length is unknown or does not fit."],
  [4, "They lie mostly on one plane."],
  [5, "The camera only turned, so this pair gives no depth."],
  [6, "They lie on one plane, or the camera only turned."],
]);

function stateOf(pair) {
  if (pair) return STATES.get(pair.state) ?? STATES.get(-1);
  if (data.pairs.length < data.pairsPlanned) return ["not shown", "doubtful", "It was not tried, or is not among either photo's best pairs."];
  return ["not tried", "doubtful", "The pairing rule did not choose this pair."];
}

const briefly = (pair) => (pair?.state === VERIFIED ? `${counted(pair.inliers)} inliers` : stateOf(pair)[0]);

function reasonOf(pair) {
  if (!pair?.state) return stateOf(pair)[2];
  const raw = `${counted(pair.matches)} raw ${pair.matches === 1 ? "match" : "matches"}`;
  if (pair.state !== VERIFIED) return `${raw}. ${stateOf(pair)[2]}`;
  const guided = pair.matches > 0 && pair.inliers > pair.matches ? " and guided matching" : "";
  return `${counted(pair.inliers)} inliers, from ${raw}${guided}. ${KINDS.get(pair.kind) ?? ""}`;
}

// Side by side, or one above the other on a narrow screen. Returns them with the height of both.
function arrangeFrames(images, width) {
  const gap = 12;
  const stacked = width < 600;
  const room = stacked ? width : (width - gap) / 2;
  const frames = images.map((image) => new Frame(image, room, Math.min(room, 560)));
  const tallest = Math.max(...frames.map((frame) => frame.height));
  frames.forEach((frame, i) => {
    frame.left = stacked ? (room - frame.width) / 2 : i === 0 ? room - frame.width : room + gap;
    frame.top = stacked ? i * (frames[0].height + gap) : (tallest - frame.height) / 2;
  });
  return [frames, Math.max(...frames.map((frame) => frame.top + frame.height))];
}

function drawMatches(context, frames, start, count, name) {
  if (!$(`#show-${name}s`).checked) return;
  context.fillStyle = colour(name);
  context.strokeStyle = `${colour(name)}a0`;
  for (let i = 0; i < count; ++i) {
    const ends = frames.map((frame, side) => frame.placeOf(data.lines, start + 4 * i + 2 * side));
    for (const end of ends) drawDot(context, ...end, 2.2);
    // More lines would hide the photos.
    if (!$("#show-lines").checked || i % Math.ceil(count / MOST_LINES) !== 0) continue;
    context.beginPath();
    for (const end of ends) context.lineTo(...end);
    context.stroke();
  }
}

async function drawPair() {
  const { first, second } = choice;
  const canvas = $("#pair-view");
  const [frames, height] = arrangeFrames(second ? [first, second] : [first], canvas.clientWidth);
  await Promise.all(frames.map((frame) => frame.load()));
  if (choice.first !== first || choice.second !== second) return;
  canvas.style.height = `${height}px`;
  const context = contextOf(canvas, canvas.clientWidth, height);
  for (const frame of frames) frame.draw(context);
  const pair = pairOf(first, second);
  if (!pair) return;
  if (pair.first !== first) frames.reverse();
  drawMatches(context, frames, pair.linesAt + 4 * pair.drawnInliers, pair.drawnOutliers, "outlier");
  drawMatches(context, frames, pair.linesAt, pair.drawnInliers, "inlier");
}

function describePair() {
  const { first, second } = choice;
  const pair = pairOf(first, second);
  const partners = first.pairs.map((each) => [otherOf(each, first), each]);
  if (second && !pair) partners.unshift([second, pair]);
  $("#first").value = first.name;
  $("#second").replaceChildren(
    ...partners.map(([image, each]) => new Option(`${image.name} · ${briefly(each)}`, image.index, false, image === second)),
  );
  const [name, tone] = stateOf(pair);
  Object.assign($("#pair-state"), { textContent: name, className: `chip ${tone}` });
  $("#pair-reason").textContent = second ? reasonOf(pair) : "This photo is in no pair yet.";
  const drawn = pair ? pair.drawnInliers + pair.drawnOutliers : 0;
  const isSample = pair && drawn < Math.max(pair.matches, pair.inliers);
  $("#pair-note").textContent = !isSample
    ? ""
    : drawn > 0
      ? `A sample of ${drawn} is drawn.`
      : "To keep this file small, only each photo's best pairs have their matches drawn.";
}

function showPair() {
  for (const image of data.images) $("#names").append(new Option(image.name));
  $("#first").oninput = ({ target }) => data.byName.has(target.value) && choose(data.byName.get(target.value));
  $("#second").onchange = ({ target }) => choose(choice.first, data.images[target.value]);
  for (const box of document.querySelectorAll("#pair .legend input")) box.onchange = drawPair;
  choice.listeners.push(describePair, drawPair);
  choose(data.images.find((image) => image.piece === 1 && !image.cause) ?? data.images[0]);
  addEventListener("resize", drawPair);
}
