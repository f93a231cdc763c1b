//! Breaks a script into everything that it would run, set or write to.
//!
//! Only syntax that is known to be harmless or fully accounted for is accepted. Bash runs code in
//! surprising places (`$((a[$(id)]))`, `${x@P}`), and the grammar differs from Bash in corners.

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::word::{UNKNOWN, Word, double_quoted, has_brace_list, unquoted};

const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub(crate) enum Part {
    /// `nested` is set inside a substitution, and `piped` where the input surely is a pipe.
    Command { words: Vec<Word>, source: String, nested: bool, piped: bool },
    /// The name of a variable that is set.
    Assignment(String),
    /// A file that is written to.
    Redirect { target: Word, discards_errors: bool },
}

/// The piece of a script that could not be accounted for.
#[derive(Debug)]
pub(crate) struct Opaque(pub(crate) String);

pub(crate) fn parts(script: &str) -> Result<Vec<Part>, Opaque> {
    let opaque = || Opaque(script.to_owned());
    let tree = suits_grammar(script).then(|| tree(script)).flatten().ok_or_else(opaque)?;
    let root = tree.root_node();
    if !is_blank(&script[..root.start_byte()]) || !is_blank(&script[root.end_byte()..]) {
        return Err(opaque());
    }
    let mut reader =
        Reader { script, parts: Vec::new(), depth: 0, substitutions: 0, opens_input: false };
    reader.statement(root)?;
    for part in &mut reader.parts {
        if let Part::Command { piped, .. } = part {
            // A file that is opened anywhere can be handed down to a command as its input.
            *piped &= !reader.opens_input;
        }
    }
    Ok(reader.parts)
}

/// False for the corners in which the grammar misreads a script without noticing.
fn suits_grammar(script: &str) -> bool {
    // The grammar splits words at these characters, and Bash does not.
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    let joins_words =
        script.match_indices("\\\n").any(|(at, _)| !script[..at].ends_with([' ', '\t']));
    // `{name}>file` sets a variable.
    let names_descriptor = script.contains("}>") || script.contains("}<");
    // Its scanner keeps the delimiters of here-documents in a buffer of 1 KiB, and can overrun it.
    let delimiters =
        script.split("<<").skip(1).map(|rest| rest.lines().next().map_or(0, str::len) + 8);
    !script.contains(is_odd) && !joins_words && !names_descriptor && delimiters.sum::<usize>() < 900
}

/// `None` for a syntax error, and for a script that takes too many steps to parse.
fn tree(script: &str) -> Option<Tree> {
    const MAX_STEPS: u32 = 500;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut steps = 0;
    let mut gives_up = |_: &ParseState| {
        steps += 1;
        steps > MAX_STEPS
    };
    let options = ParseOptions::new().progress_callback(&mut gives_up);
    let mut rest = |at: usize, _| script.as_bytes().get(at..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut rest, None, Some(options))?;
    (!tree.root_node().has_error()).then_some(tree)
}

