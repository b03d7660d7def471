// A training run's charts, in SVG. JSON has no NaN, so non-finite values are encoded as null.
const CHART = { width: 440, height: 240, left: 54, right: 422, top: 10, bottom: 216 };

function formatDuration(seconds) {
  const [roundedSeconds, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (roundedSeconds < 60) return `${roundedSeconds} s`;
  if (roundedSeconds < 3600) return `${Math.floor(roundedSeconds / 60)} min ${roundedSeconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function computeLinearTicks(low, high, minSpacing = 0) {
  const approximateSpacing = Math.max((high - low) / 5, minSpacing);
  const power = 10 ** Math.floor(Math.log10(approximateSpacing));
  const spacing = power * [1, 2, 5, 10].find((digit) => digit * power >= approximateSpacing);
  const first = Math.ceil(low / spacing);
  return Array.from({ length: Math.floor(high / spacing) - first + 1 }, (_, i) => (first + i) * spacing);
}

function computeLogTicks(low, high) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const ticks = [];
  for (let power = first; power <= last; power += Math.ceil((last - first) / 8)) {
    ticks.push(...(last - first > 3 ? [1] : [1, 2, 5]).map((digit) => digit * 10 ** power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

// Uses a log scale if allowed and max / min exceeds 6, so that large early values do not compress the later ones.
function createVerticalAxis(values, allowLogScale) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const isLogScale = allowLogScale && min > 0 && max > 6 * min;
  const margin = 0.08 * Math.max(max - min, 0.01 * Math.abs(max)) || 1;
  const [low, high] = isLogScale ? [min / 1.15, max * 1.25] : [min - margin, max + margin];
  const transform = isLogScale ? Math.log : (value) => value;
  const normalize = (value) =>
    (transform(Math.min(high, Math.max(low, value))) - transform(low)) / (transform(high) - transform(low));
  return {
    ticks: (isLogScale ? computeLogTicks : computeLinearTicks)(low, high),
    y: (value) => CHART.bottom - normalize(value) * (CHART.bottom - CHART.top),
  };
}

// A centered moving average, which has no lag. The window is narrower at the start, where the loss falls quickly.
function smoothPoints(points, radius) {
  return points.map((point, i) => {
    if (point.mean === null) return point;
    const halfWidth = Math.min(radius, Math.floor(i / 3));
    const samples = points.slice(i - halfWidth, i + halfWidth + 1).filter(({ mean }) => mean !== null);
    return { ...point, mean: samples.reduce((sum, { mean }) => sum + mean, 0) / samples.length };
  });
}

// The file must stand alone, so it gets the chart's title, and the page's styles as attributes.
function saveChart(svg, title) {
  const copy = svg.cloneNode(true);
  const properties = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin",
                      "opacity", "font-size", "font-family"];
  [...svg.children].forEach((node, i) => {
    const style = getComputedStyle(node);
    for (const property of properties) copy.children[i].setAttribute(property, style.getPropertyValue(property));
  });
  const titleHeight = 24;
  copy.setAttribute("viewBox", `0 ${-titleHeight} ${CHART.width} ${CHART.height + titleHeight}`);
  appendSvgElement(copy, "text", { x: CHART.left, y: -6, "font-size": 14, "font-family": "sans-serif" }, title);
  const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
  createElement("a", { href, download: `${title.toLowerCase().replace(/[^a-z0-9]+/g, "-")}.svg` }).click();
}

function createChartFigure(chart) {
  const points = chart.points.map(([step, seconds, mean, min, max]) => ({ step, seconds, mean, min, max }));
  const finitePoints = points.filter(({ mean }) => mean !== null);
  const caption = createElement("figcaption", {}, createElement("b", {}, chart.title));
  const figure = createElement("figure", {}, caption);
  const readout = createElement("div", { className: "readout" }, "No finite values");
  if (finitePoints.length > 0) {
    const viewBox = `0 0 ${CHART.width} ${CHART.height}`;
    const svg = appendSvgElement(figure, "svg", { viewBox, role: "img", "aria-label": chart.title });
    const hasBaseline = chart.baseline !== null;
    const values = finitePoints.map(({ mean }) => mean).concat(hasBaseline ? [chart.baseline] : []);
    const { ticks, y } = createVerticalAxis(values, chart.noisy || hasBaseline);
    const lastStep = Math.max(1, points.at(-1).step);
    const x = (step) => CHART.left + (step / lastStep) * (CHART.right - CHART.left);
    const formatHorizontalLine = (value) => `M${CHART.left} ${y(value)}H${CHART.right}`;
    const formatMarker = ({ step, mean }) => `M${x(step)} ${y(mean)}h0`;

    appendSvgElement(svg, "path", { class: "grid", d: ticks.map(formatHorizontalLine).join("") });
    for (const tick of ticks) {
      appendSvgElement(svg, "text", { x: CHART.left - 6, y: y(tick) + 4, "text-anchor": "end" }, formatNumber(tick));
    }
    for (const step of computeLinearTicks(0, lastStep, 1)) {
      const label = step.toLocaleString("en", { notation: "compact" });
      appendSvgElement(svg, "text", { x: x(step), y: CHART.bottom + 18, "text-anchor": "middle" }, label);
    }
    if (hasBaseline) {
      appendSvgElement(svg, "path", { class: "baseline", d: formatHorizontalLine(chart.baseline) });
      const labelAttributes = {
        class: "baseline-label",
        x: CHART.right,
        y: y(chart.baseline) - 6,
        "text-anchor": "end"
      };
      appendSvgElement(svg, "text", labelAttributes, `${chart.baselineLabel}: ${formatNumber(chart.baseline)}`);
    }

    const formatSegment = (point, i, series) => {
      if (point.mean === null) return "";
      return i === 0 || series[i - 1].mean === null ? formatMarker(point) : `L${x(point.step)} ${y(point.mean)}`;
    };
    const formatPolyline = (series) => series.map(formatSegment).join("");
    if (chart.noisy) {
      const bars = finitePoints.map(({ step, min, max }) => `M${x(step)} ${y(min)}V${y(max)}`);
      appendSvgElement(svg, "path", { class: "value-range", d: formatPolyline(points) + bars.join("") });
    }
    const curve = appendSvgElement(svg, "path", { class: "curve", d: formatPolyline(points) });
    if (chart.noisy) {
      const slider = createElement("input", { type: "range", min: 0, max: 40, value: Math.ceil(points.length / 80) });
      slider.oninput = () => curve.setAttribute("d", formatPolyline(smoothPoints(points, slider.valueAsNumber)));
      slider.oninput();
      caption.append(createElement("label", {}, "Smoothing", slider));
    } else if (finitePoints.length <= 40) {
      appendSvgElement(svg, "path", { class: "markers", d: finitePoints.map(formatMarker).join("") });
    }

    const onclick = () => saveChart(svg, chart.title);
    caption.append(createElement("button", { onclick, ariaLabel: `Save ${chart.title} as SVG` }, "SVG"));

    const cursor = appendSvgElement(svg, "path", { class: "cursor" });
    const updateReadout = ({ step, seconds, mean }) => {
      const time = seconds === null ? "" : `, after ${formatDuration(seconds)}`;
      readout.textContent = `${formatNumber(mean)} at step ${step.toLocaleString("en")}${time}`;
    };
    svg.onpointermove = (event) => {
      const box = svg.getBoundingClientRect();
      const measureDistance = ({ step }) => Math.abs(x(step) - ((event.clientX - box.left) / box.width) * CHART.width);
      const nearest =
        finitePoints.reduce((nearestPoint, point) =>
          measureDistance(point) < measureDistance(nearestPoint) ? point : nearestPoint);
      cursor.setAttribute("d", formatMarker(nearest));
      updateReadout(nearest);
    };
    svg.onpointerleave = () => {
      cursor.removeAttribute("d");
      updateReadout(finitePoints.at(-1));
    };
    updateReadout(finitePoints.at(-1));
  }
  figure.append(readout);
  return figure;
}
