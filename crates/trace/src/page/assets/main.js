// Starts the page, from the updates in the file or from the dashboard's stream of them.

function draw() {
  const state = knownState();
  indexChange(state);
  drawVerdict(state);
  drawSteering(state);
  drawFindings(state);
  drawVotes(state);
  drawChange(state);
  drawWork(state);
  drawCycles(state);
  drawLanes(state);
  growEvents({ follow: isDashboard });
}

function setUpTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  dataset.theme = withStorage(() => localStorage.getItem("convene-theme")) ?? "";
  prefersDark.addEventListener("change", repaintLanes);
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
    dataset.theme = isDark ? "light" : "dark";
    withStorage(() => localStorage.setItem("convene-theme", dataset.theme));
    repaintLanes();
  });
}

function showFile() {
  for (const script of document.querySelectorAll("script.update")) {
    applyUpdate(JSON.parse(script.textContent));
    script.remove();
  }
  draw();
  followLink(location.hash);
  if (events.selected || events.missing) return;
  const agent = document.querySelector("script.agent")?.textContent;
  if (agent) filterEvents({ agent: JSON.parse(agent) });
  else selectCause();
}

setUpTheme();
setUpLinks();
setUpChange();
setUpCycles();
setUpLanes();
setUpEvents();
setUpSteering();
if (isDashboard) showLive();
else showFile();
