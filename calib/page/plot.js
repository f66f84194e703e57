// Draws the page that calib/plot.c describes. Text only ever enters the document as text nodes.
"use strict";

const WIDTH = 540, HEIGHT = 330;
const LEFT = 58, RIGHT = WIDTH - 28, TOP = 22, BOTTOM = HEIGHT - 46;
const COLOURS = 6;
const MARKERS = ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-2.7-2.7h5.4v5.4h-5.4z", "m0-3.6l3.4 6h-6.8z",
                 "m0-3.7l3.7 3.7l-3.7 3.7l-3.7-3.7z"];

function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function formatNumber(value) {
  return String(Number(value.toPrecision(3)));
}

function formatBytes(value) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(value) / 10)));
  return `${formatNumber(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function powersOfFour(low, high) {
  const ticks = [];
  for (let tick = 1; tick <= high; tick *= 4) if (tick >= low) ticks.push(tick);
  return ticks;
}

// Each scale gives its range, its ticks, and the function that makes it straight.
const SCALES = {
  linear(low, high) {
    const rough = (high || 1) / 6, decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * [1, 2, 5, 10].find(factor => decade * factor >= rough);
    const ticks = Array.from({length: Math.ceil((high || 1) / step) + 1}, (_, i) => i * step);
    return {low: 0, high: ticks.at(-1), ticks, straighten: x => x, format: formatNumber};
  },
  bytes: (low, high) => ({low, high, ticks: powersOfFour(low, high), straighten: Math.log, format: formatBytes}),
  steps: (low, high) =>
    ({low: 0, high, ticks: [0, ...powersOfFour(1, high)], straighten: Math.log1p, format: formatNumber}),
};

function makeAxis(kind, values, from, to) {
  const axis = SCALES[kind](values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)));
  const start = axis.straighten(axis.low), length = axis.straighten(axis.high) - start || 1;
  return {...axis, place: value => from + (to - from) * (axis.straighten(value) - start) / length};
}

function drawAxes(svg, chart, x, y) {
  const upright = (value, kind) =>
    add(svg, "line", {class: kind, x1: x.place(value), x2: x.place(value), y1: TOP, y2: BOTTOM});
  const every = Math.ceil(x.ticks.length / 7);
  x.ticks.forEach((tick, i) => {
    upright(tick, "grid");
    if (i % every === 0) add(svg, "text", {x: x.place(tick), y: BOTTOM + 18}, x.format(tick));
  });
  for (const tick of y.ticks) {
    add(svg, "line", {class: "grid", x1: LEFT, x2: RIGHT, y1: y.place(tick), y2: y.place(tick)});
    add(svg, "text", {class: "y-tick", x: LEFT - 8, y: y.place(tick)}, y.format(tick));
  }
  for (const mark of chart.marks.filter(mark => mark.x >= x.low && mark.x <= x.high)) {
    upright(mark.x, "mark");
    add(svg, "text", {x: x.place(mark.x), y: TOP - 6}, mark.label);
  }
  add(svg, "text", {x: (LEFT + RIGHT) / 2, y: HEIGHT - 6}, chart.xLabel);
  add(svg, "text", {transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)`}, chart.yLabel);
}

// Returns the markers that it drew.
function drawSeries(svg, series, linePlaces, markerPlaces) {
  const group = add(svg, "g", {class: `series-${series.number % COLOURS} ${series.style}`});
  if (series.style !== "points") add(group, "polyline", {class: "line", points: linePlaces.join(" ")});
  if (series.style === "dashed" || series.style === "trace") return [];
  return markerPlaces.map(place =>
    add(group, "path", {class: "point", d: `M${place}${MARKERS[series.number % MARKERS.length]}`}));
}

function addLegend(figure, chart) {
  const legend = add(figure, "ul", {class: "legend"});
  for (const series of chart.series) {
    const item = add(legend, "li");
    drawSeries(add(item, "svg", {"aria-hidden": "true"}), series, [[0, 6], [24, 6]], [[12, 6]]);
    item.append(series.name);
  }
}

function addTable(figure, chart, x) {
  const details = add(figure, "details");
  add(details, "summary", {}, "Figures");
  details.addEventListener("toggle", () => {
    const table = add(details, "table");
    const addRow = (tag, cells) => {
      const row = add(table, "tr");
      for (const cell of cells) add(row, tag, {}, cell);
    };
    addRow("th", ["Series", chart.xLabel, chart.yLabel]);
    for (const series of chart.series)
      for (const [at, value] of series.points) addRow("td", [series.name, x.format(at), formatNumber(value)]);
  }, {once: true});
}

function addNotes(parent, owner) {
  for (const note of owner.notes) add(parent, "p", {}, note);
}

function addChart(parent, chart) {
  const figure = add(parent, "figure");
  add(figure, "figcaption", {}, chart.title);
  addNotes(figure, chart);
  const points = chart.series.flatMap(series => series.points);
  if (points.length === 0) {
    add(figure, "p", {}, "Nothing was measured.");
    return;
  }
  const x = makeAxis(chart.xScale, points.map(point => point[0]), LEFT, RIGHT);
  const y = makeAxis("linear", points.map(point => point[1]), BOTTOM, TOP);
  const svg = add(figure, "svg", {class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img",
                                  "aria-label": `${chart.title}: ${chart.yLabel} against ${chart.xLabel}`});
  drawAxes(svg, chart, x, y);
  for (const series of chart.series) {
    const places = series.points.map(([at, value]) => [x.place(at), y.place(value)]);
    drawSeries(svg, series, places, places).forEach((marker, i) => {
      const [at, value] = series.points[i];
      add(marker, "title", {}, `${series.name}: ${formatNumber(value)} at ${x.format(at)}`);
    });
  }
  addLegend(figure, chart);
  addTable(figure, chart, x);
}

const page = JSON.parse(document.getElementById("page").textContent);
const main = document.querySelector("main");
document.title = page.title;
add(main, "h1", {}, page.title);
addNotes(main, page);
for (const section of page.sections) {
  add(main, "h2", {}, section.title);
  addNotes(main, section);
  const charts = add(main, "div", {class: "charts"});
  for (const chart of section.charts) addChart(charts, chart);
}
