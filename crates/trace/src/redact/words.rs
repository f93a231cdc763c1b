//! Tells names and phrases, which a reviewer must see, from the random characters of a credential.

/// For each letter from `a` to `z`, the letters that often follow it in English and in code.
const FOLLOWERS: [&[u8]; 26] = [
    b"bcdfgiklmnprstuvwxy",
    b"aeilorsuy",
    b"acehiklortu",
    b"adeilmorsuy",
    b"abcdefglmnpqrstvwxy",
    b"aefilortuy",
    b"aeghilnorsu",
    b"aeiortu",
    b"abcdefglmnoprstvxz",
    b"eos",
    b"eis",
    b"adeilostuy",
    b"abeimopu",
    b"acdefgiklnopstuvy",
    b"abcdfgiklmnoprstuvw",
    b"adehiloprstuy",
    b"u",
    b"acdegiklmnorstuvy",
    b"acehiklopstuwy",
    b"acehiloprstuy",
    b"abcdegilmnprst",
    b"aeio",
    b"aehinor",
    b"ept",
    b"enops",
    b"ae",
];

fn is_separator(byte: u8) -> bool {
    matches!(byte, b'-' | b'_' | b'.' | b'/')
}

/// Whether two characters often stand side by side within a word, or at its edge.
fn is_natural(first: u8, second: u8) -> bool {
    match (first.is_ascii_alphabetic(), second.is_ascii_alphabetic()) {
        (true, true) if first.is_ascii_lowercase() && second.is_ascii_uppercase() => false,
        (true, true) => FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')]
            .contains(&second.to_ascii_lowercase()),
        (true, false) => is_separator(second),
        (false, true) => is_separator(first),
        (false, false) => false,
    }
}

fn natural_pairs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // A name is in capitals throughout, or seldom has two in a row.
    let is_mixed = text.iter().any(u8::is_ascii_lowercase);
    text.windows(2).filter(move |pair| {
        is_natural(pair[0], pair[1]) && !(is_mixed && pair.iter().all(u8::is_ascii_uppercase))
    })
}

/// Whether `text` is surely words. Nothing under nine characters is.
///
/// About a quarter of the pairs in random text are natural. This asks for more than four standard
/// deviations above that, so that a real credential is hardly ever taken for words.
pub(super) fn is_words(text: &[u8]) -> bool {
    let mut natural: Vec<_> = natural_pairs(text).collect();
    // A pair counts once, since one word said again and again is filler.
    natural.sort_unstable();
    natural.dedup();
    let pairs = text.len().saturating_sub(1);
    let above_chance = (4 * natural.len()).saturating_sub(pairs);
    above_chance > 0 && above_chance * above_chance >= 64 * pairs
}

/// Whether `text` is probably a name. It errs more often than [`is_words`], but judges short texts
/// too. It is for the tail of a credential, which gives nothing away by itself.
pub(super) fn is_like_a_name(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_lowercase)
        || 3 * natural_pairs(text).count() >= 2 * text.len().saturating_sub(1)
}
