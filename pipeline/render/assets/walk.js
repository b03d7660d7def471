// Visualizes CAM-FGP's forward pass on one scan. Each step's builder maps `selection` to the content to display.
const { stages, cues: localFeatures, attentions, mixers, fusion, growth: decoder, hotn } = content.details;
const [scene, ...samples] = content.scenes;
const clouds = scene.panels.map((panel) => new PointCloud(panel));
const scan = clouds[stages[0].cloud];
const formatPointCount = ({ pointCount }) => `${pointCount.toLocaleString("en")} points`;
const getColumn = (rows, index) => rows.map((row) => row[index]);
const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const buildBackgroundLayer = () => scan.buildSplats(() => GRAY, 0.009);
const buildEmphasisLayer = (cloud, getColor) => cloud.buildSplats(getColor, cloud.emphasisRadius);
const buildMarkerLayer = (cloud, selectedPoint) =>
  cloud.buildSplats((point) => point === selectedPoint && HIGHLIGHT_COLOR, 1.15 * cloud.emphasisRadius + 0.02);

const selection = {
  step: 0, mixer: 0, state: 0, stage: 0, target: 0, query: 0, parent: 0,
  attention: Math.max(0,
    attentions.findLastIndex(({ module }) => module.includes("seed_blocks") && module.endsWith("cross"))),
};

function updateSelection(name, value) {
  selection[name] = value;
  renderStep();
  document.getElementsByName(name).forEach((control) => control.value === `${value}` && control.focus());
}

function createMenu(label, name, options) {
  const select = createElement("select", { name, onchange: () => updateSelection(name, Number(select.value)) },
    ...options.map((option, value) => createElement("option", { value }, option)));
  select.value = selection[name];
  return createElement("label", {}, label, select);
}

function createButtonGroup(name, contents, className = "button-group") {
  const group = createElement("div", { className }, ...contents.map((children, value) =>
    createElement("button", { name, value, onclick: () => updateSelection(name, value) }, ...[children].flat())));
  markSelected(group, selection[name]);
  return group;
}

function buildStagesStep() {
  return {
    description: `The encoder, FGDE, processes the scan at three resolutions. The points are ordered by farthest point
      sampling, so each coarser stage is a prefix of the finer one, with more channels per point.`,
    panels: stages.map(({ cloud, width: channelCount }, s) => ({
      label: `Stage ${s}`, caption: `${formatPointCount(clouds[cloud])} × ${channelCount} channels`,
      layers: [buildBackgroundLayer(), buildEmphasisLayer(clouds[cloud], () => BLUE)],
    })),
  };
}

function buildLocalFeaturesStep() {
  const rows = unpackMatrix(localFeatures);
  // The channel layout is that of the covariance features in tensor/kernels/points/features.h.
  const featurePanels = [
    ["Drift", "high at a surface boundary", "Distance to the neighbors' centroid, in radii", getColumn(rows, 12)],
    ["Covariance", "1/3 isotropic, 1/2 planar, 1 linear", "Squared norm of the covariance", getColumn(rows, 13)],
    ["Radius", "high where points are sparse", "RMS distance to the neighbors",
      getColumn(rows, 14).map((feature) => feature / 16)],
  ].map(([label, caption, legendLabel, values]) => {
    const sortedValues = Float32Array.from(values).sort();
    const quantiles = [0.02, 0.98].map((fraction) => sortedValues[Math.floor(fraction * scan.pointCount)]);
    const { getColor, legend } = createColorScale(legendLabel, ...quantiles);
    return { label, caption, legend, layers: [buildEmphasisLayer(scan, (point) => getColor(values[point]))] };
  });
  return {
    description: `The network's input features are 16 non-learned statistics of each point's nearest neighbors; three
      are shown. Drift detects the scan's boundaries, where geometry may be missing. A network trained without FGDE
      ignores these features.`,
    panels: featurePanels,
    legend: featurePanels.map(({ legend }) => legend),
  };
}

// softmax(q kᵀ / √D) for one query, averaged over the heads.
function computeAttentionWeights(query, keys, headCount) {
  const headDim = query.length / headCount, weights = keys.map(() => 0);
  for (let offset = 0; offset < query.length; offset += headDim) {
    const scores =
      keys.map((key) => dot(query.subarray(offset, offset + headDim), key.subarray(offset)) / Math.sqrt(headDim));
    const maxScore = findMax(scores), exponentials = scores.map((score) => Math.exp(score - maxScore));
    const sum = exponentials.reduce((a, b) => a + b);
    exponentials.forEach((exponential, key) => (weights[key] += exponential / sum / headCount));
  }
  return weights;
}

