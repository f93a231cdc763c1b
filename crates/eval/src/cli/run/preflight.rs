//! What is checked before any model call, by a run and by `convene check` alike.

use convene_trace::event::{Budgets, SessionStart};

use crate::{
    config::RunOptions,
    error::{Error, Result},
    model::Prices,
    tools,
};

/// Every model that the run may call.
pub(in crate::cli) fn models(start: &SessionStart) -> impl Iterator<Item = &str> {
    let of_members =
        start.roster.iter().filter_map(|member| Some(member.persona()?.model.as_str()));
    let of_routes =
        start.work.iter().flat_map(|work| &work.routes).map(|route| route.model.as_str());
    of_members.chain(of_routes)
}

/// The price table, which must be able to keep a cost limit.
pub(in crate::cli) fn prices(
    start: &SessionStart,
    budgets: &Budgets,
    options: &RunOptions,
) -> Result<Prices> {
    let prices =
        options.prices.as_deref().map_or_else(|| Ok(Prices::built_in()), Prices::with_overrides)?;
    match models(start).find(|name| budgets.max_cost_usd.is_some() && !prices.knows(name)) {
        Some(name) => Err(Error::new(format_args!(
            "--max-cost cannot be kept: the price of {name} is unknown"
        ))
        .hint("give its price with --prices FILE, or set --max-tokens instead")),
        None => Ok(prices),
    }
}

pub(in crate::cli) fn warnings(start: &SessionStart) -> impl Iterator<Item = String> {
    start.roster.iter().flat_map(|member| {
        tools::unenforceable(&member.grants).map(|rule| {
            format!(
                "{}: `{rule}` cannot be enforced, so as a grant it gives nothing and as a denial \
                 it removes the tool",
                member.name
            )
        })
    })
}
