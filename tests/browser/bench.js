// How smooth the page is at 50,000 events, beside a short trace: `node bench.js`.
// Each figure is the time from an action to the end of the frame that shows it.

import fs from "node:fs";
import { lengthened, review } from "./sessions.js";
import { Project, launch, nextFrame } from "./support.js";

const REPEATS = 40;

/** Runs in the page. */
async function measure(repeats) {
  const $ = (selector) => document.querySelector(selector);
  const key = (selector, key) =>
    $(selector).dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const actions = {
    "an idle frame": () => {},
    "scroll the list": () => ($("#list").scrollTop += 100),
    "jump in the list": (step) =>
      ($("#list").scrollTop = ($("#list").scrollHeight * step) / repeats),
    "next event": () => key("#list", "j"),
    "zoom the lanes": (step) => key("#plot", step % 2 ? "-" : "+"),
    search: (step) => {
      $("#search").value = step % 2 ? "query" : "nowhere to be found";
      $("#search").dispatchEvent(new Event("input"));
    },
  };
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const figures = {};
  for (const [name, act] of Object.entries(actions)) {
    const times = [];
    for (let step = 0; step < repeats; step++) {
      await frame();
      const began = performance.now();
      act(step);
      await frame();
      times.push(performance.now() - began);
    }
    times.sort((a, b) => a - b);
    figures[`${name}, ms (median, p95)`] = [0.5, 0.95]
      .map((share) => Math.round(times[Math.floor(share * repeats)]))
      .join(", ");
  }
  return figures;
}

const cleanUps = [];
const { files, args } = review();
const project = new Project({ after: (cleanUp) => cleanUps.push(cleanUp) }, files);
project.run(1, ...args);
const browser = await launch();
const table = {};
for (const events of [500, 50_000]) {
  project.write("long.ndjson", lengthened(project.records(), events));
  const address = project.view("long.ndjson");
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
  await page.goto(address);
  await nextFrame(page);
  const figures = {
    "page, MB": (fs.statSync(new URL(address)).size / 1e6).toFixed(1),
    "open, ms": Math.round(await page.evaluate(() => performance.now())),
    ...(await page.evaluate(measure, REPEATS)),
  };
  for (const [name, figure] of Object.entries(figures))
    (table[name] ??= {})[`${events} events`] = figure;
  await page.close();
}
console.table(table);
await browser.close();
await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
