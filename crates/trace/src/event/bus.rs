//! Messages between agents, and from a person to them.

use super::{AgentName, AskId, CallId, CheckRun, Filing, Seq};

event_types! {
    /// The start of a round.
    pub struct Round {
        /// The round's number, from 1.
        pub number: u32,
        /// The agents that read their messages and act in this round.
        pub woken: Vec<AgentName>,
    }

    /// A message, as it is sent. It is delivered when the round ends.
    pub struct Message {
        /// The sender.
        pub from: AgentName,
        /// Whether the message is an Ask, an answer or an announcement.
        pub kind: MessageKind,
        /// The message's text.
        pub text: String,
        /// The recipients; absent for an announcement.
        pub to?: Vec<AgentName>,
        /// The Ask that an answer settles. An Ask gets its ids on delivery.
        #[serde(rename = "askId")]
        pub ask_id?: Option<AskId>,
        /// The sender's vote.
        pub verdict?: Option<Verdict>,
        /// The tool call that sent the message.
        pub call?: Option<CallId>,
        /// How the command ended, when the sender is a check.
        pub check?: Option<CheckRun>,
        /// Set when the runtime sent the message on the sender's behalf.
        pub stand_in?: Option<StandIn>,
        /// The findings that come with it.
        pub filing?: Option<Box<Filing>>,
    }

    /// The kind of a message.
    pub enum MessageKind {
        /// A question that each recipient owes an answer to.
        Ask,
        /// The answer to one Ask.
        Answer,
        /// A message to everyone else, which needs no answer.
        Announce,
    }

    /// A participant's vote.
    pub enum Verdict {
        /// The participant has no objection.
        Go,
        /// The participant objects.
        #[serde(rename = "no-go")]
        NoGo,
    }

    /// Why the runtime sent a message on an agent's behalf.
    pub enum StandIn {
        /// A required participant answered without voting, and is asked for a vote.
        VoteRequest,
        /// The agent did not answer, even when reminded.
        Silence,
        /// The agent had no turn left.
        Budget,
        /// The agent's provider or command failed.
        Error,
        /// Nothing in the change concerns the agent.
        NotApplicable,
        /// The checks are asked before any model.
        ChecksFirst,
        /// The tree has changed since the recipients said go.
        TreeChanged,
    }

    /// The end of a round.
    pub struct Delivery {
        /// The round's number.
        pub round: u32,
        /// The Asks that were delivered, with their new ids, in roster order.
        pub asks?: Vec<DeliveredAsk>,
    }

    /// An Ask that has reached one recipient.
    pub struct DeliveredAsk {
        /// The id that the answer must name.
        #[serde(rename = "askId")]
        pub ask_id: AskId,
        /// Who asks.
        pub from: AgentName,
        /// Who owes the answer.
        pub to: AgentName,
        /// The `seq` of the record that holds the question.
        pub message: Seq,
    }

    /// A prompt to an agent that stopped without giving what it owed.
    pub struct Reminder {
        /// Who is reminded.
        pub agent: AgentName,
        /// The reminder's text.
        pub text: String,
        /// The unanswered Ask; absent when the agent owes a verdict, a report or a decision.
        #[serde(rename = "askId")]
        pub ask_id?: Option<AskId>,
    }

    /// An agent's failure to do what it owed.
    pub struct ProtocolViolation {
        /// The agent that failed.
        pub agent: AgentName,
        /// What the agent failed to do.
        pub reason: String,
        /// The Ask that the agent left unanswered.
        #[serde(rename = "askId")]
        pub ask_id?: Option<AskId>,
    }

    /// An accepted Conclude.
    pub struct Conclusion {
        /// The lead.
        pub agent: AgentName,
        /// Whether the lead's verdict is success.
        pub success: bool,
        /// The lead's reasons.
        pub summary: String,
        /// The id of the Conclude call.
        pub call?: Option<CallId>,
    }

    /// A person's message to the lead or the Manager.
    pub struct Tell {
        /// A unique id, which keeps the message from being recorded twice.
        pub id: String,
        /// Whether the message is a thought, a task or a directive.
        pub kind: TellKind,
        /// The message's text.
        pub text: String,
        /// Whether the message came from the dashboard.
        pub via_dashboard?: bool,
    }

    /// The kind of a person's message.
    pub enum TellKind {
        /// Something to bear in mind.
        Thought,
        /// Something to get done.
        Task,
        /// A new version of the directive.
        Directive,
    }
}
