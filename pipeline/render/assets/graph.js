// Shows a trace as a table with one row per op or collapsed module, in execution order. Beside it, a dataflow graph
// assigns each result a lane until its last use.
const { nodes, formulas } = content.details;
const ROW_HEIGHT = 26, LANE_WIDTH = 12;
const isOp = ({ op }) => op !== "parameter" && op !== "input";
const isFloatingPoint = ({ type }) => !/^[iu]/.test(type);
const sumBy = (items, getValue) => items.reduce((sum, item) => sum + getValue(item), 0);
const expandedModules = new Set();
let pass = "forward";
let selectedNode;

function formatQuantity(value, unit = "") {
  if (value === 0) return "";
  const power = Math.floor(Math.log10(value * 1.0005) / 3);
  return `${formatNumber(value / 1000 ** power, 3)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`.trim();
}

// JSON has no NaN, so non-finite values are encoded as null.
const formatRms = (rms) => (rms === null ? "non-finite" : formatNumber(rms, 2));
const listAncestorModules = (module) =>
  module.split(".").filter(Boolean).map((_, i, parts) => parts.slice(0, i + 1).join("."));
// The last component of the module path; a numeric component keeps the preceding name, as in "stages.0".
const getDisplayName = (module) => module.match(/[^.]+(\.\d+)?$/)[0];

// A row is an op, a collapsed module, or the heading of an expanded module.
function buildVisibleRows() {
  const isInPass = (node) => pass === "forward" || node.hasGradient;
  const orderedNodes = pass === "forward" ? nodes : nodes.toReversed();
  const rows = [];
  let openRows = [];
  for (const node of orderedNodes.filter(isInPass)) {
    const ancestors = listAncestorModules(node.module);
    const collapsedDepth = ancestors.findIndex((module) => !expandedModules.has(module));
    const modules = collapsedDepth < 0 ? ancestors : ancestors.slice(0, collapsedDepth + 1);
    const commonDepth = openRows.findIndex(({ module }, depth) => module !== modules[depth]);
    if (commonDepth >= 0) openRows = openRows.slice(0, commonDepth);
    for (const module of modules.slice(openRows.length)) {
      openRows.push({ module, depth: openRows.length, members: [], isHeading: expandedModules.has(module) });
      rows.push(openRows.at(-1));
    }
    for (const row of openRows) row.members.push(node);
    if (collapsedDepth < 0 && node.op !== "parameter") rows.push({ node, depth: openRows.length, members: [node] });
  }
  return rows;
}

// Returns, for each row, the indices of the later rows that consume its result.
function findConsumers(rows) {
  const rowIndexByNode =
    new Map(rows.flatMap((row, index) => (row.isHeading ? [] : row.members.map((node) => [node, index]))));
  const consumers = rows.map(() => new Set());
  for (const [node, index] of rowIndexByNode) {
    for (const { from, gradient } of node.inputs) {
      const inputRowIndex = rowIndexByNode.get(nodes[from]);
      if (inputRowIndex === undefined || inputRowIndex === index || nodes[from].op === "parameter") continue;
      if (pass === "forward" || gradient) consumers[Math.min(index, inputRowIndex)].add(Math.max(index, inputRowIndex));
    }
  }
  return consumers;
}

function drawLanes(rows) {
  const svg = getElement("lanes");
  const consumers = findConsumers(rows);
  const laneEndRows = [];
  const lanes = rows.map((row, index) => {
    if (row.isHeading) return 0;
    const freeLane = laneEndRows.findIndex((endRow) => endRow <= index);
    const lane = freeLane < 0 ? laneEndRows.length : freeLane;
    laneEndRows[lane] = Math.max(index, ...consumers[index]);
    return lane;
  });
  // Lane 0 is adjacent to the table.
  const width = (laneEndRows.length + 1) * LANE_WIDTH;
  const x = (index) => width - (lanes[index] + 1) * LANE_WIDTH, y = (index) => (index + 1.5) * ROW_HEIGHT;
  const isSelected = (index) => selectedNode !== undefined && rows[index].node === selectedNode;
  svg.replaceChildren();
  svg.style.width = `${width}px`;
  svg.style.height = `${(rows.length + 1) * ROW_HEIGHT}px`;
  const edges = consumers.flatMap((consumerRows, from) =>
    [...consumerRows].map((to) => ({ from, to, isHighlighted: isSelected(from) || isSelected(to) })));
  for (const { from, to, isHighlighted } of edges.sort((a, b) => a.isHighlighted - b.isHighlighted)) {
    const d = `M${x(from)} ${y(from)}V${y(to) - ROW_HEIGHT / 2}Q${x(from)} ${y(to)} ${x(to)} ${y(to)}`;
    appendSvgElement(svg, "path", { d, class: isHighlighted ? "highlighted" : "" });
  }
  rows.forEach((row, index) => {
    if (!row.isHeading) appendSvgElement(svg, "circle", { cx: x(index), cy: y(index), r: row.node ? 3 : 4.5 });
  });
}

