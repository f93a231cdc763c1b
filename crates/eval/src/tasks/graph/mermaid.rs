//! The graph as a Mermaid flowchart.

use convene_trace::{event::TaskState, export::escape_mermaid, one_line};

use super::Graph;

impl Graph {
    /// A task that is not pending has its state in its box.
    pub(crate) fn mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        for (index, (task, state)) in self.tasks().enumerate() {
            let title = escape_mermaid(&format!("{}: {}", task.id, one_line(&task.title, 80)), "");
            let standing =
                if state == TaskState::Pending { String::new() } else { format!(", {state}") };
            let owner = escape_mermaid(task.owner.as_str(), "");
            chart += &format!("    t{index}[\"{title}<br>{owner}{standing}\"]\n");
        }
        for (index, node) in self.nodes.iter().enumerate() {
            for dependant in &node.dependants {
                chart += &format!("    t{index} --> t{dependant}\n");
            }
        }
        chart
    }
}
