//! Which trial starts when. It has no clock of its own.
//!
//! Trials mostly wait, so the limit is not their number but their CPU time: starts are paced so that
//! the emulator's thread stays within a budget, which shrinks whenever the lab's error grows.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit};
use pqlab_study::{CellId, Job, Trial};

/// The first attempt and three more.
const MOST_ATTEMPTS: u32 = 4;
const MOST_IN_FLIGHT: usize = 1000;
/// Shares of one core.
const FULL_BUDGET: f64 = 0.4;
const LEAST_BUDGET: f64 = 0.1;
const TOO_BUSY: f64 = 0.7;
const BACKOFF: f64 = 0.8;
const RECOVERY_A_SECOND: f64 = 0.05;
/// One stall disturbs many trials at once, and is one reason to back off.
const BETWEEN_BACKOFFS: Duration = Duration::from_millis(500);
/// Lets whatever disturbed a trial pass before it is tried again.
const BEFORE_RERUN: Duration = Duration::from_millis(300);

/// What one trial of a cell asks of the machine.
#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    /// On the emulator's thread, and on any other.
    pub(super) cpu: Duration,
    pub(super) cpu_elsewhere: Duration,
    pub(super) sockets: usize,
    /// Its time depends on the processor, so nothing else may run.
    pub(super) alone: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub(super) trial: Trial,
    /// From 1.
    pub(super) attempt: u32,
    demand: Demand,
}

impl Turn {
    pub(super) fn runs_alone(&self) -> bool {
        self.demand.alone
    }

    pub(super) fn is_last(&self) -> bool {
        self.attempt == MOST_ATTEMPTS
    }
}

pub(super) struct Scheduler {
    fresh: VecDeque<Trial>,
    demands: HashMap<CellId, Demand>,
    reruns: VecDeque<(Instant, Turn)>,
    most_in_flight: usize,
    most_sockets: usize,
    in_flight: usize,
    sockets: usize,
    is_one_alone: bool,
    paced_until: Instant,
    budget: f64,
    adapted: Instant,
    backed_off: Option<Instant>,
}

