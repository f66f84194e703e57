// A chart of each region's speedup against its cores.

const FIRST_CURVES = 20; // the others are drawn on request
const CURVE_FRAME = {width: 250, height: 130, left: 36, right: 228, top: 18, bottom: 110};
const CURVE_NOISE = 1.05; // speedups within this factor of each other count as equal
const GOOD_GAIN = 0.5; // a core that adds this much speedup does not look like a low gain

/**
 * For each reason that speaks of speed, whether the curve bears it out.
 * @type {Record<string, (own: Point, fewer: Point[], more: Point[]) => boolean>}
 */
const BORNE_OUT = {
  scales: (own, fewer) => fewer.length > 0 && fewer.every(point => own.speedup > point.speedup * CURVE_NOISE),
  max_slowdown: (own, fewer) => fewer.length > 0 && fewer.every(point => own.speedup > point.speedup),
  faster: (own, _, more) => more.length > 0 && more.every(point => point.speedup <= own.speedup * CURVE_NOISE),
  low_gain: (own, _, more) =>
    more.length > 0 && more.every(point => point.speedup - own.speedup < GOOD_GAIN * (point.cores - own.cores)),
};

/** @param {Region} region */
function pointsOf(region) {
  return region.curve.filter(point => point.cores >= 1 && point.speedup > 0).sort((a, b) => a.cores - b.cores);
}

/**
 * The reason is that of regul's last choice, while the curve sums up the run. If they differ, the curve counts.
 * @param {Region} region
 */
function captionOf(region) {
  const points = pointsOf(region), at = points.findIndex(point => point.cores === region.cores);
  const test = BORNE_OUT[region.reason || ""];
  if (!test || (at >= 0 && test(points[at], points.slice(0, at), points.slice(at + 1))))
    return `On ${choiceText(region)}`;
  const last = `Last on ${formatCount(region.cores || 0, "core")}.`;
  if (points.length < 2) return last;
  const best = points.reduce((one, other) => other.speedup > one.speedup ? other : one);
  return `${last} Over the run, the curve is highest on ${formatCount(best.cores, "core")}.`;
}

/** @param {Element} figure @param {Region} region */
function drawCurve(figure, region) {
  const points = pointsOf(region);
  if (!points.some(point => point.cores > 1)) {
    add(figure, "p", {class: "faint"}, "This run gives no speedup for it.");
    return;
  }
  const last = points[points.length - 1], cores = Math.max(region.full_cores || 0, last.cores);
  const high = Math.max(cores, greatest(points.map(point => point.speedup)));
  const chart = addChart(figure, "Speedup against cores", CURVE_FRAME,
    linearAxis(1, cores, tickStep(cores - 1, 6, 1)), linearAxis(0, high, tickStep(high, 4, 1)));
  const {svg, x, y} = chart;
  drawSeries(chart, {colour: "faint", style: "dashed"}, [[1, 1], [cores, cores]]);
  const markers = drawSeries(chart, {colour: "accent", style: "curve"}, points.map(one => [one.cores, one.speedup]));
  points.forEach((point, i) => {
    if (point.cores === region.cores)
      add(svg, "circle", {class: "choice", r: 7, cx: x(point.cores), cy: y(point.speedup)});
    markers[i].classList.toggle("predicted", point.source === "predicted");
    add(markers[i], "title", {}, `${point.speedup.toFixed(2)} on ${formatCount(point.cores, "core")}, ${point.source}`);
  });
  add(svg, "text", {x: x(last.cores), y: y(last.speedup) - 10}, last.speedup.toFixed(2));
}

/** @param {Element} parent @param {Region} region */
function addCurve(parent, region) {
  const figure = add(parent, "figure"), caption = add(figure, "figcaption");
  addLink(caption, placeName(region), () => showPath(region.path));
  add(caption, "div", {class: "faint"},
    [formatCount(region.calls, "call"), formatSeconds(region.seconds), region.cause].filter(Boolean).join(" · "));
  drawCurve(figure, region);
  if (region.reason) add(figure, "p", {class: "faint verdict"}, captionOf(region));
  watchers.push(() => figure.classList.toggle("chosen", chosen.path.index === region.path));
}

/** @param {Element} parent */
function addCurves(parent) {
  if (!report.profiled || report.regions.length === 0) return;
  const section = addSection(parent, "regions", "Speedup against cores");
  const curves = add(section, "div", {class: "curves"});
  const footer = add(section, "p", {class: "faint"},
    "Filled points are measured, and hollow ones predicted. The ring is regul's choice, and the dashes are ideal. ");
  for (const region of report.regions.slice(0, FIRST_CURVES)) addCurve(curves, region);
  if (report.regions.length <= FIRST_CURVES) return;
  const more = add(footer, "span");
  addLink(more, `Show all ${report.regions.length} regions`, () => {
    for (const region of report.regions.slice(FIRST_CURVES)) addCurve(curves, region);
    more.remove();
  });
}
