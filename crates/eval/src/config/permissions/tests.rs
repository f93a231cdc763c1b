//! Rules against scripts, with Bash itself as the judge of what a script runs.

use std::{
    fs,
    process::{Command, Stdio},
};

use convene_trace::event::Grants;

use super::{Permissions, Tool, can_write};
use crate::process::shell;

fn permissions(tools: &[&str], disallowed: &[&str]) -> Permissions {
    let mut grants = Grants::default();
    grants.tools = tools.iter().map(ToString::to_string).collect();
    grants.disallowed_tools = disallowed.iter().map(ToString::to_string).collect();
    Permissions::new(&grants)
}

fn allows(permissions: &Permissions, script: &str) -> bool {
    permissions.check_script(&shell::parts(script)).is_ok()
}

#[track_caller]
fn judge(permissions: &Permissions, allowed: &[&str], refused: &[&str]) {
    let wrongly_refused: Vec<_> =
        allowed.iter().filter(|script| !allows(permissions, script)).collect();
    let wrongly_allowed: Vec<_> =
        refused.iter().filter(|script| allows(permissions, script)).collect();
    assert!(
        wrongly_refused.is_empty() && wrongly_allowed.is_empty(),
        "refused {wrongly_refused:#?}, allowed {wrongly_allowed:#?}"
    );
}

#[test]
fn a_filter_after_a_pipe_needs_no_rule_unless_it_could_read_a_file() {
    let allowed = [
        "git log | head",
        "git log 2>&1 | tail -n +3 | head -20",
        "git log | head -c100 2>/dev/null",
        "git log | grep -inE -A 3 'fix|bug' | tail -n5",
        "git log | grep --count -e one -e two",
        "git log | grep -- --flag",
    ];
    let refused = [
        "head",
        "cat secret | head",
        "git log | head secret",
        "git log | head -n 1 -- secret",
        "git log | tail -f",
        "git log | head *",
        "git log | head < secret",
        "git log | < secret head",
        "{ git log | head <&3; } 3< secret",
        "git log | head > copy",
        "git log | grep . secret",
        "git log | grep secret -e .",
        "git log | grep -e. secret",
        "git log | grep -r .",
        "git log | grep -d recurse .",
        "git log | grep -if secret",
        "git log | grep --file=secret",
        "git log | grep $words",
        "git log | ./head",
    ];
    judge(&permissions(&["Bash(git log:*)"], &[]), &allowed, &refused);
    judge(&permissions(&["Bash(git log:*)"], &["Bash(grep:*)"]), &[], &["git log | grep a"]);
}

#[test]
fn every_part_of_a_script_needs_a_grant() {
    let tools = [
        "Bash(git diff:*)",
        "Bash(git log *)",
        "Bash(head:*)",
        "Bash(npm test)",
        "Bash(printf:*)",
        "Bash(make * check)",
    ];
    judge(
        &permissions(&tools, &[]),
        &[
            "git diff",
            "git  diff 'a b' \"c d\" --stat=80 HEAD~1..HEAD@{1} -- '*.rs' src/*.rs",
            "git diff $CONVENE_BASE \"${CONVENE_BASE}\" \"a $HOME b\" $CONVENE_BASE..HEAD",
            "git diff 2>&1 | head -n 5 && git log -1; npm test # all of it",
            "git diff \\\n  --stat\ngit log --format=\"%h %s\" --grep \"fix$\"",
            "git diff $(git log -1 --format=%H) 2>/dev/null > $TMPDIR/all.diff",
            "head <(git log) < README.md",
            "for name in a b; do git diff $name; done",
            "head <<'END'\n$(rm x)\nEND",
            "printf '%s\\n' \"$HOME\"",
            "make -j2 check",
        ],
        &[
            "git difftool",
            "git -c core.pager=x diff",
            "'git diff'",
            "./git diff",
            "npm test --watch",
            "make check",
            "git diff; rm x",
            "git diff & rm x",
            "git diff || rm x",
            "git diff |& sh",
            "git diff\nrm x",
            "git diff\n\\rm x",
            "git diff $(rm x)",
            "git diff \"`rm x`\"",
            "git diff <(rm x)",
            "git diff ${x:-$(rm x)}",
            "git diff ${x@P}",
            "git diff $((a[0]))",
            "git diff > out",
            "git diff >& out",
            "git diff > $TMPDIR/../out",
            "git diff {a['$(rm x)']}>/dev/null",
            "git diff \"\"#; rm x",
            "git diff\\\ntool",
            "git $verb",
            "GIT_EXTERNAL_DIFF=rm git diff",
            "PATH=. ; git diff",
            "export PATH=.; git diff",
            "for PATH in .; do git diff; done",
            "printf -v PATH .",
            "git() { rm x; }; git diff",
            "head <<END\n`rm x`\nEND",
            "head <<'END' | sh\nrm x\nEND",
            "git diff 'unclosed",
        ],
    );
}

