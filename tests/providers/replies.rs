//! Whatever a model says, the next request is one that its API accepts.

use base64::prelude::*;
use serde_json::json;

use super::{conclude, retries, run, served};
use crate::support::{
    server::{MODELS, Reply, Stop},
    team::TRACE,
};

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
    let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
    for (model, takes_images) in
        MODELS[..3].iter().flat_map(|model| [(model, true), (model, false)])
    {
        let (project, server) = served(move |request| match request.turn {
            0 => Reply::call("Read", json!({"file_path": "pixel.png"})),
            1 if request.results[0].has_image && !takes_images => Reply::status_with(
                500,
                json!({"error": {"message": "image input is not supported"}}),
            ),
            1 => Reply::call("RollCall", json!({})).thinking("Seen"),
            _ => conclude(),
        });
        project.write("pixel.png", BASE64_STANDARD.decode(pixel).unwrap());
        run(&project, model).exits(0);
        let last = server.requests().pop().unwrap();
        assert_eq!(last.body.to_string().contains(pixel), takes_images);
        assert_eq!(last.text.contains("The image is left out"), !takes_images);
        assert_eq!(retries(&project).len(), usize::from(!takes_images));
        assert_eq!(project.events(TRACE, "assistant").len(), 3);
    }
}
