//! The graph as a Mermaid flowchart.

use convene_trace::{event::TaskState, one_line};

use super::Graph;

impl Graph {
    /// Once a task has moved, its box says where it stands.
    pub(crate) fn mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        for (place, (task, state)) in self.tasks().enumerate() {
            let title = escape(&format!("{}: {}", task.id, one_line(&task.title, 80)));
            let standing =
                if state == TaskState::Pending { String::new() } else { format!(", {state}") };
            let owner = escape(task.owner.as_str());
            chart += &format!("    t{place}[\"{title}<br>{owner}{standing}\"]\n");
        }
        for (place, node) in self.nodes.iter().enumerate() {
            for dependant in &node.dependants {
                chart += &format!("    t{place} --> t{dependant}\n");
            }
        }
        chart
    }
}

/// Mermaid reads HTML, Markdown and its own directives even between quotes.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_alphanumeric() || " -.,:/'?!".contains(letter) {
            escaped.push(letter);
        } else {
            escaped += &format!("#{};", u32::from(letter));
        }
    }
    escaped
}
