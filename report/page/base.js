// What every part of the page uses. The scripts share one scope. Text only ever enters the page as text nodes.
"use strict";

/** @type {Report} */
const report = JSON.parse(document.querySelectorAll("#report")[0].textContent || "");

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.textContent = text;
  return parent.appendChild(node);
}

/** @param {Element} parent @param {string} id @param {string} title */
function addSection(parent, id, title) {
  const section = add(parent, "section", {id});
  add(section, "h2", {}, title);
  return section;
}

/** @param {Element} parent @param {string} colour the name of a CSS variable */
function addSwatch(parent, colour) {
  add(parent, "span", {class: "swatch", style: `background: var(--${colour})`});
}

/** @param {Element} parent @param {string} text @param {() => void} action */
function addLink(parent, text, action) {
  add(parent, "button", {class: "link"}, text).addEventListener("click", action);
}

/**
 * Returns the cells of each row.
 * @param {Element} parent @param {string[]} columns @param {boolean[]} numeric @param {string[][]} rows
 */
function addTable(parent, columns, numeric, rows) {
  const table = add(add(parent, "div", {class: "scrolls"}), "table");
  /** @param {string} tag @param {string[]} texts */
  const addRow = (tag, texts) => {
    const row = add(table, "tr");
    return texts.map((text, i) => add(row, tag, numeric[i] ? {class: "number"} : {}, text));
  };
  addRow("th", columns);
  return rows.map(row => addRow("td", row));
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

/** @param {number[]} values */
function greatest(values) {
  return values.reduce((a, b) => Math.max(a, b), 0);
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
