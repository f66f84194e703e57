// The timeline's lanes. Each shows how one process divided its time between work and MPI.

const LANES_HEIGHT = 400; // the pixels that all lanes share, as long as each keeps two
const LEAST_STACKED = 8; // a lower lane mixes its colours instead of stacking them

const timeline = report.timeline.detail;
const laneHeight = Math.max(2, Math.min(24, Math.floor(LANES_HEIGHT / timeline.lanes.length)));

/**
 * What a lane shows. Without parallel regions, serial code is all the work there is.
 * @type {{name: string, colour: string, share: (lane: Lane, slice: number) => number}[]}
 */
const LANE_PARTS = [
  {name: "Work", colour: "work", share: (lane, slice) => workShare(lane, slice) - serialShare(lane, slice)},
  {name: "Serial code", colour: "idle", share: serialShare},
  {name: report.profiled ? "In MPI" : "In MPI, or waiting", colour: "lane_mpi", share: waitShare},
];

/** @param {Lane} lane @param {number} slice */
function workShare(lane, slice) {
  return Math.min(lane.cores[slice], 1 - lane.mpi[slice]);
}

/**
 * A trace from another tool tells only when threads worked.
 * @param {Lane} lane @param {number} slice
 */
function waitShare(lane, slice) {
  return report.profiled ? lane.mpi[slice] : 1 - workShare(lane, slice);
}

/** @param {Lane} lane @param {number} slice */
function serialShare(lane, slice) {
  return report.regions.length ? Math.min(lane.serial[slice], workShare(lane, slice)) : 0;
}

/** @param {number} index */
function laneName(index) {
  const {name, rank} = report.processes[index];
  return standsForRank[index] ? `rank ${rank}` : name.replace(/^process (\d+).*/, "pid $1");
}

/**
 * @param {CanvasRenderingContext2D} pen @param {number} index
 * @param {{from: number, to: number, left: number, width: number}[]} columns
 * @param {string[]} colours @param {Focus | null} focus
 */
function drawLane(pen, index, columns, colours, focus) {
  const lane = timeline.lanes[index], stacked = laneHeight >= LEAST_STACKED;
  const top = index * laneHeight, height = stacked ? laneHeight - 2 : laneHeight;
  for (const {from, to, left, width} of columns) {
    const strength = !focus || focus.marks[index].slice(from, to).includes(true) ? 1 : 0.22;
    let below = 0;
    LANE_PARTS.forEach(({share}, part) => {
      let mean = 0;
      for (let slice = from; slice < to; slice++) mean += share(lane, slice) / (to - from);
      if (mean <= 0) return;
      below += mean;
      pen.fillStyle = colours[part];
      pen.globalAlpha = stacked ? strength : strength * mean / below;
      pen.fillRect(left, stacked ? top + height * (1 - below) : top, width, stacked ? height * mean : height);
    });
  }
  pen.globalAlpha = 1;
}

/**
 * Draws the slices of the view between the frame's left and right edges.
 * @param {HTMLCanvasElement} canvas @param {Frame} frame @param {Slices} view @param {Focus | null} focus
 */
function drawLanes(canvas, {width, left, right}, view, focus) {
  const pen = penFor(canvas, width, timeline.lanes.length * laneHeight);
  if (!pen) return;
  const style = getComputedStyle(canvas), slices = view.to - view.from, count = Math.min(slices, right - left);
  const colours = LANE_PARTS.map(({colour}) => style.getPropertyValue(`--${colour}`));
  /** @param {number} column */
  const edge = column => Math.round(left + (right - left) * column / count);
  const columns = Array.from({length: count}, (_, i) => ({
    from: view.from + Math.floor(i * slices / count), to: view.from + Math.floor((i + 1) * slices / count),
    left: edge(i), width: edge(i + 1) - edge(i)}));
  const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(14 / laneHeight)));
  pen.textAlign = "right";
  timeline.lanes.forEach((_, index) => {
    drawLane(pen, index, columns, colours, focus);
    const middle = Math.max((index + 0.5) * laneHeight, 6);
    pen.fillStyle = style.getPropertyValue("--faint");
    if (index % labelEvery === 0 && middle + 6 <= timeline.lanes.length * laneHeight)
      pen.fillText(laneName(index), left - 6, middle, left - 8);
    pen.fillStyle = style.getPropertyValue("--accent");
    if (chosen.system === system.processes[index] || chosen.system.parent === system.processes[index])
      pen.fillRect(right + 2, index * laneHeight, 5, Math.max(laneHeight - 2, 3));
  });
}