function createTableRow({ node, module, depth, members, isHeading }, maxMs) {
  const ops = members.filter(({ op }) => op !== "parameter");
  const result = (pass === "forward" ? ops.at(-1) : ops[0]) ?? members[0];
  const ms = sumBy(members, (member) => member[pass].ms);
  const name = createElement("button", { value: node?.name ?? module }, node?.op ?? getDisplayName(module));
  if (!node) name.setAttribute("aria-expanded", isHeading);
  const bar = createElement("i", { className: "bar", style: `width: ${isHeading ? 0 : (100 * ms) / maxMs}%` });
  const cells = [
    result.type,
    isFloatingPoint(result) ? formatRms(pass === "forward" ? result.rms : result.gradientRms) : "",
    formatQuantity(sumBy(members, ({ parameters }) => parameters)),
    formatQuantity(sumBy(members, ({ saved }) => saved), "B"),
    formatQuantity(sumBy(members, (member) => member[pass].flops), "FLOP"),
    ms > 0 ? ms.toFixed(2) : "",
    bar,
  ];
  const onclick = () => {
    if (node) selectedNode = node;
    else if (!expandedModules.delete(module)) expandedModules.add(module);
    renderGraph(name.value);
  };
  const className = isHeading ? "heading" : node && node === selectedNode ? "selected" : "";
  return createElement(
    "tr", { className, onclick }, createElement("th", { style: `padding-left: ${4 + 16 * depth}px` }, name),
    ...cells.map((cell) => createElement("td", {}, cell)));
}

function showNodeDetails(node) {
  const formula = formulas[node.op] ?? formulas[node.op.split("_")[0]];
  const formatKernelNames = (names) => [...new Set(names)].join(", ") || "none";
  const createTensorSummary = ({ type, rms, hasGradient, gradientRms }) => createElement(
    "div", {}, type, createElement("br", {}),
    `RMS ${formatRms(rms)}; ${hasGradient ? `gradient RMS ${formatRms(gradientRms)}` : "no gradient"}`);
  const inputs = node.inputs.map(({ from }) => {
    const input = nodes[from];
    const link = input.op === "parameter"
      ? createElement("code", {}, input.name)
      : createElement("button", { className: "link", onclick: () => navigateToNode(input) }, input.name);
    return createElement("li", {}, link, createTensorSummary(input));
  });
  getElement("node-details").replaceChildren(createElement("h2", {}, node.op), createElement("dl", {},
    createSummaryItem("Name", createElement("code", {}, node.name)),
    ...(formula ? [createSummaryItem("Forward", createElement("code", {}, formula.forward))] : []),
    ...(formula?.backward ? [createSummaryItem("Backward", createElement("code", {}, formula.backward))] : []),
    ...(node.attributes ? [createSummaryItem("Attributes", createElement("code", {}, node.attributes))] : []),
    ...(node.site ? [createSummaryItem("Call site", createElement("code", {}, node.site))] : []),
    createSummaryItem("Output", createTensorSummary(node)),
    createSummaryItem("Forward kernels", formatKernelNames(node.forward.kernels)),
    createSummaryItem("Backward kernels", formatKernelNames(node.backward.kernels)),
    ...(inputs.length > 0 ? [createSummaryItem("Inputs", createElement("ul", {}, ...inputs))] : [])));
}

function navigateToNode(node) {
  selectedNode = node;
  if (!node.hasGradient) pass = "forward";
  for (const module of listAncestorModules(node.module)) expandedModules.add(module);
  renderGraph(node.name);
}

function renderGraph(focusedName) {
  const rows = buildVisibleRows();
  const headings = ["", "Output", pass === "forward" ? "Output RMS" : "Gradient RMS", "Parameters", "Saved tensors",
    "FLOPs", "ms", ""];
  const maxMs = Math.max(...rows.map((row) => (row.isHeading ? 0 : sumBy(row.members, (node) => node[pass].ms))));
  document.body.className = pass;
  markSelected(getElement("passes"), pass);
  getElement("pass-description").textContent = pass === "forward"
    ? "Edges show data dependencies. Saved tensors stay in memory for the backward pass."
    : "Ops run in reverse order. Edges show gradient dependencies; gradients of the same tensor are accumulated.";
  document.querySelector("thead").replaceChildren(createElement("tr", {},
    ...headings.map((name) => createElement("th", {}, name))));
  document.querySelector("tbody").replaceChildren(...rows.map((row) => createTableRow(row, maxMs)));
  drawLanes(rows);
  if (selectedNode) showNodeDetails(selectedNode);
  [...document.querySelectorAll("tbody button")].find(({ value }) => value === focusedName)?.focus();
}

function formatPassCost(name) {
  const [flops, ms] = ["flops", "ms"].map((cost) => sumBy(nodes, (node) => node[name][cost]));
  return `${formatQuantity(flops, "FLOP")} in ${formatNumber(ms, 3)} ms`;
}

const hasBackwardPass = nodes.some(({ hasGradient }) => hasGradient);
getElement("summary").append(
  createSummaryItem("Ops", nodes.filter(isOp).length),
  createSummaryItem("Parameters", formatQuantity(sumBy(nodes, ({ parameters }) => parameters)) || 0),
  createSummaryItem("Forward", formatPassCost("forward")),
  ...(hasBackwardPass ? [createSummaryItem("Backward", formatPassCost("backward")),
    createSummaryItem("Saved tensors", formatQuantity(sumBy(nodes, ({ saved }) => saved), "B"))] : []));
getElement("passes").hidden = !hasBackwardPass;
for (const button of getElement("passes").children) {
  button.onclick = () => {
    pass = button.value;
    renderGraph();
  };
}
getElement("expand-all").onclick = () => {
  for (const { module } of nodes) listAncestorModules(module).forEach((ancestor) => expandedModules.add(ancestor));
  renderGraph();
};
getElement("collapse-all").onclick = () => {
  expandedModules.clear();
  renderGraph();
};
// Top-level modules that have submodules are initially expanded.
for (const { module } of nodes) {
  if (module.includes(".")) expandedModules.add(module.split(".")[0]);
}
renderGraph();