function buildAttentionStep() {
  const { q, k, heads: headCount, ...cloudIndices } = attentions[selection.attention];
  const [queries, keys] = [clouds[cloudIndices.queries], clouds[cloudIndices.keys]];
  const query = selection.query % queries.pointCount;
  const weights = computeAttentionWeights(unpackMatrix(q)[query], unpackMatrix(k), headCount);
  const { getColor, legend } =
    createColorScale(`Weight (uniform: ${formatNumber(1 / keys.pointCount, 2)})`, 0, findMax(weights));
  const indexInput =
    createElement("input", { type: "number", name: "query", min: 0, max: queries.pointCount - 1, value: query });
  indexInput.onchange = () => indexInput.reportValidity() && updateSelection("query", Number(indexInput.value));
  return {
    description: `Attention aggregates features from all key points. In the encoder's DCPM (eq. 1 and 2), the coarse
      points attend to each other, and then the fine points attend to the coarse points. In the decoder, the generated
      points attend to the scan. Click a query point in the left panel to show its attention weights.`,
    controls: [
      createMenu("Layer", "attention", attentions.map(({ module }) => module)),
      createElement("label", {}, "Query index", indexInput)
    ],
    panels: [
      {
        label: "Queries",
        caption: formatPointCount(queries),
        layers: [buildEmphasisLayer(queries, () => BLUE), buildMarkerLayer(queries, query)],
        onclick: (event) => updateSelection("query", queries.pickPoint(event, camera))
      },
      {
        label: "Attention weights",
        caption: `${formatPointCount(keys)}, ${headCount === 1 ? "1 head" : `mean over ${headCount} heads`}`,
        layers: [
          buildBackgroundLayer(), buildEmphasisLayer(keys, (key) => getColor(weights[key])),
          buildMarkerLayer(queries, query)
        ]
      },
    ],
    legend: [createSwatch("Selected query", HIGHLIGHT_COLOR), legend],
  };
}

function buildStatesStep() {
  const { saliency, importance, ...mixer } = mixers[selection.mixer];
  const cloud = clouds[mixer.cloud], rows = unpackMatrix(importance),
        stateImportance = getColumn(rows, selection.state);
  const { getColor, legend } =
    createColorScale(`Importance (uniform: ${formatNumber(1 / cloud.pointCount, 2)})`, 0, findMax(stateImportance));
  const getStateColor =
    (state) => [0, 1, 2].map((channel) => 165 + 80 * Math.cos(2.4 * state + (2 * Math.PI * channel) / 3));
  const bars = saliency.map((value, state) => [
    createElement("i",
      { className: "bar", title: formatNumber(value, 3), style: `height: ${(32 * value) / findMax(saliency)}px` }),
    `${state}`,
  ]);
  return {
    description: `The state mixer (eq. 15) pools the point cloud into ${saliency.length} states. Each state is a
      weighted sum of the point features, with importance weights that sum to 1. The bars show each state's learned
      softmax scale, exp(â). Click a bar to select its state.`,
    controls:
      [createMenu("Mixer", "mixer", mixers.map(({ module }) => module)), createButtonGroup("state", bars, "states")],
    panels: [
      {
        label: `State ${selection.state}`,
        caption: `softmax scale ${formatNumber(saliency[selection.state], 3)}`,
        layers: [buildEmphasisLayer(cloud, (point) => getColor(stateImportance[point]))]
      },
      {
        label: "Argmax state",
        caption: "click to select a state",
        layers: [buildEmphasisLayer(cloud, (point) => getStateColor(findArgmax(rows[point])))],
        onclick: (event) => updateSelection("state", findArgmax(rows[cloud.pickPoint(event, camera)]))
      },
    ],
    legend: [legend],
  };
}

function buildFusionStep() {
  const terms = fusion.map(({ share: weight, code }) => unpackMatrix(code)[0].map((value) => weight * value));
  const sum = terms.reduce((a, b) => a.map((value, i) => value + b[i]));
  const max = findMax(sum.map(Math.abs));
  const createHeatmapStrip = (values) => {
    const canvas = createElement("canvas", { width: values.length, height: 1 }), context = canvas.getContext("2d");
    values.forEach((value, i) => {
      context.fillStyle = formatCssColor(value < 0 ? BLUE : ORANGE);
      context.globalAlpha = Math.min(1, (1.5 * Math.abs(value)) / max);
      context.fillRect(i, 0, 1, 1);
    });
    return canvas;
  };
  const createRow = (name, weight, values) => {
    const bar = createElement("i", { className: "bar", style: `width: ${160 * weight}px` });
    const norm = formatNumber(Math.sqrt(dot(values, values)), 3);
    const cells = [formatPercent(weight), bar, createHeatmapStrip(values), norm];
    return createElement("tr", {}, createElement("th", {}, name),
      ...cells.map((cell) => createElement("td", {}, cell)));
  };
  const headings = ["Source", "Weight", "", `Weighted features (${sum.length} channels)`, "L2 norm"];
  return {
    description: `Fusion (eq. 12 to 14) computes the global shape code, which is the decoder's input. Each stage's
      states are averaged, normalized and projected, and the results are summed with learned weights, softmax(β). The
      weights are independent of the input; the features depend on the scan.`,
    tables: [createElement("table", { className: "fusion-weights" },
      createElement("thead", {}, createElement("tr", {}, ...headings.map((name) => createElement("th", {}, name)))),
      createElement("tbody", {},
        ...fusion.map(({ share: weight }, s) =>
          createRow(s === 0 ? "Max-pooled last stage" : `Stage ${s - 1} states`, weight, terms[s])),
        createRow(createElement("b", {}, "Shape code"), 1, sum)))],
    legend: [createSwatch("Negative", BLUE), createSwatch("Positive", ORANGE)],
  };
}

