// The counts at the chosen threshold, and the curves with that threshold's point.

const OUTCOMES = { FP: "False alarms", FN: "Misses", TP: "Hits" };
const RATES = { precision: "Precision", recall: "Recall", f1: "F1", fppi: "FP per image" };
const DASHES = ["none", "6 2", "7 2 2 2", "2 2", "4 3"];
const BOX = { width: 290, height: 240, left: 46, right: 280, top: 8, bottom: 204 };
const UNIT = { place: (value) => value, ticks: [0, 0.2, 0.4, 0.6, 0.8, 1] };

const CHARTS = [
  {
    title: "Precision and recall", axis: "Recall", x: "recall", y: "precision", scale: () => UNIT, guides: equalF1,
    measure: (numbers, page) => `${page.label === null ? "class mean " : ""}${page.iou.ap} ${rateText(numbers.ap)}`,
  },
  {
    title: "F1 at each score", axis: "Score threshold", x: "score", y: "f1", scale: scoreScale,
    measure: (numbers, page) => `F1 ${rateText(page.at(numbers, "f1"))} at ${page.score}`,
  },
  {
    title: "FROC", axis: "False positives per image", x: "fppi", y: "recall", scale: fppiScale,
    measure: (numbers) => `log-average miss rate ${rateText(numbers.lamr)}`,
  },
  {
    title: "ROC of boxes", axis: "False positive rate", x: "fpr", y: "recall", scale: () => UNIT,
    measure: (numbers) => `AUC ${rateText(numbers.auc)}`,
  },
];

function showCounts(page) {
  const tile = (name, text) => [html("small", {}, name), html("b", {}, text)];
  byId("counts").replaceChildren(
    ...["TP", "FP", "FN"].map((outcome) => {
      const column = outcome.toLowerCase();
      const click = () => page.choose({ outcome });
      const content = tile(`${OUTCOMES[outcome]} (${outcome})`, countText(page.at(page.numbers, column)));
      return html("button", { id: column, class: `count ${outcome}`, type: "button", click }, content);
    }),
    ...Object.entries(RATES).map(([column, name]) =>
      html("div", { id: column, class: "count" }, tile(name, rateText(page.at(page.numbers, column)))),
    ),
  );
}

function showCharts(page) {
  byId("charts").replaceChildren(...CHARTS.map((chart) => drawChart(chart, page)));
}

function drawChart(chart, page) {
  const series = page.series;
  const scale = chart.scale(series, page);
  const x = (value) => (BOX.left + scale.place(value) * (BOX.right - BOX.left)).toFixed(1);
  const y = (value) => (BOX.bottom - value * (BOX.bottom - BOX.top)).toFixed(1);
  const path = (points) => points.map(([across, up], at) => `${at ? "L" : "M"}${x(across)} ${y(up)}`).join("");
  const stroke = ({ model, index }) => ({ stroke: model.color, "stroke-dasharray": DASHES[index % DASHES.length] });
  const isDefined = (point) => !point.includes(null);

  const curves = series.map((each) => {
    const points = each.numbers[chart.x].map((value, row) => [value, each.numbers[chart.y][row]]);
    const kind = each.isChosen ? "curve" : "curve other";
    return svg("path", { class: kind, d: path(points.filter(isDefined)), ...stroke(each) });
  });
  const dots = series.map(({ numbers, model, isChosen }) => {
    const point = [chart.x === "score" ? page.score : page.at(numbers, chart.x), page.at(numbers, chart.y)];
    const look = { class: isChosen ? "point" : "point other", r: isChosen ? 5.5 : 4, fill: model.color };
    return isDefined(point) && svg("circle", { cx: x(point[0]), cy: y(point[1]), ...look });
  });
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${BOX.width} ${BOX.height}`, role: "img", "aria-label": chart.title },
    UNIT.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${BOX.left} ${y(tick)}H${BOX.right}` }),
      svg("text", { x: BOX.left - 7, y: y(tick), dy: 4, "text-anchor": "end" }, tick),
    ]),
    scale.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} ${BOX.top}V${BOX.bottom}` }),
      svg("text", { x: x(tick), y: BOX.bottom + 15, "text-anchor": "middle" }, tick),
    ]),
    svg("text", { x: (BOX.left + BOX.right) / 2, y: BOX.height - 4, "text-anchor": "middle" }, chart.axis),
    svg("text", { transform: `translate(10 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" }, RATES[chart.y]),
    (chart.guides?.() ?? []).map((points) => svg("path", { class: "guide", d: path(points) })),
    curves,
    dots,
  );
  const legend = series.map((each) =>
    html(
      "li",
      {},
      svg("svg", {}, svg("path", { class: "curve", d: "M0 3H20", ...stroke(each) })),
      page.models.length > 1 && userText(each.model.name),
      html("span", {}, chart.measure(each.numbers, page)),
    ),
  );
  return html("figure", { class: "chart" }, html("h3", {}, chart.title), plot, html("ul", {}, legend));
}

function equalF1() {
  return [0.2, 0.4, 0.6, 0.8].map((f1) =>
    Array.from({ length: 31 }, (_, at) => {
      const recall = (f1 / (2 - f1)) ** (at / 30);
      return [recall, (f1 * recall) / (2 * recall - f1)];
    }),
  );
}

function scoreScale(series, page) {
  const [low, high] = [page.stops[0], page.stops.at(-1)];
  const ticks = UNIT.ticks.map((share) => Number((low * (1 - share) + high * share).toPrecision(3)));
  const place = (value) => Math.min(Math.max((value - low) / (high - low || 1), 0), 1);
  return { place, ticks: [...new Set(ticks)] };
}

function fppiScale(series) {
  const most = Math.max(1, ...series.map(({ numbers }) => numbers.fppi.at(-1)));
  const decades = Math.ceil(Math.log10(most)) + 2;
  const ticks = Array.from({ length: decades + 1 }, (_, at) => Number(`1e${at - 2}`));
  return { place: (value) => Math.max(Math.log10(value) + 2, 0) / decades, ticks };
}
