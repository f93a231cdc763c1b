"""A small agent that speaks the Agent Client Protocol: `acp_agent.py STEPS.json`.

The file has a list of steps for each prompt. `{prompt}` in what it says is the prompt that it got.
"""

import itertools
import json
import os
import subprocess
import sys
import time

ids = itertools.count(100)
mode = "auto"


def send(pipe, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=pipe, flush=True)


def request(pipes, method, **params):
    send(pipes[0], id=next(ids), method=method, params=params)
    return json.loads(pipes[1].readline())["result"]


def update(name, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": name, **fields}}
    send(sys.stdout, method="session/update", params=params)


def connect(server):
    command = [server["command"], *server["args"]]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    pipes = child.stdin, child.stdout
    client = {"name": "small", "version": "1"}
    request(pipes, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    send(child.stdin, method="notifications/initialized")
    return pipes


def is_allowed(call):
    if mode != "default":
        return True
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    reply = request((sys.stdout, sys.stdin), "session/request_permission", sessionId="s", toolCall=call, options=options)
    return reply["outcome"].get("optionId") == "allow_once"


def run(command, asks):
    call = {"toolCallId": f"own-{next(ids)}", "title": command, "kind": "execute", "rawInput": {"command": command}}
    update("tool_call", **call)
    code, output = subprocess.getstatusoutput(command) if not asks or is_allowed(call) else (1, "")
    # Both ways in which real agents report output.
    report = {"rawOutput": output} if asks else {"_meta": {"terminal_output_delta": {"data": output}}}
    update("tool_call_update", toolCallId=call["toolCallId"], status="failed" if code else "completed", **report)


def take(step, prompt):
    [(name, value)] = step.items()
    if name == "say":
        update("agent_message_chunk", content={"type": "text", "text": value.replace("{prompt}", prompt)})
    elif name in ("ask_to_run", "run"):
        run(value, asks=name == "ask_to_run")
    elif name == "cost":
        update("usage_update", used=1, size=9, cost={"amount": value, "currency": "USD"})
    elif name == "die":
        sys.exit(value)
    elif name == "hang":
        run(f"echo pid {os.getpid()}", asks=False)
        time.sleep(600)
    else:
        call = {"toolCallId": f"own-{next(ids)}", "title": f"mcp__convene__{name}", "kind": "other"}
        assert is_allowed(call)
        request(lent, "tools/call", name=name, arguments=value)
        update("tool_call_update", toolCallId=call["toolCallId"], status="completed")


print("A banner that is no JSON.", flush=True)
with open(sys.argv[1]) as file:
    turns = iter(json.load(file))
while line := sys.stdin.readline():
    message = json.loads(line)
    if message["method"] == "initialize":
        result = {"protocolVersion": 1}
    elif message["method"] == "session/new":
        lent = next(map(connect, message["params"]["mcpServers"]), None)
        result = {"sessionId": "s", "modes": {"currentModeId": mode, "availableModes": [{"id": "auto"}, {"id": "default"}]}}
    elif message["method"] == "session/set_mode":
        mode, result = message["params"]["modeId"], {}
    else:
        for step in next(turns, []):
            take(step, message["params"]["prompt"][0]["text"])
        result = {"stopReason": "end_turn"}
    send(sys.stdout, id=message["id"], result=result)
