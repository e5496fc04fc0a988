//! Running a job's trials: the parent's request, and the sandbox's loop.

mod attempt;
mod canary;
mod curl_client;
mod rig;
mod scheduler;
mod self_test;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use pqlab_results::{Record, Sink};
use pqlab_study::{Cell, Job};

use crate::Error;
use crate::emulator::WireId;
use crate::sandbox::{Inside, Order, Outbox, Reply, Sandbox, out_of_turn};
use attempt::{Attempt, Ending};
use canary::Canary;
use rig::{Programs, Rigs};
use scheduler::Scheduler;
pub use self_test::{Reading, SelfTest, self_test};

/// How often timeouts, outside programs and the device's counters are looked at.
const TICK: Duration = Duration::from_millis(20);
const TICKS_A_REPORT: u32 = 10;

/// Refuses cells that need an outside program which is missing, or lacks an algorithm.
pub fn check(cells: &[Cell]) -> Result<(), Error> {
    Programs::for_cells(cells.iter()).map(drop)
}

/// Measures the job's trials, and gives `sink` each record as it comes.
pub fn run(job: &Job, sink: Sink) -> Result<(), Error> {
    let mut sandbox = Sandbox::start()?;
    sandbox.channel.send(&Order::Run(job.clone()))?;
    loop {
        match sandbox.reply()? {
            Reply::Record(record) => {
                if sink(record).is_break() {
                    return Ok(());
                }
            }
            Reply::Done => return Ok(()),
            _ => return Err(out_of_turn()),
        }
    }
}

pub(crate) fn measure(mut inside: Inside, job: &Job, outbox: &Outbox) -> Result<(), Error> {
    let deadline = job
        .time_limit
        .and_then(|limit| Instant::now().checked_add(limit));
    let Some(rigs) = Rigs::prepare(job, &inside, outbox)? else {
        return Ok(());
    };
    let canary = Canary::start(&mut inside.emulator)?;
    let scheduler = Scheduler::new(job, |cell| rigs[cell].demand, scheduler::socket_allowance());
    let mut lab = Lab {
        inside,
        job,
        outbox,
        rigs: &rigs,
        canary,
        scheduler,
        attempts: HashMap::new(),
        device_drops: 0,
        most_in_flight: 0,
        last_report: (Instant::now(), ThreadTime::now()),
    };
    let outcome = lab.run(deadline);
    outbox.send(Record::Calibration(
        lab.canary.calibration(lab.most_in_flight, lab.device_drops),
    ));
    outcome
}

struct Lab<'a> {
    inside: Inside,
    job: &'a Job,
    outbox: &'a Outbox,
    rigs: &'a Rigs,
    canary: Canary,
    scheduler: Scheduler,
    attempts: HashMap<WireId, Attempt<'a>>,
    device_drops: u64,
    most_in_flight: usize,
    last_report: (Instant, ThreadTime),
}

impl Lab<'_> {
    fn run(&mut self, deadline: Option<Instant>) -> Result<(), Error> {
        let (mut next_tick, mut ticks) = (Instant::now(), 0u32);
        while !self.scheduler.is_finished() {
            let now = Instant::now();
            if now >= next_tick {
                if self.inside.should_stop() {
                    break;
                }
                if deadline.is_some_and(|deadline| now > deadline) {
                    self.scheduler.start_nothing_new();
                }
                self.tick(now, ticks.is_multiple_of(TICKS_A_REPORT))?;
                (next_tick, ticks) = (now + TICK, ticks.wrapping_add(1));
            }
            let next_start = self
                .scheduler
                .next_start()
                .filter(|_| self.canary.has_reported());
            if next_start.is_some_and(|start| start <= now) {
                self.start_next(now)?;
            }
            self.inside
                .emulator
                .step(next_start.map_or(next_tick, |start| start.min(next_tick)))?;
            while let Some(wire) = self.inside.emulator.next_stirred() {
                self.review(wire)?;
            }
        }
        Ok(())
    }

    fn start_next(&mut self, now: Instant) -> Result<(), Error> {
        if let Some(turn) = self.scheduler.start(now) {
            let (cell, rig) = (
                &self.job.cells[turn.trial.cell.0],
                &self.rigs[turn.trial.cell],
            );
            let (wire, attempt) = Attempt::start(
                &mut self.inside.emulator,
                turn,
                cell,
                rig,
                self.job.capture_folder.as_deref(),
            )?;
            self.attempts.insert(wire, attempt);
            self.most_in_flight = self.most_in_flight.max(self.attempts.len());
        }
        Ok(())
    }

    fn tick(&mut self, now: Instant, is_report_due: bool) -> Result<(), Error> {
        self.canary.listen();
        self.scheduler.adapt(now, self.canary.is_strained());
        let waiting: Vec<_> = self
            .attempts
            .iter()
            .filter(|(_, attempt)| attempt.needs_a_look(now))
            .map(|(wire, _)| *wire)
            .collect();
        waiting.into_iter().try_for_each(|wire| self.review(wire))?;
        if is_report_due {
            self.outbox.send(Record::Progress {
                in_flight: self.attempts.len(),
            });
            let (since, cpu) = std::mem::replace(&mut self.last_report, (now, ThreadTime::now()));
            self.scheduler
                .note_busy_share(now, cpu.elapsed().div_duration_f64(now - since));
            self.rigs.check_servers()?;
            let drops = self.inside.emulator.device_drops()?;
            if drops > std::mem::replace(&mut self.device_drops, drops) {
                self.attempts.values_mut().for_each(Attempt::spoil);
            }
        }
        Ok(())
    }

    /// Ends the attempt on this wire, if it is over.
    fn review(&mut self, id: WireId) -> Result<(), Error> {
        let Some(attempt) = self.attempts.get_mut(&id) else {
            return Ok(());
        };
        let canary = self.canary.error(attempt.turn.runs_alone());
        let Some(ending) = attempt.review(self.inside.emulator.wire(id), canary)? else {
            return Ok(());
        };
        let turn = attempt.turn;
        self.attempts.remove(&id);
        self.inside.emulator.close(id)?;
        match ending {
            Ending::Again => self.scheduler.again(turn, Instant::now()),
            Ending::Kept(sample, trace) => {
                self.scheduler.done(turn);
                trace
                    .into_iter()
                    .for_each(|trace| self.outbox.send(Record::Trace(trace)));
                self.outbox.send(Record::Sample(sample));
            }
        }
        Ok(())
    }
}
