"""Drives the HTML pages in headless Chromium. Usage: check.py CAMFGP SAMPLE_RUN_PAGES [UNITTEST OPTION]..."""

import base64
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright

INJECTION_NAME = "<script>alert(1)<!--<img src=x onerror=alert(2)>{{page.js}}é.ply"
INJECTION_TITLE = "</script></title><b id=injected>\"&amp;'"
INSPECTED_TITLE = "<script>.ply through the shipped model"

# For each panel, after any pending frame is rendered: a hash of its pixels, and the fraction of them in each class.
PANEL_STATISTICS_SCRIPT = """async () => {
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  return [...document.querySelectorAll("canvas")].map((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const statistics = { hash: 0, coverage: 0, blue: 0, orange: 0 };
    for (let i = 0; i < data.length; i += 4) {
      statistics.hash = (Math.imul(statistics.hash, 31) + data[i] + data[i + 2]) | 0;
      statistics.coverage += (data[i + 3] > 0 && data[i + 1] < 240) * 4 / data.length;
      statistics.blue += (data[i + 2] > data[i] + 50) * 4 / data.length;
      statistics.orange += (data[i] > data[i + 2] + 50) * 4 / data.length;
    }
    return statistics;
  });
}"""


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([SAMPLE_RUN_PAGES, cls.directory, INJECTION_TITLE], check=True)
        (cls.directory / "completion.ply").rename(cls.directory / INJECTION_NAME)
        render_command = [CAMFGP, "render", INJECTION_NAME, "--scan", "scan.ply", "--truth", "truth.ply", "--json"]
        cls.render_summary = json.loads(
            subprocess.check_output([*render_command, "-o", "scene.HTML"], cwd=cls.directory)
        )
        subprocess.check_output([*render_command, "-o", "scene.png"], cwd=cls.directory)
        shutil.copy(Path(__file__).parents[2] / "examples" / "scan.ply", cls.directory / "<script>.ply")
        for name, arguments in {"walk": ["walk", "--hotn"], "plain-walk": ["walk"], "graph": ["graph"]}.items():
            inspect_command = [CAMFGP, "inspect", *arguments, "--scan", "<script>.ply", "-o", f"{name}.html"]
            subprocess.check_output(inspect_command, cwd=cls.directory)
        chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH; install it.")
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.page = self.browser.new_page(viewport={"width": 1000, "height": 900}, has_touch=True, offline=True)
        self.addCleanup(self.page.context.close)
        self.errors, self.requests = [], []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss()))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def tearDown(self):
        self.assertEqual(self.errors, [])
        self.assertEqual(self.requests, [self.page.url])

    def open_page(self, name):
        self.page.goto((self.directory / name).as_uri())
        return self.measure_panels()

    def measure_panels(self):
        return self.page.evaluate(PANEL_STATISTICS_SCRIPT)

    def hover_first_panel(self):
        self.page.locator("canvas").first.hover()
        box = self.page.locator("canvas").first.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag_first_panel(self):
        x, y = self.hover_first_panel()
        self.page.mouse.down()
        self.page.mouse.move(x + 90, y + 30)
        self.page.mouse.up()

    def assert_all_changed(self, previous_panels, key="hash", assertion=unittest.TestCase.assertNotEqual):
        current_panels = self.measure_panels()
        self.assertEqual(len(current_panels), 3)
        for previous_panel, current_panel in zip(previous_panels, current_panels):
            assertion(self, current_panel[key], previous_panel[key])
        return current_panels

    def assert_coverage_increased(self, previous_panels):
        return self.assert_all_changed(previous_panels, "coverage", unittest.TestCase.assertGreater)

    def test_points_are_colored_by_origin(self):
        scan, completion, ground_truth = self.open_page("scene.HTML")
        self.assertEqual(self.render_summary["completion_points"], 4000)
        self.assertGreater(min(scan["blue"], completion["blue"], completion["orange"], ground_truth["coverage"]), 0.03)
        self.assertEqual(scan["orange"] + ground_truth["orange"] + ground_truth["blue"], 0)
        self.assertLess(ground_truth["coverage"], 0.6)

    def test_scene_preview_shows_objects_on_their_table(self):
        frame = Path(__file__).parents[2] / "examples" / "table.png"
        command = [CAMFGP, "complete", frame, "--intrinsics", "600,600,319.5,239.5", "--mesh", "-o", "objects/"]
        subprocess.check_output([*command, "--preview", "table.html"], cwd=self.directory)
        scan, completion = self.open_page("table.html")
        self.assertEqual(scan["orange"], 0)
        self.assertGreater(min(scan["blue"], completion["blue"], completion["orange"]), 0.01)
        table_coverage = completion["coverage"] - completion["blue"] - completion["orange"]
        self.assertGreater(table_coverage, 0.05)

    def test_page_shading_matches_png(self):
        self.open_page("scene.HTML")
        png_quartiles, page_quartiles = self.page.evaluate(
            """async (png) => {
              const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (c) => c.charCodeAt(0))]));
              const computeQuartiles = (source) => {
                const context = new OffscreenCanvas(source.width, source.height).getContext("2d");
                context.drawImage(source, 0, 0);
                const { data } = context.getImageData(0, 0, source.width, source.height);
                const reds = data.filter((red, i) => i % 4 === 0 && red > data[i + 2] + 50).sort();
                return [1, 2, 3].map((quarter) => reds[(reds.length * quarter) >> 2]);
              };
              return [computeQuartiles(image), computeQuartiles(document.querySelectorAll("canvas")[1])];
            }""",
            base64.b64encode((self.directory / "scene.png").read_bytes()).decode(),
        )
        for expected, actual in zip(png_quartiles, page_quartiles):
            self.assertAlmostEqual(expected, actual, delta=4)

    def test_drag_rotates_all_panels_and_reset_restores_them(self):
        initial_panels = self.open_page("scene.HTML")
        self.drag_first_panel()
        rotated_panels = self.assert_all_changed(initial_panels)
        self.page.mouse.move(10, 300)
        self.assertEqual(self.measure_panels(), rotated_panels)
        self.page.get_by_text("Reset view").click()
        self.assertEqual(self.measure_panels(), initial_panels)

    def test_wheel_keys_and_pinch_move_camera(self):
        statistics = self.open_page("scene.HTML")
        x, y = self.hover_first_panel()
        self.page.mouse.wheel(0, -100)
        statistics = self.assert_coverage_increased(statistics)
        self.page.locator("#panels").press("+")
        statistics = self.assert_coverage_increased(statistics)
        self.page.keyboard.press("ArrowLeft")
        self.assert_all_changed(statistics)
        self.page.keyboard.press("0")
        statistics = self.measure_panels()
        touch = self.page.context.new_cdp_session(self.page)
        for event_type, offset in ("touchStart", 40), ("touchMove", 60):
            touch_points = [{"x": x + sign * offset, "y": y} for sign in (-1, 1)]
            touch.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
        self.assert_coverage_increased(statistics)

    def test_color_mode_switches(self):
        initial_panels = self.open_page("scene.HTML")
        self.page.get_by_text("By error").click()
        self.assertEqual(self.assert_all_changed(initial_panels)[0]["blue"], 0)
        self.assertIn("Distance between completion and truth", self.page.inner_text("#legend"))
        self.page.keyboard.press("c")
        self.assertEqual(self.measure_panels(), initial_panels)
        self.assertIn("Measured", self.page.inner_text("#legend"))

    def test_markup_in_file_name_is_escaped(self):
        self.open_page("scene.HTML")
        self.assertEqual([self.page.inner_text("h1"), self.page.title()], [INJECTION_NAME] * 2)
        self.assertEqual(self.page.locator("img").count(), 0)

    def test_missing_webgl_shows_message(self):
        self.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
        self.open_page("long.html")
        self.assertIn("WebGL 2 is required", self.page.inner_text("#viewer"))
        self.assertEqual(self.page.locator("svg").count(), 3)

    def test_run_page_shows_curves(self):
        self.open_page("long.html")
        for selector in "h1", "dd", "#scenes button":
            self.assertEqual(self.page.inner_text(selector), INJECTION_TITLE)
        self.assertEqual(self.page.locator("#injected").count(), 0)
        self.assertEqual(self.page.text_content(".baseline-label"), "Unchanged scans: 31")
        self.assertIn("at step 2,000,000, after 2 h 0 min", self.page.inner_text(".readout"))
        loss = self.page.get_attribute(".curve", "d")
        self.assertEqual(loss.count("M"), 2, "the NaNs leave one gap")
        self.page.get_by_label("Smoothing").fill("0")
        self.assertNotEqual(self.page.get_attribute(".curve", "d"), loss)
        self.page.locator("svg").first.hover()
        self.assertNotIn("2,000,000", self.page.inner_text(".readout"))

    def test_curve_is_saved_as_standalone_svg(self):
        self.open_page("long.html")
        with self.page.expect_download() as download:
            self.page.get_by_label("Save Training loss as SVG").click()
        self.assertEqual(download.value.suggested_filename, "training-loss.svg")
        root = ElementTree.parse(download.value.path()).getroot()
        curve = root.find("{http://www.w3.org/2000/svg}path[@class='curve']")
        self.assertEqual(curve.get("d"), self.page.get_attribute(".curve", "d"))
        self.assertEqual((curve.get("fill"), curve.get("stroke")), ("none", "rgb(35, 114, 189)"))
        self.assertIn("Training loss", list(root.itertext()))

    def test_run_page_shows_samples(self):
        initial_panels = self.open_page("long.html")
        self.drag_first_panel()
        self.assert_all_changed(initial_panels)
        self.page.get_by_text("Diverged").click()
        (scan,) = self.measure_panels()
        self.assertGreater(scan["blue"], 0.03)
        self.assertTrue(self.page.is_hidden("#color-modes"))

    def test_evaluation_page_shows_worst_and_best_cases(self):
        for name, completion in ("exact", "truth.ply"), (INJECTION_NAME[:-4], INJECTION_NAME):
            for destination, source in (
                (f"pcn/test/partial/chair/{name}/00.pcd", "scan.ply"),
                (f"pcn/test/complete/chair/{name}.pcd", "truth.ply"),
                (f"predictions/chair-{name}.pcd", completion),
            ):
                subprocess.check_output([CAMFGP, "convert", source, "-o", destination], cwd=self.directory)
        eval_command = [CAMFGP, "eval", "pcn", "--protocol=pcn", "--predictions", "predictions", "--report", "report"]
        subprocess.check_output(eval_command, cwd=self.directory)
        worst_panels = self.open_page("report/cases.html")
        self.assertGreater(min(panel["coverage"] for panel in worst_panels), 0.03)
        self.assertIn(f"Worst 1: chair-{INJECTION_NAME[:-4]}", self.page.inner_text("#scenes button"))
        self.assertIn("Not the benchmark", self.page.inner_text("#summary"))
        self.page.get_by_text("Best 1: chair-exact").click()
        self.assertNotEqual(self.measure_panels()[1]["hash"], worst_panels[1]["hash"])

    def test_run_page_without_data_is_empty(self):
        self.assertEqual(self.open_page("empty.html"), [])
        self.assertEqual(self.page.inner_text("body").strip(), "camfgp")

    def test_run_page_handles_non_finite_values(self):
        self.open_page("odd.html")
        self.assertEqual(self.page.inner_text(".readout"), "No finite values")
        self.assertEqual(self.page.locator("svg").count(), 2)

    def select_step(self, name):
        self.page.locator("#steps").get_by_text(name).click()
        return self.measure_panels()

    def click_panel(self, index):
        self.page.locator("#panels canvas").nth(index).click()
        return self.measure_panels()

    def test_walk_page_renders_every_step(self):
        self.open_page("walk.html")
        self.assertEqual([self.page.inner_text("h1"), self.page.title()], [INSPECTED_TITLE] * 2)
        self.assertIn("1,024 points", self.page.inner_text("#panels"))
        steps = self.page.locator("#steps button").all_inner_texts()
        for name, canvas_count in zip(steps, [3, 3, 2, 2, 5, 4, 20, 2], strict=True):
            with self.subTest(name):
                coverages = [canvas["coverage"] for canvas in self.select_step(name)]
                self.assertEqual(len(coverages), canvas_count)
                self.assertGreater(min(coverages), 0.01)
                self.assertNotIn("NaN", self.page.inner_text("body"))

    def test_walk_page_omits_hotn_for_model_trained_without_it(self):
        self.open_page("plain-walk.html")
        self.assertEqual(self.page.locator("#steps button").count(), 6)
        self.assertNotIn("HOTN", self.page.inner_text("body"))

    def test_walk_page_legends_fit_every_width(self):
        self.open_page("plain-walk.html")
        self.select_step("Local features")
        for width in 400, 700, 1000:
            self.page.set_viewport_size({"width": width, "height": 800})
            boxes = [legend.bounding_box() for legend in self.page.locator("#legend .colormap").all()]
            self.assertEqual(len(boxes), 3)
            self.assertTrue(all(0 <= box["x"] <= width - box["width"] for box in boxes), (width, boxes))

    def test_walk_page_handles_clicks_and_drags(self):
        self.open_page("walk.html")
        previous_panels = self.select_step("Attention")
        clicked_panels = self.click_panel(0)
        point = self.page.get_by_label("Query index").input_value()
        self.assertNotEqual(point, "0")
        self.assertNotEqual(clicked_panels[1], previous_panels[1])
        self.drag_first_panel()
        self.assertNotEqual(self.measure_panels(), clicked_panels)
        self.assertEqual(self.page.get_by_label("Query index").input_value(), point, "a drag selects no point")
        self.page.get_by_label("Layer").select_option(label="encoder.stages.0.cross")
        self.assertIn("256 points, 1 head", self.page.inner_text("#panels"))

        previous_panels = self.select_step("States")
        self.page.locator(".states button").nth(5).click()
        current_panels = self.measure_panels()
        self.assertNotEqual(current_panels[0], previous_panels[0])
        self.assertEqual(current_panels[1], previous_panels[1])

        previous_panels = self.select_step("Decoder")
        self.assertNotEqual(self.click_panel(1)[3], previous_panels[3])

    def test_walk_page_weights_are_normalized(self):
        def read_percentages(selector):
            return [float(cell.removesuffix("%")) for cell in self.page.locator(selector).all_inner_texts()]

        self.open_page("walk.html")
        self.select_step("Fusion")
        *weights, total = read_percentages(".fusion-weights tbody td:nth-child(2)")
        self.assertAlmostEqual(sum(weights), total, delta=0.2)
        self.select_step("HOTN: batches")
        plan = read_percentages(".matrix:last-child td")
        for target in range(5):
            self.assertAlmostEqual(sum(plan[target::5]), 20, delta=0.3)
        self.assertEqual(max(plan[:5]), plan[0], "the scan's largest transport weight is on its noisy copy")

    def test_graph_page_collapses_modules_and_shows_op_details(self):
        def locate_row(name):
            return self.page.locator(f'tbody button[value="{name}"]')

        self.open_page("graph.html")
        self.assertEqual([self.page.inner_text("h1"), self.page.title()], [INSPECTED_TITLE] * 2)
        for module in "encoder.stages", "encoder.stages.0", "encoder.stages.0.cross":
            locate_row(module).first.click()
        locate_row("encoder.stages.0.cross/attention").click()
        for expected_text in "softmax(q k^T", "nn/layers.cpp:", "attention_gradient":
            self.assertIn(expected_text, self.page.inner_text("#node-details"))
        self.assertEqual(self.page.locator("#lanes .highlighted").count(), 4, "q, k, v and the result")
        self.page.locator("#node-details .link").first.click()
        self.assertEqual(self.page.inner_text("#node-details dd"), "encoder.stages.0.cross.q/linear")

        self.page.get_by_text("Collapse all", exact=True).click()
        names = self.page.locator("tbody button")
        modules = [name for name in names.all_inner_texts() if name not in ("input", "fill", "priors")]
        self.assertEqual(modules, ["encoder", "decoder", "occupancy", "loss"])
        self.page.locator("#passes").get_by_text("Backward").click()
        self.assertEqual(names.all_inner_texts(), ["loss", "occupancy", "decoder", "priors", "encoder", "priors"])
        self.assertEqual(self.page.locator("#lanes path").count(), 5)

        self.page.locator("#passes").get_by_text("Forward").click()
        self.page.get_by_text("Expand all").click()
        ops = self.page.locator("tbody button:not([aria-expanded])").all_inner_texts()
        self.assertEqual(str(len(ops) - ops.count("input")), self.page.inner_text("#summary dd"))


if __name__ == "__main__":
    CAMFGP, SAMPLE_RUN_PAGES = (Path(name).resolve() for name in sys.argv[1:3])
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
