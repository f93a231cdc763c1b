// The page as a file.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { collaboration, lengthened, loop, numbered, review } from "./sessions.js";
import {
  PHONE,
  Project,
  isInSight,
  launch,
  nextFrame,
  open,
  press,
  sees,
  texts,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

function recorded(t, { files, args }, exitCode, ...flags) {
  const project = new Project(t, files);
  project.run(exitCode, ...args, ...flags);
  return project;
}

const labels = (page) => page.locator(".row .label").allTextContents();
const votes = (page) => texts(page, "#votes .badge:not(.call *)");
const showOnly = (page, filter) =>
  page.locator("#filters").getByRole("button", { name: filter }).click();
const picture = async (page) => (
  await nextFrame(page),
  page.locator("canvas").evaluate((canvas) => canvas.toDataURL())
);

test("the verdict and the blocker come first, with the figures of `trace overview`", async (t) => {
  const project = recorded(t, review(), 1);
  const overview = JSON.parse(project.run(0, "trace", "overview", "trace.ndjson", "--format=json"));
  const page = await open(t, browser, project.view(), { offline: true });

  assert.equal(await page.title(), "Failure · trace.ndjson");
  assert.equal(await page.textContent(".reasons"), overview.summary);
  assert.deepEqual(await votes(page), ["no-go", "go", "go"]);
  assert.match(
    await page.textContent("#detail"),
    /The query is built from raw input.*Go or no-go\?/,
  );
  assert.deepEqual(
    await page.locator("#lane-names button").allTextContents(),
    overview.agents.map(({ name }) => name),
  );
  const turns = await page.locator("#lane-spend .hued > :first-child").allTextContents();
  assert.deepEqual(
    turns.map(Number),
    overview.agents.map(({ turns }) => turns),
  );
});

test("a call opens to its result, and its link opens it again", async (t) => {
  const page = await open(t, browser, recorded(t, review(), 1).view());
  await page.locator(".row", { hasText: "grep -n query" }).click();
  assert.match(await page.textContent("#detail"), /grep -n query.*Result.*1:db\.query/s);
  await page.waitForURL(/#seq-\d+\.2$/);

  const again = await open(t, browser, page.url());
  assert.equal(await again.textContent("#detail"), await page.textContent("#detail"));
});

test("search reaches into results, filters narrow, and a link lifts them", async (t) => {
  const page = await open(t, browser, recorded(t, review(), 1).view());
  await page.fill("#search", "SELECT * from");
  await page.press("#search", "Enter");
  assert.deepEqual(await labels(page), ["Bash"]);
  assert.equal(await page.textContent("#detail mark"), "select * from");

  await page.fill("#search", "");
  await nextFrame(page);
  await showOnly(page, "Problems");
  assert.deepEqual(await labels(page), ["Read", "Answer", "Conclude", "Summary"]);
  await showOnly(page, "Messages");
  await page.selectOption("#agent-filter", "writer");
  assert.deepEqual(await labels(page), ["Ask", "Answer"]);

  await page.locator(".vote a").first().click();
  await page.locator(".row[aria-selected=true]", { hasText: "raw input" }).waitFor();
});

test("the keyboard reaches events and lanes", async (t) => {
  const page = await open(t, browser, recorded(t, review(), 1).view());
  const hit = async (key) => (
    await page.keyboard.press(key),
    page.textContent("[aria-selected=true] .label")
  );
  assert.equal(await hit("k").then(() => hit("Home")), "Start");
  assert.equal(await hit("j"), "Announce");
  assert.equal(await hit("ArrowDown"), "Ask");
  assert.equal(await hit("e"), "Read");
  assert.equal(await hit("End"), "Summary");
  await page.keyboard.type("/jk");
  assert.equal(await page.inputValue("#search"), "jk");

  const whole = await picture(page);
  await page.press("#plot", "+");
  assert.notEqual(await picture(page), whole);
  await page.press("#plot", "0");
  assert.equal(await picture(page), whole);
});

test("a mark in a lane says what it is, and opens it", async (t) => {
  const page = await open(t, browser, recorded(t, review(), 1).view());
  await page.locator(".row", { hasText: "changelog is complete" }).click();
  await nextFrame(page);
  const cursor = await page.locator("#cursor").boundingBox();
  await page.keyboard.press("Home");
  const lane = await page.locator("#lane-names button", { hasText: "writer" }).boundingBox();
  const mark = [cursor.x + cursor.width / 2, lane.y + lane.height / 2];
  await page.mouse.move(...mark);
  assert.match(await page.textContent("#tooltip"), /changelog is complete/);
  await page.mouse.click(...mark);
  assert.match(await page.textContent("#detail"), /changelog is complete/);
});

test("it follows the system's theme, can be switched, and fits a phone", async (t) => {
  const options = { colorScheme: "dark", ...PHONE };
  const page = await open(
    t,
    browser,
    recorded(t, review({ objection: "x".repeat(400) }), 1).view(),
    options,
  );
  const red = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  const dark = await picture(page);
  assert((await red()) < 50);
  await page.click("#theme");
  assert((await red()) > 200);
  assert.notEqual(await picture(page), dark);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.reload();
  assert((await red()) > 200);
});

test("trace text stays text", async (t) => {
  const markup = `</script><img src=x onerror="document.title='hit'"><b>bold</b><!--`;
  const project = recorded(t, review({ objection: `${markup} \u202eog \x1b[2J` }), 1);
  const renamed = project
    .records()
    .map((record) => JSON.stringify(record).replaceAll('"writer"', JSON.stringify(markup)));
  project.write("trace.ndjson", renamed.join("\n"));
  const page = await open(t, browser, project.view());
  await showOnly(page, "Everything");

  assert.equal(await page.textContent(".reasons"), `Blocked. ${markup} \\u{202e}og \\u{1b}[2J`);
  assert((await page.locator("#lane-names button").allTextContents()).includes(markup));
  assert.equal(await page.locator("img, b:text('bold')").count(), 0);
  assert.equal(await page.title(), "Failure · trace.ndjson");
});

test("the page's policy refuses markup and requests even to a script", async (t) => {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(recorded(t, review(), 1).view());
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
  await assert.rejects(
    page.evaluate(() => fetch("data:,")),
    /Failed to fetch/,
  );
});

test("a run that was cut short is incomplete, whatever it had concluded", async (t) => {
  const project = recorded(t, review(), 1);
  project.write(
    "trace.ndjson",
    project
      .records()
      .map((record) => JSON.stringify(record))
      .join("\n")
      .slice(0, -20),
  );
  const page = await open(t, browser, project.view());
  assert.match(await page.textContent("#verdict"), /Incomplete.*skipped 1 line/);
  assert.deepEqual(await votes(page), ["no-go", "go", "go"]);
});

test("50,000 events keep the document small, and the last is within reach", async (t) => {
  const project = recorded(t, review(), 1);
  project.write("trace.ndjson", lengthened(project.records(), 50_000));
  const page = await open(t, browser, project.view(), PHONE);
  await showOnly(page, "Everything");
  await page.press("#list", "End");
  const number = page.locator("[aria-selected=true] .number").first();
  assert(Number(await number.textContent()) > 50_000);
  assert(await number.evaluate((node) => node.scrollWidth <= node.clientWidth));
  assert((await page.locator("*").count()) < 1000);
});

test("plan versions, the task graph, approvals and diffs", async (t) => {
  const project = recorded(t, collaboration(), 3);
  project.run(3, "revise", "trace.ndjson", "Add a guide.");
  for (let gate = 0; gate < 3; gate++) project.run(3, "approve", "trace.ndjson");
  const page = await open(t, browser, project.view());

  assert.equal(await page.textContent("[aria-current=step]"), "executing");
  assert.match(
    await page.textContent("#plan"),
    /One table, and a guide to it.*Now it is documented/,
  );
  await page.getByRole("button", { name: "v1" }).click();
  assert.match(await page.textContent("#plan"), /One table, for orders/);
  assert.deepEqual(await page.locator("#decisions .badge").allTextContents(), [
    "revise",
    "approve",
    "approve",
    "approve",
    "open",
  ]);
  assert.equal(await page.textContent(".gate .diff .added"), "+# Orders");
  assert.equal(await page.locator(".gate button").count(), 0);

  assert.deepEqual(await page.locator(".task .badge").allTextContents(), ["completed", "proposed"]);
  const [schema, guide] = await page.locator(".task").all();
  assert((await schema.boundingBox()).x < (await guide.boundingBox()).x);
  await schema.click();
  assert.match(await page.textContent("#graph"), /The table is there.*\+create table orders/s);
});

test("a loop's directive, plan, todos, reviews and budget", async (t) => {
  const project = recorded(t, loop(), 3);
  project.write("directive.md", "Make it friendly, in English.");
  project.run(0, "tell", "trace.ndjson", "--directive=directive.md");
  const page = await open(t, browser, project.view());

  assert.equal(await page.textContent("#directive .prose"), "Make it friendly, in English.");
  await page.getByRole("button", { name: "v1" }).click();
  assert.match(await page.textContent("#directive .prose"), /Make the program friendly/);
  assert.match(await page.textContent("#plan"), /Greet first, then translate/);
  assert.deepEqual(await page.locator("#plan li").allTextContents(), ["Translate"]);
  assert.match(await page.textContent("#gauges"), /Cycle3of 8/);

  await page.locator(".cycle summary", { hasText: "review: fail" }).click();
  await sees(page, ".cycle", /It greets.*\+helo.*bug, high.*misspelt/s);
});

test("--agent opens the page on one agent's events", async (t) => {
  const project = recorded(t, review(), 1);
  const agent = project.events("session_start")[0].roster[1].name;
  const address = project.view();
  const everyone = await labels(await open(t, browser, address));
  project.run(0, "trace", "view", "trace.ndjson", "--output", "page.html", "--agent", agent);
  const page = await open(t, browser, address);
  assert.deepEqual(await page.locator("#lane-names [aria-pressed=true]").allTextContents(), [
    agent,
  ]);
  assert((await labels(page)).length < everyone.length);
});

test("however a run stopped, the page gives the commands that `status` gives", async (t) => {
  const killed = recorded(t, review(), 1);
  killed.cutAt(({ type }) => type === "conclusion");
  const cancelled = recorded(t, loop(), 3);
  cancelled.run(0, "cancel", "trace.ndjson");
  const spent = recorded(t, loop({ cycles: 1 }), 1);
  const blocked = new Project(t, {
    ...review({ check: "exit 1" }).files,
    "runbook.md": "- Task 1: @tests - Run the tests\n",
  });
  blocked.run(3, "runbook", "runbook.md", "--approve=all", "--output=trace.ndjson");

  const expected = [/resume/, /resume/, /resume .* --max-cycles 2/, /task .* retry/];
  for (const [place, project] of [killed, cancelled, spent, blocked].entries()) {
    const { next } = JSON.parse(project.run(0, "status", "trace.ndjson", "--format=json"));
    assert.match(next.join("\n"), expected[place]);
    assert.deepEqual(await texts(await open(t, browser, project.view()), "#next .command"), next);
  }
});

test("with no summary, a later no-go and a check that could not start are not green", async (t) => {
  const project = recorded(t, review(), 1);
  project.cutAt(({ type }) => type === "conclusion");
  const records = project.records();
  const later = (from, change, offset) => {
    const { event, ...record } = records.find(({ event }) => event.from === from);
    return { ...record, seq: records.length + offset, event: { ...event, ...change } };
  };
  const objection = { kind: "announce", to: [], askId: undefined, verdict: "no-go" };
  const noStart = { verdict: undefined, check: undefined, stand_in: "error" };
  const lines = [...records, later("writer", objection, 0), later("tests", noStart, 1)];
  project.write("trace.ndjson", lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const page = await open(t, browser, project.view());
  assert.deepEqual(await votes(page), ["no-go", "no-go", "no vote"]);
});

test("a no-go's card shows its end and the calls that it rested on", async (t) => {
  const objection = `${numbered(60, (line) => `Remark ${line}.`)}So the query is unsafe.`;
  const check = "seq 500; echo FAILED: test_refund; exit 1";
  const page = await open(t, browser, recorded(t, review({ objection, check }), 1).view());
  const [security, tests] = await page.locator(".vote[data-tone=bad]").allInnerTexts();
  assert.match(security, /Remark 1\..*left out.*query is unsafe.*It rested on.*grep -n query/s);
  assert.match(tests, /Exited 1.*left out.*500\nFAILED: test_refund/s);
  const isClipped = (card) =>
    [...card.querySelectorAll("*")].some(
      (node) => node.scrollHeight > node.clientHeight + 1 && node.clientHeight > 0,
    );
  assert.equal(await page.locator(".vote").first().evaluate(isClipped), false);
});

test("a failed run with no no-go opens on its conclusion, and not on an earlier error", async (t) => {
  const { files, args } = review();
  files["replies.json"].security[1].Answer.verdict = "go";
  const page = await open(t, browser, recorded(t, { files, args }, 1).view());
  assert.match(await page.textContent("#detail"), /^Conclude.*Blocked/);
});

test("a search shows a match deep in a result, and one under another filter", async (t) => {
  const page = await open(
    t,
    browser,
    recorded(t, review({ command: "seq -f 'line %g.' 600" }), 1).view(),
  );
  await page.fill("#search", "line 412.");
  await page.press("#search", "Enter");
  await page.locator("#events").scrollIntoViewIfNeeded();
  assert(await isInSight(page.locator("#detail mark")));

  await showOnly(page, "Messages");
  await press(page, "Show 1 in Everything");
  assert.deepEqual(await labels(page), ["Bash"]);
});

test("Back returns to the event before, and a link to no event says so", async (t) => {
  const address = recorded(t, review(), 1).view();
  const page = await open(t, browser, address);
  await page.locator(".vote", { hasText: "changelog" }).getByText("Read in full").click();
  await sees(page, "#detail", "changelog is complete");
  await page.goBack();
  await sees(page, "#detail", "raw input");

  for (const anchor of ["#seq-9999", "#seq-0.7"]) {
    const lost = await open(t, browser, address + anchor);
    assert.equal(await lost.textContent("#detail"), `▲ This trace has no event at ${anchor}.`);
  }
});

test("a task of a killed run is unfinished, and not running", async (t) => {
  const project = recorded(t, collaboration(), 3);
  for (let approval = 0; approval < 2; approval++) project.run(3, "approve", "trace.ndjson");
  project.cutAt(({ type }) => type === "report");
  assert.deepEqual(await texts(await open(t, browser, project.view()), ".task .badge"), [
    "unfinished",
  ]);
});

test("on a phone, feedback and the merge command are shown whole", async (t) => {
  const project = recorded(t, collaboration(), 3);
  const feedback = "Add a guide, since nobody will know what the columns of this table are for.";
  project.run(3, "revise", "trace.ndjson", feedback);
  for (const exitCode of [3, 3, 3, 0]) project.run(exitCode, "approve", "trace.ndjson");
  const page = await open(t, browser, project.view(), PHONE);
  assert.match(await page.textContent(".reasons"), /git merge/);
  assert.equal(await page.textContent("#decisions .quote"), feedback);
  const overflowing = (nodes) =>
    nodes.filter(
      (node) => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight + 1,
    );
  const whole = page.locator(".reasons, #decisions .entry > *, #decisions .quote");
  assert.deepEqual(await whole.evaluateAll(overflowing), []);
});
