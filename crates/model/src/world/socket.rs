//! One side of a TCP connection, between the protocol and the task that uses it.

use std::task::Waker;

use super::end::{Cause, End};
use super::pipe::{Content, Pipe};
use crate::tcp::{Endpoint, Segment, Settings};
use crate::time::Nanos;

/// The lab's `TCP_NOTSENT_LOWAT`. A writer that reaches it sleeps until half has left.
const MOST_UNSENT: u64 = 256 * 1024;

pub(super) struct TcpSocket {
    pub(super) tcp: Endpoint,
    pub(super) reader: Option<Waker>,
    pub(super) writer: Option<(Waker, Cause)>,
    /// Filler that the reader waits for, and filler already read on its behalf.
    pub(super) to_skip: u64,
    pub(super) skipped: u64,
    mss: u64,
}

impl TcpSocket {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            tcp: Endpoint::new(settings),
            reader: None,
            writer: None,
            to_skip: 0,
            skipped: 0,
            mss: settings.mss(),
        }
    }

    /// How much a write may add. Like the kernel, it stops at a whole number of segments.
    pub(super) fn room(&self, outgoing: &Pipe) -> u64 {
        match outgoing.written - self.tcp.sent() {
            MOST_UNSENT.. => 0,
            unsent => MOST_UNSENT.next_multiple_of(self.mss) - unsent,
        }
    }

    /// Reads filler as it arrives, as the task would, without the cost of waking it for each packet.
    pub(super) fn skip_arrivals(
        &mut self,
        now: Nanos,
        incoming: &mut Pipe,
        out: &mut Vec<Segment>,
    ) {
        if self.to_skip > 0
            && let Some((Content::Filler, arrived)) = incoming.peek(self.tcp.received())
        {
            let length = arrived.min(self.to_skip);
            incoming.pass(length);
            self.to_skip -= length;
            self.skipped += length;
            self.tcp.handle_read(now, length, out);
        }
    }

    pub(super) fn wake_tasks(&mut self, end: &mut End, incoming: &Pipe, outgoing: &Pipe) {
        let has_failed = self.tcp.has_failed();
        let has_skipped_all = self.skipped > 0 && self.to_skip == 0;
        if self.tcp.received() > incoming.read || has_skipped_all || has_failed {
            end.wake(self.reader.take(), Cause::Work);
        }
        let is_writable =
            self.tcp.is_open() && outgoing.written - self.tcp.sent() < MOST_UNSENT / 2;
        if (is_writable || has_failed)
            && let Some((writer, cause)) = self.writer.take()
        {
            end.wake(Some(writer), cause);
        }
    }
}
