// At exit, lists the scripts that Node loaded, so that convene can tell where they came from.
const { appendFileSync } = require("fs");
const { fileURLToPath } = require("url");

process.on("exit", () => {
  const files = new Set(Object.keys(require.cache));
  try {
    // Only the debugger knows of ES modules, and of those that a test runner loads by itself.
    const session = new (require("inspector").Session)();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { url } }) => {
      if (url.startsWith("file:///")) files.add(fileURLToPath(url));
    });
    session.post("Debugger.enable");
    session.disconnect();
  } catch {
    // Node can be built without the inspector.
  }
  try {
    appendFileSync(`${__dirname}/loaded`, [...files].map((file) => `${file}\n`).join(""));
  } catch {
    // A process that outlives its command has nobody to report to.
  }
});
