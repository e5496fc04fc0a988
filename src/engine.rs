//! The choice between the engine that measures and the one that predicts.

use anyhow::anyhow;
use pqlab_results::{Engine, Sink};
use pqlab_study::{Cell, Job};

use crate::exit::Failure;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum EngineFlag {
    /// Measure where this machine can, and otherwise predict
    #[default]
    Auto,
    /// Measure, over the kernel's network stack
    Kernel,
    /// Predict, on virtual time
    Model,
}

pub(crate) struct Choice {
    pub(crate) engine: Engine,
    /// Why `auto` predicts, and what would let it measure. Show it first.
    pub(crate) notice: Option<String>,
}

pub(crate) fn choose(flag: EngineFlag) -> Result<Choice, Failure> {
    Err(anyhow!("this build has no engine for {flag:?}").into())
}

/// Refuses, as bad input, cells that the engine cannot run. It makes no chain and is quick;
/// [`run`] refuses the rest before any trial.
pub(crate) fn check(engine: Engine, _cells: &[Cell]) -> Result<(), Failure> {
    Err(anyhow!("this build has no {engine:?} engine").into())
}

pub(crate) fn run(engine: Engine, _job: &Job, _sink: Sink) -> Result<(), Failure> {
    Err(anyhow!("this build has no {engine:?} engine").into())
}
