//! An experiment of trials on emulated networks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::is_default;
use crate::{Budget, Claim, Figure, Network, Options, Page, Published, SuiteSpec, Sweep};

/// Every suite on every network with every size, at every point of the sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Trials {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Shown with its results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The first is the baseline, unless there are `pairs`.
    pub suites: Vec<SuiteSpec>,
    /// Applied to every suite, after its own options.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<Options>,
    pub networks: Vec<Network>,
    /// Of the response body. Empty with a `page` or a sweep over size.
    #[serde(with = "crate::text::unit", skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<u64>,
    /// For each cell.
    pub trials: u32,
    /// What the budget and the ranking judge.
    pub figure: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// `--suite` replaces the suites after the first, if it is given once.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_baseline: bool,
    /// Ranks `changes` by the time that they win back. There must be two suites: the classical
    /// baseline and the post-quantum reference.
    #[serde(skip_serializing_if = "is_default")]
    pub rank: bool,
    /// Each is applied to the reference and, where it can be, to the baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Options>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Sweep>,
    /// The comparisons to make, in place of each suite against the first.
    #[serde(rename = "pair", skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<Pair>,
    #[serde(rename = "claim", skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<Published>,
    /// Replayed in place of a download.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<Arc<Page>>,
}

/// A named comparison of two of the experiment's suites.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub baseline: SuiteSpec,
    pub suite: SuiteSpec,
}

impl Default for Trials {
    /// It has yet to be given a name, suites, networks and a workload.
    fn default() -> Self {
        Self {
            name: String::new(),
            title: String::new(),
            notes: Vec::new(),
            suites: Vec::new(),
            set: Vec::new(),
            networks: Vec::new(),
            sizes: Vec::new(),
            trials: 100,
            figure: Figure::default(),
            budget: None,
            keep_baseline: false,
            rank: false,
            changes: Vec::new(),
            sweep: None,
            pairs: Vec::new(),
            claims: Vec::new(),
            published: Vec::new(),
            page: None,
        }
    }
}
