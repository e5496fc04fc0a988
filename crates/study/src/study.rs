//! A study: named experiments, with where they come from.

use std::time::Duration;

use crate::{Bench, Error, Experiment, Load, Overrides, Plan, Trials};

#[derive(Clone, Debug, PartialEq)]
pub struct Study {
    /// Short, such as `website-response`. Flags alone make a study called `run`.
    pub name: String,
    pub title: String,
    /// The work that it reruns, to be credited; empty if there is none.
    pub source: String,
    /// Shown in the report.
    pub notes: Vec<String>,
    /// Shown in the report, marked as assumed.
    pub assumptions: Vec<String>,
    pub seed: u64,
    /// For the whole run. It is no part of the study's identity.
    pub time_limit: Duration,
    pub experiments: Vec<Experiment>,
}

impl Study {
    pub const DEFAULT_SEED: u64 = 1;
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

    /// A study built in code. Its fields may be set afterwards; [`Study::plan`] checks them.
    pub fn new(name: &str, experiments: Vec<Experiment>) -> Self {
        Self {
            name: name.to_owned(),
            title: String::new(),
            source: String::new(),
            notes: Vec::new(),
            assumptions: Vec::new(),
            seed: Self::DEFAULT_SEED,
            time_limit: Self::DEFAULT_TIME_LIMIT,
            experiments,
        }
    }

    /// Reads a built-in study or a file, or with `None` starts from the default comparison, and
    /// lays the flags over it. The notes are for the user.
    pub fn load(
        _name_or_path: Option<&str>,
        _overrides: &Overrides,
    ) -> Result<(Self, Vec<String>), Error> {
        todo!()
    }

    /// Reads the text of a study file. `file_name` is for error messages.
    pub fn from_toml(_text: &str, _file_name: &str) -> Result<Self, Error> {
        todo!()
    }

    /// Lays flags over the study and checks the result. The notes are for the user.
    pub fn apply(&mut self, _overrides: &Overrides) -> Result<Vec<String>, Error> {
        todo!()
    }

    /// The study with every default written out. Reading it gives the same study.
    pub fn to_toml(&self) -> String {
        todo!()
    }

    /// A digest of everything but the time limit, in hexadecimal.
    pub fn identity(&self) -> String {
        todo!()
    }

    /// Expands the trial experiments.
    pub fn plan(&self) -> Result<Plan, Error> {
        todo!()
    }

    pub fn experiment(&self, name: &str) -> Option<&Experiment> {
        self.experiments
            .iter()
            .find(|experiment| experiment.name() == name)
    }

    pub fn trial_experiments(&self) -> impl Iterator<Item = &Trials> {
        self.experiments
            .iter()
            .filter_map(|experiment| match experiment {
                Experiment::Trials(trials) => Some(trials),
                _ => None,
            })
    }

    pub fn bench_experiments(&self) -> impl Iterator<Item = &Bench> {
        self.experiments
            .iter()
            .filter_map(|experiment| match experiment {
                Experiment::Bench(bench) => Some(bench),
                _ => None,
            })
    }

    pub fn load_experiments(&self) -> impl Iterator<Item = &Load> {
        self.experiments
            .iter()
            .filter_map(|experiment| match experiment {
                Experiment::Load(load) => Some(load),
                _ => None,
            })
    }
}
