// The view of the change: its coverage, and the list from which a file is picked.

const FILE_FILTERS = {
  All: () => true,
  "With findings": (file) => file.findings.length > 0,
  "Not covered": (file) => file.covered !== null,
};

const changeView = {
  filter: "All",
  /** The files that pass the filter and the search. */
  shown: [],
  /** The path that the reader has picked. */
  path: null,
  selected: null,
  /** Where the reader has asked for more lines of the selected file. */
  expanded: [],
};

function drawChange({ change }) {
  const { files, byPath } = changed;
  byId("change").hidden = byId("to-change").hidden = files.length === 0;
  if (files.length === 0) return;
  panel("coverage", [change.coverage, files.length], () => coverageView(change.coverage, files));
  const worst = store.state.findings.listed.find(({ claims }) => byPath.has(claims[0].file));
  const before = changeView.selected;
  changeView.selected =
    byPath.get(changeView.path) ??
    byPath.get(worst?.claims[0].file) ??
    ((!store.state.alive && files.find(FILE_FILTERS["Not covered"])) || files[0]);
  if (before === changeView.selected) return drawFile();
  siftFiles();
  if (before?.path === changeView.selected.path) drawFile();
  else openFile();
}

function coverageView(coverage, files) {
  const total = el("span.muted", plural(files.length, "file"));
  if (!coverage) return total;
  const { words, is_required, covered_lines, changed_lines } = coverage;
  const tone = covered_lines === changed_lines ? "good" : is_required ? "bad" : "warn";
  const bar = changed_lines > 0 && meter(covered_lines / changed_lines);
  return [total, el("span.share", { "data-tone": tone }, bar, words)];
}

function siftFiles() {
  const words = byId("file-search").value.trim().toLowerCase();
  const found = changed.files.filter(({ path }) => path.toLowerCase().includes(words));
  changeView.shown = found.filter(FILE_FILTERS[changeView.filter]);
  const totals = Object.entries(FILE_FILTERS)
    .filter(([name]) => name !== "Not covered" || store.state.change.coverage)
    .map(([name, passes]) => [name, found.filter(passes).length]);
  drawFilters("file-filters", totals, changeView.filter, filterFiles);
  resetList(byId("files"), changeView.shown.length);
  drawFileList();
}

function filterFiles(filter) {
  changeView.filter = filter;
  byId("files").scrollTop = 0;
  siftFiles();
}

function showUncovered() {
  byId("file-search").value = "";
  filterFiles("Not covered");
  selectFile(changeView.shown[0]);
  byId("change").scrollIntoView();
}

function selectFile(file) {
  Object.assign(changeView, { path: file.path, selected: file });
  if (!changeView.shown.includes(file)) {
    byId("file-search").value = "";
    filterFiles("All");
  }
  openFile();
}

/** Shows the selected file at its gravest finding, or else at the first line that is not covered. */
function openFile() {
  const { shown, selected } = changeView;
  const pane = byId("file");
  changeView.expanded = [];
  drawFile();
  pane.scrollTop = 0;
  const [finding, uncovered] = [".finding[open]", ".uncovered"].map((it) => pane.querySelector(it));
  scrollWithin(pane, changeView.filter === "Not covered" ? uncovered : (finding ?? uncovered));
  if (shown.includes(selected)) scrollToPlace(byId("files"), shown.indexOf(selected));
  drawFileList();
}

const sizeView = (file) =>
  changedLines(file) > 0 &&
  el("span.size", el("ins", `+${count(file.added)}`), " ", el("del", `−${count(file.removed)}`));

function fileRowView(file) {
  const { path, findings, covered, excluded, binary } = file;
  const cut = path.lastIndexOf("/") + 1;
  return el(
    "div.file-row",
    { title: path },
    el("span.clip.muted.folder", path.slice(0, cut)),
    el("span.clip.name", path.slice(cut)),
    findings.length > 0 && badge(findings.length, findingTone(findings[0].claims[0])),
    covered && el("span.flag", { title: "Not covered" }, "▲"),
    excluded || binary ? el("span.size", excluded ? "excluded" : "binary") : sizeView(file),
  );
}

const drawFileList = () =>
  drawListRows(
    byId("files"),
    changeView.shown,
    changeView.selected,
    fileRowView,
    () => "No file matches.",
  );

function setUpChange() {
  const step = (steps) => {
    const { shown, selected } = changeView;
    const next = shown[clamp(shown.indexOf(selected) + steps, 0, shown.length - 1)];
    if (next) selectFile(next);
  };
  const pick = (place) => selectFile(changeView.shown[place]);
  setUpList(byId("files"), { draw: drawFileList, pick, step, pane: byId("file") });
  const search = byId("file-search");
  search.addEventListener("input", () => filterFiles(changeView.filter));
  onKeys(search, {
    Enter: () => {
      byId("files").focus();
      step(-Infinity);
    },
  });
  // A live run must not switch files under a reader.
  for (const kind of ["pointerdown", "wheel", "focusin"])
    byId("file").addEventListener(kind, () => (changeView.path = changeView.selected.path), {
      passive: true,
    });
}
