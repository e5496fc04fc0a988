//! The round-trip estimate and the retransmission timeout: RFC 6298, as Linux varies it.

use super::segment::Seq;
use crate::time::{JIFFIES_PER_SECOND, Jiffies, Nanos};

/// Linux puts this floor under the variance term, not under the whole timeout.
pub(super) const LEAST_MARGIN: Nanos = Nanos::from_millis(200);
pub(super) const LONGEST_TIMEOUT: Jiffies = 120 * JIFFIES_PER_SECOND;

pub(super) struct RoundTrip {
    pub(super) smoothed: Nanos,
    /// With the noise of the moment at which it was seen.
    pub(super) least: Nanos,
    pub(super) timeout: Jiffies,
    /// Four mean deviations.
    spread: u64,
    /// What the timeout adds to the mean. It follows `spread` up at once, and down once a round.
    margin: u64,
    widest_this_round: u64,
    round_end: Seq,
}

impl RoundTrip {
    pub(super) fn new(now: Nanos, first: Nanos) -> Self {
        let first = first.max(Nanos(1000));
        let margin = (2 * first.0).max(LEAST_MARGIN.0);
        let mut estimate = Self {
            smoothed: first,
            least: first + noise(now),
            timeout: 0,
            spread: 2 * first.0,
            margin,
            widest_this_round: margin,
            round_end: 0,
        };
        estimate.reset_timeout();
        estimate
    }

    /// `acked` and `sent` are how far the stream has got, which tells when a round is over.
    pub(super) fn sample(&mut self, sample: Nanos, acked: Seq, sent: Seq) {
        let sample = sample.0.max(1000);
        let error = sample.abs_diff(self.smoothed.0);
        let deviation = self.spread / 4;
        // A sudden fall is no reason to wait longer, so it counts for an eighth.
        self.spread = if sample < self.smoothed.0 && error > deviation {
            self.spread + (error - deviation) / 8
        } else {
            self.spread + error - deviation
        };
        self.smoothed = Nanos((7 * self.smoothed.0 + sample) / 8);
        self.widest_this_round = self.widest_this_round.max(self.spread);
        self.margin = self.margin.max(self.widest_this_round);
        if acked > self.round_end {
            self.margin -= (self.margin - self.widest_this_round) / 4;
            self.widest_this_round = LEAST_MARGIN.0;
            self.round_end = sent;
        }
        self.reset_timeout();
    }

    pub(super) fn note_shortest(&mut self, now: Nanos, sample: Nanos) {
        self.least = self.least.min(sample + noise(now));
    }

    /// A round trip that ends now and is shorter than this would be the shortest yet.
    pub(super) fn record_to_beat(&self, now: Nanos) -> Nanos {
        self.least - noise(now)
    }

    pub(super) fn back_off(&mut self) {
        self.timeout = (2 * self.timeout).min(LONGEST_TIMEOUT);
    }

    fn reset_timeout(&mut self) {
        self.timeout = (self.smoothed + Nanos(self.margin))
            .jiffies_up()
            .min(LONGEST_TIMEOUT);
    }
}

/// A few microseconds that depend only on the millisecond, to break ties as a real clock does.
///
/// RACK distrusts a retransmission whose round trip is the shortest yet, and the sender then waits
/// for a timeout. On a steady path the `n`th round has a one-in-`n` chance of that.
fn noise(now: Nanos) -> Nanos {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let scattered = now.timestamp().wrapping_mul(ODD);
    Nanos((scattered ^ (scattered >> 29)).wrapping_mul(ODD) >> 50)
}
