//! The credentials that CI's login actions leave behind: fetched, renewed, and kept from commands.

use std::{os::unix::fs::PermissionsExt, time::Duration};

use base64::prelude::*;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use serde_json::{Value, json};

use super::{conclude, header, run, served, set_all, two_turns};
use crate::support::{
    project::Project,
    server::{Reply, Server, key},
    team::{TRACE, assert_has},
};

/// A key that was made for these tests, and opens nothing.
const RSA_KEY: &[u8] = include_bytes!("made-up-rsa.der");
const IDENTITY: &str = "identity-of-the-job";

/// A way to log in: a model, how to set it up, and what the token service is then asked.
type Login = (&'static str, fn(&mut Project, &Server), &'static str);

const LOGINS: &[Login] = &[
    (
        "bedrock:sonnet",
        |project, _| {
            let role = "arn:aws:iam::123456789012:role/ci";
            set_all(
                project,
                &[("AWS_WEB_IDENTITY_TOKEN_FILE", "identity"), ("AWS_ROLE_ARN", role)],
            );
        },
        IDENTITY,
    ),
    (
        "bedrock:sonnet",
        |project, server| {
            project.set_env(
                "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                &format!("{}/token/task", server.url()),
            );
        },
        "/token/task",
    ),
    ("vertex:sonnet", service_account, "jwt-bearer"),
    (
        "vertex:sonnet",
        |project, server| {
            google_file(
                project,
                json!({
                    "type": "external_account",
                    "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
                    "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                    "token_url": format!("{}/token/google", server.url()),
                    "credential_source": {"file": "identity", "format": {"type": "text"}},
                }),
            );
            project.set_env("GOOGLE_CLOUD_PROJECT", "demo");
        },
        IDENTITY,
    ),
    (
        "vertex:sonnet",
        |project, server| {
            google_file(
                project,
                json!({
                    "type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "again",
                    "quota_project_id": "demo", "token_uri": format!("{}/token/google", server.url()),
                }),
            );
        },
        "again",
    ),
    (
        "foundry:sonnet",
        |project, _| {
            set_all(
                project,
                &[
                    ("AZURE_TENANT_ID", "t"),
                    ("AZURE_CLIENT_ID", "c"),
                    ("AZURE_FEDERATED_TOKEN_FILE", "identity"),
                ],
            );
        },
        "ai.azure.com/.default",
    ),
    (
        "azure:responses",
        |project, _| {
            set_all(
                project,
                &[
                    ("AZURE_TENANT_ID", "t"),
                    ("AZURE_CLIENT_ID", "c"),
                    ("AZURE_CLIENT_SECRET", "a&b"),
                ],
            );
        },
        "cognitiveservices.azure.com/.default",
    ),
    (
        "anthropic:sonnet",
        |project, _| {
            set_all(
                project,
                &[
                    ("ANTHROPIC_API_KEY", ""),
                    ("ANTHROPIC_FEDERATION_RULE_ID", "rule"),
                    ("ANTHROPIC_ORGANIZATION_ID", "org"),
                    ("ANTHROPIC_IDENTITY_TOKEN_FILE", "identity"),
                ],
            );
        },
        IDENTITY,
    ),
];

fn google_file(project: &mut Project, content: Value) {
    project.write("google.json", format!("\u{feff}{content:#}"));
    project.set_env("GOOGLE_APPLICATION_CREDENTIALS", "google.json");
}

fn service_account(project: &mut Project, server: &Server) {
    let label = ["PRIVATE", "KEY"].join(" ");
    let pem = format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        BASE64_STANDARD.encode(RSA_KEY)
    );
    google_file(
        project,
        json!({
            "type": "service_account", "project_id": "demo", "client_email": "ci@demo.test",
            "private_key": pem, "token_uri": format!("{}/token/google", server.url()),
        }),
    );
}

