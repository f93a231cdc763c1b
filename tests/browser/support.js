// A browser, a throwaway repository, and the binary run in it with a cleared environment.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const TARGET = path.resolve(CHECKOUT, process.env.CARGO_TARGET_DIR ?? "target");
const CONVENE = process.env.CONVENE ?? path.join(TARGET, "debug/convene");

export function launch() {
  const folders = process.env.PATH.split(path.delimiter);
  const names = ["chromium", "google-chrome", "chromium-browser"];
  const found = names
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find(fs.existsSync);
  const executablePath = process.env.CHROMIUM ?? found;
  assert(executablePath, "put chromium on PATH, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens a page for one test, which fails on any script error or breach of the page's policy. */
export async function open(test, browser, address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, ...options });
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) =>
      /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}

export const nextFrame = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

export const sees = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const texts = (page, selector) => page.locator(selector).allTextContents();

/** Whether the element is what a person sees at its middle: not scrolled away, clipped or covered. */
export const isInSight = (locator) =>
  locator.evaluate((node) => {
    const { x, y, width, height } = node.getClientRects()[0];
    return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

export const PHONE = { viewport: { width: 360, height: 740 } };

export class Project {
  #children = [];

  constructor(test, files = {}) {
    const outer = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "convene-browser-")));
    const [root, home, tmp] = ["repo", "home", "tmp"].map((name) => path.join(outer, name));
    for (const folder of [root, home, tmp]) fs.mkdirSync(folder);
    this.root = root;
    this.options = {
      cwd: root,
      env: { PATH: process.env.PATH, HOME: home, TMPDIR: tmp, GIT_CONFIG_NOSYSTEM: "1" },
    };
    test.after(async () => {
      const running = this.#children.filter(
        (child) => child.exitCode == null && child.signalCode == null,
      );
      await Promise.all(running.map((child) => child.kill() && once(child, "exit")));
      fs.rmSync(outer, { recursive: true, maxRetries: 5 });
    });
    this.git("init", "-q", "-b", "main");
    this.commit({ ".gitignore": "*.ndjson\n*.html\n", ...files });
  }

  git(...args) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...identity, ...args], { ...this.options, encoding: "utf8" });
  }

  write(name, content) {
    fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
    fs.writeFileSync(
      path.join(this.root, name),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  }

  commit(files) {
    for (const [name, content] of Object.entries(files)) this.write(name, content);
    this.git("add", "-A");
    this.git("commit", "-q", "-m", "Add files");
  }

  /** Runs convene to its end, and returns what it printed. */
  run(exitCode, ...args) {
    const { status, stdout, stderr } = spawnSync(CONVENE, args, {
      ...this.options,
      encoding: "utf8",
    });
    assert.equal(status, exitCode, `convene ${args.join(" ")}\n${stdout}${stderr}`);
    return stdout;
  }

  #start(args) {
    const child = spawn(CONVENE, args, { ...this.options, stdio: ["ignore", "pipe", "pipe"] });
    this.#children.push(child);
    return child;
  }

  /** As `run`, but a server in this process can answer meanwhile. */
  async finish(exitCode, ...args) {
    const child = this.#start(args);
    const printed = [text(child.stdout), text(child.stderr)];
    const [[code], stdout, stderr] = await Promise.all([once(child, "close"), ...printed]);
    assert.equal(code, exitCode, `convene ${args.join(" ")}\n${stdout}${stderr}`);
  }

  /** Starts convene, and returns once it has printed a dashboard's address. */
  serve(...args) {
    const child = this.#start(args);
    const exited = once(child, "close").then(([code]) => code);
    let printed = "";
    return new Promise((resolve, reject) => {
      const hear = (chunk) => {
        const [address] = /http:\S+token=\w{32}/.exec((printed += chunk)) ?? [];
        if (address) resolve({ address, child, exited });
      };
      child.stdout.on("data", hear);
      child.stderr.on("data", hear);
      exited.then(() => reject(new Error(`convene printed no address:\n${printed}`)));
    });
  }

  /** The address of the page for a trace. */
  view(trace = "trace.ndjson") {
    this.run(0, "trace", "view", trace, "--output", "page.html");
    return pathToFileURL(path.join(this.root, "page.html")).href;
  }

  records() {
    const lines = fs
      .readFileSync(path.join(this.root, "trace.ndjson"), "utf8")
      .split("\n")
      .slice(0, -1);
    return lines.map((line) => JSON.parse(line));
  }

  /** Keeps the records before the first that `isCut` picks, as a kill would. */
  cutAt(isCut) {
    const records = this.records();
    const kept = records.slice(
      0,
      records.findIndex(({ event }) => isCut(event)),
    );
    this.write("trace.ndjson", kept.map((record) => `${JSON.stringify(record)}\n`).join(""));
  }

  events(type) {
    return this.records()
      .map((record) => record.event)
      .filter((event) => event.type === type);
  }
}
