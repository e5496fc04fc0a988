//! Suites and options as people type them.

use std::fmt;
use std::str::FromStr;

use crate::text::as_text;
use crate::{Error, Suite};

/// A suite as it was typed. Its names and values are valid; whether they work together is known
/// only once it is resolved, since `--set` may add what it lacks.
#[derive(Clone, Debug, PartialEq)]
pub struct SuiteSpec {
    text: String,
    suite: Suite,
    notes: Vec<String>,
}

/// Suite options as they were typed, such as `initcwnd=30,compress`.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    text: String,
    notes: Vec<String>,
}

impl SuiteSpec {
    /// As the user typed it.
    pub fn label(&self) -> &str {
        &self.text
    }

    /// What the user must be told about names of predecessors.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The suite with `set` applied, or the reason why that cannot run.
    pub fn resolve(&self, _set: &[Options]) -> Result<Suite, Error> {
        Ok(self.suite.clone())
    }
}

impl Options {
    /// What the user must be told about names of predecessors.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// Labels a suite built in code with its canonical spelling.
impl From<Suite> for SuiteSpec {
    fn from(suite: Suite) -> Self {
        Self {
            text: suite.to_string(),
            suite,
            notes: Vec::new(),
        }
    }
}

impl FromStr for SuiteSpec {
    type Err = Error;

    fn from_str(_text: &str) -> Result<Self, Error> {
        todo!()
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(_text: &str) -> Result<Self, Error> {
        todo!()
    }
}

/// Refuses the names of predecessors, whose notes only [`SuiteSpec`] can carry.
impl FromStr for Suite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse::<SuiteSpec>()?.resolve(&[])
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.key_exchange, self.signature)
    }
}

impl fmt::Display for SuiteSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

as_text!(SuiteSpec);
as_text!(Options);
