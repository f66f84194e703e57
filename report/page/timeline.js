// The cores in use over time, with regul's decisions and the jobs on lent cores, above a lane for each process.

const LEAST_SLICES = 8; // in the closest view
const LEAST_DRAG = 5; // pixels; a shorter drag is a click

const sliceCount = timeline.cores.length;

// The first release, whose runs have neither serial code nor MPI here, wrote a claim even if there was no daemon.
const claimIsReal = [timeline.serial, timeline.mpi, timeline.jobs, timeline.waiting].some(greatest);

/** @type {(Series & {name: string, values: number[], tops: number[]})[]} */
const allLevels = [
  {name: "Jobs on lent cores", colour: "folded", style: "area", values: timeline.jobs,
   tops: timeline.cores.map((cores, i) => timeline.jobs[i] && cores + timeline.jobs[i])},
  {name: !report.profiled ? "Threads at work" : greatest(timeline.mpi) ? "Cores in use outside MPI" : "Cores in use",
   colour: "bar", style: "area", values: timeline.cores, tops: timeline.cores},
  {name: "Claimed from the daemon", colour: "accent", style: "trace", values: claimIsReal ? timeline.claimed : [],
   tops: timeline.claimed},
  {name: "Waiting for a core", colour: "openmp", style: "trace", values: timeline.waiting, tops: timeline.waiting},
];
const levels = allLevels.filter(({values}) => greatest(values) > 0);

/** @type {{view: Slices, focus: Focus | null, caption: string, redraw: () => void}} */
const shownTime = {view: {from: 0, to: sliceCount}, focus: null, caption: "", redraw() {}};

/**
 * Shows about these slices, as far as the run has them.
 * @param {number} from @param {number} to
 */
function zoomTo(from, to) {
  const length = Math.min(Math.max(Math.round(to - from), LEAST_SLICES), sliceCount);
  const first = Math.max(0, Math.min(Math.round((from + to - length) / 2), sliceCount - length));
  shownTime.view = {from: first, to: first + length};
  shownTime.redraw();
}

/** @param {number} factor by which the view gets longer @param {number} fixed the part of the view that stays put */
function zoomBy(factor, fixed = 0.5) {
  const {from, to} = shownTime.view, growth = (to - from) * (factor - 1);
  zoomTo(from - growth * fixed, to + growth * (1 - fixed));
}

/** @param {number} views */
function panBy(views) {
  const {from, to} = shownTime.view;
  zoomTo(from + views * (to - from), to + views * (to - from));
}

function showWholeRun() {
  Object.assign(shownTime, {focus: null, caption: ""});
  zoomTo(0, sliceCount);
}

/** @param {Finding} finding */
function showOnTimeline(finding) {
  const focus = focusOn(finding), {from, to} = focus || {from: 0, to: sliceCount}, margin = (to - from) / 10;
  Object.assign(shownTime, {focus, caption: focus ? `The lanes are in full colour ${focus.text}.`
    : `This run does not tell when ${placeName(finding)} ran.`});
  zoomTo(from - margin, to + margin);
  document.querySelectorAll("#timeline")[0].scrollIntoView({block: "nearest"});
  if (focus) document.querySelectorAll(".lanes")[0].scrollTop = focus.firstLane * laneHeight - LANES_HEIGHT / 2;
}

/**
 * A time with enough digits to tell it from one that is a step away.
 * @param {number} seconds @param {number} step
 */
function formatInstant(seconds, step) {
  const run = timeline.step * sliceCount;
  const [factor, unit] = run >= 0.5 ? [1, "s"] : run >= 5e-4 ? [1e3, "ms"] : [1e6, "µs"];
  return `${(seconds * factor).toFixed(Math.max(0, Math.ceil(-Math.log10(step * factor) - 1e-9)))} ${unit}`;
}

/**
 * Decisions that lie within a few pixels of each other share a mark.
 * @param {Chart} chart @param {Frame} frame
 */
