//! What servers are known to say and to demand, as data. All phrases are in lower case.

use convene_trace::event::StopReason;

/// The reasons for which a reply ends, on any API. One that is not here is never a whole reply.
pub(super) const ENDINGS: [(StopReason, &[&str]); 4] = [
    // The last four are those of Together, Hugging Face's TGI, Cohere, and OpenAI behind OpenRouter.
    (
        StopReason::EndTurn,
        &["end_turn", "stop", "stop_sequence", "eos", "eos_token", "complete", "completed"],
    ),
    (StopReason::ToolUse, &["tool_use", "tool_calls", "tool_call", "function_call"]),
    (
        StopReason::MaxTokens,
        &[
            "max_tokens",
            "length",
            "max_output_tokens",
            "model_length",
            "model_context_window_exceeded",
        ],
    ),
    (
        StopReason::Refusal,
        &[
            "refusal",
            "content_filter",
            // Bedrock, Gemini and Z.ai, as gateways pass them on.
            "content_filtered",
            "guardrail_intervened",
            "safety",
            "recitation",
            "blocklist",
            "prohibited_content",
            "spii",
            "sensitive",
        ],
    ),
];

/// Endings that stand for an error of the server's.
pub(super) const FAILED_ENDINGS: &[&str] =
    &["error", "network_error", "abort", "insufficient_system_resource", "failed", "cancelled"];

/// Whole phrases, since a bare "too long" or "exceeds" is said of many things.
pub(super) const OVERFLOW: &[&str] = &[
    // Anthropic
    "prompt is too long",
    "exceed context limit",
    "request_too_large",
    // OpenAI, and those who copy its words
    "context_length_exceeded",
    "maximum context length",
    "exceeds the context window",
    "exceed the configured limit",
    // Bedrock
    "input is too long",
    "too many input tokens",
    "exceed model maximum",
    // Gemini
    "input token count",
    // vLLM and SGLang
    "maximum model length",
    "longer than the model's context length",
    // llama.cpp
    "exceed_context_size_error",
    "exceeds the available context size",
    "context size has been exceeded",
    // Ollama
    "exceeds the context length",
    // LM Studio
    "does not fit in context length",
    "greater than the context length",
    "when context the overflows",
    // Groq, xAI, Kimi, MiniMax and Hugging Face's TGI
    "reduce the length of the messages",
    "maximum prompt length",
    "exceeded model token limit",
    "context window exceeds limit",
    "`inputs` tokens + `max_new_tokens`",
];

pub(super) const QUOTA: &[&str] =
    &["insufficient_quota", "spend_limit_reached", "billing_error", "credit balance is too low"];

pub(super) const IMAGE: &[&str] = &["image", "multimodal", "multi-modal", "mmproj", " vision "];

/// The server could not read what its model wrote. Another sample is often fine.
pub(super) const BAD_SAMPLE: &[&str] = &[
    // Groq
    "tool_use_failed",
    "output_parse_failed",
    // Ollama
    "error parsing tool call",
    // Gemini
    "malformed_function_call",
    // Bedrock
    "model produced invalid sequence",
];

/// The codes of errors by which a provider's policy refuses a prompt.
pub(super) const REFUSAL: &[&str] =
    &["content_filter", "content_policy_violation", "cyber_policy", "invalid_prompt"];

/// Refusals that have no code of their own, each with the category that it is given.
pub(super) const REFUSAL_PHRASES: &[(&str, &str)] = &[
    // Anthropic
    ("blocked by content filtering policy", "content_filter"),
    // OpenRouter
    ("your input was flagged", "moderation"),
    // LiteLLM
    ("contentpolicyviolationerror", "content_policy_violation"),
];

