//! `convene init`: the starter profiles and sessions, written into a repository.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

use convene_trace::printable;

use crate::{
    cli::{
        console::{self, BOLD, DIM},
        exit::Exit,
    },
    config::shipped,
    env::Env,
    error::{Context, Result},
    git::find_root,
};

/// The shipped files and folders that a release gate is made of.
const STARTERS: &[&str] = &[
    "agents/chair.md",
    "agents/checks",
    "agents/release-engineer.md",
    "agents/release-facilitator.md",
    "agents/security-engineer.md",
    "agents/technical-writer.md",
    "sessions/release-checks",
    "sessions/release-review",
];

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Also write a GitHub workflow that gates pull requests and tags
    #[arg(long)]
    workflow: bool,
}

pub(super) fn run(args: &Args, env: &Env) -> Result<Exit> {
    let root = find_root(&env.cwd, env);
    let mut files = shipped::files();
    files.retain(|file| STARTERS.iter().any(|starter| file.path.starts_with(starter)));
    if args.workflow {
        let path = ".github/workflows/convene.yml".into();
        files.push(shipped::File { path, contents: include_bytes!("workflow.yml") });
    }
    for file in &files {
        let path = root.join(&file.path);
        let shown = env.nearby(&path).to_string_lossy();
        let shown = printable(&shown);
        let created = create(&path, file.contents).context(format_args!("cannot write {shown}"))?;
        console::print(&if created {
            format!("wrote {shown}\n")
        } else {
            format!("{DIM}kept  {shown}, which was there already{DIM:#}\n")
        })?;
        let shadowing = Path::new(".claude/agents").join(path.file_name().unwrap_or_default());
        if file.path.starts_with("agents") && root.join(&shadowing).exists() {
            console::warning(&format!(
                "{} is found first, and so is used instead",
                shadowing.display()
            ));
        }
    }
    let git_init = if root.join(".git").exists() { "" } else { "git init && " };
    let mut next = format!(
        "\nNext, with no key:\n  {BOLD}{git_init}convene facilitate sessions/release-checks{BOLD:#}\n\
         Then, with ANTHROPIC_API_KEY set:\n  convene facilitate sessions/release-review\n"
    );
    if args.workflow {
        next += "For the workflow, set the secret ANTHROPIC_API_KEY, and the repository variable\n\
                 CONVENE_REPOSITORY to the OWNER/NAME that you got convene from.\n";
    }
    console::print(&next).map(|()| Exit::Success)
}

/// Writes a file unless something has its name, and says whether it did.
fn create(path: &Path, contents: &[u8]) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        // Remove a half-written file, or the next `init` would keep it.
        file => {
            file?.write_all(contents).map(|()| true).inspect_err(|_| drop(fs::remove_file(path)))
        }
    }
}
