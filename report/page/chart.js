// Axes, ticks, lines and legends in SVG, for every page. chart.d.ts has the types.

const MARKERS = ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-2.7-2.7h5.4v5.4h-5.4z", "m0-3.6l3.4 6h-6.8z",
                 "m0-3.7l3.7 3.7l-3.7 3.7l-3.7-3.7z"];

/**
 * The smallest step of 1, 2 or 5 times a power of ten that divides a length into at most that many parts.
 * @param {number} length @param {number} parts
 */
function tickStep(length, parts, least = 0) {
  const rough = Math.max(length / parts, least), decade = 10 ** Math.floor(Math.log10(rough));
  return decade * ([1, 2, 5].find(factor => decade * factor >= rough) || 10);
}

/**
 * @param {number} low @param {number} high @param {number} step @param {Axis["format"]} format
 * @returns {Axis}
 */
function linearAxis(low, high, step, format = String) {
  const ticks = Array.from({length: Math.floor((high - low) / step + 1e-9) + 1}, (_, i) => low + i * step);
  return {low, high, ticks, format};
}

/**
 * Returns the function that maps the axis's values to the pixels between from and to.
 * @param {Axis} axis @param {number} from @param {number} to
 * @returns {(value: number) => number}
 */
function scaleOf({low, high, transform = value => value}, from, to) {
  const start = transform(low), length = transform(high) - start || 1;
  return value => from + (to - from) * (transform(value) - start) / length;
}

/**
 * Draws an empty chart with its ticks, grid and axis titles. Screen readers announce it by its name.
 * @param {Element} parent @param {string} name @param {Frame} frame @param {Axis} xAxis @param {Axis} yAxis
 * @returns {Chart}
 */
function addChart(parent, name, {width, height, left, right, top, bottom}, xAxis, yAxis) {
  const svg = add(parent, "svg", {class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name});
  const x = scaleOf(xAxis, left, right), y = scaleOf(yAxis, bottom, top);
  xAxis.ticks.forEach((tick, i) => {
    if (xAxis.grid) add(svg, "line", {class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom});
    if (i % (xAxis.labelEvery || 1) === 0) add(svg, "text", {x: x(tick), y: bottom + 16}, xAxis.format(tick));
  });
  for (const tick of yAxis.ticks) {
    add(svg, "line", {class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick)});
    add(svg, "text", {class: "y-tick", x: left - 6, y: y(tick)}, yAxis.format(tick));
  }
  if (xAxis.title) add(svg, "text", {x: (left + right) / 2, y: height - 6}, xAxis.title);
  if (yAxis.title) add(svg, "text", {transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)`}, yAxis.title);
  return {svg, x, y};
}

/**
 * Returns a marker for each point, or none if the style has no markers.
 * @param {Chart} chart @param {Series} series @param {number[][]} points
 */
function drawSeries({svg, x, y}, {colour, style, marker = 0}, points) {
  const group = add(svg, "g", {class: style, style: `--colour: var(--${colour})`});
  const pixels = points.map(([at, value]) => [x(at), y(value)]);
  if (style !== "points") add(group, "polyline", {class: "line", points: pixels.join(" ")});
  if (style !== "points" && style !== "curve") return [];
  return pixels.map(pixel => add(group, "path", {class: "point", d: `M${pixel}${MARKERS[marker % MARKERS.length]}`}));
}

/** @param {Element} parent @param {string} colour the name of a CSS variable */
function addSwatch(parent, colour) {
  add(parent, "span", {class: "swatch", style: `background: var(--${colour})`});
}

/**
 * Shows an area as a square of its colour, and any other series as a sample of its line and marker.
 * @param {Element} parent @param {(Series & {name: string})[]} entries
 */
function addLegend(parent, entries) {
  const legend = add(parent, "div", {class: "legend"});
  for (const series of entries) {
    const entry = add(legend, "span");
    if (series.style === "area") {
      addSwatch(entry, series.colour);
    } else {
      const sample = {svg: add(entry, "svg", {"aria-hidden": "true"}), x: Number, y: Number};
      const [first, , last] = drawSeries(sample, series, [[0, 6], [12, 6], [24, 6]]);
      if (first) [first, last].forEach(marker => marker.remove());
    }
    entry.append(series.name);
  }
  return legend;
}
