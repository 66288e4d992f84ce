//! Words that a file chooses from.

/// An enum made by [`keywords!`](crate::keywords!). Its parse error is the help to show.
pub trait Keyword: std::str::FromStr<Err = String> {
    /// Every spelling, in the order of the variants.
    const WORDS: &[&str];
}

/// An enum that a file spells with fixed words.
#[macro_export]
macro_rules! keywords {
    ($(#[$doc:meta])* $vis:vis $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// The word as a file spells it.
            $vis fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl $crate::keywords::Keyword for $name {
            const WORDS: &[&str] = &[$($word),*];
        }

        impl std::str::FromStr for $name {
            type Err = String;

            /// Letter case does not matter.
            fn from_str(word: &str) -> Result<Self, String> {
                $(if word.eq_ignore_ascii_case($word) { return Ok(Self::$variant); })*
                Err($crate::spelling::suggest(word, [$($word),*]))
            }
        }

        $crate::as_text!($name);
    };
}

/// `Display` and serde, through `as_str` and `FromStr`.
#[macro_export]
macro_rules! as_text {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
