//! Suites and changes in order, with ties.

use pqlab_study::{CellId, Figure, GroupId};
use serde::{Deserialize, Serialize};

use crate::{Difference, Estimate};

/// A group's suites, the best first. Those without samples are left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub group: GroupId,
    pub figure: Figure,
    pub places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub cell: CellId,
    /// From 1, as in 1, 1, 3: a suite shares the rank above unless it is worse than the first there.
    pub rank: u32,
}

/// The changes to a post-quantum suite in one group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RankingSummary {
    pub group: GroupId,
    pub figure: Figure,
    pub classical: CellId,
    pub reference: CellId,
    /// The reference against the classical suite: the time that there is to win back.
    pub cost: Option<Difference>,
    /// The most time won back first. Those without samples are left out.
    pub changes: Vec<ChangeSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangeSummary {
    /// Its place among the changes of the plan's ranking, which has its mitigations.
    pub index: usize,
    pub label: String,
    pub cell: CellId,
    /// From 1, with ties as in [`Place::rank`].
    pub rank: u32,
    /// Positive where the change helps.
    pub won_back: Estimate,
    /// `won_back` as a fraction of the cost, if the reference is measurably worse. It may pass 1.
    pub share_of_cost: Option<f64>,
    /// The changed suite against the reference.
    pub against_reference: Difference,
    /// The changed suite against the unchanged classical one: what is left of the cost.
    pub against_classical: Option<Difference>,
    /// The changed classical suite against the unchanged one: what the change gives anyway.
    pub classical_change: Option<Difference>,
    /// The changed suite against the changed classical one.
    pub cost_after_change: Option<Difference>,
}
