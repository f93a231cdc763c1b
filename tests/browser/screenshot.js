// Makes the README's picture: `node screenshot.js`, with pngquant on PATH. The shipped pull-request
// review runs on a small repository, with scripted replies and made-up token counts.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { REVIEW, pullRequest, shop } from "./changes.js";
import { CHECKOUT, launch, nextFrame } from "./support.js";

const cleanUps = [];
const project = await pullRequest({ after: (cleanUp) => cleanUps.push(cleanUp) }, shop);
await project.finish(1, ...REVIEW, "--max-cost=1");

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
await page.goto(project.view());
await nextFrame(page);
const { y: height } = await page.locator("#change").boundingBox();
const picture = await page.screenshot({
  fullPage: true,
  clip: { x: 0, y: 0, width: 1280, height },
});
const small = execFileSync("pngquant", ["--nofs", "--strip", "-"], { input: picture });
fs.writeFileSync(path.join(CHECKOUT, "docs/images/trace-page.png"), small);
await browser.close();
await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
