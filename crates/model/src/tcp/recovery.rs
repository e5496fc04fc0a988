//! What the sender makes of an ACK or a timeout: fast recovery, F-RTO (RFC 5682), and undoing a
//! cut that timestamps (RFC 3522) or duplicate SACKs (RFC 3708) show to have been needless.
//!
//! A link never reorders, so Linux's ways of learning to tolerate reordering are left out.

use super::cubic::SlowStartAck;
use super::scoreboard::News;
use super::segment::{Segment, Seq, Span};
use super::sender::{Sender, TIMER_SLACK, Timer};
use crate::time::{Nanos, Timestamp};

/// With this many segments beyond a hole, RACK waits no longer.
const DUPLICATE_THRESHOLD: u64 = 3;

#[derive(Default)]
pub(super) struct Recovery {
    pub(super) phase: Phase,
    /// Timeouts since the stream last advanced.
    pub(super) timeouts: u32,
    /// The episode ends when this is acknowledged.
    until: Seq,
    undo: Option<Undo>,
    first_repair: Option<Timestamp>,
    /// F-RTO has yet to decide whether the timeout was needless.
    doubts_timeout: bool,
    probe: Option<Probe>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Open,
    /// There is a hole, not yet deemed a loss.
    Disorder,
    FastRecovery,
    TimedOut,
}

/// A cut that can still be taken back.
struct Undo {
    from: Seq,
    /// Retransmissions not yet reported as duplicates; `None` before the first.
    unproven: Option<u64>,
}

#[derive(Clone, Copy)]
struct Probe {
    end: Seq,
    is_repeat: bool,
}

/// One ACK, and what it has shown so far.
struct Ack {
    now: Nanos,
    news: News,
    echo: Timestamp,
    duplicate: Option<Span>,
    /// It has no data, and moves neither the stream nor the window.
    is_bare_repeat: bool,
    restarts_timer: bool,
    found_loss: bool,
}

enum Next {
    Nothing,
    Repair,
    /// F-RTO's test: new data, whose ACK tells whether the old was lost.
    TryNewData,
}

impl Recovery {
    pub(super) fn is_repairing(&self) -> bool {
        matches!(self.phase, Phase::FastRecovery | Phase::TimedOut)
    }

    pub(super) fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    pub(super) fn note_probe(&mut self, end: Seq, is_repeat: bool) {
        self.probe = Some(Probe { end, is_repeat });
    }

    pub(super) fn note_repair(&mut self, now: Nanos) {
        self.first_repair.get_or_insert(now.timestamp());
        if let Some(undo) = &mut self.undo {
            *undo.unproven.get_or_insert(0) += 1;
        }
    }

    fn all_repairs_were_duplicates(&self) -> bool {
        (self.undo.as_ref()).is_some_and(|undo| undo.unproven == Some(0))
    }

    fn cut_was_needless(&self, echo: Timestamp) -> bool {
        self.all_repairs_were_duplicates()
            || (self.undo.is_some() && self.first_repair.is_some_and(|repair| echo < repair))
    }
}

impl Sender {
    pub(super) fn handle_ack(&mut self, now: Nanos, segment: &Segment) {
        let had_outstanding = self.board.outstanding() > 0;
        let mut ack = self.read_ack(now, segment);
        if had_outstanding {
            self.measure(&ack);
        }
        self.judge_probe(&ack);
        let is_plain = ack.news.advanced && !ack.news.sacked && ack.duplicate.is_none();
        let next = match is_plain && self.recovery.phase == Phase::Open {
            true => Next::Nothing,
            false => self.change_phase(&mut ack),
        };
        if !had_outstanding {
            return;
        }
        if ack.restarts_timer && !self.arm_tail_probe(now, self.round_trip.timeout) {
            self.arm_retransmit(now);
        }
        if self.recovery.phase == Phase::FastRecovery {
            let is_safe = ack.news.advanced && !ack.found_loss;
            (self.congestion).reduce(self.board.in_flight(), ack.news.delivered, is_safe);
        } else if ack.news.advanced {
            self.congestion.grow(now, ack.news.delivered);
        }
        match next {
            Next::Nothing => {}
            Next::Repair => self.send_repairs(now),
            Next::TryNewData => {
                self.send_new(now);
                if self.board.sent == self.recovery.until {
                    self.recovery.doubts_timeout = false;
                    self.send_repairs(now);
                }
            }
        }
    }

