//! The congestion window, in packets: its growth, its cuts and its decay when unused.

use super::Algorithm;
use super::cubic::{Cubic, SlowStartAck};
use super::segment::Seq;
use crate::time::{Jiffies, Nanos};

pub(super) struct Congestion {
    pub(super) window: u64,
    pub(super) threshold: u64,
    initial: u64,
    /// `None` is Reno.
    cubic: Option<Cubic>,
    /// Packets acknowledged towards the next step of congestion avoidance.
    credit: u64,
    before_cut: BeforeCut,
    reduction: Reduction,
    usage: Usage,
}

#[derive(Default)]
struct BeforeCut {
    window: u64,
    threshold: u64,
}

/// The counts of Proportional Rate Reduction (RFC 6937).
#[derive(Default)]
struct Reduction {
    delivered: u64,
    sent: u64,
}

/// How much of the window was used lately. A window that is not used does not grow (RFC 2861).
#[derive(Default)]
struct Usage {
    was_full: bool,
    most_outstanding: u64,
    round_end: Seq,
    last_full: Jiffies,
    most_since_full: u64,
}

/// The state of the sender just after it has sent what it could.
pub(super) struct Flight {
    pub(super) filled_window: bool,
    pub(super) outstanding: u64,
    pub(super) acked: Seq,
    pub(super) sent: Seq,
    /// After this long without a full window, the window decays. `None` holds it.
    pub(super) decay_after: Option<Jiffies>,
}

impl Congestion {
    pub(super) fn new(now: Nanos, algorithm: Algorithm, initial: u64) -> Self {
        Self {
            window: initial,
            threshold: u64::MAX,
            initial,
            cubic: (algorithm == Algorithm::Cubic).then(Cubic::default),
            credit: 0,
            before_cut: BeforeCut::default(),
            reduction: Reduction::default(),
            usage: Usage {
                last_full: now.jiffies(),
                ..Usage::default()
            },
        }
    }

    pub(super) fn grow(&mut self, now: Nanos, mut acked: u64) {
        if !self.is_limiting() {
            return;
        }
        if self.in_slow_start() {
            let step = acked.min(self.threshold - self.window);
            self.window += step;
            acked -= step;
            if acked == 0 {
                return;
            }
        }
        let per_step = match &mut self.cubic {
            Some(cubic) => cubic.acks_per_step(now.jiffies(), self.window, acked),
            None => self.window,
        };
        // Credit earned at a slower rate buys one step, not several.
        if self.credit >= per_step {
            self.credit = 0;
            self.window += 1;
        }
        self.credit += acked;
        if self.credit >= per_step {
            self.window += self.credit / per_step;
            self.credit %= per_step;
        }
    }

    pub(super) fn sample(&mut self, now: Nanos, delay: Nanos, ack: SlowStartAck) {
        let ack = self.in_slow_start().then_some(ack);
        if let Some(cubic) = &mut self.cubic
            && cubic.sample(now, delay, ack)
        {
            self.threshold = self.window;
        }
    }

    /// Lowers the threshold after a loss. The window follows by [`Self::reduce`] or [`Self::collapse`].
    pub(super) fn cut(&mut self) {
        self.before_cut = BeforeCut {
            window: self.window,
            threshold: self.remembered_threshold(),
        };
        self.threshold = match &mut self.cubic {
            Some(cubic) => cubic.back_off(self.window),
            None => (self.window / 2).max(2),
        };
        self.credit = 0;
        self.reduction = Reduction::default();
    }

    /// One step of Proportional Rate Reduction. `is_safe`: the ACK advanced and showed no new loss.
    pub(super) fn reduce(&mut self, in_flight: u64, delivered: u64, is_safe: bool) {
        if delivered == 0 {
            return;
        }
        let reduction = &mut self.reduction;
        reduction.delivered += delivered;
        let allowed = if in_flight > self.threshold {
            (self.threshold * reduction.delivered)
                .div_ceil(self.before_cut.window)
                .saturating_sub(reduction.sent)
        } else {
            let owed = reduction.delivered.saturating_sub(reduction.sent);
            (owed.max(delivered) + u64::from(is_safe)).min(self.threshold - in_flight)
        };
        self.window = in_flight + allowed.max(u64::from(reduction.sent == 0));
    }

    pub(super) fn note_sent_in_recovery(&mut self, packets: u64) {
        self.reduction.sent += packets;
    }

    pub(super) fn end_reduction(&mut self, now: Nanos) {
        self.window = self.threshold;
        self.usage.last_full = now.jiffies();
    }

    /// After a timeout: room for one packet, and CUBIC starts afresh.
    pub(super) fn collapse(&mut self, now: Nanos, in_flight: u64) {
        self.window = in_flight + 1;
        self.credit = 0;
        self.usage.last_full = now.jiffies();
        if let Some(cubic) = &mut self.cubic {
            *cubic = Cubic::default();
        }
    }

    /// Takes back the last cut.
    pub(super) fn undo(&mut self, now: Nanos) {
        self.window = self.window.max(self.before_cut.window);
        self.threshold = self.threshold.max(self.before_cut.threshold);
        self.usage.last_full = now.jiffies();
    }

    pub(super) fn note_flight(&mut self, now: Nanos, flight: &Flight) {
        let usage = &mut self.usage;
        if flight.acked >= usage.round_end
            || flight.filled_window
            || (!usage.was_full && flight.outstanding > usage.most_outstanding)
        {
            usage.was_full = flight.filled_window;
            usage.most_outstanding = flight.outstanding;
            usage.round_end = flight.sent;
        }
        if !self.is_limiting() {
            self.usage.most_since_full = self.usage.most_since_full.max(flight.outstanding);
            let unused_for = now.jiffies() - self.usage.last_full;
            if flight.decay_after.is_none_or(|limit| unused_for < limit) {
                return;
            }
            let used = self.usage.most_since_full.max(self.initial);
            if used < self.window {
                self.threshold = self.remembered_threshold();
                self.window = (self.window + used) / 2;
            }
        }
        self.usage.most_since_full = 0;
        self.usage.last_full = now.jiffies();
    }

    /// Slow start after idle: the window halves for each timeout that passed in silence.
    pub(super) fn restart(&mut self, now: Nanos, idle: Jiffies, timeout: Jiffies) {
        if idle <= timeout {
            return;
        }
        self.threshold = self.remembered_threshold();
        let halvings = ((idle - 1) / timeout).min(63);
        self.window = (self.window >> halvings).max(self.initial.min(self.window));
        self.usage.most_since_full = 0;
        self.usage.last_full = now.jiffies();
    }

    pub(super) fn skip_idle(&mut self, now: Nanos, idle: Jiffies) {
        if let Some(cubic) = &mut self.cubic {
            cubic.skip_idle(now.jiffies(), idle);
        }
    }

    fn in_slow_start(&self) -> bool {
        self.window < self.threshold
    }

    fn is_limiting(&self) -> bool {
        self.usage.was_full
            || (self.in_slow_start() && self.window < 2 * self.usage.most_outstanding)
    }

    fn remembered_threshold(&self) -> u64 {
        self.threshold.max(self.window / 2 + self.window / 4)
    }
}
