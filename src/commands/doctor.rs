//! `pqlab doctor`.

use crate::engine::{self, EngineFlag};
use crate::exit::{Exit, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Outcome {
    engine::choose(EngineFlag::Kernel)?;
    Ok(Exit::Done)
}
