// The table of the run's fill jobs.

/** @param {Job} job */
function outcomeOf({started, killed, status, signal}) {
  if (!started) return "never started";
  if (killed) return "killed at the end";
  if (signal) return `failed with signal ${signal}`;
  if (status) return `failed with status ${status}`;
  return status === 0 ? "succeeded" : "ended; its status is not known";
}

/** @param {Element} parent */
function addJobs(parent) {
  const rows = report.ranks.flatMap(({rank, jobs}) => (Array.isArray(jobs) ? jobs : []).map(job =>
    [String(job.command), String(rank), outcomeOf(job), formatSeconds(Number(job.core_seconds) || 0)]));
  if (rows.length === 0) return;
  const cells = addTable(add(parent, "div", {id: "jobs"}), ["Job", "Rank", "Outcome", "Core time"],
    [false, true, false, true], rows);
  cells.forEach(([, , outcome], i) => outcome.classList.toggle("failed", rows[i][2].startsWith("failed")));
}
