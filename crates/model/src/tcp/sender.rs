//! The sending half of a connection: what may leave, in what bursts, and which timer runs.

use super::congestion::{Congestion, Flight};
use super::recovery::{Phase, Recovery};
use super::round_trip::{LEAST_MARGIN, LONGEST_TIMEOUT, RoundTrip};
use super::scoreboard::{Burst, Scoreboard};
use super::segment::Seq;
use super::{LARGEST_BURST, Settings};
use crate::time::{Jiffies, Nanos};

/// Added to short timers, so that they cannot fire before the ACK that they wait for.
pub(super) const TIMER_SLACK: Nanos = Nanos::from_millis(2);
const MILLISECOND: Nanos = Nanos::from_millis(1);

pub(super) struct Sender {
    /// What is ready to leave. The connection adds the headers.
    pub(super) bursts: Vec<Burst>,
    pub(super) retransmits: u64,
    pub(super) mss: u64,
    pub(super) board: Scoreboard,
    pub(super) round_trip: RoundTrip,
    pub(super) congestion: Congestion,
    pub(super) recovery: Recovery,
    pub(super) written: Seq,
    pub(super) peer_window: u64,
    /// The rate at which Linux would pace. Nothing is paced, but the rate sizes the bursts.
    pub(super) bytes_per_second: u64,
    /// One timer serves all four purposes.
    pub(super) timer: Option<Timer>,
    pub(super) deadline: Nanos,
    last_sent: Nanos,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timer {
    Retransmit,
    TailProbe,
    Reordering,
    WindowProbe { wait: Jiffies },
}

impl Sender {
    pub(super) fn new(now: Nanos, settings: &Settings, rtt: Nanos, peer_window: u64) -> Self {
        let mut sender = Self {
            bursts: Vec::new(),
            retransmits: 0,
            mss: settings.mss(),
            board: Scoreboard::new(settings.mss()),
            round_trip: RoundTrip::new(rtt),
            congestion: Congestion::new(now, settings.algorithm, settings.initial_window),
            recovery: Recovery::default(),
            written: 0,
            peer_window,
            bytes_per_second: 0,
            timer: None,
            deadline: Nanos::NEVER,
            last_sent: now,
        };
        sender.update_rate();
        sender
    }

    pub(super) fn unsent(&self) -> u64 {
        self.written - self.board.sent
    }

    pub(super) fn write(&mut self, now: Nanos, bytes: u64) {
        if self.written == self.board.acked {
            let idle = now.jiffies() - self.last_sent.jiffies();
            self.congestion.restart(now, idle, self.round_trip.timeout);
        }
        self.written += bytes;
        self.send_new(now);
    }

    /// Sends as much new data as both windows allow.
    pub(super) fn send_new(&mut self, now: Nanos) {
        if self.unsent() == 0 {
            return;
        }
        let before = self.board.outstanding();
        let mut filled_window = false;
        loop {
            let room = self.room();
            filled_window |= room == 0;
            if room == 0 || !self.next_segment_fits() {
                break;
            }
            let largest = self.largest_burst();
            if self.should_wait_for_more_room(now, room, largest) {
                filled_window = room * self.mss < self.peer_room().min(self.unsent() + 1);
                break;
            }
            let packets = room.min(largest).min((self.congestion.window / 2).max(1));
            self.send_burst(now, packets);
        }
        let sent = self.board.outstanding() - before;
        if sent > 0 || filled_window {
            self.note_flight(now, sent, filled_window);
        }
        if sent > 0 {
            self.arm_tail_probe(now, self.time_to_timeout(now));
        } else if self.timer.is_none() && self.board.outstanding() == 0 {
            let wait = self.round_trip.timeout;
            self.arm(now, Timer::WindowProbe { wait }, wait);
        }
    }

    /// Sends lost segments again, as far as the congestion window allows.
    pub(super) fn send_repairs(&mut self, now: Nanos) {
        while self.room() > 0 && self.board.counts.lost > self.board.counts.repairing {
            let Some(burst) = self.repair(now, self.room().min(self.largest_burst())) else {
                return;
            };
            if burst.span.start == self.board.acked && self.timer != Some(Timer::Reordering) {
                self.arm(now, Timer::Retransmit, self.round_trip.timeout);
            }
        }
    }

    pub(super) fn repair(&mut self, now: Nanos, most: u64) -> Option<Burst> {
        let burst = self.board.repair(now, most)?;
        let packets = burst.span.len().div_ceil(self.mss);
        self.retransmits += packets;
        self.recovery.note_repair(now, packets);
        if self.recovery.phase == Phase::FastRecovery {
            self.congestion.note_sent_in_recovery(packets);
        }
        self.emit(now, burst);
        Some(burst)
    }

    /// Returns whether the peer must be asked for its window.
    pub(super) fn handle_timer(&mut self, now: Nanos) -> bool {
        self.deadline = Nanos::NEVER;
        match self.timer.take() {
            Some(Timer::Retransmit) => self.time_out(now),
            Some(Timer::TailProbe) => self.probe_tail(now),
            Some(Timer::Reordering) => self.stop_waiting_for_reordering(now),
            Some(Timer::WindowProbe { .. }) if self.peer_room() > 0 => self.send_burst(now, 1),
            Some(Timer::WindowProbe { wait }) => {
                let wait = (2 * wait).min(LONGEST_TIMEOUT);
                self.arm(now, Timer::WindowProbe { wait }, wait);
                return true;
            }
            None => {}
        }
        false
    }

    pub(super) fn arm(&mut self, now: Nanos, timer: Timer, wait: Jiffies) {
        self.timer = Some(timer);
        self.deadline = now.timer(wait);
    }

