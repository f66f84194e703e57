// The heading, the efficiencies, the uses of the threads' time, and the findings.

/**
 * For each cause, the metric that its link selects, and the name of its colour. Any other cause, such as
 * "not known", selects all the time.
 * @type {Record<string, string[]>}
 */
const CAUSES = {
  "memory-bound": ["work", "slowed"],
  "oversubscribed": ["work", "slowed"],
  "uneven": ["imbalance", "openmp"],
  "contended": ["lock_wait", "openmp"],
  "too short": ["fork", "openmp"],
  "serial": ["idle", "idle"],
  "late sender": ["late_sender", "mpi_wait"],
  "late receiver": ["late_receiver", "mpi_wait"],
  "wait at barrier": ["wait_at_barrier", "mpi_wait"],
  "wait at NxN": ["wait_at_nxn", "mpi_wait"],
  "early reduce": ["early_reduce", "mpi_wait"],
  "late broadcast": ["late_broadcast", "mpi_wait"],
  "wrong order": ["wrong_order", "mpi_wait"],
  "early scan": ["early_scan", "mpi_wait"],
  "wait at fence": ["wait_at_fence", "mpi_wait"],
  "late post": ["late_post", "mpi_wait"],
  "early wait": ["early_wait", "mpi_wait"],
  "window lock": ["window_lock", "mpi_wait"],
  "delay": ["short_term_cost", "slowed"],
  "communication": ["mpi", "mpi"],
  "start and end": ["mpi", "mpi"],
};

/** @param {Element} parent */
function addHeading(parent) {
  const [program, ...rest] = report.command;
  const title = program === undefined ? report.source : [baseName(program), ...rest].join(" ");
  document.title = `${title} · regul report`;
  const header = add(parent, "header");
  add(header, "h1", {title}, title.length > 160 ? `${title.slice(0, 160)}…` : title);
  const ranks = report.processes.every(process => process.mpi);
  add(header, "p", {class: "faint"}, [
    "regul report",
    formatCount(report.threads.length, "thread"),
    formatCount(report.processes.length, ranks ? "rank" : "process", ranks ? "ranks" : "processes"),
    formatCount(new Set(report.processes.map(process => process.host)).size, "host"),
    [report.profiled && "profile", report.traced && "trace"].filter(Boolean).join(" and ") || "nothing recorded",
  ].join(" · "));
  if (report.partial)
    add(header, "p", {class: "note"}, "Partial: a process was killed, called exec or still runs, or lacks files.");
  if (report.core_per_thread < 1)
    add(header, "p", {class: "note"},
      `The ranks share CPUs, so the findings' core-seconds are scaled by ${report.core_per_thread.toFixed(2)}.`);
  for (const note of report.notes) add(header, "p", {class: "note"}, note);
}

/** @param {Element} parent */
function addOverview(parent) {
  const section = add(parent, "section", {id: "overview"});
  /** @param {string} figure @param {string} name @param {string} meaning */
  const addTile = (figure, name, meaning) => {
    const tile = add(section, "div", {class: "tile", title: meaning});
    add(tile, "b", {}, figure);
    add(tile, "span", {class: "faint"}, name);
  };
  addTile(formatSeconds(report.seconds), "run time", "From the first process's start to the last one's end");
  if (report.efficiency) {
    const {parallel, load_balance: balance, communication, mpi} = report.efficiency;
    addTile(formatPercent(parallel), "efficiency", "Load balance times communication");
    addTile(formatPercent(balance), "load balance", "The threads' mean work over the greatest");
    addTile(formatPercent(communication), "communication", "The greatest work over the run time");
    if (mpi) addTile(formatPercent(mpi.parallel), "of MPI alone", "The ranks' mean share of time outside MPI");
  }
  if (report.balance && report.balance.text) {
    const {lent_core_seconds: lent, borrowed_core_seconds: borrowed, saved_seconds: saved} = report.balance;
    addTile(formatSeconds(lent), "core time lent", "The cores of ranks that slept in MPI");
    addTile(formatSeconds(borrowed), "borrowed", "The part of that which busy ranks used");
    addTile(formatSeconds(saved), "saved at most", "If the regions scale perfectly on the borrowed cores");
  }
  const uses = add(section, "div", {class: "uses"});
  const stack = add(uses, "div", {class: "stack"});
  const shown = report.uses.map(use => ({...use, share: use.seconds / report.thread_seconds}))
    .filter(({share}) => share >= 0.005);
  for (const {key, title, seconds, share} of shown)
    add(stack, "span", {style: `flex: ${100 * share}; background: var(--${key})`,
                        title: `${title}: ${formatSeconds(seconds)}`});
  addLegend(uses,
    shown.map(use => ({name: `${use.title} ${formatPercent(use.share)}`, colour: use.key, style: "area"})));
}

/** @param {Element} parent */
function addFindings(parent) {
  const section = addSection(parent, "findings", "What to change");
  if (report.findings.length === 0) {
    add(section, "p", {}, "No place loses as much as 1% of the threads' time.");
    return;
  }
  const rows = addTable(section, ["Core time", "Cause", "Where", "Evidence and advice"], [true],
    report.findings.map(finding =>
      [formatSeconds(finding.core_seconds) + (finding.basis === "predicted" ? "*" : ""), "", "", finding.evidence]));
  report.findings.forEach((finding, i) => {
    const [, cause, where, why] = rows[i], [usual, colour] = CAUSES[finding.cause] || ["", "line"];
    const totals = report.paths[finding.path].totals;
    const key = finding.cause === "delay" && totals.long_term_cost > (totals[usual] || 0) ? "long_term_cost" : usual;
    cause.classList.add("cause");
    addSwatch(cause, colour);
    cause.append(finding.cause);
    const culprit = finding.cause === "delay" && finding.thread !== null ? system.threads[finding.thread] : null;
    addLink(where, placeName(finding), () => showPath(finding.path, key, culprit || system.all));
    if (culprit) add(where, "div", {}, `on ${culprit.hint}`);
    if (sliceCount)
      add(where, "button", {class: "jump"}, "Show on the timeline")
        .addEventListener("click", () => showOnTimeline(finding));
    add(why, "div", {class: "faint"}, finding.advice);
  });
  if (report.findings.some(finding => finding.basis === "predicted"))
    add(section, "p", {class: "faint"}, "* Predicted for the region on all its cores, without folding.");
}