fn with_aws_keys(project: &mut Project) {
    set_all(project, &[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", &key())]);
}

#[test]
fn a_token_is_fetched_once_and_again_when_it_is_about_to_end() {
    for (model, log_in, asked) in LOGINS {
        for (seconds, tokens) in [(3_600, 1), (100, 2)] {
            let (mut project, server) = served(two_turns);
            server.set_token_lifetime(Duration::from_secs(seconds));
            project.write("identity", format!("{IDENTITY}\n"));
            log_in(&mut project, &server);
            run(&project, model).exits(0);
            let requests = server.token_requests();
            assert_eq!(requests.len(), tokens, "{model} {asked}");
            let sent = format!("{} {}", requests[0].path, requests[0].body);
            assert_has(&percent_encoding::percent_decode_str(&sent).decode_utf8_lossy(), asked);
            let last = &server.requests()[1];
            let proof =
                [header(last, "authorization"), header(last, "x-amz-security-token")].concat();
            assert!(proof.ends_with(&format!("{}-{}", key(), tokens - 1)), "{proof}");
            assert!(!project.read(TRACE).contains(&key()));
        }
    }
}

#[test]
fn a_service_account_signs_its_request_for_a_token() {
    let (mut project, server) = served(|_| conclude());
    service_account(&mut project, &server);
    run(&project, "vertex:sonnet").exits(0);
    let body = server.token_requests().remove(0).body;
    let (signed, signature) = body.split_once("assertion=").unwrap().1.rsplit_once('.').unwrap();
    let pair = RsaKeyPair::from_pkcs8(RSA_KEY).unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public());
    public.verify(signed.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    let claims = BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap();
    assert_has(&String::from_utf8(claims).unwrap(), "auth/cloud-platform");
}

#[test]
fn a_token_that_is_turned_down_is_replaced_once_and_never_shown() {
    for (turned_down, code) in [(1, 0), (2, 1)] {
        let (mut project, server) = served(move |request| {
            let message = format!("{} has expired", header(request, "authorization"));
            if request.number < turned_down {
                Reply::status_with(401, json!({"message": message}))
            } else {
                conclude()
            }
        });
        service_account(&mut project, &server);
        // No variable holds the token, so the redactor cannot know it.
        set_all(&mut project, &[("ANTHROPIC_API_KEY", ""), ("OPENAI_API_KEY", "")]);
        run(&project, "vertex:sonnet").exits(code);
        assert_eq!((server.requests().len(), server.token_requests().len()), (2, 2));
        assert!(!project.read(TRACE).contains(&key()));
    }
}

#[test]
fn agents_who_are_turned_down_together_fetch_one_new_token() {
    let (mut project, server) = served(|request| {
        if header(request, "authorization").ends_with("-0") {
            // The later refusals arrive when the first agent has the new token already.
            let delay = Duration::from_millis(300 * request.number as u64);
            return Reply::status(401).delay(delay);
        }
        Reply::call("Answer", json!({"message": "Fine", "verdict": "go"}))
    });
    service_account(&mut project, &server);
    project.profile("lead", "model: rules");
    project.session("a,b,c", &["--model=vertex:sonnet"]).exits(0);
    assert_eq!(server.token_requests().len(), 2);
}

#[test]
fn the_file_that_google_s_login_action_leaves_is_no_leak_until_it_is_added() {
    let (mut project, server) = (Project::new(), Server::start(|_| conclude()));
    service_account(&mut project, &server);
    std::fs::rename(project.path("google.json"), project.path("gha-creds-0123abcd.json")).unwrap();
    project.convene(&["builtin-check", "credentials"]).exits(0);
    project.git(&["add", "gha-creds-0123abcd.json"]);
    project.convene(&["builtin-check", "credentials"]).exits(1);
}

#[test]
fn each_request_to_aws_is_signed_for_its_service_and_region() {
    let arn = "bedrock:arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-5-6";
    for (model, mantle, scope) in [
        ("bedrock:claude-haiku-4-5", "", "/eu-west-1/bedrock/"),
        (arn, "", "/eu-west-1/bedrock/"),
        ("bedrock:haiku", "1", "/eu-west-1/bedrock-mantle/"),
    ] {
        let (mut project, server) = served(two_turns);
        with_aws_keys(&mut project);
        set_all(
            &mut project,
            &[("AWS_DEFAULT_REGION", "eu-west-1"), ("CLAUDE_CODE_USE_MANTLE", mantle)],
        );
        run(&project, model).exits(0);
        assert_has(header(&server.requests()[1], "authorization"), scope);
    }
    let (mut project, server) = served(two_turns);
    set_all(&mut project, &[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "wrong")]);
    assert_has(&run(&project, "bedrock:sonnet").exits(1).stdout, "Check AWS_ACCESS_KEY_ID");
    assert_eq!(server.take_refusals().len(), 1);
}

fn write_program(project: &Project, path: &str, output: &Value) {
    project.write(path, format!("#!/bin/sh\necho '{output}'\n"));
    std::fs::set_permissions(project.path(path), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn an_aws_profile_gives_the_region_and_keys_or_a_program_that_has_them() {
    for has_program in [false, true] {
        let (mut project, server) = served(|_| conclude());
        write_program(
            &project,
            "vault",
            &json!({"Version": 1, "AccessKeyId": "id", "SecretAccessKey": key()}),
        );
        let keys = match has_program {
            true => format!("credential_process = {}", project.path("vault").display()),
            false => format!("aws_access_key_id = id\r\naws_secret_access_key = {}", key()),
        };
        project.write(
            "../home/.aws/config",
            format!("[profile ci]\r\nregion = ap-south-1\r\n{keys}\r\n"),
        );
        project.set_env("AWS_PROFILE", "ci");
        run(&project, "bedrock:sonnet").exits(0);
        assert_has(header(&server.requests()[0], "authorization"), "/ap-south-1/bedrock/");
    }
}

#[test]
fn the_azure_cli_s_login_is_used() {
    let (mut project, server) = served(|_| conclude());
    write_program(
        &project,
        "../bin/az",
        &json!({"accessToken": key(), "expires_on": 4_000_000_000_u64}),
    );
    project.write("../home/.azure/azureProfile.json", "{}");
    let path = format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap());
    project.set_env("PATH", &path);
    run(&project, "foundry:sonnet").exits(0);
    assert_eq!(header(&server.requests()[0], "authorization"), format!("Bearer {}", key()));
}

#[test]
fn a_check_sees_a_cloud_s_credentials_only_while_no_model_uses_them() {
    for (model, seen) in
        [("anthropic:sonnet", "[id][][][us-east-1]"), ("bedrock:sonnet", "[][][][us-east-1]")]
    {
        let (mut project, _server) = served(|request| match request.turn {
            0 => Reply::call("Ask", json!({"question": "Ready?"})),
            _ => conclude(),
        });
        with_aws_keys(&mut project);
        set_all(
            &mut project,
            &[
                ("AWS_REGION", "us-east-1"),
                ("AWS_BEARER_TOKEN_BEDROCK", &key()),
                ("ANTHROPIC_CUSTOM_HEADERS", "x-gate-key: 5d41402abc4b"),
            ],
        );
        let variables = "[$AWS_ACCESS_KEY_ID][$AWS_BEARER_TOKEN_BEDROCK][$ANTHROPIC_CUSTOM_HEADERS][$AWS_REGION]";
        project.profile("show", &format!("command: echo \"{variables}\""));
        project.session("show", &["--model", model]).exits(0);
        assert_has(&project.given_to("facilitator").concat(), seen);
    }
}