function markDecisions({svg, x}, {left, right}) {
  /** @type {Map<number, Report["decisions"]>} */
  const groups = new Map();
  for (const decision of report.decisions) {
    const pixel = x(Math.max(decision.at - report.timeline.began, 0)), place = 4 * Math.round(pixel / 4);
    if (pixel < left - 1 || pixel > right + 1) continue;
    const group = groups.get(place) || [];
    groups.set(place, group);
    group.push(decision);
  }
  for (const [place, group] of groups) {
    const lines = group.slice(0, 8).map(decision =>
      `${standsForRank.includes(true) ? `rank ${decision.rank}: ` : ""}` +
      `${placeName(report.regions[decision.region])} on ${choiceText(decision)}`);
    if (group.length > lines.length) lines.push(`and ${group.length - lines.length} more`);
    const mark = add(svg, "path", {class: "decision", d: `M${place - 5} 2h10l-5 10z`});
    add(mark, "title", {}, lines.join("\n"));
    mark.addEventListener("click", () => showPath(report.regions[group[0].region].path));
  }
}

/** @param {Element} parent @param {Frame} frame */
function drawLevels(parent, frame) {
  const {from, to} = shownTime.view, low = from * timeline.step, high = to * timeline.step;
  const step = tickStep(high - low, (frame.right - frame.left) / 80, 1e-9);
  const times = linearAxis(Math.ceil(low / step - 1e-9) * step, high, step,
    time => formatInstant(Math.abs(time), step));
  const most = Math.max(1, Math.ceil(greatest(levels.map(({tops}) => greatest(tops))) - 0.01));
  const chart = addChart(parent, "Cores over time", frame, {...times, low}, linearAxis(0, most, tickStep(most, 4, 1)));
  for (const series of levels) {
    const corners = series.tops.slice(from, to).flatMap((value, i) =>
      [[(from + i) * timeline.step, value], [(from + i + 1) * timeline.step, value]]);
    drawSeries(chart, series, series.style === "area" ? [[low, 0], ...corners, [high, 0]] : corners);
  }
  markDecisions(chart, frame);
}

/**
 * The lines of the readout.
 * @param {number} slice @param {number} index of the lane under the pointer, or -1
 */
function describeSlice(slice, index) {
  const time = formatInstant((slice + 0.5) * timeline.step, timeline.step), lane = timeline.lanes[index];
  if (!lane) return [time, ...levels.map(({name, values}) => `${name}: ${Number(values[slice].toFixed(2))}`)];
  const parts = LANE_PARTS.filter(({share}) => share(lane, slice) >= 0.005);
  const paths = new Set(lane.spans.filter(([, from, to]) => from <= slice && slice < to).map(([path]) => path));
  return [`${report.processes[index].name} at ${time}`,
          ...parts.map(({name, share}) => `${name}: ${formatPercent(share(lane, slice))}`),
          `Cores in use: ${Number(lane.cores[slice].toFixed(2))}`,
          ...[...paths].slice(0, 3).map(path => placeName(report.paths[path]))];
}

/**
 * Adds the readout under the pointer, and zooming with the pointer.
 * @param {HTMLElement} plot @param {HTMLCanvasElement} canvas @param {Frame} frame
 */
