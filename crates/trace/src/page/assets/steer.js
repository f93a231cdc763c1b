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
let openGates = "";

let fading;
/** Good news fades, since the run soon moves past it. */
function notify(text, tone) {
  fill(byId("notice"), text).dataset.tone = tone;
  clearTimeout(fading);
  if (tone === "good") fading = setTimeout(() => fill(byId("notice")), NOTICE_MS);
}

/** Keeps what is typed into `field` across a reload of this tab. */
function keepDraft(field, key) {
  field.value = withStorage(() => sessionStorage.getItem(key)) ?? "";
  field.addEventListener("input", () =>
    withStorage(() => sessionStorage.setItem(key, field.value)),
  );
}

const dropDraft = (key) => withStorage(() => sessionStorage.removeItem(key));

/** Sends a person's word, with `controls` disabled meanwhile. Says whether it was taken. */
async function send(word, controls, onTaken = (answer) => notify(answer, "good")) {
  for (const control of controls) control.disabled = true;
  try {
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(word),
    };
    const response = await fetch(endpoint("steer"), request);
    const answer = await response.text();
    notify(response.ok ? "" : answer, "bad");
    if (response.ok) onTaken(answer);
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
  keepDraft(feedback, hash);
  // The answer goes on this card, so that it cannot seem to be about the next one.
  const status = el("span.toned.small", { role: "status", "data-tone": "good" });
  const decide = async (word) => {
    if (!(await send({ ...word, hash }, buttons, (answer) => fill(status, answer)))) return;
    dropDraft(hash);
    for (const each of buttons) each.disabled = true;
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
  const buttons = isQuestion
    ? [button(".primary", "Answer", revise), button("", "Go on without an answer", approve)]
    : [button(".primary", "Approve", approve), button("", "Revise", revise)];
  return [feedback, el("fieldset.actions", buttons, status)];
}

function gateCard(gate) {
  const row = store.rows[gate.row];
  const title = `${GATE_TITLES[gate.kind] ?? row.label}${gate.task == null ? "" : `: task ${gate.task}`}`;
  return el(
    "article.card.gate.flow",
    el("div.heading", el("h2", title), el("span.push"), linkTo(row)),
    row.parts?.map((part) => partView(part)),
    gate.clipped && flagView(gate.clipped),
    isDashboard && gateControls(gate),
  );
}

/** A card is made once and never redrawn, so that what is being typed into it stays. */
function drawSteering({ work, accepts, mode, outcome }) {
  // A run that was cancelled at a gate waits there again once it is resumed.
  const open = work.gates.filter((gate) => gate.open && outcome !== "cancelled");
  const keyOf = (gate) => `${gate.row} ${gate.hash}`;
  keep(byId("gates"), open, keyOf, gateCard);
  const hasChanged = openGates !== open.map(keyOf).join();
  openGates = open.map(keyOf).join();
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
  byId("cancel-is-final").hidden = !accepts.cancel_is_final;
  byId("cancel-can-resume").hidden = accepts.cancel_is_final;
}

function setUpSteering() {
  const [form, text, confirm] = [byId("tell"), byId("tell-text"), byId("confirm")];
  keepDraft(text, "tell");
  form.addEventListener("submit", async (submission) => {
    submission.preventDefault();
    const word = { action: "tell", kind: byId("tell-kind").value, text: text.value };
    const wasSent = await send(word, [form.querySelector("[type=submit]")]);
    if (!wasSent || text.value !== word.text) return;
    text.value = "";
    dropDraft("tell");
  });
  byId("cancel").addEventListener("click", () => {
    confirm.returnValue = "";
    confirm.showModal();
  });
  confirm.addEventListener("close", () => {
    if (confirm.returnValue === "cancel") send({ action: "cancel" }, [byId("cancel")]);
  });
}