/// The reasoning in the history is no longer accepted, and sending it again never helps.
pub(super) const STALE_HISTORY: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature` in `thinking`",
    "blocks in the latest assistant message cannot be modified",
    "invalid_encrypted_content",
    "corrupted thought signature",
];

/// What opens a tool call in the chat templates of open models.
pub(super) const CALL_MARKUP: &[&str] = &[
    "<tool_call>",
    "<function=",
    "<function_call>",
    "invoke name=",
    "[tool_calls]",
    "[tool_request]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "to=functions.",
];

/// What opens a call's arguments there.
pub(super) const ARGUMENT_MARKUP: &[&str] =
    &["\"arguments\":", "\"parameters\":", "<parameter", "<arg_key>", "[ARGS]"];

/// A way in which a server departs from its API, or a model from the others of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quirk {
    /// The model takes tools only on the Responses API.
    ResponsesOnly,
    /// What stands in for Ollama has only its Chat Completions route.
    ChatOnly,
    /// A user's message must not follow a tool's.
    ReplyAfterTool,
    /// A call's id is nine letters and digits.
    ShortCallIds,
    NoSystemRole,
    NoStreamOptions,
    /// The output limit goes by its newer name.
    MaxCompletionTokens,
    /// The default output limit is too high.
    SmallOutput,
    /// Every reply comes back with `reasoning_content`, if only an empty one.
    ReasoningRequired,
    /// Every call comes back with a signature, even one that another model made.
    SignatureRequired,
    NoSummary,
    /// Of the levels of effort, only low, medium and high exist.
    CommonEffort,
    NoEffort,
    /// Reasoning must not come back.
    NoReasoning,
    NoThinking,
    NoCacheMarks,
}

/// An error shows a quirk if it holds all the phrases of a row. Earlier rows are tried first.
const QUIRKS: &[(Quirk, &[&str])] = &[
    (Quirk::ResponsesOnly, &["/v1/responses"]),
    (Quirk::ReplyAfterTool, &["role 'user' after role 'tool'"]),
    (Quirk::ReplyAfterTool, &["roles must alternate"]),
    (Quirk::ShortCallIds, &["tool call id", "length of 9"]),
    (Quirk::ShortCallIds, &["tool call id", "length 9"]),
    (Quirk::NoSystemRole, &["system role not supported"]),
    (Quirk::NoSystemRole, &["developer instruction is not enabled"]),
    (Quirk::NoStreamOptions, &["stream_options"]),
    (Quirk::MaxCompletionTokens, &["max_completion_tokens"]),
    (Quirk::SmallOutput, &["max_tokens"]),
    (Quirk::ReasoningRequired, &["reasoning_content", "passed back"]),
    (Quirk::ReasoningRequired, &["reasoning_content", "missing"]),
    (Quirk::SignatureRequired, &["thought_signature", "missing"]),
    (Quirk::NoSummary, &["reasoning", "summar"]),
    (Quirk::CommonEffort, &["effort"]),
    (Quirk::NoEffort, &["effort"]),
    (Quirk::NoEffort, &["output_config"]),
    (Quirk::NoEffort, &["does not support thinking"]),
    (Quirk::NoEffort, &["think value"]),
    (Quirk::NoReasoning, &["reasoning"]),
    (Quirk::NoReasoning, &["thinking_blocks"]),
    (Quirk::NoThinking, &["thinking"]),
    (Quirk::NoCacheMarks, &["cache_control"]),
];

/// A set of quirks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Quirks(u32);

impl Quirks {
    pub(super) fn has(self, quirk: Quirk) -> bool {
        self.with(quirk) == self
    }

    pub(super) fn with(self, quirk: Quirk) -> Self {
        Self(self.0 | 1 << quirk as u32)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The quirks that would explain an error, the likeliest first.
pub(super) fn quirks_in(error: &str) -> Vec<Quirk> {
    let error = error.to_lowercase();
    let rows = QUIRKS.iter().filter(|(_, phrases)| phrases.iter().all(|part| error.contains(part)));
    rows.map(|(quirk, _)| *quirk).collect()
}