function buildDecoderStep() {
  const [seeds, ...levels] = decoder.levels.map((cloud) => clouds[cloud]);
  const levelPanels = levels.map((cloud, level) => {
    const findAncestor = (point) => Math.floor((point * levels[0].pointCount) / cloud.pointCount);
    const getColor = (point) => (decoder.isSeed[findAncestor(point)] ? ORANGE : BLUE);
    const descendantLayer = cloud.buildSplats(
      (point) => findAncestor(point) === selection.parent && HIGHLIGHT_COLOR, 1.2 * cloud.emphasisRadius + 0.008);
    return {
      label: ["Coarse", "Fine", "Dense"][level], caption: formatPointCount(cloud),
      layers: [cloud.buildSplats(getColor, Math.max(0.016, cloud.emphasisRadius)), descendantLayer],
      onclick: (event) => updateSelection("parent", findAncestor(cloud.pickPoint(event, camera))),
    };
  });
  return {
    description: `The decoder predicts seed points for the complete object. Farthest point sampling selects the coarse
      points from the seeds and the input points, so observed geometry is reused. The two upsampling factors are
      ${levels[1].pointCount / levels[0].pointCount} and ${levels[2].pointCount / levels[1].pointCount}. Rotate the view
      to see the completed region, and click a point to highlight its coarse ancestor and all descendants.`,
    panels: [
      {
        label: "Seeds",
        caption: formatPointCount(seeds),
        layers: [buildBackgroundLayer(), buildEmphasisLayer(seeds, () => ORANGE)]
      },
      ...levelPanels
    ],
    legend: [
      createSwatch("Origin: input scan", BLUE), createSwatch("Origin: seed", ORANGE),
      createSwatch("Selected point and its descendants", HIGHLIGHT_COLOR)
    ],
  };
}

// Each sample has its own scene, whose panels are the target and the source.
const [targets, sources] = [0, 1].map((domain) => samples.map(({ panels }) => new PointCloud(panels[domain])));

function createMatrixTable(caption, rows, formatValue) {
  const values = rows.flatMap((row) => [...row]), max = findMax(values), min = -findMax(values.map((value) => -value));
  const { getColor } = createColorScale("", min, max);
  const createHeaderCell = (domain, sample) => {
    const canvas = createElement("canvas", {}), view = new OrbitCamera(canvas, () => {});
    view.reset(samples[sample]);
    const layers = [domain[sample].buildSplats(() => (domain === sources ? BLUE : ORANGE), 0.04)];
    requestAnimationFrame(() => renderLayers(renderer, canvas, { layers }, view));
    return createElement("th", { inert: true }, canvas);
  };
  const getTextColor = (value) => (value > 0.4 * min + 0.6 * max ? "#fff" : "inherit");
  const createCell = (value) => createElement(
    "td", { style: `background: ${formatCssColor(getColor(value))}; color: ${getTextColor(value)}` },
    formatValue(value));
  return createElement(
    "table", { className: "matrix" }, createElement("caption", {}, caption),
    createElement(
      "tr", {}, createElement("th", {}), createElement("th", {}),
      ...targets.map((_, j) => createHeaderCell(targets, j))),
    ...rows.map(
      (row, i) => createElement(
        "tr", {}, createElement("th", {}, hotn.names[i]), createHeaderCell(sources, i), ...[...row].map(createCell))));
}

const createStageButtons = () => createButtonGroup("stage", hotn.stages.map((_, s) => `Stage ${s}`));