struct Reader<'a> {
    script: &'a str,
    parts: Vec<Part>,
    depth: usize,
    substitutions: usize,
    opens_input: bool,
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        self.script.get(node.byte_range()).unwrap_or_default()
    }

    fn require(&self, node: Node<'_>, holds: bool) -> Result<(), Opaque> {
        if holds { Ok(()) } else { Err(Opaque(self.text(node).to_owned())) }
    }

    /// The text between the children of `node`.
    fn gaps(&self, node: Node<'_>) -> Vec<&'a str> {
        let all: Vec<_> = node.children(&mut node.walk()).collect();
        let gap = |pair: &[Node<'_>]| self.script.get(pair[0].end_byte()..pair[1].start_byte());
        all.windows(2).map(|pair| gap(pair).unwrap_or("?")).collect()
    }

    fn statement(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        self.depth += 1;
        self.require(node, self.depth <= MAX_DEPTH && self.gaps(node).into_iter().all(is_blank))?;
        let first_token = node.child(0).map_or("", |token| token.kind());
        match node.kind() {
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "negated_command"
            | "redirected_statement"
            | "if_statement"
            | "elif_clause"
            | "else_clause"
            | "while_statement"
            | "do_group"
            | "variable_assignments" => self.statements(node)?,
            "compound_statement" if first_token == "{" => self.statements(node)?,
            "for_statement" if first_token == "for" => self.for_loop(node)?,
            "command" => self.command(node)?,
            "variable_assignment" => self.assignment(node)?,
            "file_redirect" => self.redirect(node)?,
            "herestring_redirect" => self.arguments(&children(node)).map(drop)?,
            "heredoc_redirect" => self.heredoc(node)?,
            "comment" => {
                let before = self.script.get(..node.start_byte()).unwrap_or("?");
                self.require(node, before.is_empty() || before.ends_with([' ', '\t', '\n']))?;
            }
            _ => self.require(node, false)?,
        }
        self.depth -= 1;
        Ok(())
    }

    fn statements(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        children(node).into_iter().try_for_each(|child| self.statement(child))
    }

    fn for_loop(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        children(node).into_iter().try_for_each(|child| match child.kind() {
            "variable_name" => {
                self.parts.push(Part::Assignment(self.text(child).to_owned()));
                Ok(())
            }
            "do_group" | "comment" => self.statement(child),
            _ => self.word(child).map(drop),
        })
    }

    fn command(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        let parts_words = |gap: &str| !gap.is_empty() && !gap.replace("\\\n", "").contains('\n');
        self.require(node, self.gaps(node).into_iter().all(parts_words))?;
        let (others, words): (Vec<_>, Vec<_>) =
            node.children(&mut node.walk()).partition(|child| {
                child.kind() == "variable_assignment" || child.kind().ends_with("_redirect")
            });
        others.into_iter().try_for_each(|other| self.statement(other))?;
        let words = self.arguments(&words)?;
        self.require(node, !may_name_variable(&words))?;
        let source = words.iter().map(|word| word.source.as_str()).collect::<Vec<_>>().join(" ");
        let piped = node.prev_sibling().is_some_and(|before| matches!(before.kind(), "|" | "|&"));
        self.parts.push(Part::Command { words, source, nested: self.substitutions > 0, piped });
        Ok(())
    }

    fn assignment(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        let all = children(node);
        let Some((name, value)) =
            all.split_first().filter(|(name, _)| name.kind() == "variable_name")
        else {
            return self.require(node, false);
        };
        self.require(node, self.gaps(node).concat().is_empty())?;
        self.parts.push(Part::Assignment(self.text(*name).to_owned()));
        self.arguments(value).map(drop)
    }

    fn redirect(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        let operator = node
            .children(&mut node.walk())
            .find(|child| !child.is_named())
            .map_or("", |token| token.kind());
        self.opens_input |= operator.starts_with('<');
        let (descriptors, targets): (Vec<_>, Vec<_>) =
            children(node).into_iter().partition(|child| child.kind() == "file_descriptor");
        // The grammar takes the arguments that follow a redirection for more targets.
        self.require(
            node,
            targets.len() == usize::from(!operator.ends_with('-'))
                && !self.text(node).contains('\n'),
        )?;
        for target in self.arguments(&targets)? {
            let is_descriptor = target.value.bytes().all(|byte| byte.is_ascii_digit());
            let writes_nothing = operator == "<" || operator.ends_with('&') && is_descriptor;
            if !writes_nothing {
                let discards_errors = descriptors.iter().any(|number| self.text(*number) == "2");
                self.parts.push(Part::Redirect { target, discards_errors });
            }
        }
        Ok(())
    }

    /// Only a quoted delimiter keeps the body from being expanded.
    fn heredoc(&mut self, node: Node<'_>) -> Result<(), Opaque> {
        let all = children(node);
        let start = all
            .iter()
            .find(|child| child.kind() == "heredoc_start")
            .map_or("", |start| self.text(*start));
        let delimiter = start.trim_matches(['\'', '"']);
        self.require(
            node,
            !delimiter.is_empty()
                && delimiter.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        )?;
        // Bash and the grammar must agree that the body ends at the last line.
        let mut lines = self.text(node).split_once('\n').unwrap_or_default().1.lines();
        self.require(
            node,
            lines.next_back() == Some(delimiter) && lines.all(|line| !line.contains(delimiter)),
        )?;
        let rest = self.script.get(node.end_byte()..).unwrap_or_default();
        self.require(node, rest.is_empty() || rest.starts_with('\n'))?;
        all.into_iter().try_for_each(|child| match child.kind() {
            "heredoc_start" | "heredoc_end" => Ok(()),
            "heredoc_body" => self
                .require(node, start != delimiter || !self.text(node).contains(['$', '`', '\\'])),
            _ => self.statement(child),
        })
    }

    fn arguments(&mut self, nodes: &[Node<'_>]) -> Result<Vec<Word>, Opaque> {
        nodes
            .iter()
            .map(|node| Ok(Word { value: self.word(*node)?, source: self.text(*node).to_owned() }))
            .collect()
    }

    fn word(&mut self, node: Node<'_>) -> Result<String, Opaque> {
        let text = self.text(node);
        let opaque = || Opaque(text.to_owned());
        match node.kind() {
            "word" | "number" | "==" if node.named_child_count() == 0 => {
                unquoted(text).ok_or_else(opaque)
            }
            "raw_string" => Ok(text.get(1..text.len() - 1).ok_or_else(opaque)?.to_owned()),
            "string" => self.string(node),
            "command_name" | "concatenation" => {
                self.require(node, self.gaps(node).concat().is_empty())?;
                let pieces: Vec<_> = node.children(&mut node.walk()).collect();
                let word: String =
                    pieces.into_iter().map(|piece| self.word(piece)).collect::<Result<_, _>>()?;
                Ok(if has_brace_list(text) { UNKNOWN.into() } else { word })
            }
            "simple_expansion" | "expansion" => {
                let text = text.trim_start();
                let name = text
                    .strip_prefix("${")
                    .and_then(|rest| rest.strip_suffix('}'))
                    .or(text.strip_prefix('$'));
                let is_name = |name: &str| {
                    name == "?" || name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                };
                self.require(node, name.is_some_and(is_name)).map(|()| UNKNOWN.into())
            }
            "command_substitution" | "process_substitution" => {
                // Inside backticks, quotes and backslashes follow other rules.
                let text = text.trim_start();
                let inner =
                    text.strip_prefix('`').map(|rest| rest.strip_suffix('`').unwrap_or("`"));
                let is_plain = inner.is_none_or(|inner| !inner.contains(['\\', '`', '#']));
                self.require(
                    node,
                    is_plain
                        && !text.starts_with("$((")
                        && self.gaps(node).into_iter().all(is_blank),
                )?;
                self.substitutions += 1;
                self.statements(node)?;
                self.substitutions -= 1;
                Ok(UNKNOWN.into())
            }
            _ => Err(opaque()),
        }
    }

    /// A string in double quotes.
    fn string(&mut self, node: Node<'_>) -> Result<String, Opaque> {
        let mut value = String::new();
        let mut done = node.start_byte() + 1;
        let script = self.script;
        let between = |start: usize, end: usize| {
            script
                .get(start..end)
                .and_then(double_quoted)
                .ok_or_else(|| Opaque(script[node.byte_range()].to_owned()))
        };
        for child in children(node).into_iter().filter(|child| child.kind() != "string_content") {
            // The grammar counts the blanks before an expansion as part of it.
            let blanks = self.text(child).len() - self.text(child).trim_start().len();
            value += &between(done, child.start_byte() + blanks)?;
            value += &self.word(child)?;
            done = child.end_byte();
        }
        Ok(value + &between(done, node.end_byte() - 1)?)
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// Some builtins take a variable's name, set it, and run whatever its subscript holds.
fn may_name_variable(words: &[Word]) -> bool {
    let may_be_v = |word: &Word| word.value.starts_with("-v") || word.literal().is_none();
    match words {
        [name, first, ..] if name.value == "printf" => {
            first.value.starts_with(['-', UNKNOWN]) && may_be_v(first)
        }
        [name, rest @ ..] if name.value == "test" => rest.iter().any(may_be_v),
        [name, ..] => ["getopts", "let", "mapfile", "read", "readarray"].contains(&&*name.value),
        [] => false,
    }
}

fn is_blank(gap: &str) -> bool {
    gap.replace("\\\n", "").trim().is_empty()
}