    pub(super) fn arm_retransmit(&mut self, now: Nanos) {
        if self.board.outstanding() == 0 {
            self.timer = None;
            self.deadline = Nanos::NEVER;
            return;
        }
        // The time spent waiting on a shorter timer counts towards the timeout.
        let wait = match self.timer {
            Some(Timer::TailProbe | Timer::Reordering) => self.time_to_timeout(now).max(1),
            _ => self.round_trip.timeout,
        };
        self.arm(now, Timer::Retransmit, wait);
    }

    /// Arms the tail-loss probe (RFC 8985) unless the sender is recovering, and says if it did.
    pub(super) fn arm_tail_probe(&mut self, now: Nanos, time_to_timeout: Jiffies) -> bool {
        let outstanding = self.board.outstanding();
        if outstanding == 0 || self.recovery.phase != Phase::Open {
            return false;
        }
        // A lone segment's ACK may be a delayed one.
        let slack = if outstanding == 1 {
            LEAST_MARGIN
        } else {
            TIMER_SLACK
        };
        let mut wait = (self.round_trip.smoothed + self.round_trip.smoothed + slack).jiffies_up();
        if time_to_timeout > 0 {
            wait = wait.min(time_to_timeout);
        }
        self.arm(now, Timer::TailProbe, wait);
        true
    }

    pub(super) fn update_rate(&mut self) {
        let Congestion {
            window, threshold, ..
        } = self.congestion;
        let gain = if window < threshold / 2 { 2.0 } else { 1.2 };
        let bytes = (window.max(self.board.outstanding()) * self.mss) as f64;
        self.bytes_per_second = (gain * 1e9 * bytes / self.round_trip.smoothed.0 as f64) as u64;
    }

    pub(super) fn peer_room(&self) -> u64 {
        (self.board.acked + self.peer_window).saturating_sub(self.board.sent)
    }

    fn probe_tail(&mut self, now: Nanos) {
        if !self.recovery.is_probing() {
            let is_repeat = !self.next_segment_fits();
            if !is_repeat {
                self.send_burst(now, 1);
                self.note_flight(now, 1, self.room() == 0);
            } else if let Some(burst) = self.board.resend_tail(now) {
                self.retransmits += 1;
                self.emit(now, burst);
            }
            self.recovery.note_probe(self.board.sent, is_repeat);
            self.timer = None;
        } else {
            self.timer = Some(Timer::TailProbe);
        }
        self.arm_retransmit(now);
    }

    fn room(&self) -> u64 {
        self.congestion
            .window
            .saturating_sub(self.board.in_flight())
    }

    fn next_segment_fits(&self) -> bool {
        self.unsent() > 0 && self.unsent().min(self.mss) <= self.peer_room()
    }

    /// Linux builds bursts of about a millisecond's worth, more on a short path, even for a device
    /// that cannot segment them. They decide where PSH is set, and so when the peer acknowledges.
    fn largest_burst(&self) -> u64 {
        let nearness = (self.round_trip.least.0 / 512_000).min(63);
        let bytes = self.bytes_per_second / 1024 + (LARGEST_BURST >> nearness);
        if bytes < 3 * self.mss {
            return 2;
        }
        (bytes.min(LARGEST_BURST) / self.mss).max(2)
    }

    /// Whether to hold back a small burst because an ACK, due at once, will allow a larger one.
    fn should_wait_for_more_room(&self, now: Nanos, room: u64, largest: u64) -> bool {
        let allowed = self.peer_room().min(room * self.mss);
        let whole_window = self.peer_window.min(self.congestion.window * self.mss);
        let rtt = self.round_trip.smoothed;
        let soon = now + MILLISECOND.min(Nanos(rtt.0 / 2));
        allowed < (largest * self.mss).min(whole_window / 3)
            && self.unsent() > self.mss
            && !self.recovery.is_repairing()
            && now - self.last_sent <= MILLISECOND
            && (self.board.head_sent_at()).is_some_and(|sent| sent + rtt <= soon)
    }

    fn send_burst(&mut self, now: Nanos, packets: u64) {
        let mut bytes = self.unsent().min(packets * self.mss);
        if bytes > self.peer_room() {
            bytes = self.peer_room();
            if bytes > self.mss {
                bytes -= bytes % self.mss;
            }
        }
        let was_empty = self.board.outstanding() == 0;
        if self.board.in_flight() == 0 {
            let idle = now.jiffies() - self.last_sent.jiffies();
            self.congestion.skip_idle(now, idle);
        }
        let burst = self.board.send(now, bytes, bytes == self.unsent());
        self.emit(now, burst);
        if was_empty || self.timer == Some(Timer::TailProbe) {
            self.arm_retransmit(now);
        }
    }

    fn emit(&mut self, now: Nanos, burst: Burst) {
        self.last_sent = now;
        self.bursts.push(burst);
    }

    fn note_flight(&mut self, now: Nanos, sent: u64, filled_window: bool) {
        let may_decay = self.recovery.phase == Phase::Open && self.unsent() == 0;
        let flight = Flight {
            filled_window,
            outstanding: self.board.outstanding(),
            acked: self.board.acked,
            sent: self.board.sent,
            decay_after: may_decay.then_some(self.round_trip.timeout),
        };
        self.congestion.note_flight(now, &flight);
        if self.recovery.phase == Phase::FastRecovery {
            self.congestion.note_sent_in_recovery(sent);
        }
    }

    /// What is left of the timeout, counted from when the oldest segment left.
    fn time_to_timeout(&self, now: Nanos) -> Jiffies {
        let sent = self.board.head_sent_at().unwrap_or(now);
        (sent + Nanos::from_jiffies(self.round_trip.timeout) - now).jiffies_up()
    }
}
