//! What goes onto the bus and what comes off it. `M` is the caller's message body.

/// A place in the roster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(pub usize);

impl Seat {
    /// The first seat, which opens the session and owes the verdict.
    pub const LEAD: Self = Self(0);
}

/// One question to one seat, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AskId(pub u64);

/// Something that a seat sends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Post<M> {
    /// A question that each recipient owes an answer to.
    Ask {
        /// The recipients.
        to: Vec<Seat>,
        /// The question.
        body: M,
    },
    /// The answer to one Ask.
    Answer {
        /// The Ask.
        ask: AskId,
        /// The answer.
        body: M,
    },
    /// News for everyone else. It wakes nobody.
    Announce(M),
}

/// Something that a seat reads when it wakes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mail<M> {
    /// A question.
    Ask {
        /// The id to answer under.
        id: AskId,
        /// Who asks.
        from: Seat,
        /// The question.
        body: M,
    },
    /// The answer to one of its questions.
    Answer {
        /// The question's id.
        id: AskId,
        /// Who answers.
        from: Seat,
        /// The answer.
        body: M,
    },
    /// An announcement.
    Shared {
        /// Who announced it.
        from: Seat,
        /// The news.
        body: M,
    },
    /// A word from outside the roster.
    System(M),
}

/// A question that has not been settled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenAsk<M> {
    /// Its id.
    pub id: AskId,
    /// Who waits for the answer.
    pub from: Seat,
    /// Who owes it.
    pub to: Seat,
    /// The question.
    pub body: M,
}

/// What the caller must do between rounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Deliver what has been posted.
    Deliver,
    /// Wake these seats.
    Wake(Vec<Seat>),
    /// Nobody can wake: remind this seat of the Ask that it owes, or else of the verdict.
    Remind(Seat, Option<AskId>),
    /// This seat was reminded in vain: answer the Ask for it.
    GiveUp(Seat, AskId),
    /// No Ask is open, and the lead was reminded in vain.
    Stalled,
}

/// Why something cannot be posted. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The roster is not that long.
    #[error("there is no seat {}", .0.0)]
    NoSuchSeat(Seat),
    /// An Ask needs a recipient other than its sender.
    #[error("an Ask must go to someone else")]
    NobodyToAsk,
    /// The Ask is another's, already answered, or unknown.
    #[error("ask#{} is not an open question to you", .0.0)]
    NotOwed(AskId),
}
