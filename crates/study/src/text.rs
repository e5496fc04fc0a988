//! How values are spelt in study files: as the same text that flags take.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::refuse;
use crate::{Error, Probability, units};

/// Serialises a type through its `Display` and `FromStr`.
macro_rules! as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::text::read(deserializer, str::parse)
            }
        }
    };
}

pub(crate) use as_text;

/// Reads a string, or a bare number as its digits. Parsing inside the visitor gives the error
/// the value's own place in the file.
pub(crate) fn read<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, Error>,
) -> Result<T, D::Error> {
    deserializer.deserialize_any(Parser(parse))
}

struct Parser<T>(fn(&str) -> Result<T, Error>);

impl<T> de::Visitor<'_> for Parser<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<T, E> {
        self.visit_str(&is_on.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// Use as `#[serde(with = "crate::text::unit")]` on a size (`u64`), a `Duration`, a
/// `Probability`, or an `Option` or `Vec` of them.
pub(crate) mod unit {
    use super::{Deserialize, Deserializer, Serialize, Serializer, WithUnit};

    pub(crate) fn serialize<T: WithUnit, S: Serializer>(
        value: &T,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        value.spelt().serialize(to)
    }

    pub(crate) fn deserialize<'de, T: WithUnit, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        T::Spelt::deserialize(from).map(T::from_spelt)
    }
}

pub(crate) trait WithUnit {
    type Spelt: Serialize + de::DeserializeOwned;

    fn spelt(&self) -> Self::Spelt;
    fn from_spelt(spelt: Self::Spelt) -> Self;
}

macro_rules! with_unit {
    ($type:ty, $spelt:ident, $parse:expr, $format:expr) => {
        pub(crate) struct $spelt($type);

        impl std::str::FromStr for $spelt {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                $parse(text).map(Self)
            }
        }

        impl fmt::Display for $spelt {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&$format(self.0))
            }
        }

        as_text!($spelt);

        impl WithUnit for $type {
            type Spelt = $spelt;

            fn spelt(&self) -> $spelt {
                $spelt(*self)
            }

            fn from_spelt(spelt: $spelt) -> Self {
                spelt.0
            }
        }
    };
}

with_unit!(u64, Size, units::parse_size, units::format_size);
with_unit!(
    Duration,
    Time,
    units::parse_duration,
    units::format_duration
);
with_unit!(Probability, Share, parse_share, format_share);

impl<T: WithUnit> WithUnit for Option<T> {
    type Spelt = Option<T::Spelt>;

    fn spelt(&self) -> Self::Spelt {
        self.as_ref().map(T::spelt)
    }

    fn from_spelt(spelt: Self::Spelt) -> Self {
        spelt.map(T::from_spelt)
    }
}

impl<T: WithUnit> WithUnit for Vec<T> {
    type Spelt = Vec<T::Spelt>;

    fn spelt(&self) -> Self::Spelt {
        self.iter().map(T::spelt).collect()
    }

    fn from_spelt(spelt: Self::Spelt) -> Self {
        spelt.into_iter().map(T::from_spelt).collect()
    }
}

pub(crate) fn parse_share(text: &str) -> Result<Probability, Error> {
    Probability::new(units::parse_percent(text)?)
        .ok_or_else(|| Error::new(format!("{} is more than 100%", text.trim())))
}

pub(crate) fn format_share(share: Probability) -> String {
    units::format_percent(share.get())
}

/// Finds a keyword whatever its case, and whether it is written with dashes or underscores.
pub(crate) fn keyword<T: Copy>(kind: &str, typed: &str, known: &[(&str, T)]) -> Result<T, Error> {
    let wanted = typed.trim().replace('_', "-");
    match known
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&wanted))
    {
        Some((_, value)) => Ok(*value),
        None => {
            let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            Err(Error::unknown(kind, typed.trim(), &names))
        }
    }
}

/// The first name that `known` has for a value.
pub(crate) fn name_of<T: PartialEq>(value: T, known: &[(&'static str, T)]) -> &'static str {
    let entry = known.iter().find(|(_, known)| *known == value);
    entry.map_or("", |(name, _)| name)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Splits `name,key=value,...` into its items.
pub(crate) fn settings(text: &str) -> Result<Vec<(&str, Option<&str>)>, Error> {
    const LONGEST: usize = 1000;
    if text.is_empty() {
        refuse!("it is empty");
    }
    if text.len() > LONGEST {
        refuse!("it is longer than {LONGEST} characters");
    }
    if text.contains(char::is_control) {
        refuse!("it contains a control character; write it on one line");
    }
    let mut items: Vec<(&str, Option<&str>)> = Vec::new();
    for item in text.split(',').map(str::trim) {
        let after_digits = |(_, value): &(&str, Option<&str>)| {
            value.is_some_and(|value| value.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let is_decimals = item.starts_with(|c: char| c.is_ascii_digit())
            && !item.to_lowercase().starts_with("0rtt");
        if is_decimals && items.last().is_some_and(after_digits) {
            refuse!("a comma parts settings; write decimals with a point, as in 1.5%");
        }
        items.push(match item.split_once('=') {
            _ if item.is_empty() => refuse!("it has an empty part; remove the extra comma"),
            Some((key, value)) => (key.trim(), Some(value.trim())),
            None => (item, None),
        });
    }
    Ok(items)
}
