//! What a project brings to its agents: instruction files, skills and MCP servers.

use std::path::PathBuf;

event_types! {
    /// A file of the project's instructions, such as `AGENTS.md`, or one that such a file imports.
    pub struct Instruction {
        /// The file's path.
        pub path: PathBuf,
        /// The file's text, without front matter.
        pub text: String,
        /// The folder whose files it bears on; absent for the root.
        pub folder?: PathBuf,
        /// Globs of the files that it bears on, if it does not bear on all.
        pub paths?: Vec<String>,
    }

    /// A skill that an agent can read with the Skill tool.
    pub struct Skill {
        /// The name of the skill's folder.
        pub name: String,
        /// When to use the skill; empty if it is not advertised.
        pub description: String,
        /// The folder that holds its `SKILL.md`.
        pub folder: PathBuf,
    }

    /// An MCP server, with each `${VARIABLE}` as it was written.
    #[derive(Eq, Hash)]
    pub struct McpServer {
        /// The server's name, as in `mcp__NAME__tool`.
        pub name: String,
        /// The program and its arguments, for a server on standard input and output.
        pub command?: Vec<String>,
        /// That program's variables, each as `NAME=value`.
        pub env?: Vec<String>,
        /// The address, for a server on streamable HTTP.
        pub url?: Option<String>,
        /// The headers to send there, each as `Name: value`.
        pub headers?: Vec<String>,
    }
}

impl McpServer {
    /// The server's command or address.
    pub fn target(&self) -> String {
        self.url.clone().unwrap_or_else(|| self.command.join(" "))
    }
}
