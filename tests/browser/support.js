// A browser, a throwaway repository, and the binary run in it with a cleared environment.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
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

  write(name, text) {
    fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
    fs.writeFileSync(
      path.join(this.root, name),
      typeof text === "string" ? text : JSON.stringify(text),
    );
  }

  commit(files) {
    for (const [name, text] of Object.entries(files)) this.write(name, text);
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

  /** Starts convene, and returns once it has printed a dashboard's address. */
  serve(...args) {
    const child = spawn(CONVENE, args, { ...this.options, stdio: ["ignore", "pipe", "pipe"] });
    this.#children.push(child);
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

  events(type) {
    return this.records()
      .map((record) => record.event)
      .filter((event) => event.type === type);
  }
}
