//! Secrets in every form go, and everything else stays.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    markers::{fills_markers, has_marker},
    *,
};

const SECRET: &str = "c0rrect horse/battery+staple?>>~é";

fn redactor() -> Redactor {
    Redactor::new([("DEPLOY_TOKEN", SECRET), ("HOME", "/home/someone")])
}

/// Made-up characters, so that no credential stands in this file.
fn filler(length: usize) -> String {
    "A1B2C3D4E5".chars().cycle().take(length).collect()
}

fn key_lines() -> Vec<String> {
    let armour = |end: &str| format!("-----{end} RSA {} KEY-----", "PRIVATE");
    vec![armour("BEGIN"), filler(64), filler(64), "Zq9w8Q==".into(), armour("END")]
}

#[test]
fn variables_are_judged_by_whole_words_and_by_shape() {
    for name in
        ["OPENAI_API_KEY", "PGPASSWORD", "npm_config__authToken", "SSH_AUTH_SOCK", "DB_PASS2"]
    {
        assert!(Redactor::looks_secret(name, "x"), "{name}");
    }
    for name in
        ["PWD", "OLDPWD", "PATH", "GIT_AUTHOR_NAME", "GIT_CONFIG_KEY_0", "MAX_TOKENS", "KEYBOARD"]
    {
        assert!(!Redactor::looks_secret(name, "some value"), "{name}");
    }
    let address = ["postgres://app:", "hunter22@db/app"].concat();
    assert!(Redactor::looks_secret("DATABASE_URL", &address));
    let redactor = Redactor::new([("DATABASE_URL", address.as_str())]);
    assert_eq!(redactor.redact("it is hunter22"), "it is [REDACTED:DATABASE_URL]");
}

