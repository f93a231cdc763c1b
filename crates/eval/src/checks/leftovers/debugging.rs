//! Debugger statements, and tests that are focused so that no other runs.

use std::{cell::LazyCell, sync::LazyLock};

use memchr::memmem::Finder;
use regex::Regex;

use super::code::{self, Syntax};
use crate::checks::{
    finding::{Finding, Level},
    paths::{self, Purpose},
    pattern::pattern,
    scan::{LineCounter, Source},
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Debugger,
    /// A call that only prints, or that programs also make on purpose.
    DebugAid,
    FocusedTest,
}

struct Rule {
    kind: Kind,
    syntax: Syntax,
    extensions: &'static [&'static str],
    /// One of these is in every statement. They are many times quicker to find.
    words: Vec<Finder<'static>>,
    /// Matches from the start of a line, without its indentation.
    statement: fn() -> &'static Regex,
}

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte"];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    use {Kind::*, Syntax::*};
    let rule = |kind, syntax, extensions, words: &[&'static str], statement| Rule {
        kind,
        syntax,
        extensions,
        words: words.iter().map(|word| Finder::new(*word)).collect(),
        statement,
    };
    vec![
        rule(Debugger, Python, &["py"], &["breakpoint(", ".set_trace("], || {
            pattern!(
                r#"^(.*[:;] *)?(breakpoint|(i?pdb|pudb|__import__\(["']i?pdb["']\))\.set_trace)\(\) *(#|;|$)"#
            )
        }),
        rule(Debugger, Braces, SCRIPTS, &["debugger"], || {
            pattern!(r"^([^/]*[{;)] *|else +)?debugger *(;|$|//|\})")
        }),
        rule(Debugger, Ruby, &["rb", "rake"], &["binding.", "byebug", "debugger"], || {
            pattern!(
                r#"^(require ["'][\w-]+["']; *)?(binding\.(pry|irb|break)|byebug|debugger) *(#|$|if |unless )"#
            )
        }),
        rule(Debugger, Braces, &["php"], &["xdebug_break("], || pattern!(r"^\\?xdebug_break\(\);")),
        rule(DebugAid, Braces, &["php"], &["dd("], || pattern!(r"^dd\(.*\);")),
        rule(DebugAid, Braces, &["rs"], &["dbg!("], || pattern!(r"^(let .* = )?dbg!\(")),
        rule(DebugAid, Braces, &["go"], &["runtime.Breakpoint("], || {
            pattern!(r"^runtime\.Breakpoint\(")
        }),
        rule(DebugAid, Braces, &["cs"], &["Debugger."], || {
            pattern!(r"^(System\.Diagnostics\.)?Debugger\.(Break|Launch)\(")
        }),
        rule(FocusedTest, Braces, SCRIPTS, &[".only", "fit(", "fdescribe("], || {
            pattern!(
                r#"^((describe|context|suite|it|specify|test)(\.[a-z]+)*\.only(\.each\b|\()|(fit|fdescribe)\(["'`])"#
            )
        }),
        rule(FocusedTest, Ruby, &["rb"], &["fit ", "fdescribe", "fcontext", "focus"], || {
            pattern!(
                r#"^((RSpec\.)?f(it|describe|context) +["'A-Z].* do|(RSpec\.)?(it|describe|context) .*, *(:focus|focus: true) do)"#
            )
        }),
        rule(FocusedTest, Braces, &["go"], &["FIt(", "FDescribe(", "FContext("], || {
            pattern!(r#"^(var _ = )?F(It|Describe|Context)\(""#)
        }),
    ]
});

/// A longer line was generated or minified.
const LONGEST_LINE: usize = 500;

pub(super) fn search(source: &Source) -> Vec<Finding> {
    let (text, extension) = (source.text, paths::stem_and_extension(source.path).1);
    let mut findings = Vec::new();
    for rule in RULES.iter().filter(|rule| rule.extensions.contains(&extension)) {
        let quoted = LazyCell::new(|| code::quoted(rule.syntax, text));
        let mut lines = LineCounter::new(text);
        for word in &rule.words {
            let mut line_end = 0;
            for at in word.find_iter(text.as_bytes()) {
                if rule.kind == Kind::DebugAid && paths::purpose(source.path) != Purpose::Product {
                    break;
                }
                if at < line_end {
                    continue;
                }
                let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
                line_end = text[at..].find('\n').map_or(text.len(), |end| at + end);
                let line = text[start..line_end].trim();
                if line.len() > LONGEST_LINE || !(rule.statement)().is_match(line) {
                    continue;
                }
                let before = quoted.partition_point(|span| span.end <= at);
                if quoted.get(before).is_none_or(|span| at < span.start) {
                    let above = text[..start].lines().rfind(|line| !line.trim().is_empty());
                    let finding = finding(rule.kind, source.path, line, above.unwrap_or_default());
                    findings.push(finding.line(lines.line_at(at)));
                }
            }
        }
    }
    findings
}

fn finding(kind: Kind, path: &str, line: &str, above: &str) -> Finding {
    let waivers = ["no-debugger", "no-only", "no-focused", "noDebugger", "noqa", "rubocop:disable"];
    let is_waived = waivers.iter().any(|it| line.contains(it) || above.contains(it));
    // A program may stop on purpose when it is asked to debug.
    let condition = pattern!(r"(?i)\b(if|elif|unless)\b.*(debug|pdb|inspect|break|devel|__dev__)");
    let statement = pattern!(r"breakpoint\(\)|(import \w+; *)?\w+\.set_trace|debugger *(;|$|\})");
    let line = &statement.replace_all(line, "");
    let is_sure = !is_waived
        && match kind {
            Kind::Debugger => {
                !condition.is_match(&statement.replace_all(above, "")) && !condition.is_match(line)
            }
            Kind::DebugAid => false,
            Kind::FocusedTest => paths::purpose(path) == Purpose::Test,
        };
    let (rule, message, fix) = match kind {
        Kind::FocusedTest => {
            ("focused-test", "a focused test, so the others do not run", "Remove the focus.")
        }
        Kind::DebugAid => ("debugger", "a call that is meant for debugging", "Remove it."),
        Kind::Debugger => ("debugger", "a debugger statement", "Remove it."),
    };
    Finding::new(Level::error_if(is_sure), rule, path, message).fix(fix)
}
