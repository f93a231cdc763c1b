//! What a team brings: instruction files, skills, MCP servers, outside agents and command lines.

mod command_lines;
mod instructions;
mod mcp;
mod outside;
mod skills;

use serde_json::{Value, json};

use crate::support::{
    project::{Output, Project},
    team::{TRACE, assert_has},
};

impl Project {
    /// Runs the profile `ann` alone. Its model makes `calls` one by one, and then says `Done.`
    fn run_ann(&self, calls: &[Value], flags: &[&str]) -> Output {
        let replies = [calls, &[json!("Done.")]].concat();
        self.write("../script.json", json!({ "agent": replies }).to_string());
        let usual =
            ["run", "--task-text=Work.", "--agent-profile=ann", "--model=script:../script.json"];
        self.convene(&[&usual[..], &["--output", TRACE], flags].concat())
    }

    /// The texts of the tools' results, in order.
    fn results(&self) -> Vec<String> {
        let given = self.events(TRACE, "user");
        let texts =
            given.iter().filter_map(|event| event["message"]["content"][0]["content"].as_str());
        texts.map(str::to_owned).collect()
    }

    /// The names of the tools that the first conversation was offered.
    fn offered(&self) -> String {
        let start = &self.events(TRACE, "agent_start")[0];
        let names =
            start["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }
}
