// The top of the page: how the run ended or what it is doing, what it spent, and what to do next.

const OUTCOMES = {
  success: { title: "Success", sign: "✓", tone: "good" },
  failure: { title: "Failure", sign: "✕", tone: "bad" },
  budget: { title: "Out of budget", sign: "!", tone: "bad" },
  stalled: { title: "Stalled", sign: "!", tone: "bad" },
  error: { title: "Error", sign: "!", tone: "bad" },
  cancelled: { title: "Cancelled", sign: "✕", tone: "warn" },
  paused: { title: "Paused", sign: "?", tone: "warn" },
  incomplete: { title: "Incomplete", sign: "!", tone: "warn" },
  unknown: { title: "State unknown", sign: "?", tone: "warn" },
  running: { title: "Running", sign: "›", tone: "busy" },
};

const MOST_BUSY_AGENTS = 8;

function drawVerdict(state) {
  const { title, sign, tone } = OUTCOMES[state.outcome] ?? OUTCOMES.incomplete;
  document.title = printable(`${title} · ${state.name}`);
  fill(byId("identity"), [state.name, ...state.identity].join("  ·  "));
  byId("verdict").dataset.tone = tone;

  const { outcome, summary, flags, unread, task, mode, gauges, busy, next } = state;
  const uncovered = state.alive ? 0 : (state.change?.coverage?.uncovered.length ?? 0);
  const notes = [...flags, ...unreadTellNotes(state)];
  const unreadView = () =>
    el(
      "ul.bullets.bounded",
      unread.map((path) => el("li", el("code", path))),
    );
  panel("outcome", [outcome, summary, notes, unread, uncovered, task, busy], () => [
    el("h1", el("i", { "aria-hidden": true }, sign), title),
    summary && el("p.reasons.prose.bounded", { "data-key": "reasons" }, summary),
    busy.length > 0 && doingView(busy),
    notes.map((note) => flagView(note)),
    uncovered > 0 &&
      flagView(
        `${plural(uncovered, "changed file")} with lines that no reviewer covered. `,
        button(".link", "Show", showUncovered),
      ),
    uncovered === 0 &&
      unread.length > 0 &&
      foldable(
        "details",
        "unread",
        `${plural(unread.length, "changed file")} that no model looked at`,
        unreadView,
      ),
    task &&
      mode !== "loop" &&
      foldable("details", "task", "The task", () =>
        el("p.prose.bounded", { "data-key": "task-text" }, task),
      ),
  ]);
  panel("gauges", gauges, () => gauges.map(gaugeView));
  panel(
    "next",
    next,
    () => next.length > 0 && [el("h2", "Next"), el("div", next.map(commandView))],
  );
}

function unreadTellNotes({ unread_tells, alive, outcome }) {
  const mayBeRead = alive || outcome === "paused" || outcome === "unknown";
  const opening = mayBeRead ? "Not read yet" : "The run stopped before this was read";
  return unread_tells.map((index) => `${opening}: ${store.rows[index].text}`);
}

function doingView(busy) {
  const more = busy.length - MOST_BUSY_AGENTS;
  return el(
    "div.doing",
    busy
      .slice(0, MOST_BUSY_AGENTS)
      .map(([name, doing]) => [agentName(name), el("span.clip.muted", doing)]),
    more > 0 && el("span.muted", `and ${count(more)} more`),
  );
}

function gaugeView({ label, unit, used, allowed }) {
  const show = { count, tokens: compact, usd: dollars, ms: duration }[unit];
  const share = used / allowed;
  const tone = share >= 1 ? "bad" : share >= 0.8 ? "warn" : "busy";
  const limit = allowed != null && [meter(share), el("small", `of ${show(allowed)}`)];
  return el("div", el("dt", label), el("dd", { "data-tone": tone }, show(used), limit));
}
