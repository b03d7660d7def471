// Helpers shared by all pages. Text is inserted only as text nodes, so a file name is never parsed as markup.
const getElement = (id) => document.getElementById(id);
const formatCssColor = (rgb) => `rgb(${rgb.join(" ")})`;

function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function appendSvgElement(parent, tag, attributes, text = "") {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function formatNumber(value, digits = 4) {
  const roundedValue = Number(value.toPrecision(digits));
  const isExtreme = roundedValue !== 0 && (Math.abs(roundedValue) < 1e-3 || Math.abs(roundedValue) >= 1e5);
  return isExtreme ? roundedValue.toExponential() : `${roundedValue}`;
}

function decodeBase64(base64) {
  const characters = atob(base64);
  return new Uint8Array(characters.length).map((_, i) => characters.charCodeAt(i));
}

function markSelected(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === `${value}`);
}

const createSummaryItem = (name, ...value) =>
  createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, ...value));

function createSwatch(label, color) {
  return createElement(
    "span", {}, createElement("i", { className: "swatch", style: `background: ${formatCssColor(color)}` }), label);
}

function createColormapLegend({ label, colormap, ticks }) {
  const bar = createElement("div",
    { className: "colormap", style: `background: linear-gradient(90deg, ${colormap.map(formatCssColor)})` });
  const tickLabels =
    createElement("div", { className: "ticks" }, ...ticks.map((tick) => createElement("span", {}, tick)));
  return createElement("div", {}, label, bar, tickLabels);
}

function createPanelFigure({ label, caption }) {
  const heading = createElement("figcaption", {}, createElement("b", {}, label), createElement("span", {}, caption));
  return createElement("figure", {}, heading, createElement("canvas", {}));
}

const content = JSON.parse(getElement("content").textContent);
document.title = getElement("title").textContent = content.title || "camfgp";
