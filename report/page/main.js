// Puts the page together.

/** @param {Element} parent @param {Table[]} tables */
function addMemory(parent, tables) {
  const section = addSection(parent, "memory", "Memory");
  for (const table of tables) {
    add(section, "h3", {}, table.title);
    const numeric = table.columns.map((_, i) => i < table.columns.length - table.texts);
    if (table.rows.length) addTable(section, table.columns, numeric, table.rows);
    for (const note of table.notes) add(section, "p", {class: "faint"}, note);
  }
}

/** @param {Element} main */
function drawPage(main) {
  addHeading(main);
  if (report.paths.length) {
    addOverview(main);
    addFindings(main);
    addExplorer(main);
    const roomy = report.processes.length > 8 || report.threads.length > 32;
    const holder = roomy ? main : add(main, "div", {class: "pair"});
    addHeatMap(holder);
    addTimeline(holder);
    addCurves(main);
    choose({});
  }
  if (report.memory.length) addMemory(main, report.memory);
}

drawPage(document.querySelectorAll("main")[0]);
