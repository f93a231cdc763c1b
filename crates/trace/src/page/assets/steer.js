// What waits for a person and, on the dashboard, the ways to answer it.

const GATE_TITLES = {
  plan: "The plan waits for approval",
  workspace: "The workspace waits for approval",
  changes: "Changes wait for approval",
  ask_human: "The Manager has a question",
};
/** A gate that has just come or moved must not take a click that was meant for another. */
const ARMING_MS = 500;
const NOTICE_MS = 8000;

const isDashboard = document.body.dataset.live === "true";
const endpoint = (path) => `${path}${location.search}`;
let gateCards = new Map();

let fading;
/** Good news fades, so that it cannot seem to be about the next gate. */
function notify(text, tone) {
  fill(byId("notice"), text).dataset.tone = tone;
  clearTimeout(fading);
  if (tone === "good") fading = setTimeout(() => fill(byId("notice")), NOTICE_MS);
}

/** Sends a person's word, with `controls` disabled meanwhile. Says whether it was taken. */
async function send(word, controls) {
  for (const control of controls) control.disabled = true;
  try {
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(word),
    };
    const response = await fetch(endpoint("steer"), request);
    notify(await response.text(), response.ok ? "good" : "bad");
    return response.ok;
  } catch {
    notify("The dashboard cannot be reached, so this may not have been sent.", "bad");
    return false;
  } finally {
    for (const control of controls) control.disabled = false;
  }
}

function gateControls({ kind, hash }) {
  const isQuestion = kind === "ask_human";
  const prompt = isQuestion ? "Your answer" : "What should change?";
  const feedback = el("textarea", { rows: 2, placeholder: prompt, "aria-label": prompt });
  const decide = async (word) => {
    if (await send({ ...word, hash }, buttons))
      for (const button of buttons) button.disabled = true;
  };
  const revise = () =>
    feedback.value.trim() ? decide({ action: "revise", text: feedback.value }) : feedback.focus();
  const approve = () =>
    feedback.value.trim()
      ? notify(
          "That would not send what you wrote. Send it with the other button, or clear it.",
          "warn",
        )
      : decide({ action: "approve" });
  const button = (style, label, onclick) =>
    el(`button${style}`, { type: "button", onclick }, label);
  const buttons = isQuestion
    ? [button(".primary", "Answer", revise), button("", "Go on without an answer", approve)]
    : [button(".primary", "Approve", approve), button("", "Revise", revise)];
  return [feedback, el("fieldset.actions", buttons)];
}

function gateCard(gate) {
  const row = store.rows[gate.row];
  const title = `${GATE_TITLES[gate.kind] ?? row.label}${gate.task == null ? "" : `: task ${gate.task}`}`;
  const commands = el(
    "p.muted",
    "Go on with ",
    el("code", "convene approve"),
    ", ",
    el("code", "revise"),
    " or ",
    el("code", "cancel"),
    ".",
  );
  return el(
    "article.card.gate.flow",
    el("div.heading", el("h2", title), el("span.push"), linkTo(row)),
    row.parts?.map((part) => partView(part)),
    isDashboard ? gateControls(gate) : commands,
  );
}

/** A card is made once and never redrawn, so that what is being typed into it stays. */
function drawSteering({ work, accepts, mode, outcome }) {
  // A run that was cancelled at a gate waits there again once it is resumed.
  const open = work.gates
    .filter((gate) => gate.open && outcome !== "cancelled")
    .map((gate) => [`${gate.row} ${gate.hash}`, gate]);
  const hasChanged = open.map(([key]) => key).join() !== [...gateCards.keys()].join();
  gateCards = new Map(open.map(([key, gate]) => [key, gateCards.get(key) ?? gateCard(gate)]));
  arrange(byId("gates"), [...gateCards.values()]);
  for (const actions of hasChanged ? byId("gates").querySelectorAll("fieldset") : []) {
    actions.disabled = true;
    setTimeout(() => (actions.disabled = false), ARMING_MS);
  }
  const form = byId("tell");
  form.hidden = !(isDashboard && accepts.cancel);
  for (const control of form.querySelectorAll(":scope > :not(#cancel)"))
    control.hidden = !accepts.tell;
  byId("tell-text").placeholder =
    `Tell the ${mode === "loop" ? "Manager" : "lead"} something for its next decision`;
}

function setUpSteering() {
  const [form, text, confirm] = [byId("tell"), byId("tell-text"), byId("confirm")];
  form.addEventListener("submit", async (submission) => {
    submission.preventDefault();
    const word = { action: "tell", kind: byId("tell-kind").value, text: text.value };
    const wasSent = await send(word, [form.querySelector("[type=submit]")]);
    if (wasSent && text.value === word.text) text.value = "";
  });
  byId("cancel").addEventListener("click", () => {
    confirm.returnValue = "";
    confirm.showModal();
  });
  confirm.addEventListener("close", () => {
    if (confirm.returnValue === "cancel") send({ action: "cancel" }, [byId("cancel")]);
  });
}
