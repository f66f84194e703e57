// Finds where on the timeline a finding lies.

/**
 * The paths whose spans tell when a path ran: its own, those below it, and those above it.
 * @param {number} index
 */
function spannedPaths(index) {
  const paths = new Set([index]);
  report.paths.forEach(({parent}, i) => parent !== null && paths.has(parent) && paths.add(i));
  if (report.paths[index].kind === "mpi") return paths;
  for (let above = report.paths[index].parent; above !== null; above = report.paths[above].parent) paths.add(above);
  return new Set([...paths].filter(i => report.paths[i].kind === "region"));
}

/** @param {Set<number>} paths */
function marksOfSpans(paths) {
  return timeline.lanes.map(lane => {
    const marks = lane.cores.map(() => false);
    for (const [path, from, to] of lane.spans) if (paths.has(path)) marks.fill(true, from, to);
    return marks;
  });
}

/**
 * Marks the slices whose weight is at least half of the greatest.
 * @param {(lane: Lane, slice: number, index: number) => number} weigh
 */
function marksOfPeaks(weigh) {
  const weights = timeline.lanes.map((lane, index) => lane.cores.map((_, slice) => weigh(lane, slice, index)));
  const most = greatest(weights.map(greatest));
  return weights.map(row => row.map(weight => weight > 0 && weight >= most / 2));
}

/**
 * Ranks also wait for each other while MPI starts and ends, which is no rank's delay.
 * @param {number} process @param {boolean[]} within the slices that count
 */
function marksOfDelay(process, within) {
  const once = marksOfSpans(new Set(report.paths.flatMap(({name}, i) => /^MPI_Init/.test(name) ? [i] : [])));
  return marksOfPeaks((lane, slice, index) => index !== process || !within[slice] ? 0 : workShare(lane, slice) *
    sum(timeline.lanes.map((other, i) => i === process || once[i][slice] ? 0 : waitShare(other, slice))));
}

/**
 * The ways to place a finding, the most exact first. A trace from another tool has no spans.
 * @param {Finding} finding
 * @returns {{text: string, find: () => boolean[][]}[]}
 */
function waysToPlace(finding) {
  const process = finding.thread === null ? null : report.threads[finding.thread].process;
  const ran = {text: `while ${placeName(finding)} was being called`,
               find: () => marksOfSpans(spannedPaths(finding.path))};
  if (finding.cause === "serial")
    return [{text: "while serial code ran", find: () => marksOfPeaks((lane, slice) => lane.serial[slice])}];
  if (finding.cause === "delay" && process !== null) {
    const waited = `while ${laneName(process)} worked and others waited`;
    return [{text: `${waited}, and ${placeName(finding)} was being called`,
             find: () => marksOfDelay(process, ran.find()[process])},
            {text: waited, find: () => marksOfDelay(process, timeline.cores.map(() => true))}, ran];
  }
  if (finding.kind !== "mpi") return [ran];
  return [ran, {text: "while ranks waited most, in calls of any kind", find: () => marksOfPeaks(waitShare)}];
}

/**
 * Returns null if the run does not tell when the finding arose.
 * @param {Finding} finding
 * @returns {Focus | null}
 */
function focusOn(finding) {
  for (const {text, find} of waysToPlace(finding)) {
    const marks = find(), marked = marks.filter(row => row.includes(true));
    if (marked.length === 0) continue;
    return {text, marks, firstLane: marks.indexOf(marked[0]),
            from: marked.reduce((least, row) => Math.min(least, row.indexOf(true)), Infinity),
            to: greatest(marked.map(row => row.lastIndexOf(true))) + 1};
  }
  return null;
}
