// The page for a rendered scene or a training run.
function createLegend({ origins, errors }, colorMode) {
  return colorMode === "origin" ? origins.map(({ label, color }) => createSwatch(label, color)) :
                                  [createColormapLegend(errors)];
}

function showViewer(scenes, colorMode) {
  const panels = getElement("panels");
  let scene;
  let frameRequest;
  const redraw = () => {
    cancelAnimationFrame(frameRequest);
    frameRequest = requestAnimationFrame(() => {
      const canvases = panels.querySelectorAll("canvas");
      scene.panels.forEach((panel, i) => renderer.render(canvases[i], panel, camera, colorMode));
    });
  };
  const renderer = new SplatRenderer(redraw);
  getElement("viewer").hidden = false;
  if (!renderer.isSupported) {
    getElement("viewer").textContent = "WebGL 2 is required to render point clouds. Render to a PNG file instead.";
    return;
  }
  const camera = new OrbitCamera(panels, redraw);

  const setColorMode = (requestedMode) => {
    const hasErrors = scene.errors.ticks.length > 0;
    colorMode = hasErrors ? requestedMode : "origin";
    getElement("color-modes").hidden = !hasErrors;
    markSelected(getElement("color-modes"), colorMode);
    getElement("legend").replaceChildren(...createLegend(scene, colorMode));
    redraw();
  };
  const selectScene = (index) => {
    scene = scenes[index];
    markSelected(getElement("scenes"), index);
    panels.replaceChildren(...scene.panels.map(createPanelFigure));
    camera.reset(scene);
    setColorMode(colorMode);
  };

  if (scenes.length > 1 || scenes[0].title !== content.title) {
    getElement("scenes").append(...scenes.map(({ title }, index) =>
      createElement("button", { value: index, onclick: () => selectScene(index) }, title || `Sample ${index + 1}`)));
  }
  for (const button of getElement("color-modes").children) button.onclick = () => setColorMode(button.value);
  getElement("reset").onclick = panels.ondblclick = () => camera.reset(scene);
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "0") camera.reset(scene);
    if (event.key.toLowerCase() === "c") setColorMode(colorMode === "origin" ? "error" : "origin");
  };
  selectScene(0);
  new ResizeObserver(redraw).observe(panels);
}

getElement("summary").append(...content.metadata.map(([name, value]) => createSummaryItem(name, value)));
getElement("charts").append(...content.charts.filter(({ points }) => points.length > 0).map(createChartFigure));
if (content.scenes.length > 0) showViewer(content.scenes, content.colorMode);
