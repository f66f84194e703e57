// The timeline, and each region's speedup curve.

const FIRST_CURVES = 20;

/** @type {Record<string, string>} */
const REASONS = {
  unjudged: "no clear verdict yet",
  scales: "every core pays",
  faster: "no slower on fewer cores",
  low_gain: "gains under --min-gain",
  max_slowdown: "kept by --max-slowdown",
  limit: "the limit of a quota, of Slurm or of the daemon",
  crowd: "others want the cores",
  mixed: "other calls run on other cores",
  pinned: "set by --cores",
  observed: "only observed",
  one_thread: "its team is one thread",
  one_core: "only one core is usable",
  bound: "active waiting is set",
  spins: "regul cannot stop this runtime's idle threads from spinning",
  refused: "the kernel refused to change the threads' CPUs",
  exempt: "exempt, or switched off",
};

/** @param {{cores: number | null, way: string | null, reason: string | null}} choice */
function choiceText({cores, way, reason}) {
  const why = REASONS[reason || ""] || reason;
  return `${formatCount(cores || 0, "core")}${way === "parallel" ? "" : ` (${way})`}: ${why}`;
}

/**
 * Round numbers from 0 to at most high.
 * @param {number} high @param {number} wanted
 */
function ticksTo(high, wanted, least = 0) {
  const rough = Math.max(high / wanted, least, 1e-9), decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find(factor => decade * factor >= rough) || 10);
  return Array.from({length: Math.floor(high / step + 1e-9) + 1}, (_, i) => i * step);
}

/**
 * Draws axes from 0, and returns the chart and its scales.
 * @param {Element} parent @param {string} name @param {number[]} size @param {number[]} highs
 * @param {number[]} xTicks @param {(x: number) => string} xText
 */
function addChart(parent, name, [width, height], [xHigh, yHigh], xTicks, xText) {
  const svg = add(parent, "svg", {"viewBox": `0 0 ${width} ${height}`, "role": "img", "aria-label": name});
  /** @param {number} value */
  const x = value => 36 + (width - 58) * value / xHigh;
  /** @param {number} value */
  const y = value => height - 20 - (height - 38) * value / yHigh;
  for (const tick of ticksTo(yHigh, 4, 1)) {
    add(svg, "line", {class: "grid", x1: x(0), x2: x(xHigh), y1: y(tick), y2: y(tick)});
    add(svg, "text", {class: "tick", x: x(0) - 6, y: y(tick)}, String(tick));
  }
  for (const tick of xTicks) add(svg, "text", {x: x(tick), y: height - 4}, xText(tick));
  return {svg, x, y};
}

/** @param {Element} svg @param {(at: number) => number} x */
function markDecisions(svg, x) {
  /** @type {Map<number, Report["decisions"]>} */
  const groups = new Map();
  for (const decision of report.decisions) {
    const place = 4 * Math.round(x(Math.max(decision.at - report.timeline.began, 0)) / 4);
    const group = groups.get(place) || [];
    groups.set(place, group);
    group.push(decision);
  }
  for (const [place, group] of groups) {
    const lines = group.slice(0, 8).map(decision =>
      `${report.processes.length > 1 ? `rank ${decision.rank}: ` : ""}` +
      `${placeName(report.regions[decision.region])} on ${choiceText(decision)}`);
    if (group.length > lines.length) lines.push(`and ${group.length - lines.length} more`);
    const mark = add(svg, "path", {class: "decision", d: `M${place - 5} 2h10l-5 10z`});
    add(mark, "title", {}, lines.join("\n"));
    mark.addEventListener("click", () => showPath(report.regions[group[0].region].path));
  }
}

/** @param {Element} parent */
function addJobs(parent) {
  const rows = report.ranks.flatMap(({rank, jobs}) => (Array.isArray(jobs) ? jobs : []).map(job =>
    [String(job.command), String(rank), job.killed ? "killed at the end" : job.started ? "ran" : "never started",
     formatSeconds(Number(job.core_seconds) || 0)]));
  if (rows.length) addTable(parent, ["Job", "Rank", "Outcome", "Core time"], [false, true, false, true], rows);
}