    pub(super) fn time_out(&mut self, now: Nanos) {
        if self.board.outstanding() == 0 {
            return;
        }
        let was_repairing = self.recovery.is_repairing();
        self.board.mark_overdue(now);
        // One episode of loss cuts the threshold once.
        if !was_repairing
            || self.board.acked >= self.recovery.until
            || (self.recovery.phase == Phase::TimedOut && self.recovery.timeouts == 0)
        {
            self.cut();
        }
        self.congestion.collapse(now, self.board.in_flight());
        let recovery = &mut self.recovery;
        recovery.phase = Phase::TimedOut;
        recovery.until = self.board.sent;
        recovery.probe = None;
        recovery.doubts_timeout = !was_repairing || recovery.timeouts > 0;
        recovery.timeouts += 1;
        self.repair(now);
        self.round_trip.back_off();
        self.arm(now, Timer::Retransmit, self.round_trip.timeout);
    }

    pub(super) fn stop_waiting_for_reordering(&mut self, now: Nanos) {
        let in_flight = self.board.in_flight();
        self.board.detect_losses(now, self.patience());
        self.timer = Some(Timer::Reordering);
        if self.board.in_flight() != in_flight {
            if self.recovery.phase != Phase::FastRecovery {
                self.start_fast_recovery();
                self.congestion.reduce(self.board.in_flight(), 1, false);
            }
            self.send_repairs(now);
        }
        self.arm_retransmit(now);
    }

    fn read_ack(&mut self, now: Nanos, segment: &Segment) -> Ack {
        let mut news = self
            .board
            .acknowledge(now, segment, self.round_trip.record_to_beat(now));
        let duplicate = segment.sacks.duplicate();
        if let Some(duplicate) = duplicate {
            let packets = duplicate.len().div_ceil(self.mss);
            news.delivered += packets;
            if let Some(Undo {
                from,
                unproven: Some(unproven),
            }) = &mut self.recovery.undo
                && duplicate.end > *from
            {
                *unproven = unproven.saturating_sub(packets);
            }
        }
        if news.advanced {
            self.recovery.timeouts = 0;
        }
        self.widest_peer_window = self.widest_peer_window.max(segment.window);
        let window = std::mem::replace(&mut self.peer_window, segment.window);
        Ack {
            now,
            echo: segment.echo,
            duplicate,
            is_bare_repeat: !news.advanced && segment.data.is_empty() && segment.window <= window,
            // While older packets are still arriving, the head's retransmission is not late.
            restarts_timer: news.advanced || news.predates_head,
            found_loss: false,
            news,
        }
    }

    /// The oldest segment that an ACK covers times the timeout, and the newest the path.
    fn measure(&mut self, ack: &Ack) {
        let (now, news) = (ack.now, &ack.news);
        let (longest, shortest) = match (news.timed_by_ack, news.timed_by_sack) {
            (Some((oldest, _)), Some((_, newest)))
            | (Some((oldest, newest)), None)
            | (None, Some((oldest, newest))) => (now - oldest, now - newest),
            (None, None) if news.advanced => {
                let echoed = Nanos::from_millis((now.timestamp() - ack.echo).max(1));
                (echoed, echoed)
            }
            (None, None) => return,
        };
        self.round_trip.note_shortest(now, shortest);
        (self.round_trip).sample(longest, self.board.acked, self.board.sent);
        let slow_start = SlowStartAck {
            window: self.congestion.window,
            acked: self.board.acked,
            sent: self.board.sent,
            window_bytes: self.congestion.window * self.mss,
        };
        self.congestion.sample(now, shortest, slow_start);
    }

    /// A repeated tail that the peer does not report as a duplicate has repaired a real loss.
    fn judge_probe(&mut self, ack: &Ack) {
        let Some(probe) = self.recovery.probe.filter(|p| self.board.acked >= p.end) else {
            return;
        };
        if !probe.is_repeat || ack.duplicate.is_some_and(|span| span.end == probe.end) {
            self.recovery.probe = None;
        } else if self.board.acked > probe.end {
            self.recovery.probe = None;
            self.congestion.cut();
            self.congestion.end_reduction(ack.now);
            self.reopen();
        } else if ack.is_bare_repeat && !ack.news.sacked {
            self.recovery.probe = None;
        }
    }

