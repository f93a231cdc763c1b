//! One setting, whether a flag or a key of a session's front matter gave it.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use clap::builder::ValueParser;
use convene_trace::event::{Confinement, Mode, OnBlocked, SandboxMode};

use super::front_matter::Location;
use crate::{error::Error, text::given};

/// Declares a group of settings. Each is a flag of that name, and applies to the modes after `in`.
macro_rules! flags {
    (
        #[heading = $heading:literal]
        $visibility:vis struct $name:ident {
            $($(#[$($attribute:tt)*])* $field:ident: $value:ty, in $modes:expr;)*
        }
    ) => {
        #[derive(clap::Args, Clone, Debug, Default)]
        #[group(skip)]
        $visibility struct $name {
            $(
                $(#[$($attribute)*])*
                #[arg(long, default_value = "", hide_default_value = true, help_heading = $heading)]
                #[arg(aliases = super::flag::aliases(stringify!($field)))]
                pub(super) $field: super::flag::Flag<$value>,
            )*
        }

        impl $name {
            pub(super) fn slots(&mut self) -> Vec<super::flag::Slot<'_>> {
                vec![$(super::flag::Slot {
                    field: stringify!($field),
                    modes: $modes,
                    flag: &mut self.$field,
                }),*]
            }
        }
    };
}
pub(super) use flags;

/// A setting, which may not have been given.
#[derive(Clone, Debug)]
pub(super) struct Flag<T>(Option<Sourced<T>>);

#[derive(Clone, Debug)]
pub(super) struct Sourced<T> {
    pub(super) value: T,
    /// Where a file set the value; absent for the command line.
    pub(super) location: Option<Location>,
}

impl<T> Flag<T> {
    pub(super) fn of(value: T) -> Self {
        Self(Some(Sourced { value, location: None }))
    }

    pub(super) fn given(&self) -> Option<&Sourced<T>> {
        self.0.as_ref()
    }

    pub(super) fn get(&self) -> Option<&T> {
        self.given().map(|given| &given.value)
    }

    pub(super) fn copied(&self) -> Option<T>
    where
        T: Copy,
    {
        self.get().copied()
    }
}

impl<T> Default for Flag<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Value> FromStr for Flag<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        given(text).map_or(Ok(Self(None)), |text| T::parse(text.trim()).map(Self::of))
    }
}

impl<T> Sourced<T> {
    /// Puts the file and line, if there are any, in front of an error about this value.
    pub(super) fn at_location(&self, error: Error) -> Error {
        match &self.location {
            Some(location) => location.at_location(error),
            None => error,
        }
    }

    /// The folder of the file that set the value.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.location.as_ref().map(|location| location.folder.as_path())
    }
}

/// A setting of any type, for code that goes through them all.
pub(super) struct Slot<'a> {
    pub(super) field: &'static str,
    pub(super) modes: &'static [Mode],
    pub(super) flag: &'a mut dyn AnyFlag,
}

pub(super) trait AnyFlag {
    /// Takes a file's value, unless one is given already. A bad value is refused either way.
    fn fill(&mut self, text: &str, location: &Location) -> Result<(), String>;

    /// A parser that takes only an empty value, for a mode that has no use for the flag.
    fn refusal(&self, mode: Mode) -> ValueParser;
}

impl<T: Value> AnyFlag for Flag<T> {
    fn fill(&mut self, text: &str, location: &Location) -> Result<(), String> {
        let Self(parsed) = text.parse()?;
        if self.0.is_none() {
            self.0 = parsed.map(|parsed| Sourced { location: Some(location.clone()), ..parsed });
        }
        Ok(())
    }

    fn refusal(&self, mode: Mode) -> ValueParser {
        ValueParser::new(move |text: &str| match given(text) {
            None => Ok(Self::default()),
            Some(_) => Err(format!("this flag does not apply to `{mode}`")),
        })
    }
}

