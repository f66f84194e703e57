// The three linked panes. Each shows its figures for what is chosen in the other two.

const FIRST_PROCESSES = 4; // with more processes than this, their rows start collapsed

/**
 * @template {object} T
 * @param {Item | null} parent @param {string} label @param {T} more
 * @returns {Item & T}
 */
function makeItem(parent, label, more, hint = label) {
  const item = Object.assign({label, hint, parent, children: [], open: true}, more);
  if (parent) parent.children.push(item);
  return item;
}

/** @returns {MetricItem[]} */
function makeMetrics() {
  const present = report.metrics.filter(metric => metric.total);
  const all = makeItem(null, "All threads' time",
    {keys: present.filter(metric => metric.use).map(metric => metric.key), unit: "seconds", colour: ""});
  return [all, ...present.map(({key, title, unit, meaning, use}) =>
    makeItem(use ? all : null, title, {keys: [key], unit, colour: use || ""}, meaning))];
}

function makePaths() {
  /** @type {PathItem[]} */
  const items = [];
  report.paths.forEach((path, index) => {
    const kind = ["region", "phase"].includes(path.kind) ? path.kind : "";
    const detail = [kind, sourceOf(path)].filter(Boolean).join(" ");
    const hint = `${path.name} ${path.line ? `${path.file}:${path.line}` : path.file}`;
    const item = makeItem(path.parent === null ? null : items[path.parent], path.name, {index, detail}, hint);
    item.open = path.parent === null || (report.paths.length <= 40 && path.kind !== "region");
    items.push(item);
  });
  return items;
}

function makeSystem() {
  /** @param {Item | null} parent @param {string} label @returns {SystemItem} */
  const make = (parent, label) => makeItem(parent, label, {threads: /** @type {number[]} */ ([])});
  const all = make(null, "Everything");
  /** @type {Map<string, SystemItem>} */
  const hosts = new Map();
  const processes = report.processes.map(({name, host}) => {
    const parent = hosts.get(host) || make(all, host || "host");
    hosts.set(host, parent);
    return Object.assign(make(parent, name), {open: report.processes.length <= FIRST_PROCESSES});
  });
  const threads = report.threads.map(({process, number}, index) => {
    const item = make(processes[process], `thread ${number}`);
    item.hint = `${processes[process].label}, ${item.label}`;
    for (let above = item; above; above = /** @type {SystemItem} */ (above.parent)) above.threads.push(index);
    return item;
  });
  for (const host of hosts.values()) host.open = hosts.size <= FIRST_PROCESSES;
  return {all, processes, threads};
}

const metricItems = makeMetrics(), pathItems = makePaths(), system = makeSystem();
const chosen = {metric: metricItems[0], path: pathItems[0], system: system.all};

/**
 * The functions to call when the chosen metric, path or thread changes.
 * @type {(() => void)[]}
 */
const watchers = [];

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  Object.assign(chosen, change);
  for (const item of Object.values(change))
    for (let above = item.parent; above; above = above.parent) above.open = true;
  for (const watcher of watchers) watcher();
}

/**
 * Chooses a path. It also chooses the metric with that key, if the path has a value for it.
 * @param {number} index
 */
function showPath(index, key = "", where = system.all) {
  const metric = metricItems.slice(1).find(item => item.keys[0] === key);
  const has = metric && pathsFor(metric, index).some(path => path.totals[key]);
  choose({path: pathItems[index], metric: metric && has ? metric : metricItems[0], system: where});
  document.querySelectorAll(".panes")[0].scrollIntoView({block: "nearest"});
}

/**
 * Whether a path's figure includes its children. Only visits do not.
 * @param {MetricItem} metric
 */
function isInclusive(metric) {
  return metric.keys[0] !== "visits";
}

/** @param {MetricItem} metric @param {number} top */
function pathsFor(metric, top) {
  const within = new Set([top]);
  return report.paths.filter(({parent}, index) =>
    index === top || (isInclusive(metric) && parent !== null && within.has(parent) && within.add(index)));
}

/**
 * A path's figure without its children, summed over the chosen threads.
 * @param {Path} path @param {MetricItem} metric
 */
function ownValue(path, metric) {
  return sum(metric.keys.filter(key => key in path.totals).map(key =>
    chosen.system === system.all ? path.totals[key] : sum(chosen.system.threads.map(i => path.values[key][i]))));
}

function valuesByPath() {
  const values = report.paths.map(path => ownValue(path, chosen.metric));
  for (let index = values.length - 1; index > 0 && isInclusive(chosen.metric); index--) {
    const parent = report.paths[index].parent;
    if (parent !== null) values[parent] += values[index];
  }
  return values;
}

function valuesByThread() {
  const values = report.threads.map(() => 0);
  for (const path of pathsFor(chosen.metric, chosen.path.index))
    for (const key of chosen.metric.keys)
      (path.values[key] || []).forEach((value, thread) => { values[thread] += value; });
  return values;
}

