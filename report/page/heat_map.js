// The chosen metric and path on each thread or rank. A three-dimensional grid is drawn plane by plane.

const BAND = 64; // ranks or threads in a row
const AXIS = 22; // pixels for the numbers of rows and columns
const HEAT = [[255, 246, 224], [247, 178, 84], [208, 74, 42], [110, 16, 48]];

/** @param {number} share */
function heatColour(share) {
  const place = share * (HEAT.length - 1), low = Math.min(Math.floor(place), HEAT.length - 2);
  return `rgb(${HEAT[low].map((from, i) => Math.round(from + (HEAT[low + 1][i] - from) * (place - low)))})`;
}

/**
 * @param {(Cell & {z: number})[]} cells
 * @param {(z: number) => {caption: string, first: number}} describe
 * @returns {Plane[]}
 */
function byPlane(cells, describe) {
  /** @type {Plane[]} */
  const planes = [];
  for (const cell of cells) (planes[cell.z] = planes[cell.z] || {...describe(cell.z), cells: []}).cells.push(cell);
  return planes.filter(Boolean);
}

/** The threads of a run's only process are laid out as ranks would be. */
function hasOneProcess() {
  return report.processes.length === 1 && report.processes[0].rank === 0;
}

/**
 * @param {Cell[]} cells whose x may exceed a band @param {string} caption
 */
function inBands(cells, caption) {
  const planes = byPlane(cells.map(cell => ({...cell, x: cell.x % BAND, z: Math.floor(cell.x / BAND)})),
    z => ({caption: "", first: z * BAND}));
  return planes.map((plane, i) => i ? plane : {...plane, caption});
}

function ranksByThreads() {
  if (hasOneProcess()) return inBands(system.threads.map((item, x) => ({x, y: 0, item})), "Threads across");
  let others = 0;
  const columns = report.processes.map(({rank}, i) => standsForRank[i] ? rank : others++);
  /** @param {boolean} ranks */
  const cellsOf = ranks => report.threads.flatMap(({process, number}, i) =>
    standsForRank[process] === ranks ? [{x: columns[process], y: number, item: system.threads[i]}] : []);
  return [...inBands(cellsOf(true), "Ranks across, threads down"),
          ...inBands(cellsOf(false), `${standsForRank[0] ? "Other processes" : "Processes"} across, threads down`)];
}

/** @param {(number[] | null)[]} places @param {SystemItem[]} items @param {number[]} sizes */
function onGrid(places, items, sizes) {
  const cells = places.flatMap((place, i) => place ? [{x: place[0], y: place[1], z: place[2], item: items[i]}] : []);
  return byPlane(cells, z => ({caption: sizes[2] > 1 ? `z = ${z}` : "x across, y down", first: 0}));
}

/**
 * Lays the items out on the grid that the user typed. Returns a message if that is invalid or too small.
 * @param {string} text
 */
function onUserGrid(text) {
  const byRank = !hasOneProcess() && standsForRank[0];
  const items = hasOneProcess() ? system.threads : system.processes.filter((_, i) => !byRank || standsForRank[i]);
  const numbers = byRank ? report.processes.filter((_, i) => standsForRank[i]).map(({rank}) => rank)
    : items.map((_, i) => i);
  const given = text.trim().split(/\s*[x×*, ]\s*/i).map(Number), [x, y, z] = [...given, 1, 1];
  if (given.length > 3 || !given.every(size => Number.isInteger(size) && size > 0))
    return "Give up to three sizes, such as 8x8x4.";
  if (x * y * z <= greatest(numbers)) return `That grid has fewer than ${greatest(numbers) + 1} places.`;
  return onGrid(numbers.map(i => [Math.floor(i / (y * z)), Math.floor(i / z) % y, i % z]), items, [x, y, z]);
}

/**
 * @param {Element} parent @param {Plane} plane @param {number} room in pixels
 * @param {(item: SystemItem) => number} valueOf @param {number} most
 */
