//! The three-way handshake, and the timers that repeat its SYN and SYN-ACK.

use super::buffer::Buffer;
use super::segment::{Kind, Segment};
use crate::time::{JIFFIES_PER_SECOND, Nanos, Timestamp};

/// `tcp_syn_retries` and `tcp_synack_retries`.
const MOST_SYN_TIMEOUTS: u32 = 6;
const MOST_SYN_ACK_TIMEOUTS: u32 = 5;

/// An end that has sent its SYN or SYN-ACK and waits for the answer.
pub(super) struct Opening {
    pub(super) deadline: Nanos,
    pub(super) repeats: u64,
    /// A SYN-ACK keeps echoing the first SYN that arrived, so a client whose SYN-ACK was lost
    /// takes the whole wait for a round trip.
    hello: Segment,
    started: Nanos,
    timeouts: u32,
}

impl Opening {
    /// `syn` is the client's, if this end is the server.
    pub(super) fn new(now: Nanos, mss: u64, syn: Option<&Segment>, out: &mut Vec<Segment>) -> Self {
        let mut opening = Self {
            deadline: Nanos::NEVER,
            repeats: 0,
            hello: Segment {
                kind: syn.map_or(Kind::Syn, |_| Kind::SynAck),
                window: Buffer::first_window(mss),
                echo: syn.map_or(0, |syn| syn.sent),
                ..Segment::default()
            },
            started: now,
            timeouts: 0,
        };
        opening.send(now, out);
        opening
    }

    pub(super) fn repeat(&mut self, now: Nanos, out: &mut Vec<Segment>) {
        self.repeats += 1;
        self.send(now, out);
    }

    /// Returns false when it is time to give up.
    pub(super) fn handle_timer(&mut self, now: Nanos, out: &mut Vec<Segment>) -> bool {
        let most = match self.hello.kind {
            Kind::Syn => MOST_SYN_TIMEOUTS,
            _ => MOST_SYN_ACK_TIMEOUTS,
        };
        if self.timeouts == most {
            return false;
        }
        self.timeouts += 1;
        self.repeat(now, out);
        true
    }

    /// The first round-trip sample, from an answer that echoes `echo`.
    pub(super) fn round_trip(&self, now: Nanos, echo: Timestamp) -> Nanos {
        match self.repeats {
            0 => now - self.started,
            _ => Nanos::from_millis((now.timestamp() - echo).max(1)),
        }
    }

    /// After two real losses the first window is one packet. Linux forgives one.
    pub(super) fn found_congestion(&self, echo: Timestamp) -> bool {
        self.repeats > 1 && self.timeouts > 0 && echo != self.started.timestamp()
    }

    fn send(&mut self, now: Nanos, out: &mut Vec<Segment>) {
        self.hello.sent = now.timestamp();
        out.push(self.hello);
        self.deadline = now.timer(JIFFIES_PER_SECOND << self.timeouts);
    }
}
