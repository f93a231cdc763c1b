// Starts the page, from the updates in the file or from the dashboard's stream of them.

const RECONNECT_MS = 1000;

function draw() {
  const { state } = store;
  drawVerdict(state);
  drawSteering(state);
  drawVotes(state);
  drawWork(state);
  drawLanes(state);
  growEvents({ follow: isDashboard });
}

function followLink(anchor) {
  const row = rowAt(anchor);
  if (!row) return false;
  selectRow(row);
  byId("events").scrollIntoView({ block: "nearest" });
  byId("list").focus({ preventScroll: true });
  return true;
}

function setUpLinks() {
  addEventListener("hashchange", () => followLink(location.hash));
  // A link to the address that the page already has changes nothing, and must work all the same.
  addEventListener("click", ({ target }) => {
    if (location.hash && target.closest("a")?.hash === location.hash) followLink(location.hash);
  });
}

function setUpTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  prefersDark.addEventListener("change", repaintLanes);
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
    dataset.theme = isDark ? "light" : "dark";
    repaintLanes();
  });
}

/** Opens at the linked event, or else at the first no-go, or else at the last problem of a run that went wrong. */
function showFile() {
  for (const script of document.querySelectorAll("script.update")) {
    applyUpdate(JSON.parse(script.textContent));
    script.remove();
  }
  draw();
  if (followLink(location.hash)) return;
  const agent = document.querySelector("script.agent")?.textContent;
  if (agent) return filterEvents({ agent: JSON.parse(agent) });
  const isCause = (row) => isProblem(row) && row.kind !== "summary" && row.kind !== "conclude";
  const blocker = store.state.votes.find((vote) => vote.verdict === "no-go");
  const row =
    rowAt(`#seq-${blocker?.seq}`) ??
    (store.state.outcome !== "success" && store.rows.findLast(isCause));
  if (row) selectRow(row, { link: false });
}

function showConnection(text, tone) {
  Object.assign(fill(byId("connection"), text), { hidden: false }).dataset.tone = tone;
}

/** Asks for what follows `place`, the id of the last update taken in, whenever the connection is lost. */
function showLive() {
  let [place, linked] = ["", false];
  const redraw = oncePerFrame(() => {
    draw();
    linked ||= !location.hash || followLink(location.hash);
  });
  const connect = () => {
    const stream = new EventSource(`${endpoint("updates")}&after=${encodeURIComponent(place)}`);
    const listening = new AbortController();
    const finish = (text, tone) => {
      stream.close();
      listening.abort();
      showConnection(text, tone);
    };
    // A browser opens six connections to a host, and hidden tabs must not hold them all.
    const rest = () => {
      finish("Resting", "");
      document.addEventListener("visibilitychange", connect, { once: true });
    };
    document.addEventListener("visibilitychange", () => document.hidden && rest(), {
      signal: listening.signal,
    });
    stream.addEventListener("open", () => showConnection("Live", "good"));
    stream.addEventListener("message", ({ data, lastEventId }) => {
      const update = JSON.parse(data);
      if (update.from === 0 && store.rows.length) {
        Object.assign(events, { selected: null, shown: [] });
        forgetPanels();
      }
      applyUpdate(update);
      place = lastEventId;
      if (update.state) redraw();
    });
    stream.addEventListener("closed", () => {
      finish("Dashboard closed", "");
      document.body.classList.add("closed");
    });
    stream.addEventListener("fault", ({ data }) => {
      finish("Stopped", "bad");
      notify(data, "bad");
    });
    stream.addEventListener("error", async () => {
      finish("Reconnecting…", "warn");
      const probe = await fetch(endpoint("."), { method: "HEAD" }).catch(() => null);
      if (probe?.status !== 403) return setTimeout(connect, RECONNECT_MS);
      showConnection("Out of date", "bad");
      document.body.classList.add("closed");
      notify("Another dashboard has this port now. Open the address that it printed.", "bad");
    });
  };
  connect();
}

setUpTheme();
setUpLinks();
setUpLanes();
setUpEvents();
setUpSteering();
if (isDashboard) showLive();
else showFile();