function buildBatchTransportStep() {
  const { costs, plan } = hotn.stages[selection.stage];
  return {
    description: `During training, HOTN (eq. 3 to 11) aligns the features of unlabeled target scans with those of
      labeled source scans, without known correspondences. It computes the sliced Wasserstein distance of every pair,
      solves for the minimum-cost transport plan between the two batches, and weights each pair's loss by its entry in
      that plan.${hotn.wasTrained ? "" : " This model was trained without HOTN, so nothing has aligned these features."}`,
    controls: [createStageButtons()],
    tables: [createMatrixTable("Cost matrix", unpackMatrix(costs), (cost) => cost.toFixed(2)),
      createMatrixTable("Transport plan", unpackMatrix(plan), formatPercent)],
    legend: [createSwatch("Sources", BLUE),
      createSwatch("Targets: the input scan and other views of the source shapes, with noise", ORANGE)],
  };
}

function buildPointTransportStep() {
  const plan = unpackMatrix(hotn.stages[selection.stage].flows[selection.target]);
  const [source, target] = [sources[0], targets[selection.target]];
  const getSourceColor =
    (point) => [...source.getSphere(point).subarray(0, 3)].map((coordinate) => 150 + 105 * Math.tanh(2.5 * coordinate));
  const sourceColors = plan.map((_, point) => getSourceColor(point));
  const getTransportedColor = (point) => {
    const weights = getColumn(plan, point), totalWeight = weights.reduce((a, b) => a + b);
    return [0, 1, 2].map((channel) => dot(weights, getColumn(sourceColors, channel)) / totalWeight);
  };
  const createPanel = (label, cloud, getColor, sampleScene) => ({
    label,
    caption: `first ${plan.length} points`,
    scene: sampleScene,
    layers: [
      cloud.buildSplats(() => GRAY, 0.009), cloud.buildSplats((point) => point < plan.length && getColor(point), 0.055)
    ],
  });
  return {
    description: `Each cost corresponds to an optimal transport problem between two scans' points, over their feature
      distances (eq. 9 and 10). Source points are colored by position, and each target point has the mean source color
      weighted by the plan, so similar colors indicate similar features. Training uses the sliced approximation of eq.
      11 and never computes this plan.`,
    controls: [createStageButtons(), createMenu("Target", "target", hotn.names.map((name) => `${name}, with noise`))],
    panels: [
      createPanel("Source", source, getSourceColor, samples[0]),
      createPanel("Target", target, getTransportedColor, samples[selection.target])
    ],
  };
}

const STEPS = Object.entries({
  Stages: buildStagesStep,
  "Local features": buildLocalFeaturesStep,
  Attention: buildAttentionStep,
  States: buildStatesStep,
  Fusion: buildFusionStep,
  Decoder: buildDecoderStep,
  ...(hotn && { "HOTN: batches": buildBatchTransportStep, "HOTN: points": buildPointTransportStep }),
});
let panels = [];
let frameRequest;

function redraw() {
  cancelAnimationFrame(frameRequest);
  frameRequest = requestAnimationFrame(() => getElement("panels").querySelectorAll("canvas").forEach((canvas, i) => {
    // A panel that has its own scene rotates with the others, starting from that scene's azimuth.
    const { azimuth } = panels[i].scene ?? scene;
    const view = { ...camera, azimuth: camera.azimuth + azimuth - scene.azimuth, computeAxes: camera.computeAxes };
    if (panels[i].scene) view.scale *= scene.halfExtent / panels[i].scene.halfExtent;
    renderLayers(renderer, canvas, panels[i], view);
  }));
}

function renderStep() {
  const { description, controls = [], tables = [], legend = [], ...step } = STEPS[selection.step][1]();
  panels = step.panels ?? [];
  renderer.releaseBuffers();
  markSelected(getElement("steps"), selection.step);
  getElement("description").textContent = description;
  getElement("controls").replaceChildren(...controls);
  getElement("tables").replaceChildren(...tables);
  getElement("legend").replaceChildren(...legend);
  getElement("panels").replaceChildren(...panels.map(createPanelFigure));
  redraw();
}

const renderer = new SplatRenderer(renderStep);
const camera = new OrbitCamera(getElement("panels"), redraw);
if (renderer.isSupported) {
  camera.reset(scene);
  getElement("steps").append(...createButtonGroup("step", STEPS.map(([name], i) => `${i + 1}. ${name}`)).children);
  // The camera captures the pointer, so a click is detected as pointerdown and pointerup within 4 pixels.
  getElement("panels").onpointerdown = (pointerDownEvent) => {
    const panel = panels[[...getElement("panels").querySelectorAll("canvas")].indexOf(pointerDownEvent.target)];
    getElement("panels").onpointerup = ({ clientX, clientY }) => {
      if (Math.hypot(clientX - pointerDownEvent.clientX, clientY - pointerDownEvent.clientY) < 4)
        panel?.onclick?.(pointerDownEvent);
    };
  };
  new ResizeObserver(redraw).observe(getElement("panels"));
  renderStep();
} else {
  getElement("description").textContent = "WebGL 2 is required to render point clouds.";
}
