//! Token counts where a server gives none. Budgets rest on usage, so no call may be free.

use convene_trace::event::Usage;

use super::{Entry, Request, history};

/// Fewer than in most text, so that an estimate errs against the budget.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_IMAGE: u64 = 1_600;

fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// `usage` with at least the output that a reply of this size has.
pub(super) fn with_output(mut usage: Usage, reply_bytes: usize) -> Usage {
    usage.output_tokens = usage.output_tokens.max(tokens_in(reply_bytes));
    usage
}

/// Fills in the prompt's tokens, if the server has not counted them.
pub(super) fn fill_prompt(usage: &mut Usage, request: Request<'_>, body_bytes: usize) {
    if usage.prompt_tokens() == 0 {
        let (images, image_bytes) = history::pictures(request.history)
            .fold((0, 0), |(count, bytes), (_, image)| (count + 1, bytes + image.data.len()));
        usage.input_tokens =
            tokens_in(body_bytes.saturating_sub(image_bytes)) + images * TOKENS_PER_IMAGE;
    }
}

/// A word is at least one token, so a count below the words sent proves that some were dropped.
pub(super) fn proves_loss(usage: &Usage, request: Request<'_>) -> bool {
    let texts = request.history.iter().filter_map(|entry| match entry {
        Entry::Prompt(text) => Some(text.as_str()),
        Entry::Result(result) => Some(result.content.as_str()),
        Entry::Reply(_) => None,
    });
    let words = texts.chain([request.system]).flat_map(str::split_whitespace).count();
    (1..words as u64).contains(&usage.prompt_tokens())
}
