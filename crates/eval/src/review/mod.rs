//! The change under review as data: its lines, its parts, and the places that findings quote.
//!
//! Nothing here knows of a run or calls a model. `modes::facilitate::review` does that.

mod change;
mod diff;
pub(crate) mod linter;
mod locate;
mod outline;
mod page;
mod parts;
mod replacement;
pub(crate) mod reported;
pub(crate) mod repro;
#[cfg(test)]
mod tests;

pub(crate) use self::{
    change::{Change, Source},
    locate::{Code, CodeIndex, finding_id},
    parts::Part,
};

/// The first 12 hexadecimal digits of a SHA-256 over `fields`.
pub(crate) fn short_hash<T: AsRef<[u8]>>(fields: impl IntoIterator<Item = T>) -> String {
    use sha2::{Digest, Sha256};
    let mut hash = Sha256::new();
    for field in fields {
        hash.update((field.as_ref().len() as u64).to_le_bytes());
        hash.update(field);
    }
    format!("{:.12x}", hash.finalize())
}
