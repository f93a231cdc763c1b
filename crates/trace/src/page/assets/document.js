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

function partView({ label, form, text, tone }, pattern) {
  const bodies = {
    prose: () => el("p.prose", marked(text, pattern)),
    code: () => el("pre", marked(text, pattern)),
    diff: () => el("pre.diff", { tabindex: 0 }, diffLines(text, pattern)),
    list: () =>
      el(
        "ul.bullets",
        text.split("\n").map((item) => el("li", marked(item, pattern))),
      ),
  };
  return el(
    "div.part",
    label && el("h3.toned", { "data-tone": tone ?? "" }, label),
    bodies[form](),
  );
}

const linkTo = (row) =>
  el("a.small", { href: anchorOf(row), title: "Link to this event" }, `#${row.seq}`);

const recipients = ({ to = [] }) => (to.length > 3 ? plural(to.length, "agent") : to.join(", "));

function documentView(row, pattern) {
  const parts = row.parts ?? (row.text ? [{ form: "prose", text: row.text }] : []);
  const heading = el(
    "div.heading",
    el("h2", row.label),
    row.status && badge(row.status, row.tone),
    agentName(row.agent),
    row.to && el("span.muted", `→ ${recipients(row)}`),
    el("span.push.small.muted", row.at != null && clock(row.at, 3)),
    linkTo(row),
  );
  return el(
    "article.document.flow",
    heading,
    parts.map((part) => partView(part, pattern)),
  );
}

const documentsView = (indexes) =>
  el(
    "div.flow",
    indexes.map((index) => documentView(store.rows[index])),
  );
