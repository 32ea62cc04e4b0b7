// The examples of whatever is chosen, at the chosen threshold.

const FIRST_OF_SEVERAL = 8;
const FIRST_OF_ONE = 48;

/** The view's examples that exist at this threshold, each with its confusion cell and error type there. */
function currentExamples({ view, stop }) {
  return view.examples.flatMap((example, at) => {
    const [, cell, error] = view.states[at].findLast(([first]) => first <= stop);
    return cell === undefined ? [] : [{ ...example, cell, error }];
  });
}

function exampleGroups(page) {
  const { choice, numbers, stop } = page;
  if (choice?.cell !== undefined) {
    const { labels, cells } = page.view.confusion;
    const [truth, predicted] = [labels[Math.floor(choice.cell / labels.length)], labels[choice.cell % labels.length]];
    const total = cells[choice.cell][stop];
    return [{ title: `True ${truth}, predicted ${predicted}`, total, holds: ({ cell }) => cell === choice.cell }];
  }
  if (choice?.error !== undefined) {
    const name = page.errorTypes[choice.error];
    const title = `${capitalized(name)}: ${ERROR_MEANINGS[name].toLowerCase()}`;
    return [{ title, total: numbers.errors[choice.error][stop], holds: ({ error }) => error === choice.error }];
  }
  return (choice ? [choice.outcome] : Object.keys(OUTCOMES)).map((outcome) => ({
    title: OUTCOMES[outcome],
    total: page.at(numbers, outcome.toLowerCase()),
    holds: (example) => example.outcome === outcome,
  }));
}

function showGallery(page) {
  const examples = currentExamples(page).filter(({ label }) => page.classIndex < 0 || label === page.classIndex);
  const groups = exampleGroups(page);
  const first = groups.length > 1 ? FIRST_OF_SEVERAL : FIRST_OF_ONE;
  byId("gallery").replaceChildren(...groups.map((group) => drawGroup(group, examples.filter(group.holds), first, page)));
  byId("reset").hidden = page.choice === null && page.classIndex < 0;
}

function drawGroup({ title, total }, examples, first, page) {
  const tiles = html("div", { class: "tiles" });
  const more = html("button", { type: "button", click: () => extend(FIRST_OF_ONE) });
  function extend(count) {
    const shown = tiles.childElementCount;
    tiles.append(...examples.slice(shown, shown + count).map((example) => drawExample(example, page)));
    const left = examples.length - tiles.childElementCount;
    more.textContent = `Show ${Math.min(left, FIRST_OF_ONE)} more`;
    more.hidden = !left;
  }
  extend(first);
  const sample = examples.length ? `a sample of ${countText(examples.length)}` : "none in this file's sample";
  const amount = examples.length < total ? `${countText(total)} in all, ${sample}` : total ? countText(total) : "none";
  return html("div", { class: "group" }, html("h3", {}, title, " ", html("span", {}, amount)), tiles, more);
}

function drawExample(example, page) {
  const { labels } = page.model;
  const kind = page.errorTypes[example.error] ?? { TP: "hit", FN: "wrong box or class" }[example.outcome];
  const overlap = example.iou === undefined ? "" : `, ${page.overlap} ${example.iou.toFixed(2)}`;
  const onOther = example.truth !== undefined && example.truth !== example.label;
  const picture =
    example.picture === undefined
      ? drawBoxes(example)
      : html("img", { src: `data:image/jpeg;base64,${page.pictures[example.picture]}`, alt: `${labels[example.label]}: ${kind}` });
  const caption = html(
    "figcaption",
    {},
    html("b", {}, userText(labels[example.label]), html("span", {}, example.score?.toPrecision(3) ?? "")),
    html("div", {}, kind + overlap),
    onOther && html("div", {}, "truth: ", userText(labels[example.truth])),
    html("div", {}, userText(example.image)),
  );
  return html("figure", { class: "tile" }, picture, caption);
}

/** Stands in for the picture where there is no image. */
function drawBoxes({ boxes, outcome }) {
  const edges = (axis) => boxes.flatMap((box) => [box[axis], box[axis] + box[axis + 2]]);
  const spans = [edges(0), edges(1)].map((values) => [Math.min(...values), Math.max(...values)]);
  const side = 1.5 * Math.max(...spans.map(([low, high]) => high - low)) || 1;
  const [left, top] = spans.map(([low, high]) => (low + high - side) / 2);
  const shapes = boxes.map(([x, y, width, height], at) =>
    svg("rect", {
      class: at ? "truth" : outcome,
      x: (100 * (Math.min(x, x + width) - left)) / side,
      y: (100 * (Math.min(y, y + height) - top)) / side,
      width: Math.max((100 * Math.abs(width)) / side, 0.5),
      height: Math.max((100 * Math.abs(height)) / side, 0.5),
    }),
  );
  const place = `x, y, width, height: ${boxes[0].join(", ")}`;
  return svg("svg", { viewBox: "0 0 100 100", role: "img" }, svg("title", {}, place), shapes.reverse());
}
