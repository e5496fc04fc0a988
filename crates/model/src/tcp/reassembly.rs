//! The bytes that have arrived, and the SACK blocks that describe those beyond a hole.

use std::collections::VecDeque;

use super::segment::{Sacks, Seq, Span};

const REMEMBERED_BLOCKS: usize = 4;

#[derive(Default)]
pub(super) struct Reassembly {
    /// Everything before this has arrived.
    pub(super) next: Seq,
    pub(super) held_bytes: u64,
    /// Disjoint, and in order.
    held: VecDeque<Span>,
    /// The blocks to report, most recently changed first.
    recent: Vec<Span>,
    duplicate: Option<Span>,
}

impl Reassembly {
    pub(super) fn has_holes(&self) -> bool {
        !self.held.is_empty()
    }

    /// How far beyond `next` the last held byte lies.
    pub(super) fn reach(&self) -> u64 {
        self.held.back().map_or(0, |last| last.end - self.next)
    }

    /// Takes bytes that start at or before `next`.
    pub(super) fn advance(&mut self, data: Span) {
        if data.start < self.next {
            self.duplicate = Some(Span::new(data.start, data.end.min(self.next)));
        }
        self.next = self.next.max(data.end);
        while let Some(block) = self.held.pop_front_if(|block| block.start <= self.next) {
            self.held_bytes -= block.len();
            self.next = self.next.max(block.end);
            self.recent.retain(|recent| recent.start > self.next);
        }
    }

    /// Takes bytes that start beyond `next`.
    pub(super) fn hold(&mut self, data: Span) {
        let index = self.held.partition_point(|block| block.end < data.start);
        let mut joined = data;
        while let Some(&block) = self.held.get(index)
            && block.touches(joined)
        {
            if block.covers(data) {
                self.duplicate = Some(data);
            }
            joined = joined.join(block);
            self.held_bytes -= block.len();
            self.held.remove(index);
        }
        self.held_bytes += joined.len();
        self.held.insert(index, joined);
        self.recent.retain(|block| !block.touches(joined));
        self.recent.truncate(REMEMBERED_BLOCKS - 1);
        self.recent.insert(0, joined);
    }

    /// Whether holding `data` could push a block out of the SACK option before it is reported.
    pub(super) fn would_displace(&self, data: Span) -> bool {
        self.recent.len() >= 2 && !self.recent[..2].iter().any(|block| block.touches(data))
    }

    /// The option for the next ACK. A duplicate is reported once.
    pub(super) fn take_sacks(&mut self) -> Sacks {
        Sacks::new(self.duplicate.take(), &self.recent)
    }
}
