//! The derives and attributes that the event types share.

/// Declares the types of a trace, which later versions can extend.
///
/// A struct gets a `new` that takes its required fields. The other fields may be missing when read:
///
/// - `name?: Type` is left out of a trace when it is empty, false or zero.
/// - `name: Type = default` is always written.
///
/// An enum is a set of names. It is written in `snake_case`, and displays as it is written.
macro_rules! event_types {
    ($($(#[$attribute:meta])* pub $kind:ident $name:ident $body:tt)*) => {
        $(event_types!(@$kind $(#[$attribute])* $name $body);)*
    };
    (@struct $(#[$attribute:meta])* $name:ident {
        $(
            $(#[$field_attribute:meta])*
            // `$optional` captures nothing. A repetition can be expanded only through a variable.
            pub $field:ident $(? $($optional:lifetime)?)?: $type:ty $(= $default:ident)?,
        )*
    }) => {
        #[derive(Clone, Debug, PartialEq, derive_new::new)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        $(#[$attribute])*
        pub struct $name {
            $(
                $(#[$field_attribute])*
                $(
                    $($optional)?
                    #[serde(default, skip_serializing_if = "crate::event::is_default")]
                    #[new(default)]
                )?
                $(#[serde($default)] #[new($default)])?
                pub $field: $type,
            )*
        }
    };
    (@enum $(#[$attribute:meta])* $name:ident $variants:tt) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        $(#[$attribute])*
        pub enum $name $variants

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    };
}
