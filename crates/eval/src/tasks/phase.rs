//! Which phase of a plan may follow which.

use convene_trace::event::{Phase, PhaseChange};

use crate::error::{Error, Result};

/// The move to `to`, unless it is illegal. A run that has not begun is in no phase.
pub(crate) fn enter(from: Option<Phase>, to: Phase, reason: Option<String>) -> Result<PhaseChange> {
    use Phase::{Approved, Cancelled, Done, Executing, Failed, Planning, Review};
    let is_legal = matches!(
        (from, to),
        (None, Planning | Review)
            | (Some(Planning), Review)
            | (Some(Review), Planning | Approved)
            | (Some(Approved), Planning | Executing)
            | (Some(Executing), Done)
            | (None | Some(Planning | Review | Approved | Executing), Cancelled | Failed)
    );
    if !is_legal {
        let from = from.map_or("its start".to_owned(), |phase| format!("`{phase}`"));
        return Err(Error::new(format_args!("a run cannot go from {from} to `{to}`")));
    }
    let mut change = PhaseChange::new(to);
    change.reason = reason;
    Ok(change)
}

#[cfg(test)]
mod tests {
    use Phase::*;

    use super::*;

    const ALL: [Phase; 7] = [Planning, Review, Approved, Executing, Done, Cancelled, Failed];

    fn ways_into(to: Phase) -> Vec<Option<Phase>> {
        let all = ALL.into_iter().map(Some).chain([None]);
        all.filter(|from| enter(*from, to, None).is_ok()).collect()
    }

    #[test]
    fn nothing_is_done_without_review_and_approval() {
        assert_eq!(ways_into(Done), [Some(Executing)]);
        assert_eq!(ways_into(Executing), [Some(Approved)]);
        assert_eq!(ways_into(Approved), [Some(Review)]);
    }

    #[test]
    fn an_ending_is_final() {
        for from in [Done, Cancelled, Failed] {
            assert!(ALL.iter().all(|to| enter(Some(from), *to, None).is_err()), "{from}");
        }
        let error = enter(Some(Done), Planning, None).unwrap_err();
        assert_eq!(error.message, "a run cannot go from `done` to `planning`");
    }
}
