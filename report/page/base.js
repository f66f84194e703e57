// The data of the report's page, and the helpers that its sections share.

/** @type {Report} */
const report = pageData;

/**
 * For each process, whether it is shown by its rank's number. Of a rank's processes that is the first.
 * The numbers have gaps if some ranks' files are missing.
 */
const standsForRank = report.processes.some(({mpi, rank}) => mpi || rank > 0)
  ? report.processes.map(({rank}, i) => i === 0 || rank !== report.processes[i - 1].rank)
  : report.processes.map(() => false);

/**
 * Clears the canvas, gives it that size in the page's pixels, and returns a pen for text in the page's font.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function penFor(canvas, width, height) {
  const scale = window.devicePixelRatio;
  Object.assign(canvas, {width: width * scale, height: height * scale});
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const pen = canvas.getContext("2d");
  if (!pen) return null;
  pen.scale(scale, scale);
  return Object.assign(pen, {font: `11px ${getComputedStyle(canvas).fontFamily}`, textBaseline: "middle"});
}

/** @param {Element} parent @param {string} id @param {string} title */
function addSection(parent, id, title) {
  const section = add(parent, "section", {id});
  add(section, "h2", {}, title);
  return section;
}

/** @param {Element} parent @param {string} text @param {() => void} action */
function addLink(parent, text, action) {
  add(parent, "button", {class: "link"}, text).addEventListener("click", action);
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

/** @param {number} value */
function threeDigits(value) {
  return value >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

/** @param {number} seconds */
function formatSeconds(seconds) {
  if (seconds === 0) return "0";
  const power = Math.max(0, Math.min(3, -Math.floor(Math.log10(seconds / 0.9995) / 3)));
  return `${threeDigits(seconds * 1000 ** power)} ${["s", "ms", "µs", "ns"][power]}`;
}

/** @param {number} value @param {string} unit */
function formatValue(value, unit) {
  if (unit === "seconds") return formatSeconds(value);
  const base = unit === "bytes" ? 1024 : 1000;
  const names = unit === "bytes" ? [" B", " KiB", " MiB", " GiB", " TiB"] : ["", " k", " M", " G", " T"];
  const power = Math.max(0, Math.min(4, Math.floor(Math.log(value) / Math.log(base))));
  return `${power ? threeDigits(value / base ** power) : Math.round(value)}${names[power]}`;
}

/** @param {number} share */
function formatPercent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} count @param {string} one @param {string} several */
function formatCount(count, one, several = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Place} place */
function sourceOf(place) {
  return place.file && place.line ? `${baseName(place.file)}:${place.line}` : "";
}

/** @param {Place} place */
function placeName(place) {
  return sourceOf(place) ? `${place.name} at ${sourceOf(place)}` : place.name;
}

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
  neighbours: "the short regions of its phase are faster together on these cores",
  gang: "it takes turns on all the cores with other programs",
  ranks: "it has its rank's part of the node, and what it can borrow",
  exempt: "exempt, or switched off",
};

/** @param {{cores: number | null, way: string | null, reason: string | null}} choice */
function choiceText({cores, way, reason}) {
  const why = REASONS[reason || ""] || reason;
  return `${formatCount(cores || 0, "core")}${way === "parallel" ? "" : ` (${way})`}: ${why}`;
}
