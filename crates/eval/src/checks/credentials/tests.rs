//! What blocks, what warns and what passes. The values are made up.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// `RANDOM` in a text stands for this, so that no credential stands in this file.
const RANDOM: &str = "q7Lm2Xv9Rt4Kw8Zb3Nc6Hd1Fg5Js0Py7Ua2E";

fn levels(path: &str, text: &str) -> Vec<Level> {
    let text = text
        .replace("PEM", "-----BEGIN PRIVATE KEY-----\nRANDOMRANDOM\n-----END PRIVATE KEY-----")
        .replace("RANDOM", RANDOM)
        .replace("AWSID", "Q7M2X4RT9PLW3ZKD");
    let secrets = secrets_in(path, text.as_bytes());
    secrets.iter().map(|secret| secret.finding(path, "").level).collect()
}

#[test]
fn a_real_secret_blocks() {
    for (path, text) in [
        ("tests/data.json", "ghp_RANDOM"),
        ("README.md", "# export KEY=AKIAAWSID"),
        ("log.json", r#""key:\nAKIAAWSID""#),
        ("a", "dckr_pat_RANDOM"),
        ("deploy/key.pem", "PEM"),
        ("src/main/java/com/example/App.java", r#"String apiKey = "RANDOM";"#),
        (".github/workflows/test.yml", "token: RANDOM"),
        ("app.ts", "const clientSecret: string = 'RANDOM'"),
        (".env", "SECRET_KEY_BASE=RANDOM"),
        (".env", "DB_PASS=Tr0ub4dor&3xK!"),
        (".env", "NEXT_AUTH_SECRET=RANDOM"),
        (".env", "DB_PASSWORD='@k9mQ2vL7p4zT'"),
        (".env", "DB_PASSWORD='/k9!mQ2vL7p4zT'"),
        ("config.php", "define('DB_PASSWORD', 'Xk9!mQ2#vL7p4z');"),
        ("nuget.config", r#"<add key="ClearTextPassword" value="Xk9!mQ2#vL7p4z"/>"#),
        ("pod.yml", "- name: DB_PASSWORD\n  value: Xk9!mQ2#vL7p4z"),
        ("Dockerfile", "ENV DB_PASSWORD Xk9!mQ2#vL7p4z"),
        ("build.gradle", r#"password "Xk9!mQ2#vL7p4z""#),
        ("settings.py", "PASSWORD = 'k(9)w;Zq!7#x'"),
        ("settings.xml", "<password>Summer2026!x</password>"),
        ("Db.cs", r#"Open("Server=db;Password=Xk9!mQ2vL8pz;");"#),
        ("app.yml", "url: postgres://app:P@ss#w0rd!@db.prod.internal/app"),
        ("call.sh", "curl -H 'authorization: bearer RANDOM'"),
    ] {
        assert_eq!(levels(path, text), [Level::Error], "{path}: {text}");
    }
}

#[test]
fn what_may_be_a_sample_or_public_warns() {
    for (path, text) in [
        ("tests/certs/server.key", "PEM"),
        ("src/ClientTest.kt", "PEM"),
        ("dummyserver/certs/server.key", "PEM"),
        ("src/lib.rs", "#[cfg(test)]\nmod tests {\nPEM"),
        ("docs/config.rst", "SECRET_KEY = 'RANDOM'"),
        ("client.go", "// token = \"RANDOM\""),
        ("app.js", "sk_test_RANDOM"),
        ("app.js", "algolia: { apiKey: 'RANDOM' }"),
        ("google-services.json", "mobilesdk_app_id AIzaRANDOM"),
        ("notes", "https://host/a.png?X-Amz-Credential=AKIAAWSID%2F"),
        ("compose.yml", "postgres://app:hunter22@db/app"),
        (".codecov.yml", "token: RANDOM"),
        ("app.ini", "password = hunter22"),
    ] {
        assert_eq!(levels(path, text), [Level::Warning], "{path}: {text}");
    }
}

#[test]
fn placeholders_and_code_pass() {
    for text in [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "ghp_0123456789abcdefghijklmnopqrstuvwxyz",
        "sk-ant-api03-your-key-goes-here-123456",
        "http://bob:letmein@api.example.com/",
        "postgres://app:my_password@db.internal/app",
        "Authorization: Basic dXNlcjpwYXNzd29yZA==",
        "token := parseBase64Utf8TokenV2(in)",
        "token = base64Utf8Sha256V2Decoder.x509v3",
        "password = '${DB_PASSWORD_2}'",
        "password = '$2b$12$RANDOM'",
        "password_pattern = '^(?=.*[a-z])(?=.*\\d).{8,}$'",
        "nextPageToken: 'RANDOM'",
        "log('the token RANDOM has expired')",
        "fields = ['password', 'address_line_1']",
        r#""registry-auth-token": "^5.0.2-rc1a2b3c4d5e6f7a8b9""#,
        "-----BEGIN PRIVATE KEY-----\nPASTE THE KEY HERE\n-----END PRIVATE KEY-----",
        "RANDOMRANDOM+AIzaRANDOM",
    ] {
        assert_eq!(levels("app.js", text), [], "{text}");
    }
}

fn piece() -> impl Strategy<Value = String> {
    let fixed = [
        "password=",
        "token: '",
        "://",
        "a:",
        "@",
        "'",
        "\n",
        "é",
        "ghp_",
        RANDOM,
        "-----BEGIN PRIVATE KEY-----",
    ];
    prop_oneof![4 => proptest::sample::select(fixed.map(String::from).to_vec()), 1 => "\\PC{0,4}"]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_finding_holds_a_secret(pieces in prop::collection::vec(piece(), 0..12)) {
        for secret in secrets_in("a", pieces.concat().as_bytes()) {
            let shown = format!("{:?}", secret.finding("a", ""));
            prop_assert!(!shown.contains(&RANDOM[..5]));
        }
    }
}