function drawPlane(parent, plane, room, valueOf, most) {
  const columns = greatest(plane.cells.map(cell => cell.x)) + 1, rows = greatest(plane.cells.map(cell => cell.y)) + 1;
  const width = Math.max(3, Math.min(110, Math.floor((room - AXIS) / columns)));
  const height = Math.max(3, Math.min(width, 44, Math.floor(400 / rows))), gap = Math.min(width, height) > 6 ? 1 : 0;
  const figure = add(parent, "figure");
  add(figure, "figcaption", {class: "faint"}, plane.caption);
  const canvas = /** @type {HTMLCanvasElement} */ (add(figure, "canvas",
    {"role": "img", "aria-label": "A heat map of the figures in the system pane"}));
  const pen = penFor(canvas, AXIS + columns * width, AXIS + rows * height), style = getComputedStyle(figure);
  if (!pen) return;
  Object.assign(pen, {textAlign: "center", lineWidth: 2, fillStyle: style.getPropertyValue("--faint"),
                      strokeStyle: style.getPropertyValue("--accent")});
  for (let x = 0; x < columns; x += 2 ** Math.max(0, Math.ceil(Math.log2(30 / width))))
    if ((columns - x - 0.5) * width >= pen.measureText(String(plane.first + x)).width / 2)
      pen.fillText(String(plane.first + x), AXIS + (x + 0.5) * width, AXIS / 2);
  for (let y = 0; y < rows; y += 2 ** Math.max(0, Math.ceil(Math.log2(14 / height))))
    pen.fillText(String(y), AXIS / 2, AXIS + (y + 0.5) * height);
  for (const {x, y, item} of plane.cells) {
    const share = valueOf(item) / most || 0, left = AXIS + x * width, top = AXIS + y * height;
    pen.fillStyle = heatColour(share);
    pen.fillRect(left, top, width - gap, height - gap);
    if (item === chosen.system) pen.strokeRect(left + 1, top + 1, width - gap - 2, height - gap - 2);
    pen.fillStyle = share > 0.55 ? "#fff" : "#222";
    if (width >= 56 && height >= 16)
      pen.fillText(formatValue(valueOf(item), chosen.metric.unit), left + width / 2, top + height / 2);
  }
  /** @param {MouseEvent} event */
  const cellAt = event => plane.cells.find(cell =>
    cell.x === Math.floor((event.offsetX - AXIS) / width) && cell.y === Math.floor((event.offsetY - AXIS) / height));
  canvas.addEventListener("mousemove", event => {
    const cell = cellAt(event);
    canvas.title = cell ? `${cell.item.hint}: ${formatValue(valueOf(cell.item), chosen.metric.unit)}` : "";
  });
  canvas.addEventListener("click", event => {
    const cell = cellAt(event);
    if (cell) choose({system: cell.item === chosen.system ? system.all : cell.item});
  });
}

/** @param {Element} parent @param {Plane[]} planes */
function drawPlanes(parent, planes) {
  const values = valuesByThread();
  /** @param {SystemItem} item */
  const valueOf = item => sum(item.threads.map(thread => values[thread]));
  const most = greatest(planes.flatMap(plane => plane.cells.map(cell => valueOf(cell.item))));
  add(parent, "p", {}, `${chosen.metric.label} in ${chosen.path.label}`);
  const holder = add(parent, "div", {class: "planes"});
  const banded = planes.some(plane => plane.first);
  const perRow = banded ? 1 : Math.min(planes.length, Math.max(1, Math.floor(holder.clientWidth / 200)));
  for (const plane of planes) drawPlane(holder, plane, (holder.clientWidth - 16) / perRow - 14, valueOf, most);
  const legend = add(parent, "p", {class: "faint"}, "0");
  add(legend, "span", {class: "ramp",
                       style: `background: linear-gradient(to right, ${HEAT.map(rgb => `rgb(${rgb})`)})`});
  legend.append(formatValue(most, chosen.metric.unit));
}

/** @param {Element} parent */
function addHeatMap(parent) {
  const section = addSection(parent, "heat-map", "Heat map"), controls = add(section, "div", {class: "controls"});
  const layout = /** @type {HTMLSelectElement} */ (add(controls, "select", {"aria-label": "Layout"}));
  const sizes = /** @type {HTMLInputElement} */ (
    add(controls, "input", {"aria-label": "Grid", "placeholder": "X × Y × Z"}));
  const drawing = add(section, "div"), grid = report.grid;
  add(layout, "option", {value: "threads"}, "Ranks by threads");
  if (grid && grid.source === "cartesian")
    add(layout, "option", {value: "cartesian"}, `Cartesian ${grid.sizes.join("×")}`);
  add(layout, "option", {value: "user"}, "Your grid");
  if (grid && grid.source === "user") sizes.value = grid.sizes.join("x");
  layout.value = grid ? grid.source : "threads";
  const redraw = () => {
    sizes.hidden = layout.value !== "user";
    const planes = layout.value === "user" ? onUserGrid(sizes.value)
      : layout.value === "threads" || !grid ? ranksByThreads()
        : onGrid(report.processes.map(process => process.coordinates), system.processes, grid.sizes);
    const scrolled = Array.from(drawing.querySelectorAll(".planes"), holder => holder.scrollTop);
    drawing.textContent = "";
    if (typeof planes === "string") add(drawing, "p", {}, planes);
    else drawPlanes(drawing, planes);
    for (const holder of drawing.querySelectorAll(".planes")) holder.scrollTop = scrolled[0] || 0;
  };
  controls.addEventListener("input", redraw);
  window.addEventListener("resize", redraw);
  watchers.push(redraw);
}