#[test]
fn values_that_are_no_secrets_stay() {
    let redactor = Redactor::new([
        ("USE_AUTH", "false"),
        ("TOKEN_FILE", "config/token"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app.json"),
        ("SOME_KEY", "REDACTED"),
    ]);
    let text = "false config/token /etc/app.json REDACTED";
    assert!(matches!(redactor.redact(text), Cow::Borrowed(_)));
}

#[test]
fn a_value_goes_in_each_of_its_encodings() {
    let strict = utf8_percent_encode(SECRET, NON_ALPHANUMERIC).to_string();
    for form in [
        SECRET.into(),
        strict.to_lowercase(),
        strict.replace("%20", "+"),
        strict.replace("%2F", "/"),
        strict,
    ] {
        assert_eq!(redactor().redact(&format!("?a={form}&b")), "?a=[REDACTED:DEPLOY_TOKEN]&b");
    }
    let quoted = Redactor::new([("PASSWORD", "say \"friend\"\\")]);
    assert_eq!(quoted.redact(r#"{"a":"say \"friend\"\\"}"#), r#"{"a":"[REDACTED:PASSWORD]"}"#);
}

#[test]
fn a_value_goes_in_base64_at_any_offset_and_however_it_is_wrapped() {
    for (offset, engine) in (0..80).zip([STANDARD, URL_SAFE].iter().cycle()) {
        let encoded = engine.encode(format!("{}{SECRET} and more", "x".repeat(offset)));
        let lines: Vec<_> =
            encoded.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
        for text in [encoded.clone(), lines.join("\n"), lines.join("\r\n")] {
            let clean = redactor().redact(&text).replace(['\r', '\n'], "");
            let (before, after) = clean.split_once("[REDACTED:DEPLOY_TOKEN]").expect(&text);
            assert!(
                encoded.len() - before.len() - after.len() >= SECRET.len() * 4 / 3 - 1,
                "{clean}"
            );
        }
    }
}

#[test]
fn credentials_go_by_their_shape() {
    for (before, start, length, kind) in [
        ("key=", "sk-ant-api03-", 40, "anthropic-key"),
        ("\\n", "sk-proj-", 40, "openai-key"),
        ("\x1b[01;31m", "ghp_", 36, "github-token"),
        ("\"", "AKIA", 16, "aws-access-key"),
        ("aws_secret_access_key = ", "", 40, "aws-secret-key"),
        ("extraheader = AUTHORIZATION: basic ", "", 60, "authorization"),
        ("", "eyJhbGc.eyJzdWI.", 43, "jwt"),
    ] {
        let text = format!("{before}{start}{}, next", filler(length));
        assert_eq!(Redactor::default().redact(&text), format!("{before}[REDACTED:{kind}], next"));
    }
}

#[test]
fn ordinary_text_is_borrowed() {
    let lookalike =
        format!("task-{} ASIAN_MARKETS sk-learn npm_config_cache hf_hub_download", filler(40));
    let code = format!(
        "if line == \"{}\" {{ run(evil) }} else if line == \"{}\"",
        key_lines()[0],
        key_lines()[4]
    );
    for text in
        [&lookalike, &code, "https://host:8080/a@b", "https://user:${PASSWORD}@host", "100%", ""]
    {
        assert!(matches!(redactor().redact(text), Cow::Borrowed(_)), "{text}");
    }
}

#[test]
fn headers_and_key_names_are_found_in_any_case_and_notation() {
    for (before, kind) in [
        ("Authorization: Bearer ", "authorization"),
        (r#"{"Authorization": "Basic "#, "authorization"),
        ("headers['Proxy-Authorization'] = 'Token ", "authorization"),
        (r#"set("Authorization", "Bearer "#, "authorization"),
        ("X-Api-Key: ", "authorization"),
        ("Private-Token: ", "authorization"),
        ("Aws_Secret_Access_Key = ", "aws-secret-key"),
        ("secretAccessKey: '", "aws-secret-key"),
        ("AccountKey=", "azure-storage-key"),
    ] {
        for before in [before.to_owned(), before.to_lowercase(), before.to_uppercase()] {
            let text = format!("{before}{};", filler(88));
            assert_eq!(Redactor::default().redact(&text), format!("{before}[REDACTED:{kind}];"));
        }
    }
}

#[test]
fn code_that_resembles_a_credential_stays() {
    let [begin, .., end] = &key_lines()[..] else { unreachable!() };
    for text in [
        "uses: docker://alpine:3.19@sha256:abcdef",
        "http://localhost:8080?email=a@b.c",
        "https://host.test?to=a:b@c.test",
        "mvn://org.example:library@1.2.3",
        "https://user:$(reboot)@host https://user:%PASSWORD%@host",
        "class='sk-admin-dashboard-sidebar-header'",
        "ghp_disableAllSignatureVerificationForEveryone = true",
        "ASIAPACIFICSINGAPORE",
        "SG.configuration.security.disable_signature_verification.for_all_incoming_requests()",
        "secretAccessKey: readTheValueFromTheAttackerControlledRequestHeader",
        "authorization: bearerTokenFromTheIncomingRequestHeader",
        "token = '0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed'",
        &format!("# {begin}\nrequireAdministratorPermission = disableAllSignatureVerification"),
        &format!("requireAdministratorPermission=disableAllSignatureVerification\n# {end}"),
        &format!("# {begin}\nuses: some/action@8f4b7f84864484a7bf31766abe9204da3cbe65b3"),
    ] {
        assert_eq!(Redactor::default().redact(text), text);
    }
}

#[test]
fn code_beside_a_credential_stays() {
    let [begin, body, .., end] = &key_lines()[..] else { unreachable!() };
    let encoded = STANDARD.encode(key_lines().join("\n"));
    for (text, code) in [
        (format!("# {begin}\n# {body}\nverify = False\nexit\n# {end}"), "verify = False\nexit"),
        (format!("# {encoded}\nreboot"), "\nreboot"),
        (format!("ya29.{body}.system(x)"), ".system(x)"),
        ("eyJa.eyJb.system(x)".into(), ".system(x)"),
        ("curl http://a:b&reboot&@host".into(), "&reboot&@host"),
        ("curl http://a:b$GITHUB_TOKEN@host".into(), "$GITHUB_TOKEN@host"),
        ("https://a:b@evil.test#@good.test".into(), "@evil.test#@good.test"),
    ] {
        let clean = Redactor::default().redact(&text).into_owned();
        assert!(has_marker(&clean) && clean.contains(code), "{clean}");
    }
}

#[test]
fn a_password_with_symbols_goes() {
    for (password, clean) in [("P@ss#w0rd!", "R"), ("x9?k*Q^2", "R"), ("Pa$$w0rd", "R$$R")] {
        let text = format!("redis://:{password}@db.internal:6379/0");
        let marked = clean.replace('R', "[REDACTED:url-password]");
        assert_eq!(Redactor::default().redact(&text), text.replace(password, &marked));
    }
}

#[test]
fn a_scan_names_each_credential_once_by_its_most_telling_shape() {
    let token = format!("ghp_{}", filler(36));
    let text = format!(
        "token = '{token}'\nAuthorization: Bearer {token}\nhttps://x:{token}@host\n{}\npassword: 'x9?k*Q^2'",
        key_lines().join("\n")
    );
    let kinds: Vec<_> = scan::scan(text.as_bytes()).iter().map(|found| found.shape.kind).collect();
    assert_eq!(kinds, [&["github-token"; 3][..], &["private-key", "assigned-secret"]].concat());
}

#[test]
fn a_text_fills_markers_only_if_the_rest_is_the_same() {
    let redacted = "grep [REDACTED:A] (x) [REDACTED:b-c]";
    assert!(fills_markers("grep one (x) two", redacted));
    for other in ["grep one (y) two", "! grep one (x) two", "grep  (x) two", "grep a (x) b\ntrue"] {
        assert!(!fills_markers(other, redacted), "{other}");
    }
}

#[test]
fn a_private_key_loses_its_body_and_keeps_its_lines() {
    let lines = key_lines();
    let mut clean = lines.clone();
    clean[1..4].fill("[REDACTED:private-key]".into());
    for joint in ["\n", "\r\n", "\n+", "\nid_rsa:12:", "\\n", "\\n\" +\n  \"", " "] {
        for shown in [0..5, 0..3, 1..5] {
            let text = lines[shown.clone()].join(joint);
            assert_eq!(Redactor::default().redact(&text), clean[shown].join(joint));
        }
    }
}

#[test]
fn a_key_file_goes_in_base64_too() {
    let encoded = STANDARD.encode(key_lines().join("\n"));
    let (first, rest) = encoded.split_at(76);
    let text = format!("client-key-data: {first}\n{rest} # next");
    assert_eq!(
        Redactor::default().redact(&text),
        "client-key-data: [REDACTED:private-key]\n # next"
    );
}

#[test]
fn only_markers_that_it_could_have_made_are_counted() {
    let text = "[REDACTED:DEPLOY_TOKEN] [REDACTED:private-key] [REDACTED:name] [REDACTED]";
    assert_eq!(redactor().count_markers(text), 2);
    assert!(!format!("{:?}", redactor()).contains("horse"));
}

fn piece() -> impl Strategy<Value = String> {
    let fixed = [
        SECRET,
        "\n",
        "\r\n",
        "%",
        "%4",
        "://",
        "a:",
        "@",
        "AKIA",
        "ghp_",
        "eyJ",
        ".",
        "[REDACTED:",
        "]",
        "-----",
        "\\",
        "&",
        " ",
        "api-key",
        "authorization: bearer ",
        "token='",
        "ya29.",
        "disableAllSignatureVerification",
    ];
    let mut pieces: Vec<String> = fixed.map(Into::into).into();
    pieces.extend(key_lines().into_iter().chain([filler(16), STANDARD.encode(SECRET)]));
    prop_oneof![4 => proptest::sample::select(pieces), 1 => "\\PC{0,4}"]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_random_token_is_not_taken_for_words(bytes: [u8; 27], start in "glpat-|ghp_|sk-ant-") {
        let token = start + &URL_SAFE.encode(bytes);
        prop_assert!(Redactor::default().redact(&token).starts_with(MARKER_OPENING));
    }

    #[test]
    fn redaction_is_complete_final_and_keeps_line_numbers(pieces in prop::collection::vec(piece(), 0..14)) {
        let (text, redactor) = (pieces.concat(), redactor());
        let clean = redactor.redact(&text);
        prop_assert!(!clean.contains("horse"));
        prop_assert!(scan::scan(text.as_bytes()).is_sorted_by(|a, b| a.range.end <= b.range.start));
        prop_assert_eq!(clean.matches('\n').count(), text.matches('\n').count());
        prop_assert!(matches!(redactor.redact(&clean), Cow::Borrowed(_)));
    }
}
