//! The manual keeps up with the binary.

mod commands;
mod guides;
mod links;
mod steps;

use std::{fs, path::PathBuf};

use crate::support::project::Project;

/// The Markdown files directly in a folder of this checkout.
fn pages_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Project::checkout().join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}
