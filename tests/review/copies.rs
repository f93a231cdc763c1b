//! The copies in which a `repro` and a reviewer's own tests run.

use super::*;

fn with_repro(command: &str) -> Reply {
    let mut finding = flaw(FLAW);
    finding["repro"] = command.into();
    object(&[finding])
}

#[test]
fn prepare_serves_a_repro_and_a_reviewer_s_tests() {
    let gate = Gate::new(&[], |request| match request.turn {
        0 => Reply::call("Bash", json!({ "command": "touch cache && cat deps/version" })),
        _ => with_repro("test -e deps/version && test ! -e cache && test ! -e src/m03.py"),
    });
    gate.plant_flaw();
    let run = gate.run("a", &["--prepare=mkdir deps; echo installed > deps/version"]);
    assert_has(&run.requests[1].results[0].text, "installed");
    let repro = &run.result["findings"][0]["repro"];
    assert_eq!([&repro["head"]["exit_code"], &repro["base"]["exit_code"]], [1, 0]);
    assert!(!gate.project.path("cache").exists() && !gate.project.path("deps").exists());
}

#[test]
fn a_copy_lacks_the_credential_stores_that_lie_in_the_checkout() {
    let mut gate = Gate::new(&[], |_| with_repro("cat cloud.json cluster old.py; false"));
    gate.project.write("cluster", "plain-heron");
    gate.project.commit("Commit a store");
    gate.project.git(&["tag", "-f", "v1"]);
    gate.project.write("cloud.json", "plain-heron");
    for (name, store) in
        [("GOOGLE_APPLICATION_CREDENTIALS", "cloud.json"), ("KUBECONFIG", "cluster")]
    {
        let store = gate.project.path(store);
        gate.project.set_env(name, store.to_str().unwrap());
    }
    gate.plant_flaw();
    let repro = &gate.run("a", &[]).result["findings"][0]["repro"];
    for side in ["head", "base"] {
        assert_has(&repro[side].to_string(), "guard(request)");
    }
    assert!(!gate.project.read(TRACE).contains("plain-heron"));
}

#[test]
fn a_prepare_that_fails_stops_a_review_before_any_model_is_asked() {
    for lead in ["", "model: rules"] {
        let profiles = [("lead", lead), ("reader", "reviews: ['**']\ntools: Read")];
        let gate = Gate::new(&profiles, |_| with_repro("false"));
        gate.plant_flaw();
        let run = gate.run("reader,a", &["--prepare=echo no registry; exit 3"]);
        assert_eq!((run.result["outcome"].as_str(), run.requests.len()), (Some("error"), 0));
        assert_eq!(gate.project.events(TRACE, "prepare").len(), 1);
    }
}
