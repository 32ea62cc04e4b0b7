// What the reader has chosen, and the look-ups that follow from it. No metric is computed in this page.

const page = {
  ...JSON.parse(byId("data").textContent),
  modelIndex: 0,
  iouIndex: 0,
  label: null,
  /** Null, or one of { outcome }, { error } and { cell }. */
  choice: null,
  order: { key: "ap", sign: -1 },
  /** Null follows the best F1 from one model or IoU to the next. */
  heldStop: null,

  get model() { return this.models[this.modelIndex]; },
  get iou() { return this.ious[this.iouIndex]; },
  get view() { return this.model.views[this.iouIndex]; },
  get stop() { return this.heldStop ?? this.view.best ?? 0; },
  get score() { return this.stops[this.stop]; },
  get classIndex() { return this.model.labels.indexOf(this.label); },
  get numbers() { return this.numbersOf(this.model) ?? this.view.all; },
  get series() {
    return this.models
      .map((model, index) => ({ model, index, numbers: this.numbersOf(model), isChosen: model === this.model }))
      .filter(({ numbers }) => numbers);
  },

  numbersOf(model) {
    const view = model.views[this.iouIndex];
    return this.label === null ? view.all : view.classes[model.labels.indexOf(this.label)];
  },

  at(numbers, column) {
    return numbers[column][numbers.rows[this.stop]];
  },

  set(changes) {
    const focused = document.activeElement.id;
    Object.assign(this, changes);
    show();
    if (focused) byId(focused)?.focus({ preventScroll: true });
  },

  /** Cells are numbered differently in another view, and another model may lack the class. */
  switchView(changes) {
    Object.assign(this, changes);
    listClasses();
    this.set({ choice: this.choice?.cell === undefined ? this.choice : null, label: this.classIndex < 0 ? null : this.label });
  },

  choose(choice, label = this.label) {
    this.set({ choice, label });
    byId("examples").scrollIntoView();
  },
};

function show() {
  byId("label").value = page.classIndex;
  byId("score").value = page.stop;
  byId("score").setAttribute("aria-valuetext", page.score);
  byId("threshold").textContent = page.score;
  byId("best").setAttribute("aria-pressed", page.stop === page.view.best);
  const scope = [page.models.length > 1 && page.model.name, page.label ?? "all classes"].filter(Boolean).join(", ");
  for (const node of document.querySelectorAll(".scope, #choice")) node.textContent = scope;
  for (const part of [showCounts, showCharts, showClasses, showErrors, showConfusion, showGallery]) part(page);
}

function listClasses() {
  const { labels, objects, predictions } = page.model;
  const used = [...labels.keys()].filter((index) => objects[index] || predictions[index] || index === page.classIndex);
  used.sort((first, second) => compareValues(labels[first], labels[second], 1));
  byId("label").replaceChildren(new Option("All classes", -1), ...used.map((index) => new Option(labels[index], index)));
}

function onInput(id, react) {
  byId(id).addEventListener("input", ({ target }) => react(Number(target.value)));
}

byId("model").append(...page.models.map(({ name }, index) => new Option(name, index)));
byId("iou").append(...page.ious.map(({ value }, index) => new Option(value, index)));
byId("score").max = page.stops.length - 1;
onInput("model", (modelIndex) => page.switchView({ modelIndex }));
onInput("iou", (iouIndex) => page.switchView({ iouIndex }));
onInput("score", (heldStop) => page.set({ heldStop }));
onInput("filter", () => showClasses(page));
onInput("label", (index) =>
  page.set({ label: page.model.labels[index] ?? null, choice: page.choice?.cell === undefined ? page.choice : null }),
);
byId("best").addEventListener("click", () => page.set({ heldStop: null }));
byId("reset").addEventListener("click", () => page.set({ choice: null, label: null }));
page.switchView({ heldStop: page.firstStop });
