//! The flags of `pqlab run`, laid over a study.

use std::time::Duration;

use crate::{Budget, Network, Options, SuiteSpec};

/// What the user's flags change. An empty list or `None` leaves the study's own value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub suites: Vec<SuiteSpec>,
    pub networks: Vec<Network>,
    pub sizes: Vec<u64>,
    /// Applied to every suite, after the study's own `set`.
    pub set: Vec<Options>,
    pub trials: Option<u32>,
    pub seed: Option<u64>,
    pub budget: Option<Budget>,
    pub time_limit: Option<Duration>,
    /// Keeps only the experiments with these names.
    pub experiments: Vec<String>,
}
