// The findings, blockers first, each with its code and its evidence.

const FINDING_LINK = "#finding-";
const FINDINGS_AT_FIRST = 6;
const LINES_ABOVE_FINDING = 3;
const MOST_EXCERPT_LINES = 20;

let showsAllFindings = false;

const findingTone = ({ blocker, status }) => (blocker ? "bad" : status === "open" ? "warn" : "");
const findingLink = (claim, words) => el("a", { href: FINDING_LINK + claim.id }, words);

function drawFindings({ findings, change }) {
  const { listed, total, blockers } = findings;
  const [section, votes] = [byId("findings"), byId("votes")];
  // Findings that block nothing must not push a no-go out of sight.
  const [upper, lower] = blockers > 0 ? [section, votes] : [votes, section];
  if (upper.nextElementSibling !== lower) lower.before(upper);

  const shown = showsAllFindings ? listed : listed.slice(0, FINDINGS_AT_FIRST);
  const showAll = () => {
    showsAllFindings = true;
    drawFindings(store.state);
  };
  const entry = (finding, place) =>
    findingView(finding, { key: "listed", open: place === 0 && blockers > 0, withCode: true });
  const others = total - blockers;
  const view = () => [
    el(
      "div.toolbar",
      el("h2", blockers > 0 ? plural(blockers, "blocker") : plural(total, "finding")),
      blockers > 0 && others > 0 && el("span.muted", `and ${plural(others, "other finding")}`),
      shown.length < listed.length && button(".push", `Show all ${count(listed.length)}`, showAll),
    ),
    el("div.findings", { "data-key": "findings" }, shown.map(entry)),
    listed.length < total &&
      el(
        "p.gap",
        `The page leaves out ${plural(total - listed.length, "finding")}. All are in the trace.`,
      ),
  ];
  panel("findings", [findings, change?.row, showsAllFindings], () => total > 0 && view());
}

/** Opens a finding on its lines, or in the list if its file is no part of the change. */
function showFinding(id) {
  const finding = store.state.findings.listed.find(({ claims }) => claims[0].id === id);
  if (!finding) {
    notify(`This page has no finding ${id}.`, "warn");
    return false;
  }
  const file = changed.byPath.get(finding.claims[0].file);
  const frame = byId(file ? "file" : "findings");
  if (file) selectFile(file);
  else {
    showsAllFindings = true;
    drawFindings(store.state);
  }
  const node = [...frame.querySelectorAll(".finding")].find(({ dataset }) => dataset.id === id);
  if (!node.open) node.firstElementChild.click();
  frame.closest("section").scrollIntoView({ block: "nearest" });
  scrollWithin(frame, node);
  node.firstElementChild.focus({ preventScroll: true });
  return true;
}

/** `key` tells apart the places that show it, so that each remembers its own folds. */
function findingView({ claims, waive }, { key, open, withCode }) {
  const [first, ...others] = claims;
  const summary = [
    badge(first.severity, findingTone(first)),
    el("code.place", first.place),
    el("span.clip.gist", first.description),
    el("span.standing", standingBadges(first)),
  ];
  const alsoView = (claim, place) =>
    foldable(
      "details.also",
      `${key}-${first.id}-${place}`,
      ["Also filed by ", agentName(claim.agent), ` as ${claim.severity} `, standingBadges(claim)],
      () => claimView(claim, false),
    );
  const isOnItsLines = key === "listed" && changed.byPath.has(first.file);
  const actions = [
    isOnItsLines && el("p.small", findingLink(first, "Show it in the change")),
    waive && waiveView(waive),
  ];
  const body = () => el("div.flow", claimView(first, withCode, actions), others.map(alsoView));
  const node = foldable("details.finding", `${key}-${first.id}`, summary, body, open);
  Object.assign(node.dataset, { id: first.id, tone: findingTone(first) });
  return node;
}

function standingBadges({ status, blocker, carried, repro_words, ruling }) {
  return [
    carried && badge("from the last run"),
    repro_words?.[0] === "reproduced" && badge("reproduced"),
    ruling?.result === "confirmed" && badge("confirmed"),
    blocker ? badge("blocker", "bad") : badge(status, status === "fixed" ? "good" : ""),
  ];
}

function claimView(claim, withCode, actions) {
  const { agent, rule, description, fix, replacement, waiver, outdated } = claim;
  const filed = store.rows[claim.filed];
  const part = (label, form, text) => text && partView({ label, form, text });
  const statement = [
    el("p.prose.description", description),
    withCode && excerptView(claim),
    outdated && flagView("This code has changed since the finding was filed."),
    part("Fix", "prose", fix),
    part("Replace the lines with", "code", replacement),
    part("Waived", "prose", waiver),
  ];
  const evidence = [
    el(
      "div.heading.small",
      el("span.muted", "Filed by"),
      agentName(agent),
      rule && el("code", rule),
      filed?.part && el("span.muted", `in part ${filed.part}`),
      filed && linkTo(filed),
    ),
    claim.repro && reproView(claim),
    callsView(filed),
    claim.ruling && rulingView(claim),
  ];
  return el(
    "div.claim",
    el("div.flow", statement),
    el("div.flow.evidence", evidence),
    actions && el("div.flow", actions),
  );
}

/** The finding's lines in the diff, or else the code that it quotes. */
function excerptView(claim) {
  const file = changed.byPath.get(claim.file);
  const [first, last] = (file && placesOf(file, claim)) ?? [];
  if (first == null) {
    const label = claim.line == null && !claim.outdated ? "Quoted, but not found in the file" : "";
    return claim.code && partView({ label, form: "code", text: claim.code });
  }
  const from = Math.max(first - LINES_ABOVE_FINDING, 0);
  const lines = linesOf(file).slice(from, Math.min(last + 1, from + MOST_EXCERPT_LINES));
  const more = last + 1 - from - lines.length;
  return el(
    "div.lines",
    lines.map((line, offset) => lineView(line, { states: from + offset < first ? [] : ["found"] })),
    more > 0 && el("div.gap", `⋯ ${plural(more, "more line")}`),
  );
}

function reproView({ repro, repro_words: [, words] }) {
  const runView = (tree, run) =>
    run && el("div.part", el("h3", `At the ${tree}`), el("pre.output", run.output));
  return el(
    "div.part",
    el("h3", `Its repro ${words}`),
    el("pre", repro.command),
    el("div.runs", runView("head", repro.head), runView("base", repro.base)),
  );
}

function rulingView({ ruling, ruling_words, ruled }) {
  const row = store.rows[ruled];
  return el(
    "div.flow.quote",
    el(
      "div.part",
      el("h3.ruling", `${ruling_words} `, row && linkTo(row)),
      el("p.prose", ruling.reason),
    ),
    ruling.code && partView({ label: ruling.place, form: "code", text: ruling.code }),
    callsView(row),
  );
}

function waiveView(command) {
  const then = store.state.has_config_ref
    ? "merge .convene-allow into the --config-ref, in a change of its own"
    : "commit .convene-allow";
  return el(
    "div.part",
    el("h3", `To accept it, run this and ${then}`),
    el("div", commandView(command)),
  );
}
