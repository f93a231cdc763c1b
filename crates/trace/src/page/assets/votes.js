// Each participant's vote. A no-go shows what it objects to, and what that rested on.

const MOST_VOTE_CARDS = 8;
const MOST_OBJECTIONS = 3;
/** How much of a long no-go its card shows. A check's failure is often its last line. */
const OPENING = { lines: 4, characters: 600 };
const ENDING = { lines: 10, characters: 1200 };

const voteRow = ({ seq }) => rowAt(`#seq-${seq}`);
const isCheck = ({ agent }) => store.state.agents[store.lanes.get(agent)]?.check;

/** The rows in which a no-go was said. A reviewer may have said it to a part, and go to the rest. */
function objectionsOf(vote) {
  const own = store.state.change?.parts.filter(({ agent }) => agent === vote.agent) ?? [];
  const rows = new Set([voteRow(vote), ...own.map(({ answer }) => store.rows[answer])]);
  const objections = [...rows].filter((row) => row?.tone === "bad");
  return objections.length ? objections : [voteRow(vote)].filter(Boolean);
}

/** What stands in the way comes first. A check's plain go, and a crowd, take a line and not a card. */
function drawVotes({ votes, outcome, findings, change }) {
  const rank = ({ verdict, required }) => (verdict === "no-go" ? 0 : !verdict && required ? 1 : 2);
  const saysMuch = (vote) =>
    vote.verdict === "no-go" ||
    (vote.message && !(isCheck(vote) && vote.verdict === "go" && !vote.notes));
  const chip = (vote) =>
    el(
      "a.card",
      { href: voteRow(vote) && anchorOf(voteRow(vote)), title: vote.message },
      agentName(vote.agent),
      voteBadge(vote, outcome),
    );
  panel("votes", [votes, outcome, findings, change?.parts], () => {
    const sorted = votes.toSorted((a, b) => rank(a) - rank(b));
    const carded = sorted.filter(saysMuch).slice(0, MOST_VOTE_CARDS);
    const others = sorted.filter((vote) => !carded.includes(vote));
    return [
      carded.map((vote) => voteCard(vote, outcome)),
      others.length > 0 && el("div.other-votes", { "data-key": "votes" }, others.map(chip)),
    ];
  });
}

function voteBadge({ verdict, required, message, applicable }, outcome) {
  if (verdict === "go" && applicable === false) return badge("skipped");
  if (verdict) return badge(verdict, verdict === "go" ? "good" : "bad");
  if (outcome === "running" || outcome === "unknown") return badge("no vote yet");
  if (required) return badge(message ? "no vote" : "silent", "warn");
  return badge(message ? "answered" : "silent");
}

function voteCard(vote, outcome) {
  const isNoGo = vote.verdict === "no-go";
  const row = isNoGo ? objectionsOf(vote)[0] : voteRow(vote);
  return el(
    "article.card.vote.flow",
    { "data-tone": isNoGo ? "bad" : "" },
    el(
      "div.heading",
      agentName(vote.agent),
      voteBadge(vote, outcome),
      el("span.push.small.muted", vote.required && "required"),
      row && el("a.in-full", { href: anchorOf(row) }, "Read in full"),
    ),
    isNoGo ? noGoView(vote) : el("p.prose.brief", vote.message.replace(/\n\s*\n/g, "\n")),
    vote.notes?.map((note) => flagView(note)),
    vote.unverified && el("p.small.muted.brief", `Not verified: ${vote.unverified.join("; ")}`),
  );
}

/** Blockers have their evidence in the findings, so a vote that has some only points at them. */
function noGoView(vote) {
  const blockers = store.state.findings.listed
    .flatMap(({ claims }) => claims)
    .filter(({ agent, blocker }) => blocker && agent === vote.agent);
  // An answer may say go, and count as no-go for a blocker that an earlier one filed.
  const objections = objectionsOf(vote)
    .filter(({ tone }) => tone === "bad" || blockers.length === 0)
    .slice(0, blockers.length ? 1 : MOST_OBJECTIONS);
  const objectionView = (row) => {
    const [first, output] = row.parts ?? [];
    const text = row === voteRow(vote) ? vote.message : first?.text;
    const isCommand = isCheck(vote) && output;
    return [
      row.part && el("h3", `Of part ${row.part}`),
      isCommand && el("p.small.muted.clip", `${first.label}: `, el("code", first.text)),
      text && el("div.part", el(isCommand ? "pre" : "p.prose", abridged(text))),
      blockers.length === 0 && callsView(row),
    ];
  };
  const links = blockers.slice(0, MOST_OBJECTIONS).map((claim) => findingLink(claim, claim.place));
  const more = blockers.length - links.length;
  return [
    objections.map(objectionView),
    links.length > 0 &&
      el(
        "p.heading.small",
        el("span.muted", "Blocked at"),
        links,
        more > 0 && `and ${count(more)} more`,
      ),
  ];
}

/** The start and the end of a long text. */
function abridged(text) {
  const lines = text.trimEnd().split("\n");
  const whole = lines.join("\n");
  const opening = lines.slice(0, OPENING.lines).join("\n").slice(0, OPENING.characters);
  const ending = lines.slice(-ENDING.lines).join("\n").slice(-ENDING.characters);
  const between = whole.length - opening.length - ending.length;
  if (between < 100) return whole;
  return [opening, el("span.left-out", `⋯ ${plural(between, "character")} left out`), ending];
}
