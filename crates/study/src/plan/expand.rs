//! From one experiment to its groups, cells and comparisons.

use sha2::{Digest, Sha256};

use super::forecast;
use super::select::Place;
use crate::error::{Quoted, refuse};
use crate::experiment::sweep::Point;
use crate::{
    Cell, CellId, Comparison, Error, Group, GroupId, Mitigation, Network, Options, Path, Plan,
    RankedChange, Ranking, Role, Suite, SuiteSpec, Trials, Work,
};

impl Plan {
    pub(crate) fn add(&mut self, experiment: &Trials, seed: u64) -> Result<(), Error> {
        experiment.check()?;
        let points = match &experiment.sweep {
            Some(sweep) => sweep.points().map_err(|error| error.about("sweep"))?,
            None => vec![Point::default()],
        };
        self.check_room(experiment, points.len())?;
        let pairs = pairs(experiment)?;
        let sizes: Vec<_> = match &experiment.sizes[..] {
            [] => vec![None],
            sizes => sizes.iter().copied().map(Some).collect(),
        };
        let mut places = Vec::new();
        for network in &experiment.networks {
            for size in &sizes {
                for point in &points {
                    let first_comparison = self.comparisons.len();
                    let setting = Setting::new(experiment, network, *size, point)?;
                    let group = self.add_group(&setting, &pairs, seed)?;
                    let comparisons = first_comparison..first_comparison + pairs.len();
                    places.push(Place {
                        group,
                        network,
                        point,
                        comparisons,
                    });
                }
            }
        }
        self.place_claims(experiment, &places)?;
        self.place_published(experiment, &places)
    }

    /// Counts before it builds, so that a study far too large is refused at once.
    fn check_room(&self, experiment: &Trials, points: usize) -> Result<(), Error> {
        let suites = experiment.suites.len() + 2 * experiment.changes.len();
        let per_group = suites.max(experiment.pairs.len());
        let factors = [
            per_group,
            experiment.networks.len(),
            experiment.sizes.len().max(1),
            points,
        ];
        let cells = factors.iter().fold(1u64, |product, factor| {
            product.saturating_mul(*factor as u64)
        });
        if cells.saturating_add(self.cells.len() as u64) > Self::MOST_CELLS {
            refuse!(
                "a study has at most {} cells (suites times networks, sizes and points); split it",
                Self::MOST_CELLS
            );
        }
        let trials = self.trial_count() + cells * u64::from(experiment.trials);
        if trials > Self::MOST_TRIALS {
            let over = format!(
                "the study would have {trials} trials, and the limit is {}; lower trials, or split it",
                Self::MOST_TRIALS
            );
            return Err(Error::new(over).about("trials"));
        }
        Ok(())
    }

    fn add_group(
        &mut self,
        setting: &Setting,
        pairs: &[IndexPair],
        seed: u64,
    ) -> Result<GroupId, Error> {
        let experiment = setting.experiment;
        let id = GroupId(self.groups.len());
        self.groups.push(Group {
            id,
            experiment: experiment.name.clone(),
            network_label: setting.network.label().to_owned(),
            size_bytes: setting.work.size_bytes(),
            point: setting.point.label.clone(),
            position: setting.point.position,
            cells: Vec::new(),
            trials: experiment.trials,
            seed: setting.digest(seed),
        });
        let mut cells = Vec::new();
        for spec in &experiment.suites {
            cells.push(self.add_cell(setting, spec.label().to_owned(), setting.suite(spec, None)?));
        }
        for pair in pairs {
            self.compare(
                setting,
                [cells[pair.baseline], cells[pair.suite]],
                pair.name,
                Role::Cost,
            );
        }
        if experiment.rank {
            self.add_ranking(setting, cells[0], cells[1])?;
        }
        Ok(id)
    }

    fn add_ranking(
        &mut self,
        setting: &Setting,
        classical: CellId,
        reference: CellId,
    ) -> Result<(), Error> {
        let experiment = setting.experiment;
        let unchanged = self.cells[reference.0].suite.clone();
        let mut changes: Vec<RankedChange> = Vec::new();
        for change in &experiment.changes {
            let label = change.to_string();
            let suite = match setting.suite(&experiment.suites[1], Some(change)) {
                Ok(suite) if suite == unchanged => Err("the reference has it already".to_owned()),
                Ok(suite)
                    if changes
                        .iter()
                        .any(|other| self.cells[other.cell.0].suite == suite) =>
                {
                    Err("it comes to the same as an earlier change".to_owned())
                }
                outcome => outcome.map_err(|error| error.to_string()),
            };
            let suite = match suite {
                Ok(suite) => suite,
                Err(reason) => {
                    let note = format!("{label} is left out of the ranking: {reason}");
                    if !self.notes.contains(&note) {
                        self.notes.push(note);
                    }
                    continue;
                }
            };
            let mitigations = Mitigation::between(&unchanged, &suite);
            let cell = self.add_cell(setting, experiment.suites[1].label_with(change), suite);
            self.compare(setting, [reference, cell], &label, Role::Change);
            self.compare(setting, [classical, cell], &label, Role::Cost);
            let changed_classical = self.change_classical(setting, classical, change);
            if let Some(changed) = changed_classical {
                self.compare(setting, [classical, changed], &label, Role::ClassicalChange);
                self.compare(setting, [changed, cell], &label, Role::CostAfterChange);
            }
            changes.push(RankedChange {
                label,
                cell,
                classical: changed_classical,
                mitigations,
            });
        }
        if changes.is_empty() {
            let reason = self.notes.last().map_or("", String::as_str);
            return Err(Error::new(format!("no change can be ranked; {reason}")).about("changes"));
        }
        let group = self.group_of(reference).id;
        self.rankings.push(Ranking {
            group,
            classical,
            reference,
            changes,
        });
        Ok(())
    }

