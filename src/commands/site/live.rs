//! `pqlab site --live`.

use std::io;
use std::net::TcpStream;
use std::ops::ControlFlow;
use std::time::Duration;

use pqlab_results::site::SiteRun;
use pqlab_results::{Engine, Setup};
use pqlab_site::{Dial, Site};
use pqlab_study::{Job, Path, Shard, Trial};

use super::failure;
use crate::commands::report::{self, blame};
use crate::commands::run::RunFlags;
use crate::engine::{self, EngineFlag};
use crate::exit::{Exit, OrBadInput, Outcome};
use crate::{interrupt, output};

pub(super) fn run(site: &Site, flags: &RunFlags) -> Outcome {
    if flags.engine == EngineFlag::Model {
        return Err(failure(
            true,
            "--live measures the real site, and --engine model predicts; choose one",
        ));
    }
    let (made, live) = site
        .live(&flags.overrides())
        .map_err(|error| failure(error.is_bad_input(), error))?;
    let relayed = !flags.networks.is_empty();
    if relayed {
        engine::choose(EngineFlag::Kernel)?;
    }
    let plan = made.study.plan().or_bad_input()?;
    let shard = flags.shard.unwrap_or(Shard::ALL);
    let setup = Setup {
        study: &made.study,
        plan: &plan,
        shard,
        engine: Some(Engine::Kernel),
    };
    report::survive_file_size_limit()?;
    interrupt::catch()?;
    let mut folder = super::open(&made, setup, flags)?;
    let is_pending = |trial: &Trial| folder.earlier().trial(trial.cell, trial.number).is_none();
    let job = Job {
        cells: plan.cells.clone(),
        trials: plan.trials(shard).filter(is_pending).collect(),
        most_in_flight: Some(1),
        time_limit: Some(made.study.time_limit),
        capture_folder: None,
    };
    if job.trials.is_empty() {
        let path = folder.path().display();
        let message =
            format!("{path} already holds a finished run; choose another folder with --out");
        return Err(failure(true, message));
    }

    let (count, host) = (job.trials.len(), &site.findings().site);
    output::note(format_args!(
        "Downloading from {host} {count} times, one at a time."
    ));
    folder.begin().map_err(blame)?;
    let mut dial = dialer();
    let mut trouble = None;
    let outcome = live.run(&job, relayed.then_some(&mut dial as Dial), &mut |record| {
        trouble = folder.record(record).err();
        match trouble.is_some() || interrupt::requested() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let outcome = outcome
        .map_err(Into::into)
        .and(trouble.map(blame).map_or(Ok(()), Err));
    if folder.is_empty() {
        SiteRun::discard(folder);
        return outcome.map(|()| Exit::Failed);
    }
    let saved = folder.finish().map_err(blame)?;
    report::print(&saved, flags.json)?;
    report::write(&saved, &saved.folder)?;
    outcome?;
    Ok(match flags.check {
        _ if interrupt::requested() || saved.summary.nothing_succeeded() => Exit::Failed,
        true => report::checked(&saved),
        false => Exit::Done,
    })
}

type Dialed = io::Result<(TcpStream, TcpStream, Duration)>;

#[cfg(all(target_os = "linux", feature = "kernel"))]
fn dialer() -> impl FnMut(&Path, u64) -> Dialed {
    use pqlab_kernel::Tunnel;

    let mut open: Option<(Path, Tunnel)> = None;
    move |path, seed| {
        let tunnel = match open.take() {
            Some((known, tunnel)) if known == *path => tunnel,
            _ => Tunnel::open(path).map_err(io::Error::other)?,
        };
        let (_, tunnel) = open.insert((path.clone(), tunnel));
        tunnel.connect(seed).map_err(io::Error::other)
    }
}

#[cfg(not(all(target_os = "linux", feature = "kernel")))]
fn dialer() -> impl FnMut(&Path, u64) -> Dialed {
    |_, _| Err(io::Error::other("this build has no emulated links"))
}
