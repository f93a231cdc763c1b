//! The published format is generated from the event types, and real traces are held to it.
//!
//! After a change to the types, run these tests with `INSTA_UPDATE=always` to rewrite the pages.

use std::{collections::VecDeque, fmt::Write, fs};

use convene_trace::event::Record;
use serde_json::Value;

use crate::support::project::Project;

const SCHEMA: &str = "docs/trace.schema.json";
const PAGE: &str = "docs/trace-format.md";
const GENERATED: &str = "<!-- The rest of this page is generated from the event types. -->\n";

fn schema() -> Value {
    let mut schema = schemars::schema_for!(Record);
    schema.insert("title".into(), "One line of a convene trace".into());
    schema.to_value()
}

fn published(path: &str) -> String {
    fs::read_to_string(Project::checkout().join(path)).unwrap()
}

/// What keeps each line from being a record as the published schema describes it.
fn violations(lines: &[Value]) -> Vec<String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let address = "file:///trace.schema.json";
    compiler.add_resource(address, serde_json::from_str(&published(SCHEMA)).unwrap()).unwrap();
    let record = compiler.compile(address, &mut schemas).unwrap();
    let violation = |line: &Value| {
        if let Err(error) = schemas.validate(line, record) {
            return Some(format!("{line}: {error}"));
        }
        // The schema lets later versions add fields. This version may write none that it omits.
        let typed: Record = serde_json::from_value(line.clone()).unwrap();
        (serde_json::to_value(typed).unwrap() != *line).then(|| format!("{line}: unlisted fields"))
    };
    lines.iter().filter_map(violation).collect()
}

#[track_caller]
pub fn assert_valid(project: &Project, trace: &str) {
    assert_eq!(violations(&project.records(trace)), Vec::<String>::new());
}

#[test]
fn the_schema_is_that_of_the_types() {
    Project::assert_published(SCHEMA, &format!("{:#}\n", schema()));
}

#[test]
fn the_page_lists_every_field() {
    let page = published(PAGE);
    let (introduction, _) = page.split_once(GENERATED).unwrap();
    Project::assert_published(
        PAGE,
        &format!("{introduction}{GENERATED}{}", Reference::write(&schema())),
    );
}

#[test]
fn the_schema_refuses_what_is_no_record() {
    let line = |event: Value| serde_json::json!({"source": "a", "seq": 0, "ts": "2026-01-01T00:00:00Z", "event": event});
    let faults = |event: &str| violations(&[line(serde_json::from_str(event).unwrap())]).len();
    assert_eq!(faults(r#"{"type": "cycle", "number": 1}"#), 0);
    assert_eq!(faults(r#"{"type": "cycle", "number": "1"}"#), 1);
    assert_eq!(faults(r#"{"type": "cycle"}"#), 1);
    assert_eq!(faults(r#"{"type": "cycle", "number": 1, "extra": 2}"#), 1);
    assert_eq!(faults(r#"{"type": "phase", "phase": "napping"}"#), 1);
}

/// The schema as Markdown: each event, then each type that one mentions.
struct Reference<'a> {
    types: &'a Value,
    mentioned: Vec<&'a str>,
    unwritten: VecDeque<&'a str>,
    page: String,
}

impl<'a> Reference<'a> {
    fn write(schema: &'a Value) -> String {
        let mut this = Self {
            types: &schema["$defs"],
            mentioned: Vec::new(),
            unwritten: VecDeque::new(),
            page: "\n## Events\n".into(),
        };
        this.variants(&this.types["Event"], "###", "");
        this.page.push_str("\n## Types\n");
        while let Some(name) = this.unwritten.pop_front() {
            let definition = &this.types[name];
            write!(this.page, "\n### {name}\n\n{}\n", description(definition)).unwrap();
            this.body(definition, name);
        }
        this.page
    }

    fn variants(&mut self, union: &'a Value, heading: &str, parent: &str) {
        for variant in union["oneOf"].as_array().unwrap() {
            let fields = variant["properties"].as_object().unwrap();
            let (key, tag) = fields
                .iter()
                .find_map(|(key, field)| Some((key, field["const"].as_str()?)))
                .unwrap();
            let title = match parent {
                "" => format!("`{tag}`"),
                _ => format!("{parent} with `{key}`: `{tag}`"),
            };
            write!(self.page, "\n{heading} {title}\n\n{}\n", description(variant)).unwrap();
            self.body(referent(variant).map_or(variant, |name| &self.types[name]), &title);
        }
    }

    fn body(&mut self, definition: &'a Value, title: &str) {
        match definition["oneOf"].as_array() {
            Some(values) if values.iter().all(|value| value["const"].is_string()) => {
                self.page.push_str("\n| value | meaning |\n|---|---|\n");
                for value in values {
                    let name = value["const"].as_str().unwrap();
                    writeln!(self.page, "| `{name}` | {} |", description(value)).unwrap();
                }
            }
            Some(_) => self.variants(definition, "####", title),
            None => self.fields(definition),
        }
    }

    fn fields(&mut self, object: &'a Value) {
        let fields = object["properties"].as_object().into_iter().flatten();
        let mut header = "\n| field | type | meaning |\n|---|---|---|\n";
        for (name, field) in fields.filter(|(_, field)| field["const"].is_null()) {
            let required =
                object["required"].as_array().is_some_and(|all| all.contains(&name[..].into()));
            let always_written = required || field.get("default").is_some();
            let mark = if always_written { "" } else { "?" };
            let kind = self.kind(field);
            self.page.push_str(std::mem::take(&mut header));
            writeln!(self.page, "| `{name}`{mark} | {kind} | {} |", description(field)).unwrap();
        }
    }

    fn kind(&mut self, field: &'a Value) -> String {
        if let Some(name) = referent(field) {
            let definition = &self.types[name];
            if definition["oneOf"].is_null() && definition["properties"].is_null() {
                return self.kind(definition);
            }
            if !self.mentioned.contains(&name) {
                self.mentioned.push(name);
                self.unwritten.push_back(name);
            }
            return format!("[{name}](#{})", name.to_lowercase());
        }
        if let Some(items) = field.get("items") {
            return format!("list of {}", self.kind(items));
        }
        match (&field["anyOf"][0], &field["type"]) {
            (inner @ Value::Object(_), _) => self.kind(inner),
            (_, Value::String(name)) => name.clone(),
            (_, Value::Array(names)) => names[0].as_str().unwrap().to_owned(),
            _ => "any".into(),
        }
    }
}

fn referent(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

fn description(schema: &Value) -> String {
    let text = schema["description"].as_str();
    text.unwrap_or_else(|| panic!("undocumented: {schema}")).replace('\n', " ").replace('|', "\\|")
}
