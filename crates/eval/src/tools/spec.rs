//! The six tools as a model is offered them. Every request carries these words, so they are few.

use serde_json::{Map, Value, json};

use crate::config::Tool;

impl Tool {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Read => {
                "Read a text file with line numbers, or an image. Paths start at your working \
                 directory."
            }
            Self::Grep => "Search file contents with a ripgrep regex. Skips what git ignores.",
            Self::Glob => {
                "List the files that match a pattern such as **/*.rs. Skips what git ignores."
            }
            Self::Bash => {
                "Run a command in a new shell in your working directory. No stdin; background \
                 jobs end with it. $TMPDIR is yours."
            }
            Self::Edit => {
                "Replace old_string, which must occur exactly once unless replace_all is set."
            }
            Self::Write => "Create or overwrite a file.",
        }
    }

    pub(super) fn input_schema(self) -> Value {
        let of = |kind: &str| json!({"type": kind});
        let about = |kind: &str, what: &str| json!({"type": kind, "description": what});
        let modes = json!({"type": "string", "enum": ["files_with_matches", "content", "count"]});
        let (required, optional): (&[&str], _) = match self {
            Self::Read => (
                &["file_path"],
                vec![("offset", about("integer", "first line")), ("limit", of("integer"))],
            ),
            Self::Grep => (
                &["pattern"],
                vec![
                    ("path", of("string")),
                    ("glob", of("string")),
                    ("output_mode", modes),
                    ("-i", of("boolean")),
                    ("-C", about("integer", "context lines")),
                    ("multiline", of("boolean")),
                    ("head_limit", of("integer")),
                    ("offset", of("integer")),
                ],
            ),
            Self::Glob => (&["pattern"], vec![("path", of("string"))]),
            Self::Bash => (&["command"], vec![("timeout", about("integer", "ms; default 120000"))]),
            Self::Edit => {
                (&["file_path", "old_string", "new_string"], vec![("replace_all", of("boolean"))])
            }
            Self::Write => (&["file_path", "content"], Vec::new()),
        };
        let properties = required.iter().map(|name| (*name, of("string"))).chain(optional);
        let properties: Map<_, _> =
            properties.map(|(name, kind)| (name.to_owned(), kind)).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}
