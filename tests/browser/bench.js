// How smooth the page is on a long trace and on a large change, each beside a small one:
// `node bench.js`. Each figure is the time from an action to the end of the frame that shows it.

import fs from "node:fs";
import { REVIEW, manyFiles, pullRequest } from "./changes.js";
import { lengthened, review } from "./sessions.js";
import { Project, launch, nextFrame } from "./support.js";

const REPEATS = 40;
const LINES_PER_FILE = 40;

/** Runs in the page. */
async function measure({ subject, repeats }) {
  const $ = (selector) => document.querySelector(selector);
  const key = (selector, key) =>
    $(selector).dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const type = (selector, value) =>
    Object.assign($(selector), { value }).dispatchEvent(new Event("input"));
  const list = subject === "events" ? "#list" : "#files";
  const own = {
    events: {
      "zoom the lanes": (step) => key("#plot", step % 2 ? "-" : "+"),
      search: (step) => type("#search", step % 2 ? "query" : "nowhere to be found"),
    },
    files: { search: (step) => type("#file-search", step % 2 ? "m1" : "nowhere to be found") },
  };
  const actions = {
    "an idle frame": () => {},
    "scroll the list": () => ($(list).scrollTop += 100),
    "jump in the list": (step) => ($(list).scrollTop = ($(list).scrollHeight * step) / repeats),
    "open the next": () => key(list, "ArrowDown"),
    ...own[subject],
  };
  $(list).closest("section").scrollIntoView({ block: "end" });
  key(list, "Home");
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
const scope = { after: (cleanUp) => cleanUps.push(cleanUp) };
const browser = await launch();

/** Prints a column for each of `sizes`. `pageOf(size)` gives the address of its page. */
async function compare(subject, sizes, pageOf) {
  const table = {};
  for (const size of sizes) {
    const address = await pageOf(size);
    const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
    await page.goto(address);
    await nextFrame(page);
    const figures = {
      "page, MB": (fs.statSync(new URL(address)).size / 1e6).toFixed(1),
      "open, ms": Math.round(await page.evaluate(() => performance.now())),
      ...(await page.evaluate(measure, { subject, repeats: REPEATS })),
    };
    for (const [name, figure] of Object.entries(figures))
      (table[name] ??= {})[`${size} ${subject}`] = figure;
    await page.close();
  }
  console.table(table);
}

const { files, args } = review();
const short = new Project(scope, files);
short.run(1, ...args);
await compare("events", [500, 50_000], (events) => {
  short.write("long.ndjson", lengthened(short.records(), events));
  return short.view("long.ndjson");
});
await compare("files", [200, 3000], async (count) => {
  const project = await pullRequest(scope, manyFiles(count, LINES_PER_FILE));
  await project.finish(1, ...REVIEW);
  return project.view();
});
await browser.close();
await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
