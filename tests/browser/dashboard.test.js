// The page, live.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, test } from "node:test";
import { WAIT_FOR_GO, collaboration, loop, numbered, review } from "./sessions.js";
import { Project, isInSight, launch, nextFrame, open, press, sees, texts } from "./support.js";

const browser = await launch();
after(() => browser.close());

/** A review that stays at one command until `project.write("go", "")`. */
async function heldReview(t) {
  const { files, args } = review({ command: WAIT_FOR_GO });
  const project = new Project(t, files);
  return { project, ...(await project.serve(...args, "--dashboard")) };
}

/** Stands between the browser and `address`, as a tunnel would. It can be cut, or stalled. */
async function tunnel(t, address) {
  const sockets = new Set();
  const line = { isUp: true, heard: "", cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = net.createServer((near) => {
    if (!line.isUp) return near.destroy();
    const far = net.connect(new URL(address).port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    far.on("data", (bytes) => (line.heard += bytes));
    near.pipe(far).pipe(near);
    near.on("data", (request) => {
      if (request.includes("GET /updates")) line.stall = () => far.unpipe(near);
    });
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
  for (const part of ["#outcome", "#gauges", "#votes", "#lanes", "#filters"]) {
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
  await sees(page, "h1", "State unknown");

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
  assert.match(await page.innerText("#confirm"), /convene resume/);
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
  await page.reload();
  await press(page, "Approve");
  await sees(page, "#notice", "would not send what you wrote");
  await press(page, "Revise");
  for (const shown of ["document it", "workspace waits", "+create table orders", "+# Orders"]) {
    await sees(page, ".gate", shown);
    assert.equal(await page.getByText("on record").count(), 0);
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
  line.stall();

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
  assert.deepEqual(await texts(page, "#decisions .badge"), ["answered"]);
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

test("a killed run's state is unknown, and nothing is offered that cannot be done", async (t) => {
  const { project, address, child, exited } = await heldReview(t);
  const page = await open(t, browser, address);
  await sees(page, ".doing", WAIT_FOR_GO);
  child.kill("SIGKILL");
  project.write("go", "");
  await exited;
  await sees(page, "h1", "State unknown");
  assert.match(await page.textContent("#next .command"), /^convene status .*trace\.ndjson$/);
  assert.equal(await page.locator(".doing, #tell button:visible").count(), 0);
});

test("a served red review opens on its no-go, and stays red when the server goes", async (t) => {
  const { files, args } = review();
  const project = new Project(t, files);
  project.run(1, ...args);
  const { address, child } = await project.serve("trace", "view", "trace.ndjson", "--serve");
  const page = await open(t, browser, address);
  await sees(page, "#detail", "built from raw input");
  child.kill();
  await sees(page, "#connection", "closed");
  await nextFrame(page);
  assert.match(await page.textContent("h1"), /Failure/);
});

test("a clipped diff says so beside Approve, and cancelling there is final", async (t) => {
  const { files, args } = collaboration({ table: numbered(60_000, (line) => `-- ${line}`) });
  const project = new Project(t, files);
  const { address, exited } = await project.serve(...args, "--dashboard");
  const page = await open(t, browser, address);
  for (const shown of ["plan waits", "workspace waits"]) {
    await sees(page, ".gate", shown);
    await press(page, "Approve");
  }
  await sees(page, ".gate", "Changes wait");
  await page.locator(".gate .actions").scrollIntoViewIfNeeded();
  assert(await isInSight(page.locator(".gate .flag", { hasText: /diff is left out.*git show/s })));

  await press(page, "Cancel run");
  assert.match(await page.innerText("#confirm"), /final.*cannot be resumed.*dropped/s);
  await press(page, "Cancel the run");
  await sees(page, "#connection", "closed");
  await exited;
  await sees(page, "[aria-current=step]", "cancelled");
  assert.deepEqual(await texts(page, "#decisions .badge"), ["approve", "approve", "cancel"]);
});

/** A loop that stays at the verification of the mended greeting until `project.write("go", "")`. */
async function heldLoop(t, cycles) {
  const { files, args } = loop({
    cycles,
    typo: numbered(200, () => "helo"),
    verify: 'grep hello greeting.txt && until [ -e "$GO" ]; do sleep 0.05; done',
  });
  const project = new Project(t, files);
  const held = args.map((arg) => arg.replace("$GO", `${project.root}/../tmp/go`));
  const { address } = await project.serve(...held, "--dashboard");
  const page = await open(t, browser, address);
  await sees(page, ".cycle", "fix: ");
  await sees(page, ".doing", "until");
  return { page, release: () => project.write("../tmp/go", "") };
}

test("a task sent during the last cycle is said to have gone unread", async (t) => {
  const { page, release } = await heldLoop(t, 2);
  await page.fill("#tell-text", "x".repeat(120_000));
  await press(page, "Send");
  await sees(page, "#notice", "too long, and was not sent");

  await page.selectOption("#tell-kind", "task");
  await page.fill("#tell-text", "Say goodbye too.");
  await press(page, "Send");
  await sees(page, "#outcome", "Not read yet: Say goodbye too.");
  release();
  await sees(page, "#outcome", "The run stopped before this was read: Say goodbye too.");
  assert.equal(await page.isVisible("#notice"), false);
});

test("a diff that is being read stays as it is while later cycles end", async (t) => {
  const { page, release } = await heldLoop(t);
  await page.setViewportSize({ width: 1280, height: 500 });
  const first = page.locator(".cycle").first();
  if (!(await first.evaluate(({ open }) => open))) await first.locator("summary").click();
  const diff = await first.locator(".diff").elementHandle();
  await diff.evaluate((node) => (node.focus(), node.scrollIntoView(), (node.scrollTop = 500)));
  await nextFrame(page);
  const { y } = await diff.boundingBox();

  release();
  await sees(page, ".gate", "Which language");
  await nextFrame(page);
  const kept = await diff.evaluate((node) => [node.scrollTop, node === document.activeElement]);
  assert.deepEqual(kept, [500, true]);
  // The browser scrolls by whole pixels to make up for what has come above.
  assert(Math.abs((await diff.boundingBox()).y - y) <= 1);
});