/** @param {Element} parent */
function addTimeline(parent) {
  const section = addSection(parent, "timeline", "Timeline"), {step, cores, claimed, jobs, waiting} = report.timeline;
  if (cores.length === 0) {
    add(section, "p", {}, "The run has no timeline.");
    return;
  }
  const withJobs = cores.map((value, i) => value + jobs[i]), seconds = step * cores.length;
  const high = Math.max(1, Math.ceil(greatest([...withJobs, ...claimed, ...waiting]) - 0.01));
  const ticks = ticksTo(seconds, 8);
  const {svg, x, y} = addChart(section, "Cores over time", [860, 170], [seconds, high], ticks, formatSeconds);
  const legend = add(section, "div", {class: "legend faint"});
  /** @param {string} name @param {string} colour */
  const explain = (name, colour) => {
    const entry = add(legend, "span");
    addSwatch(entry, colour);
    entry.append(name);
  };
  const inUse = report.profiled ? "Cores in use" : "Threads at work";
  const series = [
    {name: "Jobs on lent cores", colour: "folded", values: jobs, tops: withJobs, filled: true},
    {name: inUse, colour: "bar", values: cores, tops: cores, filled: true},
    {name: "Claimed from the daemon", colour: "accent", values: claimed, tops: claimed, filled: false},
    {name: "Waiting for a core", colour: "openmp", values: waiting, tops: waiting, filled: false},
  ];
  for (const {name, colour, tops, filled} of series.filter(({values}) => greatest(values) > 0)) {
    const steps = tops.map((value, i) => `V${y(value)}H${x((i + 1) * step)}`).join("");
    add(svg, "path", {class: "level", d: `M${x(0)} ${y(0)}${steps}V${y(0)}`,
                      style: filled ? `fill: var(--${colour})` : `fill: none; stroke: var(--${colour})`});
    explain(name, colour);
  }
  markDecisions(svg, x);
  if (report.decisions.length) explain("Decisions: point at one", "slowed");
  addJobs(section);
}

/** @param {Element} figure @param {Region} region */
function drawCurve(figure, region) {
  const points = region.curve.filter(point => point.cores >= 1 && point.speedup > 0).sort((a, b) => a.cores - b.cores);
  if (!points.some(point => point.cores > 1)) {
    add(figure, "p", {class: "faint"}, "It was not tried on other numbers of cores.");
    return;
  }
  const cores = Math.max(region.full_cores || 0, points[points.length - 1].cores);
  const high = Math.max(cores, greatest(points.map(point => point.speedup)));
  const {svg, x, y} = addChart(figure, "Speedup against cores", [250, 130], [cores - 1, high],
    ticksTo(cores - 1, 6, 1), tick => String(tick + 1));
  add(svg, "line", {class: "ideal", x1: x(0), y1: y(1), x2: x(cores - 1), y2: y(cores)});
  add(svg, "polyline", {class: "curve", points: points.map(point => [x(point.cores - 1), y(point.speedup)]).join(" ")});
  for (const point of points) {
    const centre = {cx: x(point.cores - 1), cy: y(point.speedup)}, predicted = point.source === "predicted";
    if (point.cores === region.cores) add(svg, "circle", {class: "choice", r: 7, ...centre});
    add(add(svg, "circle", {class: predicted ? "point predicted" : "point", r: 3, ...centre}), "title", {},
      `${point.speedup.toFixed(2)} on ${formatCount(point.cores, "core")}, ${point.source}`);
  }
  const last = points[points.length - 1];
  add(svg, "text", {x: x(last.cores - 1), y: y(last.speedup) - 10}, last.speedup.toFixed(2));
}

/** @param {Element} parent @param {Region} region */
function addCurve(parent, region) {
  const figure = add(parent, "figure"), caption = add(figure, "figcaption");
  addLink(caption, placeName(region), () => showPath(region.path));
  add(caption, "div", {class: "faint"},
    [formatCount(region.calls, "call"), formatSeconds(region.seconds), region.cause].filter(Boolean).join(" · "));
  drawCurve(figure, region);
  if (region.reason) add(figure, "p", {class: "faint"}, `On ${choiceText(region)}`);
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
