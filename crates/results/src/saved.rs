//! A results folder, read back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pqlab_study::{CellId, Figure, Metric, Plan, Statistic, Study};

use crate::{HandshakeProfile, Samples, Summary, Trace};

/// All that a report may draw on. Merged shards are a folder like any other.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    pub folder: PathBuf,
    pub study: Study,
    pub plan: Plan,
    pub samples: Samples,
    /// By rising trial number. A large study keeps traces of only some of its cells.
    pub traces: BTreeMap<CellId, Vec<Trace>>,
    pub handshakes: BTreeMap<CellId, HandshakeProfile>,
    /// Computed afresh, never read from `summary.json`.
    pub summary: Summary,
}

impl Saved {
    /// Of the cell's traced trials, the one whose time to last byte is nearest its median.
    pub fn typical_trace(&self, cell: CellId) -> Option<&Trace> {
        let median = self.summary.cell(cell).figure(Figure {
            metric: Metric::Ttlb,
            statistic: Statistic::P50,
        });
        let distance = |trace: &Trace| {
            let row = self.samples.trial(cell, trace.trial);
            let both = row.and_then(|row| row.value(Metric::Ttlb)).zip(median);
            both.map_or(f64::INFINITY, |(time, median)| (time - median.value).abs())
        };
        let traces = self.traces.get(&cell)?.iter();
        traces.min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}
