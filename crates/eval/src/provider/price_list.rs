//! The built-in prices. Each line is a model, the day from which it holds or `-`, and a price.

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    model::{Claude, without_vendor},
    prices::Price,
};

/// Written by `scripts/update-prices`.
const GENERATED: &str = include_str!("price_list.txt");

/// Models that the public table does not have yet, from Anthropic's pages.
const ADDED: &str = r#"
claude-mythos-5-0 - {"input":10,"output":50,"cache_read":1}
claude-mythos-5-1 - {"input":10,"output":50,"cache_read":0.25}
"#;

/// The vendor's price for a model, under any provider's or gateway's spelling of its id.
pub(super) fn find(name: &str, now: Timestamp) -> Option<Price> {
    let name = name.to_lowercase();
    let id = match Claude::named(&name) {
        Some(claude) => claude.to_string(),
        None => without_date(without_vendor(&name)).to_owned(),
    };
    let today = TimeZone::UTC.to_datetime(now).date();
    let has_begun = |day: &str| day == "-" || day.parse::<Date>().is_ok_and(|day| day <= today);
    let in_force = |line: &'static str| {
        let (day, price) = line.strip_prefix(&id)?.strip_prefix(' ')?.split_once(' ')?;
        has_begun(day).then_some(price)
    };
    let latest = ADDED.lines().chain(GENERATED.lines()).filter_map(in_force).next_back()?;
    let mut price: Price = serde_json::from_str(latest).ok()?;
    price.is_built_in = true;
    Some(price)
}

/// OpenAI's snapshots end in a date. Where one has a price of its own, the list has that id.
fn without_date(name: &str) -> &str {
    let split =
        name.len().checked_sub("-2026-01-01".len()).and_then(|at| name.split_at_checked(at));
    let is_date = |end: &str| end.strip_prefix('-').is_some_and(|day| day.parse::<Date>().is_ok());
    let is_listed = || GENERATED.lines().any(|line| line.split(' ').next() == Some(name));
    split.filter(|(_, end)| is_date(end) && !is_listed()).map_or(name, |(id, _)| id)
}
