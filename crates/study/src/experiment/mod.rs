//! The three kinds of experiment.

pub(crate) mod bench;
pub(crate) mod load;
pub(crate) mod sweep;
pub(crate) mod trials;

use serde::Serialize;

use crate::{Bench, Load, Trials};

/// One `[[experiment]]` of a study file. Its `kind` is `trials` unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(clippy::large_enum_variant, reason = "a study has a handful")]
pub enum Experiment {
    Trials(Trials),
    Bench(Bench),
    Load(Load),
}

impl Experiment {
    pub fn name(&self) -> &str {
        match self {
            Self::Trials(trials) => &trials.name,
            Self::Bench(bench) => &bench.name,
            Self::Load(load) => &load.name,
        }
    }

    /// Its title, or its name if it has none.
    pub fn title(&self) -> &str {
        let title = match self {
            Self::Trials(trials) => &trials.title,
            Self::Bench(bench) => &bench.title,
            Self::Load(load) => &load.title,
        };
        if title.is_empty() { self.name() } else { title }
    }

    pub fn notes(&self) -> &[String] {
        match self {
            Self::Trials(trials) => &trials.notes,
            Self::Bench(bench) => &bench.notes,
            Self::Load(load) => &load.notes,
        }
    }
}