/// A setting's other spellings: the lead and the agent go by their roles' names too.
pub(super) fn aliases(field: &str) -> Vec<String> {
    let (roles, rest): (&[&str], _) = match field.split_once('_') {
        Some(("lead", rest)) => (&["facilitator", "supervisor", "manager"], rest),
        Some(("agent", rest @ ("profile" | "model"))) => (&["worker"], rest),
        _ => (&[], ""),
    };
    roles.iter().map(|role| format!("{role}-{}", rest.replace('_', "-"))).collect()
}

/// What a setting can hold. An error says what was expected.
pub(super) trait Value: Clone + Send + Sync + 'static {
    fn parse(text: &str) -> Result<Self, String>;
}

impl Value for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl Value for PathBuf {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl Value for bool {
    fn parse(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err("expected `true` or `false`".into()),
        }
    }
}

impl Value for u64 {
    fn parse(text: &str) -> Result<Self, String> {
        text.replace('_', "").parse().map_err(|_| "expected a whole number".into())
    }
}

impl Value for u32 {
    fn parse(text: &str) -> Result<Self, String> {
        u64::parse(text)?.try_into().map_err(|_| format!("expected at most {}", u32::MAX))
    }
}

impl Value for NonZeroU32 {
    fn parse(text: &str) -> Result<Self, String> {
        Self::new(u32::parse(text)?).ok_or_else(|| "expected at least 1".into())
    }
}

/// Names with commas between them. `[]` is the list of none.
#[derive(Clone, Debug)]
pub(super) struct List(pub(super) Vec<String>);

impl Value for List {
    fn parse(text: &str) -> Result<Self, String> {
        let items = text.split([',', '\n']).map(str::trim);
        Ok(Self(items.filter(|item| !matches!(*item, "" | "[]")).map(String::from).collect()))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dollars(pub(super) f64);

impl Value for Dollars {
    fn parse(text: &str) -> Result<Self, String> {
        let amount = text.strip_prefix('$').unwrap_or(text).parse::<f64>().ok();
        let amount = amount.filter(|amount| amount.is_finite() && *amount >= 0.0);
        amount.map(Self).ok_or_else(|| "expected US dollars, such as 2.50".into())
    }
}

/// A length of time; a bare number is seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Millis(pub(super) u64);

impl Millis {
    pub(super) const fn minutes(minutes: u64) -> Self {
        Self(minutes * 60_000)
    }

    const YEAR: Self = Self::minutes(366 * 24 * 60);
}

impl Value for Millis {
    fn parse(text: &str) -> Result<Self, String> {
        // To humantime `30M` is thirty months, which nobody means.
        let duration = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
        };
        let duration = duration.ok_or("expected a time such as 90s, 30m or 2h")?;
        let millis = u64::try_from(duration.as_nanos().div_ceil(1_000_000)).ok();
        let millis = millis.filter(|millis| *millis <= Self::YEAR.0);
        millis.map(Self).ok_or_else(|| "expected at most a year".into())
    }
}

/// A time limit that cannot be turned off.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deadline(pub(super) Millis);

impl Value for Deadline {
    fn parse(text: &str) -> Result<Self, String> {
        match Millis::parse(text)? {
            Millis(0) => Err("expected a time above zero".into()),
            millis => Ok(Self(millis)),
        }
    }
}

/// Finds `text` among `choices`, ignoring letter case.
pub(super) fn choose<T: Copy + ToString>(text: &str, choices: &[T]) -> Result<T, String> {
    let chosen = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(text));
    chosen.copied().ok_or_else(|| {
        let names: Vec<String> = choices.iter().map(T::to_string).collect();
        format!("expected one of {}", names.join(", "))
    })
}

impl Value for SandboxMode {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Auto, Self::Require, Self::Off])
    }
}

impl Value for Confinement {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Default, Self::Strict])
    }
}

impl Value for OnBlocked {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Stop, Self::Skip, Self::Fail])
    }
}

impl Value for Mode {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, ALL)
    }
}

pub(super) const ALL: &[Mode] =
    &[Mode::Facilitate, Mode::Supervise, Mode::Run, Mode::Collaborate, Mode::Runbook, Mode::Loop];
