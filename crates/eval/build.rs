//! Rebuilds the binary when a shipped profile or session changes, since they are built into it.

fn main() {
    println!("cargo::rerun-if-changed=agents");
    println!("cargo::rerun-if-changed=sessions");
}
