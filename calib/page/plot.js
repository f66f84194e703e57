// Lays out the sections and charts that calib/plot.c describes. report/page/chart.js draws the charts.

const FRAME = {width: 540, height: 330, left: 58, right: 512, top: 22, bottom: 284};
const COLOURS = 6;
const MOST_X_LABELS = 7;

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

// For each value of enum plot_scale, the axis that covers the values from low to high.
const SCALES = {
  linear(low, high) {
    const step = tickStep(high || 1, 6);
    return linearAxis(0, Math.ceil((high || 1) / step) * step, step, formatNumber);
  },
  bytes: (low, high) => ({low, high, ticks: powersOfFour(low, high), transform: Math.log, format: formatBytes}),
  steps: (low, high) =>
    ({low: 0, high, ticks: [0, ...powersOfFour(1, high)], transform: Math.log1p, format: formatNumber}),
};

function makeAxis(scale, title, values) {
  const axis = SCALES[scale](values.reduce((a, b) => Math.min(a, b)), greatest(values));
  return {...axis, title, grid: true, labelEvery: Math.ceil(axis.ticks.length / MOST_X_LABELS)};
}

function drawMark({svg, x}, mark) {
  add(svg, "line", {class: "mark", x1: x(mark.x), x2: x(mark.x), y1: FRAME.top, y2: FRAME.bottom});
  add(svg, "text", {x: x(mark.x), y: FRAME.top - 6}, mark.label);
}

// The table is built when it is first opened.
function addFigures(figure, plot, xAxis) {
  const details = add(figure, "details");
  add(details, "summary", {}, "Figures");
  details.addEventListener("toggle", () => {
    const rows = plot.series.flatMap(({name, points}) =>
      points.map(([at, value]) => [name, xAxis.format(at), formatNumber(value)]));
    addTable(details, ["Series", plot.xLabel, plot.yLabel], [], rows);
  }, {once: true});
}

function addNotes(parent, owner) {
  for (const note of owner.notes) add(parent, "p", {}, note);
}

function addPlot(parent, plot) {
  const figure = add(parent, "figure");
  add(figure, "figcaption", {}, plot.title);
  addNotes(figure, plot);
  const points = plot.series.flatMap(series => series.points);
  if (points.length === 0) {
    add(figure, "p", {}, "Nothing was measured.");
    return;
  }
  const xAxis = makeAxis(plot.xScale, plot.xLabel, points.map(point => point[0]));
  const yAxis = makeAxis("linear", plot.yLabel, points.map(point => point[1]));
  const chart = addChart(figure, `${plot.title}: ${plot.yLabel} against ${plot.xLabel}`, FRAME, xAxis, yAxis);
  for (const mark of plot.marks) if (mark.x >= xAxis.low && mark.x <= xAxis.high) drawMark(chart, mark);
  const allSeries = plot.series.map(one => ({...one, colour: `series-${one.number % COLOURS}`, marker: one.number}));
  for (const series of allSeries) {
    drawSeries(chart, series, series.points).forEach((marker, i) => {
      const [at, value] = series.points[i];
      add(marker, "title", {}, `${series.name}: ${formatNumber(value)} at ${xAxis.format(at)}`);
    });
  }
  addLegend(figure, allSeries);
  addFigures(figure, plot, xAxis);
}

const main = document.querySelectorAll("main")[0];
document.title = pageData.title;
add(main, "h1", {}, pageData.title);
addNotes(main, pageData);
for (const section of pageData.sections) {
  add(main, "h2", {}, section.title);
  addNotes(main, section);
  const charts = add(main, "div", {class: "charts"});
  for (const plot of section.charts) addPlot(charts, plot);
}
