//! What convene needs of GitHub and GitLab, in terms that fit both.

use super::{
    api::Answer,
    diff::{Anchor, FileDiff},
};

/// One pull request on a forge.
pub(super) trait Forge {
    /// Its newest commit.
    fn head(&self) -> &str;

    fn parents(&self, commit: &str) -> Answer<Vec<String>>;

    fn diff(&self) -> Answer<Vec<FileDiff>>;

    /// All its comments. One that is on no line is a thread of its own.
    fn threads(&self) -> Answer<Vec<Thread>>;

    /// The language of a fenced block that suggests new code for the lines of `anchor`.
    fn suggestion_language(&self, anchor: &Anchor) -> String;

    /// Opens all of `threads` as one review, or none. `None` on a forge that has no such call.
    fn post_review(&self, body: &str, threads: &[NewThread]) -> Option<Answer<()>>;

    fn open_thread(&self, thread: &NewThread) -> Answer<()>;

    fn reply(&self, thread: &Thread, body: &str) -> Answer<()>;

    fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Answer<()>;

    /// What a token needs in order to resolve a thread.
    fn right_to_resolve(&self) -> &'static str;

    /// Posts a comment that is on no line.
    fn post_comment(&self, body: &str) -> Answer<()>;

    fn edit_comment(&self, comment: &Comment, body: &str) -> Answer<()>;

    /// Whether the user may push to the repository.
    fn can_write(&self, user: &User) -> Answer<bool>;
}

pub(super) struct Thread {
    pub(super) id: String,
    pub(super) is_resolved: bool,
    pub(super) first: Comment,
    pub(super) replies: Vec<Comment>,
}

impl Thread {
    pub(super) fn comments(&self) -> impl DoubleEndedIterator<Item = &Comment> {
        [&self.first].into_iter().chain(&self.replies)
    }
}

pub(super) struct Comment {
    pub(super) id: String,
    pub(super) url: String,
    pub(super) body: String,
    pub(super) created: jiff::Timestamp,
    /// Whether the token's own account wrote it.
    pub(super) is_ours: bool,
    /// `None` where the forge shows that its words are not one person's.
    pub(super) author: Option<User>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct User {
    /// What the forge's API knows the user by.
    pub(super) id: String,
    pub(super) name: String,
}

/// A comment on lines of the diff.
pub(super) struct NewThread {
    /// `file:line`, for messages.
    pub(super) place: String,
    pub(super) anchor: Anchor,
    pub(super) body: String,
}
