// The tables of classes and of error types, and the confusion matrix.

const ERROR_MEANINGS = {
  localization: "Right class, too little overlap",
  classification: "Right place, wrong class",
  both: "Wrong class and too little overlap",
  duplicate: "The object was already found",
  background: "No object there",
  missed: "No prediction accounts for the object",
};
const MOST_CLASS_ROWS = 200;
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

function classColumns(page) {
  const atScore = (column) => (index) => page.at(page.view.classes[index], column);
  return [
    { key: "label", title: "Class", value: (index) => page.model.labels[index] },
    { key: "objects", title: "Objects", value: (index) => page.model.objects[index], text: countText },
    { key: "ap", title: "AP", value: (index) => page.model.ap[index], text: rateText },
    { key: "apAt", title: page.iou.ap, value: (index) => page.view.classes[index].ap, text: rateText },
    ...["tp", "fp", "fn"].map((key) => ({ key, title: key.toUpperCase(), value: atScore(key), text: countText })),
    ...["precision", "recall", "f1"].map((key) => ({ key, title: RATES[key], value: atScore(key), text: rateText })),
  ];
}

function showClasses(page) {
  const { model, order } = page;
  const columns = classColumns(page);
  const sortedBy = columns.find(({ key }) => key === order.key).value;
  const wanted = byId("filter").value.trim().toLowerCase();
  const indexes = [...model.labels.keys()]
    .filter((index) => model.objects[index] || model.predictions[index])
    .filter((index) => model.labels[index].toLowerCase().includes(wanted))
    .sort((first, second) => compareValues(sortedBy(first), sortedBy(second), order.sign));

  const headings = columns.map(({ key, title }, at) => {
    const isSorted = key === order.key;
    const click = () => page.set({ order: { key, sign: isSorted ? -order.sign : at ? -1 : 1 } });
    const direction = isSorted && (order.sign > 0 ? "ascending" : "descending");
    const button = html("button", { id: `sort-${key}`, type: "button", click }, title);
    return html("th", { class: at ? null : "name", "aria-sort": direction }, button);
  });
  const rows = indexes.slice(0, MOST_CLASS_ROWS).map((index) => {
    const label = model.labels[index];
    return html(
      "tr",
      { class: index === page.classIndex ? "pick chosen" : "pick", click: () => page.choose(null, label) },
      html("th", { class: "name", scope: "row" }, html("button", { type: "button" }, userText(label))),
      columns.slice(1).map(({ key, value, text }) => html("td", {}, text(value(index)), key === "ap" && bar(value(index)))),
    );
  });
  if (indexes.length > rows.length) {
    const text = `The first ${rows.length} of ${countText(indexes.length)}. Sort or search for the others.`;
    rows.push(html("tr", {}, html("td", { colspan: columns.length, class: "name" }, text)));
  }
  byId("class-count").textContent = (page.models.length > 1 ? `${model.name}, ` : "") + countText(indexes.length);
  byId("class-table").replaceChildren(html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}

/** Undefined values go last in either direction. */
function compareValues(first, second, sign) {
  if (first === null || second === null) return (first === null) - (second === null);
  return sign * (typeof first === "string" ? first.localeCompare(second, "en", { numeric: true }) : first - second);
}

function showErrors(page) {
  const { errors, costs } = page.numbers;
  const rows = page.errorTypes.map((name, error) =>
    html(
      "tr",
      { id: `error-${name}`, class: page.choice?.error === error ? "pick chosen" : "pick", click: () => page.choose({ error }) },
      html(
        "th",
        { class: "name", scope: "row" },
        html("button", { type: "button" }, capitalized(name)),
        html("small", {}, ERROR_MEANINGS[name]),
      ),
      html("td", {}, countText(errors[error][page.stop])),
      html("td", {}, rateText(costs[error]), bar(costs[error] / Math.max(...costs))),
    ),
  );
  const headings = [html("th", { class: "name" }, "Type"), html("th", {}, "Count"), html("th", {}, `Cost in ${page.iou.ap}`)];
  byId("error-table").replaceChildren(html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}

function showConfusion(page) {
  const { labels, pooled, cells } = page.view.confusion;
  const side = labels.length;
  const name = (label, attributes) => html("th", attributes, userText(label));
  const marked = (label) => (label === page.label ? " chosen" : "");
  const rows = labels.map((truth, row) => {
    const counts = labels.map((_, column) => cells[row * side + column]?.[page.stop] ?? 0);
    const total = counts.reduce((sum, count) => sum + count);
    const entries = counts.map((count, column) => {
      if (!count) return html("td");
      const cell = row * side + column;
      const shade = 0.1 + 0.9 * (count / total) ** 0.6;
      const style = `background: rgb(0 94 150 / ${shade}); color: ${shade > 0.62 ? "#fff" : "inherit"}`;
      const title = `True ${truth}, predicted ${labels[column]}: ${countText(count)}`;
      const button = html("button", { id: `cell-${cell}`, type: "button", title, click: () => page.choose({ cell }, null) }, count);
      return html("td", { style, class: page.choice?.cell === cell && "chosen" }, button);
    });
    return html("tr", {}, name(truth, { class: `name${marked(truth)}`, scope: "row" }), entries);
  });
  const headings = labels.map((label) => name(label, { class: marked(label), scope: "col" }));
  const [cell, digits] = side <= 8 ? [46, 14] : side <= 26 ? [34, 12] : [26, 11];
  byId("matrix").style.cssText = `--cell: ${cell}px; --digits: ${digits}px`;
  byId("matrix").replaceChildren(html("thead", {}, html("tr", {}, html("th"), headings)), html("tbody", {}, rows));
  byId("matrix-model").textContent = page.models.length > 1 ? page.model.name : "";
  byId("mistakes").classList.toggle("stacked", side > 12);
  byId("pooled").textContent = pooled ? `The ${side - 2} most confused classes are shown, and the others pooled.` : "";
}