function followPointer(plot, canvas, frame) {
  const band = /** @type {HTMLElement} */ (add(plot, "div", {class: "band", hidden: ""}));
  const readout = /** @type {HTMLElement} */ (add(plot, "div", {class: "readout", hidden: ""}));
  /** @type {number | null} */
  let pressedAt = null;
  /** @param {MouseEvent} event */
  const pixelOf = event =>
    Math.max(frame.left, Math.min(event.clientX - plot.getBoundingClientRect().left, frame.right));
  /** @param {number} pixel */
  const sliceAt = pixel => shownTime.view.from +
    (shownTime.view.to - shownTime.view.from) * (pixel - frame.left) / (frame.right - frame.left);
  /** @param {MouseEvent} event */
  const laneOf = event => event.target === canvas ? Math.floor(event.offsetY / laneHeight) : -1;
  /** @param {MouseEvent} event */
  const showReadout = event => {
    const pixel = pixelOf(event), start = pressedAt === null ? pixel : pressedAt;
    band.hidden = readout.hidden = false;
    Object.assign(band.style, {left: `${Math.min(pixel, start)}px`, width: `${Math.abs(pixel - start) + 1}px`});
    readout.textContent = "";
    for (const line of describeSlice(Math.min(Math.floor(sliceAt(pixel)), shownTime.view.to - 1), laneOf(event)))
      add(readout, "div", {}, line);
    const fitsRight = pixel + 14 + readout.offsetWidth <= frame.width;
    const fitsBelow = event.clientY + 14 + readout.offsetHeight <= window.innerHeight;
    readout.style.left = `${Math.max(0, fitsRight ? pixel + 14 : pixel - 14 - readout.offsetWidth)}px`;
    readout.style.top =
      `${event.clientY - plot.getBoundingClientRect().top + (fitsBelow ? 14 : -14 - readout.offsetHeight)}px`;
  };
  plot.addEventListener("pointermove", showReadout);
  plot.addEventListener("pointerleave", () => { band.hidden = readout.hidden = true; });
  plot.addEventListener("pointerdown", event => { pressedAt = event.button === 0 ? pixelOf(event) : null; });
  plot.addEventListener("pointercancel", () => { pressedAt = null; });
  window.addEventListener("pointerup", event => {
    if (pressedAt === null) return;
    const ends = [pressedAt, pixelOf(event)].sort((a, b) => a - b), process = system.processes[laneOf(event)];
    pressedAt = null;
    band.hidden = readout.hidden = true;
    if (ends[1] - ends[0] >= LEAST_DRAG) zoomTo(sliceAt(ends[0]), sliceAt(ends[1]));
    else if (process) choose({system: process === chosen.system ? system.all : process});
  });
  plot.addEventListener("wheel", event => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 0.8 : 1.25, (pixelOf(event) - frame.left) / (frame.right - frame.left));
    showReadout(event);
  }, {passive: false});
}

/** @param {Element} parent */
function addTimelineLegend(parent) {
  const parts = LANE_PARTS.filter(({share}) =>
    timeline.lanes.some(lane => lane.cores.some((_, slice) => share(lane, slice) > 0)));
  const marks = report.decisions.length ? [{name: "Decisions: point at one", colour: "slowed"}] : [];
  const areas = [...marks, ...parts].map(({name, colour}) => ({name, colour, style: /** @type {const} */ ("area")}));
  addLegend(parent, [...levels, ...areas]).classList.add("faint");
}

/** @param {Element} parent */
function addTimeline(parent) {
  const section = addSection(parent, "timeline", "Timeline");
  if (sliceCount === 0) {
    add(section, "p", {}, "The run has no timeline.");
    addJobs(section);
    return;
  }
  const controls = add(section, "div", {class: "controls"}), caption = add(section, "p", {class: "faint caption"});
  const actions = {"Zoom in": () => zoomBy(0.5), "Zoom out": () => zoomBy(2), "Earlier": () => panBy(-0.5),
                   "Later": () => panBy(0.5), "Whole run": showWholeRun};
  for (const [name, action] of Object.entries(actions))
    add(controls, "button", {}, name).addEventListener("click", action);
  const range = add(controls, "span", {"class": "faint range", "aria-live": "polite"});
  const plot = /** @type {HTMLElement} */ (add(section, "div", {class: "plot"})), chart = add(plot, "div");
  const canvas = /** @type {HTMLCanvasElement} */ (add(add(plot, "div", {class: "lanes"}), "canvas",
    {"role": "img", "aria-label": "Each process's work and time in MPI"}));
  const frame = {width: 0, height: 130, left: 70, right: 0, top: 18, bottom: 108};
  shownTime.redraw = () => {
    const {view, focus} = shownTime;
    frame.width = Math.max(plot.clientWidth, 200);
    frame.right = frame.width - 28;
    range.textContent =
      [view.from, view.to].map(slice => formatInstant(slice * timeline.step, timeline.step)).join(" to ");
    caption.textContent = shownTime.caption || "Point for the figures, and drag to zoom.";
    chart.textContent = "";
    drawLevels(chart, frame);
    drawLanes(canvas, frame, view, focus);
  };
  followPointer(plot, canvas, frame);
  addTimelineLegend(section);
  addJobs(section);
  window.addEventListener("resize", shownTime.redraw);
  watchers.push(shownTime.redraw);
}
