//! Finding what the reader must be told.

mod field;
mod trust;

use std::collections::HashSet;

use super::Analysis;
use crate::{CellSummary, Progress, Warning};

/// A warning names this many things, and counts the rest.
const MOST_NAMED: usize = 4;

impl Analysis<'_> {
    pub(super) fn warnings(&self, cells: &[CellSummary], progress: Progress) -> Vec<Warning> {
        let mut warnings = trust::warnings(self, cells, progress);
        warnings.extend(field::warnings(self, cells));
        warnings.sort_by_key(|warning| warning.kind);
        warnings
    }
}

/// `a; b; c and 2 more`, without repeats. Semicolons, since names hold commas. `None` of nothing.
fn list(names: impl IntoIterator<Item = String>) -> Option<String> {
    let mut seen = HashSet::new();
    let names = names.into_iter().filter(|name| seen.insert(name.clone()));
    let names: Vec<_> = names.collect();
    match names.len() {
        0 => None,
        count if count <= MOST_NAMED + 1 => Some(names.join("; ")),
        count => Some(format!(
            "{}; and {} more",
            names[..MOST_NAMED].join("; "),
            count - MOST_NAMED
        )),
    }
}

/// Where a cell is, without its suite.
fn setting(cell: &CellSummary) -> String {
    match cell.point.as_str() {
        "" => format!(
            "{} with {}",
            cell.network,
            pqlab_study::format_size(cell.size_bytes)
        ),
        point => format!("{} at {point}", cell.network),
    }
}

/// `1 trial`, `2 trials`.
fn trials(count: u64) -> String {
    format!("{count} trial{}", if count == 1 { "" } else { "s" })
}
