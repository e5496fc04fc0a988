//! Two folders, before and after.

use std::collections::BTreeMap;

use pqlab_study::{CellId, Figure};
use serde::Serialize;

use crate::{Difference, Saved};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SideBySide {
    pub before: Saved,
    pub after: Saved,
    pub matches: Matches,
}

/// How the cells of two folders line up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Matches {
    pub cells: Vec<MatchedCell>,
    pub only_before: Vec<CellId>,
    pub only_after: Vec<CellId>,
    /// Sentences on what else differs between the folders, such as their machines.
    pub notes: Vec<String>,
}

/// The same network and workload in both folders, with the same suite or the one in its place.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MatchedCell {
    pub before: CellId,
    pub after: CellId,
    /// The one that the later study judges.
    pub figure: Figure,
    pub pairs: u32,
    /// After against before. Empty if one was measured and the other predicted.
    pub differences: BTreeMap<Figure, Difference>,
}
