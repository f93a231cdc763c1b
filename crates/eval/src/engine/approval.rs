//! Approval gates: waits for a person's decision, which a hash binds to what they were shown.

use convene_trace::event::{Choice, Decider, Decision, Event, Gate, GateId, GateKind, TaskId};
use sha2::{Digest, Sha256};

use crate::{
    engine::{Halt, Run},
    error::{Error, Result},
};

pub(crate) struct Question {
    pub(crate) kind: GateKind,
    pub(crate) task: Option<TaskId>,
    pub(crate) shown: String,
    /// What the decision covers beyond the text, such as the tree behind a clipped diff.
    pub(crate) subject: String,
}

/// Opens a gate, unless the same one is open, and returns once its decision is on record.
///
/// A decision can also be recorded while nobody waits here, by `convene approve`. So a mode acts
/// on the decisions in its state, and calls this only for a question that has none.
pub(crate) async fn decide(run: &Run, question: Question) -> Result<Decision, Halt> {
    let gate = open(run, question)?;
    let decided = run.until(|state| state.decisions.get(&gate.id).cloned());
    let decided_ahead =
        run.start.work.as_ref().is_some_and(|work| work.approve.contains(&gate.kind));
    let (choice, feedback, by) = if let Some(recording) = run.replaying() {
        let earlier = run.state().decisions_at(gate.kind, gate.task.as_ref());
        let recorded = recording
            .decisions(gate.kind, gate.task.as_ref())
            .get(earlier)
            .ok_or_else(|| pause(&gate))?;
        (recorded.choice, recorded.feedback.clone(), Decider::Recording)
    } else if decided_ahead {
        (Choice::Approve, String::new(), Decider::Flag)
    } else {
        tokio::select! {
            biased;
            from_inbox = decided => return Ok(from_inbox),
            said = run.context.approver.decide(&gate) => {
                let (choice, feedback) = said.ok_or_else(|| pause(&gate))?;
                (choice, feedback, Decider::Terminal)
            }
        }
    };
    let mut decision = Decision::new(gate.id, gate.hash, choice, by);
    decision.feedback = feedback;
    run.record(Event::Decision(decision.clone()))?;
    Ok(decision)
}

impl Question {
    pub(crate) fn hash(&self, run: &Run) -> String {
        let hash = Sha256::new().chain_update(&*run.context.redactor.redact(&self.shown));
        format!("{:x}", hash.chain_update([0]).chain_update(&self.subject).finalize())
    }
}

fn open(run: &Run, question: Question) -> Result<Gate> {
    let hash = question.hash(run);
    let Question { kind, task, shown, .. } = question;
    let shown = run.context.redactor.redact(&shown).into_owned();
    let same = run
        .state()
        .open_gates
        .values()
        .find(|gate| (gate.kind, &gate.task, &gate.hash) == (kind, &task, &hash))
        .cloned();
    if let Some(gate) = same {
        return Ok(gate);
    }
    let mut gate = Gate::new(GateId(run.state().gates_opened + 1), kind, shown, hash);
    gate.task = task;
    run.record(Event::Gate(gate.clone()))?;
    Ok(gate)
}

fn pause(gate: &Gate) -> Halt {
    Halt::Paused(format!("Waiting for a decision on {}.", describe(gate)))
}

pub(crate) fn describe(gate: &Gate) -> String {
    match (gate.kind, &gate.task) {
        (GateKind::AskHuman, _) => "the Manager's question".to_owned(),
        (kind, Some(task)) => format!("the {kind} of task {task}"),
        (kind, None) => format!("the {kind}"),
    }
}

/// The open gate that a person means: the one whose hash starts as given, or else the oldest.
pub(crate) fn choose<'a>(
    mut open: impl Iterator<Item = &'a Gate>,
    hash: Option<&str>,
) -> Result<&'a Gate> {
    match hash {
        None => open.next().ok_or_else(|| Error::new("the run is not waiting for a decision")),
        Some(hash) => open.find(|gate| gate.hash.starts_with(hash)).ok_or_else(|| {
            Error::new(format_args!(
                "nothing that waits for approval has the hash {hash}: what you were shown is not what waits now"
            ))
        }),
    }
}
