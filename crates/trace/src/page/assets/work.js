// The modes that change files: phases, the plan and its versions, the directive, and approvals.

const PHASES = ["planning", "review", "approved", "executing", "done"];
const PHASE_TONES = { done: "good", failed: "bad", cancelled: "warn" };

/** What the reader has picked. Until then, each panel shows its newest. */
const picked = { plan: null, directive: null, task: null };

function pick(name, value) {
  picked[name] = value;
  drawWork(knownState());
}

function drawWork({ work, mode, task, alive }) {
  const { phases, plans, directives, agenda, gates, workspace, tasks } = work;
  panel("phases", [phases, alive], () => phases.length > 0 && phasesView(phases, alive));
  panel(
    "directive",
    [mode, task, directives, picked.directive],
    () => mode === "loop" && directiveView(task, directives),
  );
  panel("plan", [mode, plans, agenda, picked.plan], () =>
    mode === "loop" ? agendaView(agenda) : plans.length > 0 && planView(plans),
  );
  panel("decisions", [gates, workspace], () => gates.length > 0 && decisionsView(gates, workspace));
  panel("graph", [tasks, picked.task, alive], () => tasks.length > 0 && tasksView(tasks, alive));
}

function phasesView(phases, alive) {
  const now = phases.at(-1).phase;
  const tone = PHASE_TONES[now] ?? (alive ? "busy" : "warn");
  const entered = ({ phase, row }, place) => {
    const current = place === phases.length - 1;
    const { text } = store.rows[row];
    const link = el(
      "a",
      { href: anchorOf(store.rows[row]), title: text },
      badge(phase, current ? tone : ""),
    );
    return el("li", { "aria-current": current ? "step" : null }, link);
  };
  const ahead = PHASES.includes(now) ? PHASES.slice(PHASES.indexOf(now) + 1) : [];
  return el(
    "ol.phases",
    phases.map(entered),
    ahead.map((phase) => el("li", el("span.ahead", phase))),
  );
}

function versionPicker(name, labels, shown) {
  const choice = (label, place) => {
    const onclick = () => pick(name, place === labels.length - 1 ? null : place);
    return el(
      "button",
      { type: "button", "data-key": label, "aria-pressed": place === shown, onclick },
      label,
    );
  };
  return (
    labels.length > 1 &&
    el("div.segments.push", { role: "group", "aria-label": "Version" }, labels.map(choice))
  );
}

function planView(plans) {
  const shown = plans[picked.plan] ? picked.plan : plans.length - 1;
  const { row, votes, recap } = plans[shown];
  const plan = store.rows[row];
  const voteView = (index) => {
    const { agent, status, tone, parts } = store.rows[index];
    return el(
      "div.entry",
      agentName(agent),
      badge(status, tone),
      el("span.muted.prose", parts?.[0].text),
    );
  };
  const picker = versionPicker(
    "plan",
    plans.map(({ version }) => `v${version}`),
    shown,
  );
  return el(
    "div.flow",
    el("div.heading", el("h2", "Plan"), agentName(plan.agent), linkTo(plan), picker),
    el(
      "div.flow.bounded",
      { "data-key": "plan" },
      plan.parts?.map((part) => partView(part)),
      votes.map(voteView),
      recap != null && foldable("details", `recap-${recap}`, "Recap", () => documentsView([recap])),
    ),
  );
}

function directiveView(task, changes) {
  const versions = [task, ...changes.map((index) => store.rows[index].parts?.[0].text)];
  const shown = picked.directive ?? versions.length - 1;
  const picker = versionPicker(
    "directive",
    versions.map((_, place) => `v${place + 1}`),
    shown,
  );
  return el(
    "div.flow",
    el("div.heading", el("h2", "Directive"), picker),
    el("p.prose.bounded", { "data-key": "directive" }, versions[shown]),
  );
}

function agendaView({ plan, todos, handoff }) {
  return el(
    "div.flow",
    el("h2", "Plan"),
    el(
      "div.flow.bounded",
      { "data-key": "agenda" },
      plan ? el("p.prose", plan) : el("p.muted", "The Manager has written no plan yet."),
      todos.length > 0 &&
        el(
          "div.part",
          el("h3", "Todos"),
          el(
            "ul.bullets",
            todos.map((todo) => el("li", todo)),
          ),
        ),
      handoff && partView({ label: "Handoff", form: "prose", text: handoff }),
    ),
  );
}

function decisionsView(gates, workspace) {
  const gateView = ({ kind, task, row, decision, open }) => {
    const decided = store.rows[decision];
    const said = (label) => decided?.parts.find((part) => part.label === label)?.text;
    const subject = kind === "ask_human" ? "question" : kind;
    return el(
      "div.part",
      el(
        "div.entry",
        el("span", subject, task != null && el("span.muted", ` · task ${task}`)),
        decided
          ? badge(decided.status, decided.tone)
          : badge(open ? "open" : "undecided", open ? "warn" : ""),
        decided && el("span.muted", `by ${said("By")}`),
        el("span.push"),
        linkTo(store.rows[row]),
      ),
      said("Feedback") && el("p.prose.quote", said("Feedback")),
    );
  };
  return el(
    "div.flow",
    el("h2", "Approvals"),
    el("div.flow.bounded", { "data-key": "gates" }, gates.map(gateView)),
    workspace != null && store.rows[workspace].parts?.slice(0, 1).map((part) => partView(part)),
  );
}
