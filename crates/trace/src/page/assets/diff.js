// The picked file's diff, with its findings on their lines and who was sent which of them.

/** A long diff opens with this many lines, and those around its findings. */
const LINES_AT_ONCE = 300;
const LINES_AROUND_FINDING = 6;
const MOST_PART_LINKS = 8;
const KIND_WORDS = { create: "added", delete: "deleted", rename: "renamed" };

function drawFile() {
  const { selected: file, expanded } = changeView;
  const { path, findings, sends, covered, added, removed } = file;
  const data = [path, findings, sends, covered, added, removed, expanded, store.state.alive];
  panel("file", data, () => {
    const sent = sends.filter(({ prompt }) => prompt != null);
    const reviewers = [...Map.groupBy(sent, ({ agent }) => agent)];
    const placed = findings.map((finding) => [finding, placesOf(file, finding.claims[0])]);
    const view = (finding, withCode) =>
      findingView(finding, { key: "file", open: finding === findings[0], withCode });
    return [
      el(
        "div.file-heading.heading",
        el("code.place", path),
        el("span.muted.small", fileFacts(file)),
        sizeView(file),
        el(
          "div.heading.small.push",
          reviewers.length > 0 && el("span.muted", "Sent to"),
          reviewers.map(([agent, own]) => sendsView(file, agent, own)),
        ),
      ),
      placed.filter(([, places]) => !places).map(([finding]) => view(finding, true)),
      diffView(
        file,
        reviewers,
        placed.filter(([, places]) => places),
        view,
      ),
    ];
  });
}

/** A prompt's title for the file also tells of modes, links and line endings. */
function fileFacts(file) {
  const { path, kind, from } = file;
  const title = sentTitle(file)?.replace(/, continued$/, "");
  if (title) return title.slice(path.length + 2, -1);
  return from ? `renamed from ${from}` : (KIND_WORDS[kind] ?? "modified");
}

const waitWords = () => (store.state.alive ? "no answer yet" : "no answer");

/** How much of the file one reviewer was sent, with a link to each prompt. */
function sendsView(file, agent, sends) {
  // Two parts share a line that is too long for one.
  const fresh = ({ start, end }, place) => end - Math.max(start, sends[place - 1]?.end ?? 0);
  const lines = sends.reduce((sum, send, place) => sum + fresh(send, place), 0);
  const promptLink = ({ part, prompt, answer }) => [
    el("a", { href: anchorOf(store.rows[prompt]) }, part ? `part ${part}` : "prompt"),
    answer == null && badge(waitWords(), "warn"),
  ];
  const more = sends.length - MOST_PART_LINKS;
  return el(
    "span.heading.sent",
    agentName(agent),
    lines < changedLines(file) &&
      el("span.muted", `${count(lines)} of ${count(changedLines(file))} lines`),
    sends.slice(0, MOST_PART_LINKS).map(promptLink),
    more > 0 && el("span.muted", `and ${count(more)} more`),
  );
}

/** A bar for each reviewer who was sent this changed line, hollow until that reviewer answers. */
function gutterView(line, reviewers) {
  const barView = ([agent, sends]) => {
    const holds = ({ start, end }) => start <= line.index && line.index < end;
    const send = isChanged(line) && sends.find(holds);
    if (!send) return el("i");
    const title = `Sent to ${agent}${send.answer == null ? `, ${waitWords()}` : ""}`;
    return el(`i.hued.${send.answer == null ? "unanswered" : "answered"}`, {
      title,
      style: hueOf(agent),
    });
  };
  return el("span.gutter", reviewers.map(barView));
}

function unsentView(file, lines) {
  const words = `${plural(lines, "changed line")} sent to no reviewer. The trace does not hold the text.`;
  return el(file.covered ? "div.gap.uncovered" : "div.gap", file.covered && "▲ ", words);
}

function noLinesView(file) {
  if (file.excluded) return el("div.gap", "This file is excluded, so it needs no reviewer.");
  if (file.binary) return el("div.gap", "This file is not text, so no reviewer can be sent it.");
  if (changedLines(file) > 0) return unsentView(file, changedLines(file));
  const isCounted = store.state.change.coverage;
  return el("div.gap", isCounted ? "No line of it changed." : "This run did not read the diff.");
}

/** Whether each line is drawn: the first ones, those asked for, and those that matter most. */
function drawnLines(file, placed) {
  const lines = linesOf(file);
  const drawn = new Uint8Array(lines.length);
  for (const start of [0, ...changeView.expanded]) drawn.fill(1, start, start + LINES_AT_ONCE);
  const uncovered = lines.findIndex((line) => isChanged(line) && !isCovered(file, line.index));
  for (const place of [uncovered, ...placed.map(([, [, last]]) => last)])
    drawn.fill(1, Math.max(place - LINES_AROUND_FINDING, 0), place + LINES_AROUND_FINDING + 1);
  return drawn;
}

function moreLinesView(start, lines) {
  const expand = () => {
    changeView.expanded.push(start);
    drawFile();
  };
  const label = `Show ${lines > LINES_AT_ONCE ? LINES_AT_ONCE : "them"}`;
  return el("div.gap", `${plural(lines, "line")} not shown `, button("", label, expand));
}

/** `placed` has each finding with the places of its first and last line. */
function diffView(file, reviewers, placed, findingOnLines) {
  const lines = linesOf(file);
  if (lines.length === 0) return noLinesView(file);
  const drawn = drawnLines(file, placed);
  const endingAt = Map.groupBy(placed, ([, [, last]]) => last);
  const found = new Uint8Array(lines.length);
  for (const [, [first, last]] of placed) found.fill(1, first, last + 1);

  const nodes = [];
  let [nextChanged, lastNumber, wasUncovered] = [0, 0, false];
  for (const [place, line] of lines.entries()) {
    if (line.index > nextChanged) nodes.push(unsentView(file, line.index - nextChanged));
    else if (drawn[place] && line.number > lastNumber + 1)
      nodes.push(el("div.gap", `⋯ ${line.heading ?? ""}`));
    nextChanged = Math.max(nextChanged, line.index + isChanged(line));
    lastNumber = line.number ?? lastNumber;
    if (!drawn[place]) {
      const resumes = drawn[place - 1] && drawn.indexOf(1, place);
      if (resumes) nodes.push(moreLinesView(place, (resumes < 0 ? lines.length : resumes) - place));
      continue;
    }
    const isUncovered = isChanged(line) && !isCovered(file, line.index);
    if (isUncovered && !wasUncovered)
      nodes.push(
        el("div.gap.uncovered", `▲ Not covered: sent to a reviewer, with ${waitWords()}.`),
      );
    if (isChanged(line)) wasUncovered = isUncovered;
    const states = [found[place] && "found", isUncovered && "uncovered"].filter(Boolean);
    nodes.push(lineView(line, { gutter: gutterView(line, reviewers), states }));
    nodes.push(endingAt.get(place)?.map(([finding]) => findingOnLines(finding, false)));
  }
  if (nextChanged < changedLines(file))
    nodes.push(unsentView(file, changedLines(file) - nextChanged));
  return el("div.lines", nodes);
}
