//! Where the system and its compilers, interpreters and packages lie.

use std::path::{Path, PathBuf};

use super::expand;
use crate::{
    env::{Env, absolute},
    tools::files::real_path,
};

const PLACES: &[&str] = &[
    // The system.
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu",
    "/home/linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "$NODE_EXTRA_CA_CERTS",
    "$SSL_CERT_DIR",
    "$SSL_CERT_FILE",
    // git.
    "~/.config/git",
    "$XDG_CONFIG_HOME/git",
    "~/.gitconfig",
    "~/.gitignore",
    "~/.gitignore_global",
    // Managers of several languages.
    "~/.asdf",
    "~/.config/mise",
    "~/.local/bin",
    "~/.local/lib",
    "~/.local/share/mise",
    "~/.tool-versions",
    "$LD_LIBRARY_PATH",
    "$RUNNER_TOOL_CACHE",
    // Rust and Go.
    "~/.cargo",
    "$CARGO_HOME",
    "~/.rustup",
    "$RUSTUP_HOME",
    "~/.config/go/env",
    "~/go/pkg",
    "$GOMODCACHE",
    "$GOPATH/pkg",
    "$GOROOT",
    // Python.
    "~/.cache/pypoetry/virtualenvs",
    "~/.local/pipx",
    "~/.local/share/pipx",
    "~/.local/share/uv",
    "~/.local/share/virtualenvs",
    "~/.pyenv",
    "$PYENV_ROOT",
    "$CONDA_PREFIX",
    "$PYTHONPATH",
    "$VIRTUAL_ENV",
    // JavaScript.
    "~/.bun",
    "~/.cache/node",
    "~/.deno",
    "~/.local/share/fnm",
    "~/.local/share/pnpm",
    "~/.nvm",
    "$NVM_DIR",
    "~/.volta",
    "$NODE_PATH",
    // Others.
    "~/.dotnet",
    "~/.gem",
    "~/.ghcup",
    "~/.gradle",
    "~/.m2",
    "~/.nuget/packages",
    "~/.opam",
    "~/.rbenv",
    "~/.rvm",
    "~/.sdkman",
    "$DOTNET_ROOT",
    "$GEM_HOME",
    "$JAVA_HOME",
];

/// Programs that are often links to an installation elsewhere.
const LINKED: &[&str] = &["bash", "cargo", "git", "go", "java", "node", "python3", "ruby"];

/// What an installation has beside its `bin`.
const INSTALLED: &[&str] = &["lib", "libexec", "pkg", "pyvenv.cfg"];

/// Real paths. Those named inside `trees` are left out, since the change under review could have
/// made them links to anywhere.
pub(super) fn paths(env: &Env, trees: &[&Path]) -> Vec<PathBuf> {
    let is_outside = |path: &PathBuf| {
        !path
            .ancestors()
            .any(|above| trees.contains(&real_path(&absolute(above, &env.cwd, env)).as_path()))
    };
    let on_path: Vec<_> =
        expand(&["$PATH"], env).filter(|path| path.is_dir()).filter(is_outside).collect();
    let linked = on_path
        .iter()
        .flat_map(|folder| LINKED.iter().map(|program| folder.join(program)))
        .filter(|program| program.is_symlink())
        .filter_map(|program| real_path(&program).parent().map(Path::to_owned));
    let folders: Vec<_> = linked.chain(on_path.iter().map(|folder| real_path(folder))).collect();
    let installations = folders
        .iter()
        .filter_map(|folder| folder.parent())
        .filter(|parent| INSTALLED.iter().any(|name| parent.join(name).exists()));
    let places = expand(PLACES, env).filter(|path| path.exists()).filter(is_outside);
    // These hold much else, even where a program is installed in them.
    let too_wide: Vec<_> =
        expand(&["/tmp", "~/.local"], env).map(|path| real_path(&path)).collect();
    places
        .map(|path| real_path(&path))
        .chain(installations.map(Path::to_owned))
        .chain(folders.iter().cloned())
        .filter(|path| !too_wide.iter().any(|wide| wide.starts_with(path)))
        .collect()
}