/**
 * @template {Item} T
 * @typedef {object} View
 * @property {T[]} roots
 * @property {T} current
 * @property {(item: T) => number} value
 * @property {(item: T) => number} whole the value that fills its bar
 * @property {(item: T) => string} unit
 * @property {(item: T) => void} pick
 * @property {(label: Element, item: T) => void} [decorate]
 * @property {boolean} [sorted]
 */

/**
 * @template {Item} T
 * @param {Element} tree @param {View<T>} view @param {T} item @param {number} depth @param {() => void} redraw
 */
function addTreeRow(tree, view, item, depth, redraw) {
  const current = item === view.current, value = view.value(item);
  const row = add(tree, "div", {class: current ? "row chosen" : "row", style: `padding-left: ${12 * depth}px`});
  if (item.children.length) {
    add(row, "button", {"class": "toggle", "aria-expanded": String(item.open), "aria-label": item.label},
      item.open ? "▾" : "▸").addEventListener("click", () => {
      item.open = !item.open;
      redraw();
    });
  } else {
    add(row, "span", {class: "toggle"});
  }
  const pick = add(row, "button", {"class": "pick", "title": item.hint, "aria-pressed": String(current)});
  pick.addEventListener("click", () => view.pick(item));
  const label = add(pick, "span", {class: value ? "label" : "label faint"});
  if (view.decorate) view.decorate(label, item);
  else label.append(item.label);
  add(add(pick, "span", {class: "meter"}), "span", {style: `width: ${100 * (value / view.whole(item) || 0)}%`});
  add(pick, "span", {class: "number"}, formatValue(value, view.unit(item)));
}

/**
 * Another metric sorts the rows anew, which may move the chosen one out of sight.
 * @param {Element} tree
 */
function revealChosenRow(tree) {
  const row = tree.querySelector(".chosen");
  if (!row) return;
  const offset = row.getBoundingClientRect().top - tree.getBoundingClientRect().top;
  if (offset < 0 || offset + row.clientHeight > tree.clientHeight) tree.scrollTop += offset - tree.clientHeight / 2;
}

/**
 * @template {Item} T
 * @param {Element} parent @param {string} id @param {string} title @param {() => View<T>} makeView
 */
function addPane(parent, id, title, makeView) {
  const tree = add(addSection(parent, id, title), "div", {class: "tree"});
  const redraw = () => {
    const view = makeView(), scrolled = tree.scrollTop;
    const focused = Array.from(tree.querySelectorAll("button")).findIndex(one => one === document.activeElement);
    /** @param {Item[]} items @param {number} depth */
    const stacked = (items, depth) => {
      const list = /** @type {T[]} */ (items.slice());
      if (view.sorted) list.sort((a, b) => view.value(b) - view.value(a));
      return list.reverse().map(item => ({item, depth}));
    };
    tree.textContent = "";
    for (let stack = stacked(view.roots, 0), next; (next = stack.pop());) {
      addTreeRow(tree, view, next.item, next.depth, redraw);
      if (next.item.open) stack = stack.concat(stacked(next.item.children, next.depth + 1));
    }
    tree.scrollTop = scrolled;
    if (focused >= 0) tree.querySelectorAll("button")[focused].focus({preventScroll: true});
  };
  watchers.push(() => {
    redraw();
    revealChosenRow(tree);
  });
}

/** @returns {View<MetricItem>} */
function metricView() {
  const values = new Map(metricItems.map(metric =>
    [metric, sum(pathsFor(metric, chosen.path.index).map(path => ownValue(path, metric)))]));
  /** @param {MetricItem} item */
  const value = item => values.get(item) || 0;
  return {
    roots: metricItems.filter(item => !item.parent),
    current: chosen.metric,
    value,
    whole: item => item.unit === "seconds" ? value(metricItems[0]) : Infinity,
    unit: item => item.unit,
    pick: metric => choose({metric}),
    decorate(label, item) {
      if (item.colour) addSwatch(label, item.colour);
      label.append(item.label);
    },
  };
}

/** @returns {View<PathItem>} */
function pathView() {
  const values = valuesByPath(), most = greatest(values);
  return {
    roots: pathItems.filter(item => !item.parent),
    current: chosen.path,
    value: item => values[item.index],
    whole: () => most,
    unit: () => chosen.metric.unit,
    pick: path => choose({path}),
    decorate(label, item) {
      label.append(item.label);
      add(label, "span", {class: "faint"}, item.detail && ` ${item.detail}`);
    },
    sorted: true,
  };
}

/** @returns {View<SystemItem>} */
function systemView() {
  const values = valuesByThread(), most = greatest(values);
  return {
    roots: [system.all],
    current: chosen.system,
    value: item => sum(item.threads.map(thread => values[thread])),
    whole: item => most * item.threads.length,
    unit: () => chosen.metric.unit,
    pick: item => choose({system: item}),
  };
}

/** @param {Element} parent */
function addExplorer(parent) {
  const panes = add(parent, "div", {class: "panes"});
  addPane(panes, "metrics", "Metric", metricView);
  addPane(panes, "paths", "Call tree", pathView);
  addPane(panes, "system", "System", systemView);
}