    fn change_phase(&mut self, ack: &mut Ack) -> Next {
        let mut next = Next::Nothing;
        match self.recovery.phase {
            Phase::Open => self.recovery.first_repair = None,
            Phase::FastRecovery if self.board.acked >= self.recovery.until => {
                match self.recovery.cut_was_needless(ack.echo) {
                    true => self.undo(ack.now),
                    false => self.congestion.end_reduction(ack.now),
                }
                self.recovery.phase = Phase::Open;
            }
            Phase::TimedOut => next = self.continue_after_timeout(ack),
            Phase::Disorder | Phase::FastRecovery => {}
        }
        if self.recovery.phase != Phase::TimedOut && self.recovery.all_repairs_were_duplicates() {
            self.undo(ack.now);
            self.reopen();
        }
        let repairing = self.board.counts.repairing;
        self.detect_losses(ack);
        match self.recovery.phase {
            Phase::FastRecovery => return Next::Repair,
            Phase::TimedOut if self.board.counts.repairing == repairing => return next,
            _ => {}
        }
        if self.board.counts.lost == 0 {
            self.reopen();
            return next;
        }
        self.start_fast_recovery();
        Next::Repair
    }

    fn continue_after_timeout(&mut self, ack: &Ack) -> Next {
        let (news, recovery) = (&ack.news, &mut self.recovery);
        let original_arrived = news.first_original.is_some_and(|end| end <= recovery.until);
        if (news.advanced && recovery.cut_was_needless(ack.echo))
            || (recovery.doubts_timeout && original_arrived)
        {
            recovery.phase = Phase::Open;
            recovery.timeouts = 0;
            self.board.forget_losses();
            self.undo(ack.now);
            return Next::Nothing;
        }
        let is_over = self.board.acked >= recovery.until;
        if recovery.doubts_timeout {
            if self.board.sent > recovery.until {
                recovery.doubts_timeout = !news.sacked && !ack.is_bare_repeat;
            } else if news.advanced && !is_over {
                if self.unsent() > 0 && self.peer_room() > 0 {
                    return Next::TryNewData;
                }
                self.recovery.doubts_timeout = false;
            }
        }
        if is_over {
            self.recovery.phase = Phase::Open;
            return Next::Nothing;
        }
        Next::Repair
    }

    fn detect_losses(&mut self, ack: &mut Ack) {
        if self.board.outstanding() == 0 || !self.board.take_rack_news() {
            return;
        }
        let in_flight = self.board.in_flight();
        if let Some(wait) = self.board.detect_losses(ack.now, self.patience()) {
            self.arm(
                ack.now,
                Timer::Reordering,
                (wait + TIMER_SLACK).jiffies_up(),
            );
            ack.restarts_timer = false;
        }
        ack.found_loss = self.board.in_flight() < in_flight;
    }

    /// RACK's reordering window.
    fn patience(&self) -> Nanos {
        if self.recovery.is_repairing() || self.board.counts.sacked >= DUPLICATE_THRESHOLD {
            return Nanos::ZERO;
        }
        Nanos(self.round_trip.least.0 / 4).min(self.round_trip.smoothed)
    }

    fn start_fast_recovery(&mut self) {
        self.cut();
        self.recovery.phase = Phase::FastRecovery;
        self.recovery.until = self.board.sent;
        self.recovery.probe = None;
    }

    fn cut(&mut self) {
        if !self.board.has_resent_any() {
            self.recovery.first_repair = None;
        }
        let probe = self.recovery.probe.is_some_and(|probe| probe.is_repeat);
        let unproven = self.board.counts.repairing + u64::from(probe);
        self.recovery.undo = Some(Undo {
            from: self.board.acked,
            unproven: (unproven > 0).then_some(unproven),
        });
        self.congestion.cut();
    }

    fn undo(&mut self, now: Nanos) {
        self.congestion.undo(now);
        self.recovery.undo = None;
    }

    fn reopen(&mut self) {
        let has_resent = self.board.has_resent_any();
        if !has_resent {
            self.recovery.first_repair = None;
        }
        let has_holes = self.board.counts.sacked + self.board.counts.lost > 0;
        self.recovery.phase = match has_holes || has_resent {
            true => Phase::Disorder,
            false => Phase::Open,
        };
    }
}
