// The cores in use over time, with regul's decisions and the jobs that ran on lent cores.

const TIMELINE_FRAME = {width: 860, height: 170, left: 36, right: 838, top: 18, bottom: 150};

/**
 * Decisions that lie within a few pixels of each other share a mark.
 * @param {Chart} chart
 */
function markDecisions({svg, x}) {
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
  const chart = addChart(section, "Cores over time", TIMELINE_FRAME,
    linearAxis(0, seconds, tickStep(seconds, 8, 1e-9), formatSeconds), linearAxis(0, high, tickStep(high, 4, 1)));
  const inUse = report.profiled ? "Cores in use" : "Threads at work";
  /** @type {(Series & {name: string, values: number[], tops: number[]})[]} */
  const levels = [
    {name: "Jobs on lent cores", colour: "folded", style: "area", values: jobs, tops: withJobs},
    {name: inUse, colour: "bar", style: "area", values: cores, tops: cores},
    {name: "Claimed from the daemon", colour: "accent", style: "trace", values: claimed, tops: claimed},
    {name: "Waiting for a core", colour: "openmp", style: "trace", values: waiting, tops: waiting},
  ];
  const shown = levels.filter(({values}) => greatest(values) > 0);
  for (const series of shown) {
    const corners = series.tops.flatMap((value, i) => [[i * step, value], [(i + 1) * step, value]]);
    drawSeries(chart, series, [[0, 0], ...corners, [seconds, 0]]);
  }
  markDecisions(chart);
  const decisions = /** @type {const} */ ({name: "Decisions: point at one", colour: "slowed", style: "area"});
  addLegend(section, report.decisions.length ? [...shown, decisions] : shown).classList.add("faint");
  addJobs(section);
}
