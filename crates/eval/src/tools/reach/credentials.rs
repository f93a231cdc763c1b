//! Where a machine keeps credentials.

use std::path::{Path, PathBuf};

use convene_trace::Redactor;

use super::expand;
use crate::{env::Env, tools::files::real_path};

const STORES: &[&str] = &[
    // Keys and passwords.
    "~/.ssh",
    "~/.gnupg",
    "$GNUPGHOME",
    "~/.netrc",
    "~/.authinfo",
    "~/.password-store",
    "~/.local/share/keyrings",
    "~/Library/Keychains",
    "~/.config/sops",
    "~/.config/op",
    "~/.vault-token",
    "~/.pgpass",
    "~/.my.cnf",
    "~/.bash_history",
    "~/.zsh_history",
    // git and its hosts.
    "~/.git-credentials",
    "~/.gitcookies",
    "~/.config/git/credentials",
    "~/.config/gh",
    "$GH_CONFIG_DIR",
    "~/.config/hub",
    "~/.config/glab-cli",
    // Clouds.
    "~/.aws",
    "~/.azure",
    "$AZURE_CONFIG_DIR",
    "~/.config/gcloud",
    "$CLOUDSDK_CONFIG",
    "~/.boto",
    "~/.minikube",
    "~/.docker/key.pem",
    "~/.config/.wrangler",
    "~/.s3cfg",
    "~/.oci",
    "~/.config/doctl",
    "~/.config/rclone",
    "~/.fly/config.yml",
    "~/.databrickscfg",
    "~/.terraformrc",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.pulumi/credentials.json",
    // Containers and clusters.
    "~/.docker/config.json",
    "$DOCKER_CONFIG/config.json",
    "~/.dockercfg",
    "~/.config/containers/auth.json",
    "$XDG_RUNTIME_DIR/containers/auth.json",
    "~/.kube",
    "~/.config/helm",
    // Package registries.
    "~/.npmrc",
    "~/.yarnrc",
    "~/.yarnrc.yml",
    "~/.config/pnpm/rc",
    "~/.bunfig.toml",
    "~/.pypirc",
    "~/.condarc",
    "~/.conda/.condarc",
    "~/.pip/pip.conf",
    "~/.config/pip/pip.conf",
    "~/.config/pypoetry/auth.toml",
    "~/.local/share/uv/credentials",
    "~/.cargo/credentials",
    "~/.cargo/credentials.toml",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "~/.gem/credentials",
    "~/.local/share/gem/credentials",
    "~/.bundle/config",
    "~/.m2/settings.xml",
    "~/.m2/settings-security.xml",
    "~/.gradle/gradle.properties",
    "$GRADLE_USER_HOME/gradle.properties",
    "~/.nuget/NuGet",
    "~/.composer/auth.json",
    "~/.config/composer/auth.json",
    "~/.cache/huggingface/token",
    "~/.cache/huggingface/stored_tokens",
    "$HF_HOME/token",
    "$HF_HOME/stored_tokens",
    // Coding agents.
    "~/.claude",
    "~/.claude.json",
    "$CLAUDE_CONFIG_DIR",
    "~/.codex",
    "$CODEX_HOME",
    "~/.gemini",
    "~/.copilot",
    "~/.config/github-copilot",
    "~/.cursor",
    "~/.continue",
    "~/.aider.conf.yml",
    "~/.local/share/opencode/auth.json",
    "~/.ollama/id_ed25519",
    // CI runners. Their temporary folders hold the checkout's token, and scripts with secrets.
    "$RUNNER_TEMP",
    "$RUNNER_TEMP/../../.credentials",
    "$RUNNER_TEMP/../../.credentials_rsaparams",
    "~/runners",
    "~/actions-runner/cached",
    "$AGENT_TEMPDIRECTORY",
    "$WORKSPACE_TMP",
    "$JENKINS_HOME/secrets",
    "$JENKINS_HOME/credentials.xml",
    "~/.gitlab-runner",
    "/etc/gitlab-runner",
    "/etc/buildkite-agent",
    // The system's, which a job that runs as root could read.
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssl/private",
    "/etc/kubernetes",
    "/etc/rancher",
    "/run/secrets",
    "/var/run/secrets",
];

/// Variables that name a file of credentials, though their names do not look secret.
const FILES: &[&str] = &[
    "$AWS_CONFIG_FILE",
    "$KUBECONFIG",
    "$NETRC",
    "$NPM_CONFIG_USERCONFIG",
    "$PGPASSFILE",
    "$PIP_CONFIG_FILE",
    "$TF_CLI_CONFIG_FILE",
    "$npm_config_userconfig",
];

/// The real paths of the stores that exist.
pub(super) fn stores(env: &Env) -> Vec<PathBuf> {
    let relocated = STORES.iter().filter_map(|store| {
        let under = |folder, variable| {
            Some(Path::new(env.get(variable)?).join(store.strip_prefix(folder)?))
        };
        under("~/.config/", "XDG_CONFIG_HOME").or_else(|| under("~/.local/share/", "XDG_DATA_HOME"))
    });
    // GitLab keeps the job's token and its file variables beside the checkout.
    let gitlab = env.get("CI_PROJECT_DIR").map(|project| format!("{project}.tmp").into());
    // A manager of dotfiles leaves links in the place of the keys.
    let keys = expand(&["~/.ssh", "~/.aws", "~/.kube"], env)
        .flat_map(|store| store.read_dir().into_iter().flatten().flatten())
        .map(|entry| entry.path())
        .filter(|path| path.is_symlink());
    // As in `GOOGLE_APPLICATION_CREDENTIALS` and `AWS_WEB_IDENTITY_TOKEN_FILE`.
    let named = env
        .text_variables()
        .filter(|(name, value)| value.contains('/') && Redactor::is_secret_name(name))
        .map(|(_, value)| env.cwd.join(value));
    let files = expand(FILES, env).chain(named).chain(keys).filter(|path| path.is_file());
    let stores = expand(STORES, env).chain(relocated).chain(gitlab).filter(|path| path.exists());
    stores.chain(files).map(|path| real_path(&path)).collect()
}
