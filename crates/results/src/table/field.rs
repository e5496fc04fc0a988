//! One field, read as the type that its column has, in any spelling that cannot be mistaken.

use std::borrow::Cow;
use std::cell::Cell;

use serde::de::value::Error;
use serde::de::{self, IntoDeserializer, Visitor};

use super::{GUARD, needs_guard};

/// Whole numbers above this do not survive a spreadsheet.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

pub(super) struct Field<'a> {
    pub(super) column: &'static str,
    pub(super) text: Cow<'a, str>,
    /// The first mark seen in a number of this file. The other one can then only split thousands.
    pub(super) decimal_mark: &'a Cell<Option<char>>,
}

impl Field<'_> {
    fn text(&self) -> &str {
        self.text.trim()
    }

    fn refuse(&self, why: &str) -> Error {
        let shown: String = self.text().chars().take(40).collect();
        de::Error::custom(format!("`{}` is {shown:?}, {why}", self.column))
    }

    fn number(&self) -> Result<f64, Error> {
        let text = self.text();
        for mark in text.chars().filter(|mark| matches!(mark, '.' | ',')) {
            if self.decimal_mark.replace(Some(mark)).unwrap_or(mark) != mark {
                return Err(self.refuse(
                    "and the file's numbers mix points and commas; \
                     save them without thousands separators",
                ));
            }
        }
        let parsed = text.parse().or_else(|_| text.replace(',', ".").parse());
        let finite = parsed.ok().filter(|number: &f64| number.is_finite());
        finite.ok_or_else(|| self.refuse("which is not a number"))
    }

    fn whole_number(&self) -> Result<u64, Error> {
        let text = self.text();
        if let Ok(number) = text.parse() {
            return Ok(number);
        }
        let after_mark = text.rsplit_once(['.', ',']).map(|(_, digits)| digits);
        if after_mark.is_some_and(|digits| digits.len() == 3 && digits.parse::<u16>().is_ok()) {
            return Err(self.refuse(
                "which could be thousands or decimals; save numbers without thousands separators",
            ));
        }
        match self.number()? {
            number if number.fract() == 0.0 && (0.0..LARGEST_EXACT).contains(&number) => {
                Ok(number as u64)
            }
            _ => Err(self.refuse("which is not a whole number from 0 up")),
        }
    }
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let visited = visitor.visit_u64::<Error>(self.whole_number()?);
            visited.map_err(|_| self.refuse("which is too large"))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Field<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = self.text();
        let guarded = text.strip_prefix(GUARD).filter(|rest| needs_guard(rest));
        visitor.visit_str(guarded.unwrap_or(text))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is = |word: &str| self.text().eq_ignore_ascii_case(word);
        if is("true") || is("1") {
            visitor.visit_bool(true)
        } else if is("false") || is("0") {
            visitor.visit_bool(false)
        } else {
            Err(self.refuse("where true or false belongs"))
        }
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.number()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            "" => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let same = |variant: &&&str| variant.eq_ignore_ascii_case(self.text());
        match variants.iter().find(same) {
            Some(variant) => visitor.visit_enum(variant.into_deserializer()),
            None => Err(self.refuse(&format!("not one of {}", variants.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct
        map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Field<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
