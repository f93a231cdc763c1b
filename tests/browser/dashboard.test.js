// The page, live.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, test } from "node:test";
import { WAIT_FOR_GO, collaboration, loop, review } from "./sessions.js";
import { Project, launch, open } from "./support.js";

const browser = await launch();
after(() => browser.close());

const sees = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** A review that stays at one command until `project.write("go", "")`. */
async function heldReview(t) {
  const { files, args } = review({ command: WAIT_FOR_GO });
  const project = new Project(t, files);
  return { project, ...(await project.serve(...args, "--dashboard")) };
}

/** Stands between the browser and `address`, as a tunnel would, and can be cut. */
async function tunnel(t, address) {
  const sockets = new Set();
  const line = { isUp: true, heard: "", cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = net.createServer((near) => {
    if (!line.isUp) return near.destroy();
    const far = net.connect(new URL(address).port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    far.on("data", (bytes) => (line.heard += bytes));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (line.cut(), server.close()));
  return Object.assign(line, { address: address.replace(/:\d+/, `:${server.address().port}`) });
}

test("a run advances, takes a thought, and ends as its file does", async (t) => {
  const { project, address, exited } = await heldReview(t);
  const page = await open(t, browser, address);
  await sees(page, "h1", "Running");
  await sees(page, ".doing", `Bash ${WAIT_FOR_GO}`);
  await sees(page, ".vote", "The changelog is complete.");

  await page.fill("#tell-text", "--mind the $HOME migration");
  await press(page, "Send");
  await sees(page, "#notice", "facilitator will read it");
  await sees(page, ".row", "--mind the $HOME migration");

  project.write("go", "");
  await sees(page, "h1", "Failure");
  await sees(page, "#connection", "closed");
  assert.equal(await exited, 1);
  assert.deepEqual(
    project.events("tell").map((tell) => tell.via_dashboard),
    [true],
  );
  assert.equal(
    project.events("user").filter((user) => JSON.stringify(user).includes("$HOME migration"))
      .length,
    1,
  );
  assert(!JSON.stringify(project.records()).includes(new URL(address).searchParams.get("token")));

  const file = await open(t, browser, project.view());
  for (const part of ["#verdict", "#votes", "#lanes", "#filters"]) {
    assert.equal(await page.textContent(part), await file.textContent(part));
  }
});

test("after a lost connection it picks up where it left off", async (t) => {
  const { project, exited } = await heldReview(t);
  const line = await tunnel(
    t,
    (await project.serve("trace", "view", "trace.ndjson", "--serve")).address,
  );
  const page = await open(t, browser, line.address);
  await sees(page, ".doing", WAIT_FOR_GO);
  await page.fill("#tell-text", "half a thou");

  line.isUp = false;
  line.cut();
  await sees(page, "#connection", "Reconnecting");
  project.write("go", "");
  await exited;
  assert.match(await page.textContent("h1"), /Running/);

  Object.assign(line, { isUp: true, heard: "" });
  await sees(page, "h1", "Failure");
  assert.match(line.heard, /\{"from":[1-9]/);
  assert.doesNotMatch(line.heard, /\{"from":0/);
  assert.equal(await page.inputValue("#tell-text"), "half a thou");
  const file = await open(t, browser, project.view());
  assert.equal(await page.textContent("#filters"), await file.textContent("#filters"));
});

test("cancelling asks first", async (t) => {
  const { project, address, exited } = await heldReview(t);
  const page = await open(t, browser, address);
  await press(page, "Cancel run");
  await press(page, "Keep it going");
  await page.fill("#tell-text", "Still there?");
  await press(page, "Send");
  await sees(page, "#notice", "will read it");

  await press(page, "Cancel run");
  await press(page, "Cancel the run");
  await sees(page, "h1", "Cancelled");
  assert.equal(await exited, 1);
  assert.equal(project.records().at(-1).event.outcome, "cancelled");
});

test("a live run's plan is sent back, approved and carried out", async (t) => {
  const { files, args } = collaboration();
  const project = new Project(t, files);
  const { address, exited } = await project.serve(...args, "--dashboard");
  const page = await open(t, browser, address);

  await sees(page, "h1", "Paused");
  await page.fill(".gate textarea", "Add a guide.");
  await press(page, "Approve");
  await sees(page, "#notice", "would not send what you wrote");
  await press(page, "Revise");
  for (const shown of ["document it", "workspace waits", "+create table orders", "+# Orders"]) {
    await sees(page, ".gate", shown);
    await press(page, "Approve");
  }
  await sees(page, "h1", "Success");
  assert.equal(await exited, 0);

  const decisions = project.events("decision");
  assert.equal(decisions[0].feedback, "Add a guide.");
  assert.deepEqual(
    decisions.map(({ hash, by }) => [hash, by]),
    project.events("gate").map(({ hash }) => [hash, "dashboard"]),
  );
});

test("a page that is behind cannot approve a plan that it has not shown", async (t) => {
  const { files, args } = collaboration();
  const project = new Project(t, files);
  project.run(3, ...args);
  const line = await tunnel(
    t,
    (await project.serve("trace", "view", "trace.ndjson", "--serve")).address,
  );
  const page = await open(t, browser, line.address);
  await sees(page, ".gate", "We will add one table.");
  await page.route(/\/updates\?/, (route) => route.abort());
  line.cut();

  project.run(3, "revise", "trace.ndjson", "Add a guide.");
  await press(page, "Approve");
  await sees(page, "#notice", "not what waits now");
  assert.deepEqual(
    project.events("decision").map(({ choice }) => choice),
    ["revise"],
  );
});

test("a live loop waits at its question, and goes on without an answer", async (t) => {
  const { files, args } = loop();
  const { address, exited } = await new Project(t, files).serve(...args, "--dashboard");
  const page = await open(t, browser, address);
  await sees(page, "h1", "Paused");
  assert.equal(await page.locator(".doing").count(), 0);
  await press(page, "Go on without an answer");
  await sees(page, "h1", "Success");
  assert.equal(await exited, 0);
});

test("an answer carries a paused loop on", async (t) => {
  const { files, args } = loop();
  const project = new Project(t, files);
  project.run(3, ...args);
  const page = await open(
    t,
    browser,
    (await project.serve("trace", "view", "trace.ndjson", "--serve")).address,
  );

  await sees(page, ".gate", "Which language comes next?");
  await page.selectOption("#tell-kind", "task");
  await page.fill("#tell-text", "Say goodbye too.");
  await press(page, "Send");
  await sees(page, "#notice", "manager will read it");
  await page.fill(".gate textarea", "None.");
  await press(page, "Answer");
  await sees(page, "h1", "Success");
  assert.deepEqual(
    project.events("tell").map(({ kind }) => kind),
    ["task"],
  );
  assert.equal(await page.locator(".gate, #tell:visible").count(), 0);
});

test("a question outlasts a cancel, and the page outlasts its file", async (t) => {
  const { files, args } = loop();
  const project = new Project(t, files);
  project.run(3, ...args);
  project.run(0, "cancel", "trace.ndjson");
  const { address } = await project.serve("trace", "view", "trace.ndjson", "--serve");
  const page = await open(t, browser, address);
  await sees(page, "h1", "Cancelled");
  assert.equal(await page.locator(".gate").count(), 0);

  project.run(3, "resume", "trace.ndjson");
  await press(page, "Go on without an answer");
  await sees(page, "h1", "Success");

  project.git("clean", "-qfX", "trace.ndjson");
  await page.waitForTimeout(300);
  project.run(3, ...args);
  await sees(page, "h1", "Paused");
});

test("a page whose port another dashboard has taken says so", async (t) => {
  const { files, args } = loop();
  const project = new Project(t, files);
  project.run(3, ...args);
  const serve = ["trace", "view", "trace.ndjson", "--serve"];
  const { address, child, exited } = await project.serve(...serve);
  const page = await open(t, browser, address);
  await sees(page, "#connection", "Live");
  child.kill("SIGKILL");
  await exited;
  await project.serve(...serve, "--port", new URL(address).port);
  await sees(page, "#notice", "Another dashboard has this port");
});

test("a hidden tab lets go of its connection, and catches up when it is shown", async (t) => {
  const { project, exited } = await heldReview(t);
  const { address } = await project.serve("trace", "view", "trace.ndjson", "--serve");
  const page = await open(t, browser, address);
  const hide = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await sees(page, "h1", "Running");
  await hide(true);
  await sees(page, "#connection", "Resting");
  project.write("go", "");
  await exited;
  await hide(false);
  await sees(page, "h1", "Failure");
});
