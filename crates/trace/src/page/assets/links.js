// The address: `#seq-12` names an event, and `#finding-ID` a finding.

/** Opens what `anchor` names, and says whether the trace has it. */
function followLink(anchor, { scroll = true } = {}) {
  if (anchor.startsWith(FINDING_LINK)) return showFinding(anchor.slice(FINDING_LINK.length));
  if (!anchor.startsWith("#seq-")) {
    if (anchor) byId(anchor.slice(1))?.scrollIntoView();
    return true;
  }
  const row = rowAt(anchor);
  if (row) selectRow(row, { link: false });
  else selectNothing(anchor);
  if (scroll) {
    byId("events").scrollIntoView({ block: "nearest" });
    byId("list").focus({ preventScroll: true });
  }
  return Boolean(row);
}

/** Opens the first blocker, no-go or open approval, or else the last thing that went wrong. */
function selectCause() {
  const { findings, votes, work, outcome } = store.state;
  const blocker = findings.listed[0]?.claims.find((claim) => claim.blocker);
  const noGo = votes.find((vote) => vote.verdict === "no-go");
  const isCause = (row) => isProblem(row) && row.kind !== "summary";
  const row =
    store.rows[blocker?.filed ?? blocker?.ruled] ??
    (noGo && objectionsOf(noGo)[0]) ??
    store.rows[work.gates.find(({ open }) => open)?.row] ??
    (outcome !== "success" && store.rows.findLast(isCause));
  if (row) selectRow(row, { link: false });
  else selectNothing();
}

let linking;
/** Waits for a held key's release, since browsers limit how often the address may change. */
function showInAddress(anchor) {
  clearTimeout(linking);
  linking = setTimeout(() => history.replaceState(null, "", anchor), 100);
}

function setUpLinks() {
  addEventListener("hashchange", () => {
    clearTimeout(linking);
    if (!store.state) return;
    if (location.hash) followLink(location.hash);
    else selectCause();
  });
  // A link to the address that the page already has changes nothing, and must work all the same.
  addEventListener("click", ({ target }) => {
    if (location.hash && target.closest("a")?.hash === location.hash) followLink(location.hash);
  });
}