#[test]
fn a_disallowed_command_is_found_in_any_disguise() {
    judge(
        &permissions(&["Bash"], &["Bash(git push:*)", "Bash(rm:*)"]),
        &[
            "git diff $CONVENE_BASE > out",
            "git log --grep push",
            "echo rm",
            "rmdir x",
            "A=1 ls *.rs",
            "find . -name '*.rs'",
        ],
        &[
            "git push",
            "true && git push origin",
            "git -C . --no-pager push",
            "git 'pu'sh",
            "git p\\ush",
            "git pus?",
            "git {push,origin}",
            "verb=push; git $verb",
            "$(echo rm) x",
            "/bin/rm x",
            "A=1 rm x",
            ">/dev/null rm x",
            "git >/dev/null push",
            "env -i timeout 5 rm x",
            "ls | xargs rm",
            "find . -exec rm {} +",
            "bash -c 'rm x'",
            "echo 'rm x' | sh",
            "eval 'rm x'",
            "echo $(rm x)",
            "if true; then rm x; fi",
            "$'\\x72m' x",
        ],
    );
}

#[test]
fn a_rule_that_cannot_be_enforced_never_widens_a_grant() {
    for rule in ["Bash(git diff", "Bash()", "Bash(a && b)", "Bash(git diff:*, git log:*)"] {
        assert!(!permissions(&[rule], &[]).offers(Tool::Bash), "{rule}");
        assert!(!permissions(&["Bash"], &[rule]).offers(Tool::Bash), "{rule}");
    }
    assert!(!permissions(&["Grep"], &["Read(../x)"]).offers(Tool::Grep));
    assert!(permissions(&["Bash", "Edit"], &[]).lets_commands_write());
    assert!(!permissions(&["Bash", "Edit(docs/**)"], &[]).lets_commands_write());
    assert!(!permissions(&["Bash", "Edit", "Write"], &["Edit(.github/**)"]).lets_commands_write());
}

#[test]
fn denying_every_path_covers_the_tools_that_denying_one_path_does() {
    let all = Tool::ALL.map(|tool| tool.to_string());
    let all = all.each_ref().map(String::as_str);
    for denied in Tool::ALL.into_iter().filter(|tool| *tool != Tool::Bash) {
        let narrow = permissions(&all, &[&format!("{denied}(docs/**)")]);
        for pattern in ["*", " * "] {
            let wide = permissions(&all, &[&format!("{denied}({pattern})")]);
            for tool in Tool::ALL {
                assert_eq!(
                    wide.offers(tool),
                    narrow.paths(tool).never.is_empty(),
                    "{denied}: {tool}"
                );
            }
        }
    }
    let mut grants = Grants::default();
    grants.tools = vec!["Write(*)".into()];
    assert!(can_write(&grants));
    grants.disallowed_tools = vec!["Edit(*)".into()];
    assert!(!can_write(&grants));
}

#[test]
fn scripts_built_to_break_the_parser_are_refused() {
    let permissions = permissions(&["Bash(echo:*)"], &[]);
    let nested = format!("echo {}{}", "$(echo ".repeat(5_000), ")".repeat(5_000));
    let delimiters = (1_000..1_030).map(|length| format!("echo <<{}\nx", "a".repeat(length)));
    for script in
        [nested, "(".repeat(100_000), "echo <<a ".repeat(500)].into_iter().chain(delimiters)
    {
        assert!(!allows(&permissions, &script));
    }
}

/// `CONVENE_FUZZ_SCRIPTS` sets how many scripts are tried.
#[test]
fn bash_runs_nothing_that_the_rules_did_not_see() {
    const PIECES: &[&str] = &[
        " ", " ", " ", "\n", "\n", "\t", ";", "&&", "|", "&", "'", "'", "\"", "\"", "\\", "\\",
        "`", "$", "$(", "(", ")", ")", "${", "{", "}", "[", "]", "#", "<", "<(", "<<", "<<-",
        "<<<", "<<'E'", "<<E", "\nE", "\nE\n", "2>&1", "=", "a", "a=", "!", "echo", "echo ",
        "echo ", "trip", " trip ", "$(trip)", "`trip`", ";trip", "\ntrip\n", "\\\n", "-", "$a",
        "é",
    ];
    let count = std::env::var("CONVENE_FUZZ_SCRIPTS").map_or(2_000, |count| count.parse().unwrap());
    let policies = [permissions(&["Bash(echo:*)"], &[]), permissions(&["Bash"], &["Bash(trip:*)"])];
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let (mut accepted, mut missed) = (0, Vec::new());
    for _ in 0..count {
        let pieces = (0..random.usize(2..10)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let script: String = ["echo "].into_iter().chain(pieces).collect();
        if script.contains("trip")
            && policies.iter().any(|permissions| allows(permissions, &script))
        {
            accepted += 1;
            let mut bash = Command::new("bash");
            bash.args(["-c", &script]).current_dir(&folder).stdin(Stdio::null()).env_clear();
            bash.env("PATH", "/usr/bin:/bin").env("BASH_FUNC_trip%%", "() { : > tripped; }");
            bash.output().unwrap();
            missed.extend(fs::remove_file(folder.path().join("tripped")).ok().map(|()| script));
        }
    }
    assert!(accepted > count / 100, "only {accepted} scripts were accepted");
    assert_eq!(missed, [""; 0]);
}
