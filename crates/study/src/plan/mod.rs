//! A study's trial experiments, expanded into cells and comparisons.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Amount, Budget, Cell, CellId, Claim, Figure, Mitigation, Trial};

/// The same study always gives the same plan, so a folder need only keep its study.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Indexed by [`CellId`].
    pub cells: Vec<Cell>,
    /// Indexed by [`GroupId`], in the order of experiment, network, size and point.
    pub groups: Vec<Group>,
    pub comparisons: Vec<Comparison>,
    pub rankings: Vec<Ranking>,
    pub claims: Vec<ClaimScope>,
    pub published: Vec<PublishedCell>,
    /// For the user: changes that were left out of a ranking, and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupId(pub usize);

/// The cells that differ only in their suite. They share seeds, and one engine runs them all.
#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    pub experiment: String,
    pub network_label: String,
    pub size_bytes: u64,
    /// Such as `rtt=50ms` or `size=2MB`; empty without a sweep.
    pub point: String,
    /// The point's place on a chart's axis, if the sweep's values are numbers.
    pub position: Option<Amount>,
    /// In the order of the experiment's suites, then of its changes. Their ids are consecutive.
    pub cells: Vec<CellId>,
    /// For each cell.
    pub trials: u32,
    seed: u64,
}

/// Two cells of one group, whose trials pair up by number.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub group: GroupId,
    pub baseline: CellId,
    pub candidate: CellId,
    /// The pair's name or the change's options; otherwise empty.
    pub name: String,
    pub role: Role,
    pub figure: Figure,
    /// The experiment's, for [`Role::Cost`] alone.
    pub budget: Option<Budget>,
}

/// What a comparison shows. Only an experiment that ranks has any but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A suite against its baseline.
    Cost,
    /// The changed post-quantum suite against the reference: what the change wins back.
    Change,
    /// The changed classical suite against the baseline: what the change would give anyway.
    ClassicalChange,
    /// The changed post-quantum suite against the changed classical one: what is left to pay.
    CostAfterChange,
}

/// The changes to be ranked in one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    pub group: GroupId,
    pub classical: CellId,
    pub reference: CellId,
    pub changes: Vec<RankedChange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RankedChange {
    /// Its options, as typed.
    pub label: String,
    /// The reference with the change.
    pub cell: CellId,
    /// The baseline with the change, unless the change is one of algorithm or cannot apply to it.
    pub classical: Option<CellId>,
    /// One for each thing that it alters.
    pub mitigations: Vec<&'static Mitigation>,
}

/// A claim with what it selects, which is never nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct ClaimScope {
    pub experiment: String,
    pub claim: Claim,
    /// For a test of `value`.
    pub cells: Vec<CellId>,
    /// For the other tests, as indexes into [`Plan::comparisons`]. For `shrinks with size`, each
    /// list is one pair of suites on one network, by rising size; otherwise each has one entry.
    pub comparisons: Vec<Vec<usize>>,
}

/// A published figure, placed beside the cell that reruns it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PublishedCell {
    pub cell: CellId,
    pub figure: Figure,
    pub value: Amount,
}

/// Part `index` of `count`, written `2/8` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shard {
    index: u32,
    count: u32,
}

/// What can be measured within a time limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    pub measured: Vec<GroupId>,
    /// Of the wall time that those take together.
    pub estimate: Duration,
    pub not_measured: Vec<NotMeasured>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NotMeasured {
    pub group: GroupId,
    /// Of the wall time that it would take alone.
    pub estimate: Duration,
}

impl Plan {
    pub fn group_of(&self, cell: CellId) -> &Group {
        let after = self.groups.partition_point(|group| group.cells[0] <= cell);
        &self.groups[after - 1]
    }

    pub fn trial_count(&self) -> u64 {
        let of_group = |group: &Group| group.cells.len() as u64 * u64::from(group.trials);
        self.groups.iter().map(of_group).sum()
    }

    /// A shard's trials, by number and then by cell, so that suites are interleaved.
    pub fn trials(&self, _shard: Shard) -> impl Iterator<Item = Trial> + '_ {
        self.groups.iter().map(|group| todo!("{}", group.seed))
    }

    /// A forecast of the wall time that the kernel engine needs for these groups.
    pub fn estimate(&self, _groups: &[GroupId], _most_in_flight: Option<usize>) -> Duration {
        todo!()
    }

    /// Leaves out the longest groups until the rest fit. It depends on the study alone, so that
    /// every shard and every later report decides the same.
    pub fn fit(&self, _time_limit: Duration) -> Fit {
        todo!()
    }
}

impl Shard {
    /// The whole plan.
    pub const ALL: Self = Self { index: 1, count: 1 };

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    /// Whether this shard runs trial `number` of the group's cells.
    pub fn holds(self, group: GroupId, number: u32) -> bool {
        (group.0 as u64 + u64::from(number) - 1) % u64::from(self.count)
            == u64::from(self.index - 1)
    }
}

impl std::str::FromStr for Shard {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, crate::Error> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some((index.trim().parse().ok()?, count.trim().parse().ok()?))
        });
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => crate::error::refuse!(
                "{text:?} is not a shard; write I/N with I from 1 to N, such as 2/8"
            ),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

crate::text::as_text!(Shard);

impl Cell {
    /// A rough forecast of the CPU time that one trial costs the kernel engine.
    pub fn expected_cpu(&self) -> Duration {
        Duration::from_micros(2000 + 8 * (self.work.size_bytes() / 1448))
    }
}
