// The top of the page: how the run ended or what it is doing, what it spent, and the votes.

const OUTCOMES = {
  success: { title: "Success", sign: "✓", tone: "good" },
  failure: { title: "Failure", sign: "✕", tone: "bad" },
  budget: { title: "Out of budget", sign: "!", tone: "bad" },
  stalled: { title: "Stalled", sign: "!", tone: "bad" },
  error: { title: "Error", sign: "!", tone: "bad" },
  cancelled: { title: "Cancelled", sign: "✕", tone: "warn" },
  paused: { title: "Paused", sign: "?", tone: "warn" },
  incomplete: { title: "Incomplete", sign: "!", tone: "warn" },
  running: { title: "Running", sign: "›", tone: "busy" },
};

const MOST_BUSY_AGENTS = 8;
const MOST_VOTE_CARDS = 8;

function drawVerdict(state) {
  const { title, sign, tone } = OUTCOMES[state.outcome] ?? OUTCOMES.incomplete;
  document.title = printable(`${title} · ${state.name}`);
  fill(byId("identity"), [state.name, ...state.identity].join("  ·  "));
  byId("verdict").dataset.tone = tone;

  const { outcome, summary, flags, unread, task, mode, gauges, busy } = state;
  const unreadView = () =>
    el(
      "ul.bullets.bounded",
      unread.map((path) => el("li", el("code", path))),
    );
  panel("outcome", [outcome, summary, flags, unread, task, busy], () => [
    el("h1", el("i", { "aria-hidden": true }, sign), title),
    summary && el("p.reasons.prose.bounded", { "data-key": "reasons" }, summary),
    busy.length > 0 && doingView(busy),
    flags.map((flag) => el("p.flag", `▲ ${flag}`)),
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

/** What stands in the way comes first. A check's plain go, and a crowd, take a line and not a card. */
function drawVotes({ votes, agents, outcome }) {
  const rank = ({ verdict, required }) => (verdict === "no-go" ? 0 : !verdict && required ? 1 : 2);
  const isCheck = (vote) => agents[store.lanes.get(vote.agent)]?.check;
  const saysMuch = (vote) =>
    vote.message && !(isCheck(vote) && vote.verdict === "go" && !vote.notes);
  const voteBadge = ({ verdict, required, message, applicable }) => {
    if (verdict === "go" && applicable === false) return badge("skipped");
    if (verdict) return badge(verdict, verdict === "go" ? "good" : "bad");
    if (outcome === "running") return badge("no vote yet");
    if (required) return badge(message ? "no vote" : "silent", "warn");
    return badge(message ? "answered" : "silent");
  };
  const href = (vote) => (vote.seq == null ? null : `#seq-${vote.seq}`);

  const card = (vote) =>
    el(
      "article.card.vote.flow",
      { "data-tone": vote.verdict === "no-go" ? "bad" : "" },
      el(
        "div.heading",
        agentName(vote.agent),
        voteBadge(vote),
        el("span.push.small.muted", vote.required && "required"),
        href(vote) && el("a.small", { href: href(vote), title: "Read it in full" }, `#${vote.seq}`),
      ),
      el("p.prose", vote.message.replace(/\n\s*\n/g, "\n")),
      vote.notes?.map((note) => el("p.flag.small", `▲ ${note}`)),
    );
  const chip = (vote) =>
    el("a.card", { href: href(vote), title: vote.message }, agentName(vote.agent), voteBadge(vote));

  panel("votes", [votes, outcome], () => {
    const sorted = votes.toSorted((a, b) => rank(a) - rank(b));
    const carded = sorted.filter(saysMuch).slice(0, MOST_VOTE_CARDS);
    const others = sorted.filter((vote) => !carded.includes(vote));
    return [
      carded.map(card),
      others.length > 0 && el("div.other-votes", { "data-key": "votes" }, others.map(chip)),
    ];
  });
}
