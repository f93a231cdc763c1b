// A list of any length, of which only the rows in view are in the document. Its element holds one
// child, which is as tall as all the rows.

const ROW = 28;
const SPARE_ROWS = 8;

/** To be called whenever the items have changed. */
function resetList(list, length) {
  keptIn.delete(list.firstElementChild);
  list.firstElementChild.style.height = `${length * ROW}px`;
}

function drawListRows(list, items, selected, view, emptyView) {
  list.removeAttribute("aria-activedescendant");
  const holder = list.firstElementChild;
  if (!items.length) return keep(holder, ["empty"], String, () => el("p.empty", emptyView()));

  const first = Math.max(Math.floor(list.scrollTop / ROW) - SPARE_ROWS, 0);
  const inView = items.slice(first, first + Math.ceil(list.clientHeight / ROW) + 2 * SPARE_ROWS);
  const placed = (item, offset) => {
    const [node, place] = [view(item), first + offset];
    node.style.top = `${place * ROW}px`;
    const position = { ariaPosInSet: place + 1, ariaSetSize: items.length };
    return Object.assign(node, position, { id: `${list.id}-${place}`, role: "option" });
  };
  for (const [item, node] of keep(holder, inView, (item) => item, placed)) {
    node.ariaSelected = item === selected;
    if (item === selected) list.setAttribute("aria-activedescendant", node.id);
  }
}

/** A row that is near moves just into view, and one that is far to the middle. */
function scrollToPlace(list, place) {
  const top = place * ROW;
  const near =
    Math.abs(top - list.scrollTop - list.clientHeight / 2) < list.clientHeight / 2 + 2 * ROW;
  list.scrollTop = near
    ? clamp(list.scrollTop, top + ROW - list.clientHeight, top)
    : top - list.clientHeight / 2;
}

/** `totals` has each filter's name, and how many items it would leave. */
function drawFilters(id, totals, current, choose) {
  const filterView = ([name, total]) => {
    const onclick = () => choose(name);
    return el(
      "button",
      { type: "button", "data-key": name, "aria-pressed": name === current, onclick },
      name,
      el("small", count(total)),
    );
  };
  panel(id, [totals, current], () => totals.map(filterView));
}

/** `pick` takes a place in the list, and `step` a number of rows. `pane` shows the picked item. */
function setUpList(list, { draw, pick, step, pane }) {
  const page = () => Math.floor(list.clientHeight / ROW) - 1;
  list.style.setProperty("--row", `${ROW}px`);
  list.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(list);
  // On the press, because a live run may replace the row before the release.
  list.addEventListener("mousedown", ({ target }) => {
    const row = target.closest("[role=option]");
    if (!row) return;
    list.focus({ preventScroll: true });
    pick(row.ariaPosInSet - 1);
  });
  const keys = {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    PageDown: () => step(page()),
    PageUp: () => step(-page()),
    End: () => step(Infinity),
    Home: () => step(-Infinity),
    Enter: () => pane.focus(),
  };
  onKeys(list, keys, ({ target }) => target === list);
  onKeys(pane, { Escape: () => list.focus() });
}
