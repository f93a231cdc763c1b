//! What goes onto the bus and what comes off it. `M` is the caller's message body.

/// An agent, identified by its index in the roster.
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
        /// The Ask that is answered.
        ask: AskId,
        /// The answer.
        body: M,
    },
    /// A message to everyone else. It wakes nobody.
    Announce(M),
}

/// Something that a seat reads when it wakes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mail<M> {
    /// A question.
    Ask {
        /// The id that the answer must name.
        id: AskId,
        /// Who asks.
        from: Seat,
        /// The question.
        body: M,
    },
    /// The answer to one of the seat's own questions.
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
        /// The announcement's text.
        body: M,
    },
    /// A note from the runtime or a person, such as a reminder.
    System(M),
}

/// A question that has not been settled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenAsk<M> {
    /// The question's id.
    pub id: AskId,
    /// Who waits for the answer.
    pub from: Seat,
    /// Who owes the answer.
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
    /// This seat ignored its reminder: answer the Ask on its behalf.
    GiveUp(Seat, AskId),
    /// No Ask is open, and the lead ignored its reminder to give a verdict.
    Stalled,
}

/// Why something cannot be posted. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The seat is beyond the end of the roster.
    #[error("there is no seat {}", .0.0)]
    NoSuchSeat(Seat),
    /// An Ask needs a recipient other than its sender.
    #[error("an Ask must go to someone else")]
    NobodyToAsk,
    /// The Ask went to another seat, is already answered, or does not exist.
    #[error("ask#{} is not an open question to you", .0.0)]
    NotOwed(AskId),
}
