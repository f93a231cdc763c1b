// The dashboard's stream of updates, and what the page does when it is lost.

const RECONNECT_MS = 1000;

function showConnection(text, tone) {
  Object.assign(fill(byId("connection"), text), { hidden: false }).dataset.tone = tone;
}

/** Asks for what follows `place`, the id of the last update taken in, whenever the connection is lost. */
function showLive() {
  let [place, linked] = ["", false];
  const redraw = oncePerFrame(() => {
    if (!store.state) return;
    draw();
    // A link may name an event that has yet to come.
    if (!linked) linked = !location.hash || followLink(location.hash, { scroll: !events.missing });
    if (!store.state.alive && !events.selected && !events.missing) selectCause();
  });
  const setCutOff = (isCutOff) => {
    store.isCutOff = document.body.classList.toggle("cut-off", isCutOff);
    redraw();
  };
  const connect = () => {
    const stream = new EventSource(`${endpoint("updates")}&after=${encodeURIComponent(place)}`);
    const listening = new AbortController();
    const finish = (text, tone) => {
      stream.close();
      listening.abort();
      showConnection(text, tone);
      setCutOff(true);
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
        store.state = null;
        forgetPanels();
      }
      applyUpdate(update);
      place = lastEventId;
      if (update.state) setCutOff(false);
    });
    stream.addEventListener("closed", () => finish("Dashboard closed", ""));
    stream.addEventListener("fault", ({ data }) => {
      finish("Stopped", "bad");
      notify(data, "bad");
    });
    stream.addEventListener("error", async () => {
      finish("Reconnecting…", "warn");
      const probe = await fetch(endpoint("."), { method: "HEAD" }).catch(() => null);
      if (probe?.status !== 403) return setTimeout(connect, RECONNECT_MS);
      showConnection("Out of date", "bad");
      notify("Another dashboard has this port now. Open the address that it printed.", "bad");
    });
  };
  connect();
}
