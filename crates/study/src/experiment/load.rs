//! An experiment that loads a server with new handshakes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::text::is_default;
use crate::{Amount, Error, Options, Overrides, Probability, Suite, SuiteSpec, Test, Unit};

/// Each suite in turn, at one rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Load {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Shown with its results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The first is the baseline.
    pub suites: Vec<SuiteSpec>,
    /// Applied to every suite, after its own options.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<Options>,
    /// New handshakes a second. `None` searches for the highest that the server holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<u32>,
    /// For each suite.
    #[serde(with = "crate::text::unit")]
    pub duration: Duration,
    #[serde(with = "crate::text::unit", skip_serializing_if = "is_default")]
    pub resumed: Probability,
    /// The name or file of a capacity profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(rename = "claim", skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<LoadClaim>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<LoadPublished>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoadMeasure {
    /// The server's CPU time for one handshake.
    ServerCpu,
    HandshakesPerSecond,
}

/// A claim about each of `suites`, set against the baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LoadClaim {
    pub text: String,
    pub measure: LoadMeasure,
    pub test: Test,
    /// Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<SuiteSpec>,
}

/// A figure that a paper gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LoadPublished {
    pub suite: SuiteSpec,
    pub measure: LoadMeasure,
    pub value: Amount,
}

impl Load {
    /// Each of `suites` with `set` applied, or the reason why one cannot run.
    pub fn resolved_suites(&self) -> Result<Vec<Suite>, Error> {
        self.suites
            .iter()
            .map(|spec| spec.resolve(&self.set))
            .collect()
    }

    pub(crate) fn apply(&mut self, overrides: &Overrides) {
        if !overrides.suites.is_empty() {
            self.suites = overrides.suites.clone();
        }
        self.set.extend_from_slice(&overrides.set);
        if !overrides.suites.is_empty() || !overrides.set.is_empty() {
            self.claims.clear();
            self.published.clear();
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.resolved_suites()?.is_empty() {
            refuse!("it has no suites; add a line such as suites = [\"X25519+ECDSA-P256\"]");
        }
        if self.rate == Some(0) {
            return Err(Error::new("rate must be at least 1").about("rate"));
        }
        if self.duration.is_zero() {
            return Err(Error::new("duration must be above zero").about("duration"));
        }
        self.claims.iter().try_for_each(|claim| {
            let checked = claim.test.check_unit(claim.measure.unit());
            checked.map_err(|error| error.about(&claim.text))
        })
    }

    pub(crate) fn name_notes(&self) -> Vec<String> {
        let of_suites = self.suites.iter().flat_map(SuiteSpec::notes);
        of_suites
            .chain(self.set.iter().flat_map(Options::notes))
            .cloned()
            .collect()
    }
}

impl LoadMeasure {
    pub fn unit(self) -> Unit {
        match self {
            Self::ServerCpu => Unit::Milliseconds,
            Self::HandshakesPerSecond => Unit::Number,
        }
    }
}

impl Default for Load {
    /// It has yet to be given a name and suites.
    fn default() -> Self {
        Self {
            name: String::new(),
            title: String::new(),
            notes: Vec::new(),
            suites: Vec::new(),
            set: Vec::new(),
            rate: None,
            duration: Duration::from_secs(10),
            resumed: Probability::NEVER,
            profile: None,
            claims: Vec::new(),
            published: Vec::new(),
        }
    }
}
