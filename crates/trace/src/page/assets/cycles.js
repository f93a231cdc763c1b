// A loop's cycles, the oldest first. They are only ever added to, so nothing moves under a reader.

const CYCLES_AT_FIRST = 12;

/** The first cycle that is listed, once there is one. */
let firstCycle = null;

function drawCycles({ work: { cycles }, outcome }) {
  byId("cycles").hidden = cycles.length === 0;
  if (cycles.length === 0) return;
  const list = byId("cycle-list");
  if (!keptIn.has(list)) firstCycle = Math.max(cycles.length - CYCLES_AT_FIRST, 0);
  byId("all-cycles").hidden = firstCycle === 0;

  const shown = cycles.slice(firstCycle);
  const nodes = keep(list, shown, ({ number }) => number, cycleView);
  const latestAtWork = shown.findLast(({ rows }) => rows.length > 1);
  if (latestAtWork && !list.querySelector("[data-opened]"))
    nodes.get(latestAtWork.number).open = true;
  for (const cycle of shown) {
    const isDeciding = cycle === cycles.at(-1) && outcome === "running";
    fillCycle(nodes.get(cycle.number), cycle, isDeciding);
  }
}

function cycleView() {
  const ontoggle = () => drawCycles(knownState());
  return el("details.cycle", { ontoggle }, el("summary"), el("div.documents"));
}

function fillCycle(node, { number, title, rows }, isDeciding) {
  const judged = rows.map((index) => store.rows[index]).filter((row) => row.status && row.tone);
  fill(
    node.firstElementChild,
    el("span.muted", number),
    el("span.clip", title || (isDeciding ? "The Manager is deciding" : "No decision")),
    judged.map((row) => badge(`${row.label.toLowerCase()}: ${row.status}`, row.tone)),
  );
  if (!node.open) return;
  node.dataset.opened = "";
  keep(node.lastElementChild, rows, Number, (index) => documentView(store.rows[index]));
}

function setUpCycles() {
  byId("all-cycles").addEventListener("click", () => {
    firstCycle = 0;
    drawCycles(knownState());
  });
}
