//! The pull request's diff, as git computes it.

use crate::support::project::Project;

pub struct File {
    pub old_path: String,
    pub path: String,
    /// Absent for a binary file.
    pub patch: Option<String>,
}

/// A line that can take a comment.
pub struct Row {
    pub hunk: usize,
    pub old: Option<u64>,
    pub new: Option<u64>,
}

pub fn files(project: &Project, base: &str) -> Vec<File> {
    let listed = project.git(&["diff", "--name-status", base, "HEAD"]);
    let files = listed.lines().map(|line| {
        let names: Vec<_> = line.split('\t').collect();
        let (old_path, path) = (names[1], names[names.len() - 1]);
        let diff = project.git(&["diff", base, "HEAD", "--", old_path, path]);
        let patch = diff.find("\n@@").map(|start| diff[start + 1..].to_owned());
        File { old_path: old_path.into(), path: path.into(), patch }
    });
    files.collect()
}

impl File {
    pub fn rows(&self) -> Vec<Row> {
        let header = regex::Regex::new(r"^@@ -(\d+)\S* \+(\d+)").unwrap();
        let (mut rows, mut hunk, mut old, mut new) = (Vec::new(), 0, 0.., 0..);
        for line in self.patch.iter().flat_map(|patch| patch.lines()) {
            match (header.captures(line), &line[..1]) {
                (Some(starts), _) => {
                    (old, new) = (starts[1].parse().unwrap().., starts[2].parse().unwrap()..);
                    hunk += 1;
                }
                (_, " ") => rows.push(Row { hunk, old: old.next(), new: new.next() }),
                (_, "-") => rows.push(Row { hunk, old: old.next(), new: None }),
                (_, "+") => rows.push(Row { hunk, old: None, new: new.next() }),
                _ => {}
            }
        }
        rows
    }
}
