// One row in full, wherever it is shown: beside the list, under a task, or in a cycle.

/** `text` as nodes, with what `pattern` matches marked. */
function marked(text, pattern) {
  if (!pattern) return text;
  return text.split(pattern).map((piece, place) => (place % 2 ? el("mark", piece) : piece));
}

/** Only inside a hunk does a leading sign mean a change: `--- a/file` stands before one. */
function diffLines(diff, pattern) {
  let inHunk = false;
  const classOf = (line) => {
    if (line.startsWith("diff ")) {
      inHunk = false;
      return "file";
    }
    if (line.startsWith("@@")) {
      inHunk = true;
      return "hunk";
    }
    if (!inHunk) return "header";
    return { "+": "added", "-": "removed" }[line[0]] ?? "same";
  };
  const lines = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  return lines.map((line) => el(`span.${classOf(line)}`, marked(line, pattern)));
}

/** `key` lets a diff keep its scroll position and focus when its panel is drawn again. */
function partView({ label, form, text, tone }, pattern, key) {
  const bodies = {
    prose: () => el("p.prose", marked(text, pattern)),
    code: () => el("pre", marked(text, pattern)),
    diff: () => el("pre.diff", { tabindex: 0, "data-key": key }, diffLines(text, pattern)),
    hunks: () =>
      el(
        "div.lines",
        parseHunks(text).map((line) => [
          line.heading != null && el("div.gap", marked(`⋯ ${line.heading}`, pattern)),
          lineView(line, { pattern }),
        ]),
      ),
    list: () =>
      el(
        "ul.bullets",
        text.split("\n").map((item) => el("li", marked(item, pattern))),
      ),
  };
  return el(
    "div.part",
    label && el("h3.toned", { "data-tone": tone ?? "" }, marked(label, pattern)),
    bodies[form](),
  );
}

const linkTo = (row) =>
  el("a.small", { href: anchorOf(row), title: "Link to this event" }, `#${row.seq}`);

const recipients = ({ to = [] }) => (to.length > 3 ? plural(to.length, "agent") : to.join(", "));

const MOST_CALLS = 6;

/** The tool calls that led up to an answer or a ruling, the latest of them if there are many. */
function callsView(row) {
  if (!row?.calls) return null;
  const callView = (index) => {
    const call = store.rows[index];
    const result = resultOf(call);
    return el(
      "a.call",
      { href: anchorOf(call) },
      el("b", call.label),
      el("code.clip", call.text),
      result?.status && badge(result.status, result.tone),
    );
  };
  const [earlier, latest] = [row.calls.slice(0, -MOST_CALLS), row.calls.slice(-MOST_CALLS)];
  return el(
    "div.part",
    el("h3", "It rested on"),
    earlier.length > 0 &&
      foldable("details.small", `calls-${row.index}`, plural(earlier.length, "earlier call"), () =>
        el("div.part", earlier.map(callView)),
      ),
    latest.map(callView),
  );
}

function documentView(row, pattern) {
  const parts = row.parts ?? (row.text ? [{ form: "prose", text: row.text }] : []);
  const heading = el(
    "div.heading",
    el("h2", row.label),
    row.status && badge(row.status, row.tone),
    agentName(row.agent),
    row.part && el("span.muted", `part ${row.part}`),
    row.to && el("span.muted", `→ ${recipients(row)}`),
    el("span.push.small.muted", row.at != null && clock(row.at, 3)),
    linkTo(row),
  );
  return el(
    "article.document.flow",
    heading,
    parts.map((part, place) => partView(part, pattern, `part-${row.index}-${place}`)),
    callsView(row),
  );
}

const documentsView = (indexes) =>
  el(
    "div.flow",
    indexes.map((index) => documentView(store.rows[index])),
  );
