// A loopback server that stands in for a model, for runs that need tokens, prices or a held reply.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const tokensIn = (value) => Math.round(JSON.stringify(value).length / 4);
const textOf = (content) =>
  Array.isArray(content) ? content.map(({ text }) => text).join("\n") : content;

/** The Messages API's stream for a reply that makes `calls`, each `[name, input]`. */
function replyStream(body, calls, id) {
  const blocks = calls.flatMap(([name, input], index) => [
    {
      type: "content_block_start",
      index,
      content_block: { type: "tool_use", id: `call_${id}_${index}`, name, input: {} },
    },
    {
      type: "content_block_delta",
      index,
      delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    },
    { type: "content_block_stop", index },
  ]);
  const message = { id: `msg_${id}`, model: body.model, usage: { input_tokens: tokensIn(body) } };
  const usage = { output_tokens: tokensIn(calls) };
  const events = [
    { type: "message_start", message },
    ...blocks,
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
    { type: "message_stop" },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
}

/**
 * Points `project` at a server whose replies are `respond({agent, prompt, turn})`: a list of calls,
 * or null to refuse the request. `prompt` is the conversation's first.
 */
export async function serveModel(test, project, respond) {
  let replies = 0;
  const server = http.createServer(async (request, response) => {
    const body = await json(request);
    const [, agent = "verifier"] = /^You are ([\w-]+)\./m.exec(textOf(body.system)) ?? [];
    const turn = body.messages.filter(({ role }) => role === "assistant").length;
    const calls = await respond({ agent, prompt: textOf(body.messages[0].content), turn });
    if (!calls) {
      const error = { type: "invalid_request_error", message: "This request is refused." };
      return response.writeHead(400).end(JSON.stringify({ type: "error", error }));
    }
    response.setHeader("content-type", "text/event-stream");
    response.end(replyStream(body, calls, replies++));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close().closeAllConnections());
  Object.assign(project.options.env, {
    ANTHROPIC_API_KEY: "made-up",
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
  });
}
