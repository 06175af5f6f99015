//! Choices that users, model manifests and messages all spell with the same word.

/// Declares an enum with a name for each variant, used for parsing, printing and serde. Aliases are only parsed.
macro_rules! named_enum {
    ($(#[$meta:meta])* $what:literal $kind:ident { $($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $kind {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)+
        }

        impl std::str::FromStr for $kind {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($name $(| $alias)* => Ok(Self::$variant),)+
                    _ => $crate::error::fail!(
                        Options, "unknown {} {text:?}; choose from {}", $what, [$($name),+].join(", ")
                    ),
                }
            }
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name,)+ })
            }
        }
    };
}
pub(crate) use named_enum;
