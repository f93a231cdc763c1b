"""A small MCP server of one era: `mcp_server.py old|new [http]`. Over HTTP it prints its port."""

import contextlib
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NEW_VERSION = "2026-07-28"
IS_NEW = sys.argv[1] == "new"
TOOLS = ["echo", "drop", "getenv", "hang", "die", "flood", "endless"]
is_initialized = False


def note(name, line):
    with open(os.path.join(os.environ["HOME"], name), "a") as file:
        print(line, file=file)


def call(tool, text):
    note("calls", tool)
    if tool == "hang":
        time.sleep(600)
    if tool == "die":
        print("out of memory", file=sys.stderr, flush=True)
        os._exit(1)
    while tool == "endless":
        with contextlib.suppress(BrokenPipeError):
            os.write(1, b"x" * 65536)
    return {"flood": "line\n" * 500_000, "getenv": os.environ.get(text, "unset")}.get(tool, text)


def result(method, params):
    global is_initialized
    if method == "server/discover" and IS_NEW:
        return {"supportedVersions": [NEW_VERSION], "capabilities": {"tools": {}}}
    if method == "initialize" and not IS_NEW:
        is_initialized = True
        server = {"name": "small", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if not (version == NEW_VERSION if IS_NEW else is_initialized):
        return None
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    if method == "tools/call":
        text = call(params["name"], params["arguments"].get("text", ""))
        return {"content": [{"type": "text", "text": text}]}
    return None


def respond(request):
    if "id" not in request:
        return None
    found = result(request["method"], request.get("params", {}))
    if found and IS_NEW:
        found |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    body = {"result": found} if found else {"error": {"code": -32601, "message": "No such method"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **body})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer open-sesame-1234":
            return self.send_error(403)
        reply = (respond(request) or "").encode()
        self.send_response(200 if reply else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


if sys.argv[2:] == ["http"]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()

note("pids", os.getpid())
for line in sys.stdin:
    if reply := respond(json.loads(line)):
        print(reply, flush=True)
# A careless server does not end with its input.
time.sleep(600)
