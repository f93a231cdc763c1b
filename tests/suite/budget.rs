use super::{scenario, score, suite, trials};
use crate::support::{project::Project, review, server::Server, team::assert_has};

/// A file that the server makes when the third model call comes.
const THIRD_CALL: &str = "third-call";

/// A scenario of four model calls, one after another, that cost a dollar each.
fn paid(more: &str) -> (Project, Server) {
    let mut project = review::project();
    let marker = project.path(THIRD_CALL);
    let server = Server::start(move |request| {
        if request.number == 2 {
            std::fs::write(&marker, "").unwrap();
        }
        review::plain(request).usage(1_000, 0)
    });
    server.serve(&mut project);
    project.write("prices.yaml", "anthropic:paid: {input: 1000, output: 0}");
    let team = "lead-profile: lead\nagent-profiles: a\nmodel: anthropic:paid\nprices: prices.yaml";
    scenario(&project, "paid", "fine", &format!("{team}\n{more}"));
    (project, server)
}

#[test]
fn one_limit_holds_across_jobs_and_across_processes() {
    let (project, server) = paid("");
    let flags = "suite --repeat 6 --jobs 3 --output-dir out --max-cost";
    let stopped = score(&project, &format!("{flags} 6"));
    let calls = server.requests().len();
    assert_eq!((calls, stopped["cost_usd"].as_f64()), (6, Some(6.0)));
    assert_eq!((&stopped["success"], &stopped["not_run"]), (&false.into(), &6.into()));

    assert_has(&suite(&project, &format!("{flags} 6")).exits(1).stdout, "incomplete: 6 of 6 runs");
    assert_eq!(server.requests().len(), calls);
    let finished = score(&project, &format!("{flags} 40"));
    assert_eq!((&finished["success"], finished["cost_usd"].as_f64()), (&true.into(), Some(24.0)));
    assert_eq!(server.requests().len(), 24, "what was cut short is not paid for again");
}

#[test]
fn a_run_that_outgrows_its_part_goes_on_with_what_others_left() {
    let (project, server) = paid("");
    project.profile("gate", "command: 'true'");
    super::gated(&project, "free", "fine", "");
    // This run keeps its part of the budget until `paid` has spent all the rest.
    let wait = format!("setup: until test -e {:?}; do sleep 0.02; done", project.path(THIRD_CALL));
    super::gated(&project, "slow", "fine", &wait);
    let score = score(&project, "suite --jobs 3 --max-cost 4.5");
    assert_eq!(score["success"], true, "{}", trials(&score));
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_sessions_own_limit_still_counts_and_shards_share_the_suites() {
    let (project, server) = paid("max-cost: 2");
    assert_eq!(score(&project, "suite --max-cost 100")["no_verdict"], 1);
    assert_eq!(server.requests().len(), 2);

    let (project, server) = paid("");
    suite(&project, "suite --repeat 2 --shard 1/2 --output-dir out --max-cost 4").exits(1);
    assert_eq!(server.requests().len(), 2);
}
