//! A run as a Mermaid sequence diagram.

use std::collections::VecDeque;

use crate::{
    event::{AgentName, Event, MessageKind, Seq},
    one_line,
    query::{Entry, Overview, Tone, describe},
    read::{Line, Skipped},
};

/// Mermaid refuses a diagram of over 50,000 characters, so each end of a long run gets this many.
const END_BYTES: usize = 20_000;
const MAX_LANES: usize = 40;
const LABEL_WIDTH: usize = 80;

/// Folds a trace into a sequence diagram.
///
/// A run too long for Mermaid keeps its beginning and its end.
#[derive(Debug, Default)]
pub struct Mermaid {
    only: Option<AgentName>,
    lanes: Vec<Lane>,
    beginning: String,
    end: VecDeque<String>,
    end_bytes: usize,
    left_out: u64,
    overview: Overview,
}

#[derive(Debug, PartialEq)]
enum Lane {
    Agent(AgentName),
    Person,
    Others,
}

impl Mermaid {
    /// A diagram of only what `agent` did and was told.
    pub fn of(agent: AgentName) -> Self {
        Self { only: Some(agent), ..Self::default() }
    }

    /// Takes the next line into account.
    pub fn add(&mut self, line: &Line) {
        self.overview.add(line);
        match &line.event {
            Event::SessionStart(start) if self.only.is_none() => {
                for member in &start.roster {
                    self.lane(&member.name);
                }
            }
            // A diagram is of the conversation, and not of each agent's own work.
            Event::Assistant(_) | Event::User(_) | Event::System(_) | Event::Summary(_) => {}
            event => {
                for entry in describe(&line.source, event).filter(|entry| entry.tone != Tone::Aside)
                {
                    self.draw(line, &entry);
                }
            }
        }
    }

    /// The diagram, once the last line has been added.
    pub fn finish(mut self, skipped: &Skipped) -> String {
        self.overview.set_skipped(skipped);
        let mut diagram = String::from("sequenceDiagram\n");
        if self.lanes.is_empty() {
            diagram.push_str("    participant a0 as run\n");
        }
        for (index, lane) in self.lanes.iter().enumerate() {
            let (shape, name) = match lane {
                // A name that opens with `wrap:` would be read as an option.
                Lane::Agent(name) => ("participant", label(name.as_str(), 32).replace(':', "#58;")),
                Lane::Person => ("actor", "person".into()),
                Lane::Others => ("participant", "others".into()),
            };
            diagram.push_str(&format!("    {shape} a{index} as {name}\n"));
        }
        diagram.push_str(&self.beginning);
        let across = self.across();
        if self.left_out > 0 {
            diagram.push_str(&format!("    {across}: {} steps left out\n", self.left_out));
        }
        diagram.extend(self.end);
        let words = self.overview.last_words().unwrap_or("the trace has no ending");
        let ending = label(&format!("{}: {words}", self.overview.outcome_name()), LABEL_WIDTH);
        diagram + &format!("    {across}: {ending}\n")
    }

    fn draw(&mut self, line: &Line, entry: &Entry<'_>) {
        let arrow = match &line.event {
            Event::Message(message) if !message.to.is_empty() => match message.kind {
                MessageKind::Answer if message.stand_in.is_some() && message.verdict.is_none() => {
                    Some("--x")
                }
                MessageKind::Answer => Some("-->>"),
                MessageKind::Ask | MessageKind::Announce => Some("->>"),
            },
            _ => None,
        };
        // An arrow's shape says what kind of message it is.
        let kind = if arrow.is_some() { "" } else { entry.kind };
        let text = match format!("{kind} {}", entry.subject).trim() {
            head if head.is_empty() || entry.text.is_empty() => format!("{head}{}", entry.text),
            head => format!("{head}: {}", entry.text),
        };
        if let Some(arrow) = arrow {
            for to in entry.to {
                if self.shows(entry.who) || self.shows(to) {
                    let (from, to) = (self.lane(entry.who), self.lane(to));
                    self.push(&format!("a{from}{arrow}a{to}"), line.seq, &text);
                }
            }
            return;
        }
        let place = match (&line.event, entry.to.first().unwrap_or(entry.who)) {
            (Event::Gate(_) | Event::Decision(_) | Event::Tell(_), _) => {
                format!("Note over a{}", self.lane_index(Lane::Person))
            }
            (_, agent) if agent.as_str() == AgentName::ORCHESTRATOR => self.across(),
            (_, agent) if self.shows(agent) => format!("Note over a{}", self.lane(agent)),
            _ => return,
        };
        self.push(&place, line.seq, &text);
    }

    /// The start of a note on the whole run, across the lanes so far.
    fn across(&self) -> String {
        match self.lanes.len() {
            0 | 1 => "Note over a0".into(),
            lanes => format!("Note over a0,a{}", lanes - 1),
        }
    }

    fn shows(&self, agent: &AgentName) -> bool {
        self.only.as_ref().is_none_or(|only| only == agent)
    }

    fn lane(&mut self, agent: &AgentName) -> usize {
        let lane = Lane::Agent(agent.clone());
        let fits = self.lanes.len() < MAX_LANES || self.lanes.contains(&lane);
        self.lane_index(if fits { lane } else { Lane::Others })
    }

    fn lane_index(&mut self, lane: Lane) -> usize {
        self.lanes.iter().position(|known| *known == lane).unwrap_or_else(|| {
            self.lanes.push(lane);
            self.lanes.len() - 1
        })
    }

    fn push(&mut self, shape: &str, seq: Seq, text: &str) {
        let line = format!("    {shape}: [{seq}] {}\n", label(text, LABEL_WIDTH));
        if self.beginning.len() < END_BYTES {
            return self.beginning.push_str(&line);
        }
        self.end_bytes += line.len();
        self.end.push_back(line);
        while self.end_bytes > END_BYTES
            && let Some(dropped) = self.end.pop_front()
        {
            self.end_bytes -= dropped.len();
            self.left_out += 1;
        }
    }
}

/// A label of at most `width` characters, on one line and never empty.
fn label(text: &str, width: usize) -> String {
    let escaped = escape_mermaid(&one_line(text, width), "()[]_=+…");
    if escaped.is_empty() { "…".into() } else { escaped }
}

/// Writes as an entity code each character that Mermaid, HTML or a Markdown fence could act on.
/// `also_safe` lists the characters that mean nothing in the caller's kind of diagram.
pub fn escape_mermaid(text: &str, also_safe: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || " .,:!?'/-".contains(c) || also_safe.contains(c);
    let mut escaped = String::new();
    for word in text.split_inclusive(' ') {
        // Mermaid takes `:…#…;` for a style rule, and drops its semicolon.
        let has_codes = !word.chars().all(is_plain);
        for character in word.chars() {
            if is_plain(character) && !(has_codes && character == ':') {
                escaped.push(character);
            } else {
                escaped.push_str(&format!("#{};", u32::from(character)));
            }
        }
    }
    escaped
}
