//! One module a command.

mod doctor;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Say what this machine can run, and how accurately
    Doctor(doctor::Args),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Doctor(args) => doctor::run(args),
        }
    }
}
