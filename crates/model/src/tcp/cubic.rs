//! CUBIC (RFC 9438) in whole packets and ticks, and HyStart, which ends its slow start.

use super::segment::Seq;
use crate::time::{JIFFIES_PER_SECOND, Jiffies, Nanos};

/// The RFC's β of 0.7 and C of 0.4, as Linux rounds them.
const BETA_1024THS: u64 = 717;
const C: f64 = 410.0 / 1024.0;
/// An unchanged window keeps its rate of growth for this long.
const RATE_LIFETIME: Jiffies = JIFFIES_PER_SECOND / 32;

#[derive(Default)]
pub(super) struct Cubic {
    /// The window at which the last loss happened.
    peak: u64,
    epoch: Option<Epoch>,
    acks_per_step: u64,
    /// The window for which, and the tick at which, `acks_per_step` was worked out.
    worked_out: (u64, Jiffies),
    least_delay: Option<Nanos>,
    hystart: HyStart,
}

/// The time since growth resumed after a loss.
struct Epoch {
    start: Jiffies,
    plateau: u64,
    seconds_to_plateau: f64,
    /// The window that Reno would have by now, and the packets acknowledged towards its next step.
    reno_window: u64,
    reno_credit: u64,
}

/// What HyStart needs to know of an acknowledgement that came during slow start.
pub(super) struct SlowStartAck {
    pub(super) window: u64,
    pub(super) acked: Seq,
    pub(super) sent: Seq,
    pub(super) window_bytes: u64,
}

impl Cubic {
    /// Notes a loss at `window`, and returns the slow-start threshold.
    pub(super) fn back_off(&mut self, window: u64) -> u64 {
        self.epoch = None;
        self.peak = if window < self.peak {
            window * (1024 + BETA_1024THS) / 2048
        } else {
            window
        };
        (window * BETA_1024THS / 1024).max(2)
    }

    /// How many packets must be acknowledged for the window to grow by one.
    pub(super) fn acks_per_step(&mut self, now: Jiffies, window: u64, acked: u64) -> u64 {
        if let Some(epoch) = &mut self.epoch {
            epoch.reno_credit += acked;
        }
        let (last_window, last_time) = self.worked_out;
        if last_window == window && now - last_time <= RATE_LIFETIME {
            return self.acks_per_step;
        }
        let is_stale = self.epoch.is_none() || now != last_time;
        let epoch = self.epoch.get_or_insert_with(|| Epoch {
            start: now,
            plateau: self.peak.max(window),
            seconds_to_plateau: (self.peak.saturating_sub(window) as f64 / C).cbrt(),
            reno_window: window,
            reno_credit: acked,
        });
        if is_stale {
            self.worked_out = (window, now);
            let target = epoch.target(now + self.least_delay.map_or(0, Nanos::jiffies_up));
            self.acks_per_step = match target.saturating_sub(window) {
                0 => 100 * window,
                room => window / room,
            };
            if self.peak == 0 {
                // With no loss to go by, grow by at least 5% a round trip.
                self.acks_per_step = self.acks_per_step.min(20);
            }
        }
        let reno_step = window * 15 / 8;
        while epoch.reno_credit > reno_step {
            epoch.reno_credit -= reno_step;
            epoch.reno_window += 1;
        }
        if epoch.reno_window > window {
            self.acks_per_step = self
                .acks_per_step
                .min(window / (epoch.reno_window - window));
        }
        self.acks_per_step = self.acks_per_step.max(2);
        self.acks_per_step
    }

    /// Time spent with nothing to send does not move the window along the curve.
    pub(super) fn skip_idle(&mut self, now: Jiffies, idle: Jiffies) {
        if let Some(epoch) = &mut self.epoch {
            epoch.start = (epoch.start + idle).min(now);
        }
    }

    /// Takes a round-trip sample, and says whether slow start should end.
    pub(super) fn sample(&mut self, now: Nanos, delay: Nanos, ack: Option<SlowStartAck>) -> bool {
        let just_recovered = |epoch: &Epoch| now.jiffies() - epoch.start < JIFFIES_PER_SECOND;
        if self.epoch.as_ref().is_some_and(just_recovered) {
            return false;
        }
        let least = self.least_delay.map_or(delay, |least| least.min(delay));
        self.least_delay = Some(least);
        ack.is_some_and(|ack| self.hystart.path_is_full(now, delay, least, &ack))
    }
}

impl Epoch {
    fn target(&self, at: Jiffies) -> u64 {
        let seconds = (at - self.start) as f64 / JIFFIES_PER_SECOND as f64;
        let offset = C * (seconds - self.seconds_to_plateau).powi(3);
        self.plateau.saturating_add_signed(offset as i64)
    }
}

/// Ha and Rhee's two signs that the path is full: a long train of acknowledgements, or more delay.
#[derive(Default)]
struct HyStart {
    done: bool,
    round_end: Seq,
    round_start: Nanos,
    train_end: Nanos,
    samples: u32,
    least_this_round: Nanos,
}

impl HyStart {
    const LEAST_WINDOW: u64 = 16;
    const TRAIN_GAP: Nanos = Nanos::from_millis(2);
    const SAMPLES: u32 = 8;

    fn path_is_full(&mut self, now: Nanos, delay: Nanos, least: Nanos, ack: &SlowStartAck) -> bool {
        if self.done {
            return false;
        }
        if ack.acked > self.round_end {
            *self = Self {
                done: false,
                round_end: ack.sent,
                round_start: now,
                train_end: now,
                samples: 0,
                least_this_round: Nanos::NEVER,
            };
        }
        if ack.window < Self::LEAST_WINDOW {
            return false;
        }
        if now - self.train_end <= Self::TRAIN_GAP {
            self.train_end = now;
            // An ACK may wait for 256 KiB to leave at twice the present rate, or a millisecond.
            let allowance = least.0 * 262_144 / (2 * ack.window_bytes);
            self.done = (now - self.round_start).0 > (least.0 + allowance.min(1_000_000)) / 2;
        }
        self.least_this_round = self.least_this_round.min(delay);
        self.samples += 1;
        let rise = Nanos(least.0 / 8).clamp(Nanos::from_millis(4), Nanos::from_millis(16));
        self.done |= self.samples > Self::SAMPLES && self.least_this_round > least + rise;
        self.done
    }
}
