//! Rules that choose another model for a task.

use std::sync::LazyLock;

use convene_trace::event::{PlannedTask, Route};
use regex::Regex;

static IMAGE_FILE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)[\w*]\.(png|jpe?g|gif|webp)\b").ok());

/// The first rule whose every condition holds.
pub(crate) fn choose<'a>(
    routes: &'a [Route],
    task: &PlannedTask,
    prompt: &str,
) -> Option<&'a Route> {
    let words = format!("{}\n{}", task.title, task.detail).to_lowercase();
    let size = prompt.chars().count() as u64;
    routes.iter().find(|route| {
        (route.keywords.is_empty() || route.keywords.iter().any(|word| mentions(&words, word)))
            && route.min_prompt_chars.is_none_or(|least| size >= least)
            && route.max_prompt_chars.is_none_or(|most| size <= most)
            && route.image.is_none_or(|wanted| wanted == names_an_image(&words))
    })
}

fn names_an_image(words: &str) -> bool {
    IMAGE_FILE.as_ref().is_some_and(|pattern| pattern.is_match(words))
}

/// A keyword counts at the start of a word: `test` is in `tests`, and not in `latest`.
fn mentions(words: &str, keyword: &str) -> bool {
    let keyword = keyword.trim().to_lowercase();
    let starts_anywhere = !keyword.starts_with(|first: char| first.is_ascii_alphanumeric());
    !keyword.is_empty()
        && words.match_indices(&keyword).any(|(at, _)| {
            starts_anywhere || !words[..at].ends_with(|last: char| last.is_ascii_alphanumeric())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_holds_in_full_chooses() {
        let rule = |name: &str, set: fn(&mut Route)| {
            let mut route = Route::new(name.into(), "script:x".into());
            set(&mut route);
            route
        };
        let routes = [
            rule("vision", |route| route.image = Some(true)),
            rule("short tests", |route| {
                route.keywords = vec!["Test".into(), ".rs".into()];
                route.max_prompt_chars = Some(5);
            }),
            rule("long", |route| route.min_prompt_chars = Some(6)),
        ];
        let chosen = |title: &str, prompt: &str| {
            let task = PlannedTask::new("1".into(), title.into(), "a".into());
            choose(&routes, &task, prompt).map(|route| route.name.as_str())
        };
        assert_eq!(chosen("Test against mock.PNG", "hi"), Some("vision"));
        assert_eq!(chosen("Add tests", "héllo"), Some("short tests"));
        assert_eq!(chosen("Tidy main.rs", "hi"), Some("short tests"));
        assert_eq!(chosen("Add tests", "hello!"), Some("long"));
        assert_eq!(chosen("Use the latest png encoder", "hi"), None);
    }
}
