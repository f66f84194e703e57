// The data of a page, and the functions that every page builds itself with. A page's scripts share one scope.
// Text enters the document only as text nodes and attribute values, so users' text is never parsed as HTML.
"use strict";

const pageData = JSON.parse(document.querySelectorAll("#page")[0].textContent || "");

/**
 * Appends an HTML or SVG element to the parent, and returns it.
 * @param {Element} parent @param {string} tag @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.textContent = text;
  return parent.appendChild(node);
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
function greatest(values) {
  return values.reduce((a, b) => Math.max(a, b), 0);
}
