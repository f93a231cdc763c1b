//! `${VARIABLE}` and `${VARIABLE:-default}` in a server's definition.

use crate::{
    env::Env,
    error::{Error, Result},
};

pub(super) fn expand(written: &str, env: &Env) -> Result<String> {
    let (mut text, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inner, after)) = after.split_once('}')
    {
        let (name, default) =
            inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let value = env.get(name).or(default).ok_or_else(|| {
            Error::new(format_args!("the variable {name} is not set"))
                .hint(format_args!("set it, or give it a default with ${{{name}:-VALUE}}"))
        })?;
        text.extend([before, value]);
        rest = after;
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_not_expanded_again() {
        let env = Env { variables: [("A".into(), "${B}".into())].into(), ..Env::default() };
        assert_eq!(expand("${A}/${B:-b}/${C:-}$D/${", &env).unwrap(), "${B}/b/$D/${");
        assert_eq!(expand("${B}", &env).unwrap_err().message, "the variable B is not set");
    }
}