impl Scheduler {
    pub(super) fn new(job: &Job, demand: impl Fn(CellId) -> Demand, most_sockets: usize) -> Self {
        let mut demands = HashMap::new();
        for trial in &job.trials {
            demands
                .entry(trial.cell)
                .or_insert_with(|| demand(trial.cell));
        }
        let fresh = interleave(job, &mut demands);
        let now = Instant::now();
        Self {
            fresh,
            demands,
            reruns: VecDeque::new(),
            most_in_flight: job.most_in_flight.unwrap_or(MOST_IN_FLIGHT).max(1),
            most_sockets,
            in_flight: 0,
            sockets: 0,
            is_one_alone: false,
            paced_until: now,
            budget: FULL_BUDGET,
            adapted: now,
            backed_off: None,
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.in_flight == 0 && self.fresh.is_empty() && self.reruns.is_empty()
    }

    /// Trials that have begun still get their reruns.
    pub(super) fn start_nothing_new(&mut self) {
        self.fresh.clear();
    }

    /// `None` if nothing can start until a trial ends.
    pub(super) fn next_start(&self) -> Option<Instant> {
        let (ready, turn) = self.next_turn()?;
        let has_room = self.in_flight < self.most_in_flight
            && self.sockets + turn.demand.sockets <= self.most_sockets;
        (self.in_flight == 0 || (has_room && !turn.demand.alone && !self.is_one_alone))
            .then_some(ready)
    }

    pub(super) fn start(&mut self, now: Instant) -> Option<Turn> {
        self.next_start().filter(|start| *start <= now)?;
        let (_, turn) = self.next_turn()?;
        match turn.attempt {
            1 => drop(self.fresh.pop_front()),
            _ => drop(self.reruns.pop_front()),
        }
        self.in_flight += 1;
        self.sockets += turn.demand.sockets;
        self.is_one_alone = turn.demand.alone;
        // Uneven gaps keep starts out of step with any round trip, but never close up entirely.
        let unevenness = 0.7
            + 0.6 * (scramble((turn.trial.seed, turn.trial.cell, turn.attempt)) % 1000) as f64
                / 1000.0;
        let gap = turn
            .demand
            .cpu
            .max(turn.demand.cpu_elsewhere)
            .mul_f64(unevenness / self.budget);
        self.paced_until = if turn.demand.alone { now } else { now + gap };
        Some(turn)
    }

    pub(super) fn done(&mut self, turn: Turn) {
        self.in_flight -= 1;
        self.sockets -= turn.demand.sockets;
        self.is_one_alone = false;
    }

    /// The attempt was disturbed, and was not the last.
    pub(super) fn again(&mut self, turn: Turn, now: Instant) {
        self.done(turn);
        self.reruns.push_back((
            now + BEFORE_RERUN,
            Turn {
                attempt: turn.attempt + 1,
                ..turn
            },
        ));
        self.adapt(now, !turn.demand.alone);
    }

    /// Demands are only forecasts, and a slower machine shows here before it shows as error.
    pub(super) fn note_busy_share(&mut self, now: Instant, share: f64) {
        self.adapt(now, share > TOO_BUSY && self.in_flight > 1);
    }

    pub(super) fn adapt(&mut self, now: Instant, is_strained: bool) {
        self.budget +=
            RECOVERY_A_SECOND * (now - std::mem::replace(&mut self.adapted, now)).as_secs_f64();
        if is_strained
            && self
                .backed_off
                .is_none_or(|last| now - last > BETWEEN_BACKOFFS)
        {
            self.backed_off = Some(now);
            self.budget *= BACKOFF;
        }
        self.budget = self.budget.clamp(LEAST_BUDGET, FULL_BUDGET);
    }

    /// A rerun that is ready goes first, since a long one may decide when the run ends.
    fn next_turn(&self) -> Option<(Instant, Turn)> {
        let rerun = self.reruns.front().filter(|(ready, _)| {
            *ready <= self.paced_until.max(self.adapted) || self.fresh.is_empty()
        });
        if let Some((ready, turn)) = rerun {
            return Some((self.paced_until.max(*ready), *turn));
        }
        let trial = *self.fresh.front()?;
        Some((
            self.paced_until,
            Turn {
                trial,
                attempt: 1,
                demand: self.demands[&trial.cell],
            },
        ))
    }
}

/// How many sockets trials may hold at once, within the limits on files and on ports.
pub(super) fn socket_allowance() -> usize {
    let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(files, _)| files);
    (files.min(20_000) as usize).saturating_sub(100)
}

/// Long trials go first, to end the run sooner. Cells that may be compared are treated alike, and
/// their trials of one number go side by side in a shuffled order, so that drift falls on all.
fn interleave(job: &Job, demands: &mut HashMap<CellId, Demand>) -> VecDeque<Trial> {
    let group_of = |id: CellId| {
        let cell = &job.cells[id.0];
        scramble((
            &cell.experiment,
            &cell.network_label,
            &cell.point,
            cell.work.size_bytes(),
        ))
    };
    let mut groups: HashMap<u64, (bool, u32)> = HashMap::new();
    for (id, demand) in demands.iter() {
        let (alone, length) = groups.entry(group_of(*id)).or_default();
        *alone |= demand.alone;
        *length = (*length).max((job.cells[id.0].expected.as_millis() + 1).ilog(3));
    }
    let mut places = HashMap::new();
    for (id, demand) in demands {
        let group = group_of(*id);
        demand.alone = groups[&group].0;
        places.insert(*id, (demand.alone, Reverse(groups[&group].1), group));
    }
    let mut trials = job.trials.clone();
    trials.sort_by_cached_key(|trial| {
        let (alone, length, group) = places[&trial.cell];
        (
            alone,
            length,
            trial.number,
            group,
            scramble((trial.seed, trial.cell)),
        )
    });
    trials.into()
}

fn scramble(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(test)]
mod tests;
