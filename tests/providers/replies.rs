//! Whatever a model says, the next request is one that its API accepts.

use base64::prelude::*;
use serde_json::json;

use super::{conclude, retries, run, run_alone, served};
use crate::support::{
    server::{MODELS, Reply, Stop},
    team::{TRACE, assert_has},
};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

#[test]
fn blank_replies_end_the_run_as_stalled() {
    for model in MODELS {
        for blank in [Reply::blank(), Reply::text(" \n").thinking("Hm")] {
            let (project, _server) = served(move |_| blank.clone());
            run(&project, model).exits(1);
            assert_eq!(project.summary()["outcome"], "stalled");
        }
    }
}

#[test]
fn calls_that_cannot_be_run_are_answered_with_errors() {
    for model in MODELS {
        let (project, server) = served(|request| match request.turn {
            0 => Reply::raw_call("Conclude", r#"{"success": true, "summary": "Cu"#),
            1 => Reply::raw_call("Conclude", "[true]").thinking("Hm"),
            2 => conclude().stop(Stop::MaxTokens),
            3 => Reply::call("no such.tool ☃", json!({})).and_call("", json!({})).call_ids(""),
            4 | 5 => Reply::call("Nope", json!({})).and_call("Nope", json!({})).call_ids("same"),
            _ => Reply::call("Conclude", json!({"success": false, "summary": "No"})),
        });
        run(&project, model).exits(1);
        assert_eq!(project.summary()["outcome"], "failure");
        let requests = server.requests();
        let errors = requests
            .iter()
            .map(|request| request.results.iter().filter(|result| result.is_error).count());
        assert_eq!(errors.collect::<Vec<_>>(), [0, 1, 1, 1, 2, 2, 2], "{model}");
    }
}

#[test]
fn a_token_budget_holds_when_the_server_reports_no_usage() {
    for model in MODELS {
        let (project, server) = served(|_| Reply::call("RollCall", json!({})).without_usage());
        project.session("reviewer", &["--model", model, "--max-tokens=100"]).exits(1);
        assert_eq!(project.summary()["outcome"], "budget");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_picture_is_shown_unless_the_model_refuses_it() {
    for (model, takes_images) in MODELS.iter().flat_map(|model| [(model, true), (model, false)]) {
        let (project, server) = served(move |request| match request.turn {
            0 => Reply::call("Read", json!({"file_path": "pixel.png"})),
            1 if request.results[0].has_image && !takes_images => Reply::status_with(
                500,
                json!({"error": {"message": "image input is not supported"}}),
            ),
            1 => Reply::call("RollCall", json!({})).thinking("Seen"),
            _ => conclude(),
        });
        project.write("pixel.png", BASE64_STANDARD.decode(PIXEL).unwrap());
        run(&project, model).exits(0);
        let last = server.requests().pop().unwrap();
        assert_eq!(last.body.to_string().contains(PIXEL), takes_images);
        assert_eq!(last.text.contains("The image is left out"), !takes_images);
        assert_eq!(retries(&project).len(), usize::from(!takes_images));
        assert_eq!(project.events(TRACE, "assistant").len(), 3);
    }
}

#[test]
fn a_refused_picture_stays_out_after_a_resume() {
    let (project, server) = served(|request| match (request.turn, request.attempt) {
        (0, _) => Reply::call("Read", json!({"file_path": "pixel.png"})),
        (1, _) if request.results[0].has_image => {
            Reply::status_with(400, json!({"error": {"message": "Could not process image"}}))
        }
        (1, _) => Reply::call("RollCall", json!({})).thinking("No picture, then."),
        (_, 0) => Reply::status(400),
        _ => conclude(),
    });
    project.write("pixel.png", BASE64_STANDARD.decode(PIXEL).unwrap());
    run(&project, MODELS[0]).exits(1);
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(server.requests().len(), 5);
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_history_that_is_no_longer_accepted_is_replaced_by_a_digest() {
    let stale =
        json!({"error": {"message": "The thinking block is bound to a different conversation"}});
    let (project, _server) = served(move |request| match request.number {
        0 => Reply::call("RollCall", json!({})).thinking("Who is here?"),
        1 => Reply::status_with(400, stale.clone()),
        _ => conclude(),
    });
    run(&project, MODELS[0]).exits(0);
    assert_eq!(project.events(TRACE, "digest")[0]["reason"], "rejected");
    project.convene(&["replay", TRACE]).exits(0);
}

const WRITE_AS_TEXT: &str =
    "I will.\n<function=Write>\n<parameter=file_path>\nout.txt\n</parameter>";

#[test]
fn a_call_that_came_as_text_is_asked_for_once_more() {
    let (project, server) = served(|request| match request.turn {
        0 => Reply::text(WRITE_AS_TEXT),
        1 => Reply::call("Write", json!({"file_path": "out.txt", "content": "hi"})),
        _ => Reply::text("Done. The parser reads `<function=Write>` too."),
    });
    run_alone(&project, &["--model", MODELS[1]]).exits(0);
    assert_eq!(project.read("out.txt"), "hi");
    assert_has(&server.requests()[1].prompt, "as plain text, so nothing was run");
    std::fs::remove_file(project.path("out.txt")).unwrap();
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_call_that_never_came_as_a_call_is_no_success() {
    for afterwards in [WRITE_AS_TEXT, "I have written the file."] {
        let (project, server) = served(move |request| {
            Reply::text(if request.turn == 0 { WRITE_AS_TEXT } else { afterwards })
        });
        let output = run_alone(&project, &["--model", MODELS[1]]).exits(5);
        assert_has(&output.stdout, "wrote a tool call as plain text");
        assert_eq!(server.requests().len(), 2);
        project.convene(&["resume", TRACE]).exits(1);
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_reply_cut_off_in_thought_is_not_told_to_say_less() {
    let (project, server) = served(|request| match request.turn {
        0 => Reply::blank().thinking("On and on").stop(Stop::MaxTokens),
        _ => conclude(),
    });
    run(&project, MODELS[0]).exits(0);
    assert_has(&server.requests()[1].prompt, "while you were still thinking");
}
