//! Lays out the commands that move a run on.

use convene_trace::printable;

pub(crate) fn show(commands: &[String]) -> String {
    let label = |place| if place == 0 { "next:" } else { "" };
    commands
        .iter()
        .enumerate()
        .map(|(place, command)| format!("{:6} {}\n", label(place), printable(command)))
        .collect()
}
