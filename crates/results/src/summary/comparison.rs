//! A suite against its baseline, and against the budget.

use std::collections::BTreeMap;
use std::fmt;

use pqlab_study::{Budget, CellId, Figure, GroupId, Role};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::stats::Estimate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComparisonSummary {
    pub group: GroupId,
    pub baseline: CellId,
    pub candidate: CellId,
    pub name: String,
    pub role: Role,
    /// Of both sides; `None` without pairs.
    pub engine: Option<Engine>,
    /// The trials that both sides have, with none missing before them.
    pub pairs: u32,
    /// The figure that the budget judges.
    pub figure: Figure,
    pub budget: Option<Budget>,
    /// `None` without a budget.
    pub verdict: Option<Verdict>,
    /// Why the verdict is [`Verdict::CannotTell`].
    pub doubt: Option<Doubt>,
    /// About how many trials of each suite telling would take, if more trials would help.
    pub trials_needed: Option<u64>,
    /// Every statistic of every metric that both sides have.
    pub differences: BTreeMap<Figure, Difference>,
}

/// One figure of a candidate, set against the baseline's over the same trials.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    pub baseline: f64,
    pub candidate: f64,
    /// The candidate less the baseline, in the metric's unit.
    pub absolute: Estimate,
    /// The same as a fraction of the baseline, if that is above zero.
    pub relative: Option<Estimate>,
    /// How much of the difference may be the lab's own doing, in the metric's unit.
    pub lab_error: f64,
    pub censoring: Censoring,
    pub change: Change,
    /// Why no verdict may rest on this figure, whatever the budget.
    pub doubt: Option<Doubt>,
}

/// Whether an interval lies wholly beyond the lab's error, and on which side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// Less time, or a higher rate.
    Better,
    Worse,
    /// The samples show no difference, which does not prove that there is none.
    NotDifferent,
}

/// What timeouts and failures make of a figure and its interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Censoring {
    None,
    /// The true figure may be any amount higher.
    AtLeast,
    /// The true figure may be any amount lower.
    AtMost,
    /// It may be either.
    Unknown,
}

/// Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Within,
    CannotTell,
    Over,
}

/// Why the samples cannot tell. It prints as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    NoSamples,
    TooFewTrials,
    TooFewLosses,
    TooFewBeyondQuantile,
    Failures,
    LabError,
    WideInterval,
}

impl ComparisonSummary {
    /// The difference in the figure that the budget judges.
    pub fn judged(&self) -> Option<&Difference> {
        self.differences.get(&self.figure)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Within => "within",
            Self::CannotTell => "can't tell",
            Self::Over => "over",
        })
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoSamples => "there are no samples",
            Self::TooFewTrials => "there are too few trials",
            Self::TooFewLosses => "too few losses fell where the suites differ",
            Self::TooFewBeyondQuantile => "fewer than ten trials lie beyond the percentile",
            Self::Failures => "some trials failed or timed out",
            Self::LabError => "the margin is within the lab's own error",
            Self::WideInterval => {
                "the interval, with the lab's error, reaches both sides of the limit"
            }
        })
    }
}