    /// Changes that differ only in their algorithms share one classical cell.
    fn change_classical(
        &mut self,
        setting: &Setting,
        classical: CellId,
        change: &Options,
    ) -> Option<CellId> {
        let spec = &setting.experiment.suites[0];
        let change = change.without_algorithms();
        let suite = setting.suite(spec, Some(&change)).ok()?;
        match self.cells[classical.0..]
            .iter()
            .find(|cell| cell.suite == suite)
        {
            Some(cell) => (cell.id != classical).then_some(cell.id),
            None => Some(self.add_cell(setting, spec.label_with(&change), suite)),
        }
    }

    /// Adds a cell to the last group.
    fn add_cell(&mut self, setting: &Setting, suite_label: String, suite: Suite) -> CellId {
        let id = CellId(self.cells.len());
        let expected = forecast::trial_time(&suite, &setting.path, &setting.work);
        self.cells.push(Cell {
            id,
            experiment: setting.experiment.name.clone(),
            point: setting.point.label.clone(),
            suite_label,
            network_label: setting.network.label().to_owned(),
            suite,
            path: setting.path.clone(),
            work: setting.work.clone(),
            expected,
            timeout: forecast::timeout(expected, &setting.path),
        });
        if let Some(group) = self.groups.last_mut() {
            group.cells.push(id);
        }
        id
    }

    fn compare(
        &mut self,
        setting: &Setting,
        [baseline, candidate]: [CellId; 2],
        name: &str,
        role: Role,
    ) {
        self.comparisons.push(Comparison {
            group: self.group_of(baseline).id,
            baseline,
            candidate,
            name: name.to_owned(),
            role,
            figure: setting.experiment.figure,
            budget: setting.experiment.budget.filter(|_| role == Role::Cost),
        });
    }
}

/// What the cells of one group have in common.
struct Setting<'a> {
    experiment: &'a Trials,
    network: &'a Network,
    point: &'a Point,
    path: Path,
    work: Work,
}

impl<'a> Setting<'a> {
    fn new(
        experiment: &'a Trials,
        network: &'a Network,
        size: Option<u64>,
        point: &'a Point,
    ) -> Result<Self, Error> {
        let path = match &point.network {
            Some((key, value)) => network.with(*key, value).map_err(|error| {
                let place = format!("network {} at {}", Quoted(network.label()), point.label);
                error.about("sweep").within(place)
            })?,
            None => network.path().clone(),
        };
        let work = match (&experiment.page, point.size.or(size).unwrap_or_default()) {
            (Some(page), _) => Work::Page(page.clone()),
            (None, size) if size <= Trials::LARGEST_SIZE => Work::Download(size),
            (None, _) => {
                let line = if point.size.is_some() {
                    "sweep"
                } else {
                    "sizes"
                };
                return Err(Error::new("a size may be at most 1TB").about(line));
            }
        };
        Ok(Self {
            experiment,
            network,
            point,
            path,
            work,
        })
    }

    /// Later options win: the suite's own, then `set`, the sweep's and the change's.
    fn suite(&self, spec: &SuiteSpec, change: Option<&Options>) -> Result<Suite, Error> {
        let added = self
            .experiment
            .set
            .iter()
            .chain(&self.point.options)
            .chain(change);
        let added: Vec<_> = added.cloned().collect();
        let suite = spec.resolve(&added)?;
        suite
            .check_on(&self.path, &self.work)
            .map_err(|error| spec.blame(error, &added))?;
        Ok(suite)
    }

    /// Takes the network by its settings, so that its spelling does not alter the losses.
    fn digest(&self, seed: u64) -> [u8; 32] {
        let parts = [
            seed.to_string(),
            self.experiment.name.clone(),
            Network::from(self.path.clone()).to_string(),
            self.work.size_bytes().to_string(),
            self.point.label.clone(),
        ];
        Sha256::digest(parts.join("\n")).into()
    }
}

/// A pair, as places in the experiment's list of suites.
struct IndexPair<'a> {
    name: &'a str,
    baseline: usize,
    suite: usize,
}

fn pairs(experiment: &Trials) -> Result<Vec<IndexPair<'_>>, Error> {
    if experiment.pairs.is_empty() {
        let against_first = |suite| IndexPair {
            name: "",
            baseline: 0,
            suite,
        };
        return Ok((1..experiment.suites.len()).map(against_first).collect());
    }
    let pairs = experiment.pairs.iter().map(|pair| {
        let baseline = experiment.places_of(&pair.baseline)?[0];
        match experiment
            .places_of(&pair.suite)?
            .into_iter()
            .find(|suite| *suite != baseline)
        {
            Some(suite) => Ok(IndexPair {
                name: &pair.name,
                baseline,
                suite,
            }),
            None => {
                let alone = format!(
                    "to pair {} with itself, list it twice in suites",
                    pair.suite
                );
                Err(Error::new(alone).about("pair"))
            }
        }
    });
    pairs.collect()
}
