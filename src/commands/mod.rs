//! One module a command.

mod doctor;
mod report;
mod run;
mod validate;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compare suites on emulated networks, or run a study
    Run(Box<run::Args>),
    /// Rebuild a report from saved samples, merge shards, or compare two runs
    Report(report::Args),
    /// Say what this machine can run, and how accurately
    Doctor(doctor::Args),
    /// Check the model against the kernel, on cells drawn at random
    Validate(validate::Args),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Run(args) => run::run(*args),
            Self::Report(args) => report::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Validate(args) => validate::run(args),
        }
    }
}
