//! One side of a TCP connection, between the protocol and the task that uses it.

use std::task::Waker;

use super::end::{Cause, End};
use super::pipe::{Content, Pipe};
use crate::tcp::{Endpoint, Segment, Settings};
use crate::time::Nanos;

pub(super) struct TcpSocket {
    pub(super) tcp: Endpoint,
    pub(super) reader: Option<Waker>,
    pub(super) writer: Option<(Waker, Cause)>,
    /// Filler that the reader waits for, and filler already read on its behalf.
    pub(super) to_skip: u64,
    pub(super) skipped: u64,
}

impl TcpSocket {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            tcp: Endpoint::new(settings),
            reader: None,
            writer: None,
            to_skip: 0,
            skipped: 0,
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

    /// To be called after a segment or a timer.
    pub(super) fn wake_tasks(&mut self, end: &mut End, incoming: &Pipe, outgoing: &Pipe) {
        let has_failed = self.tcp.has_failed();
        let has_skipped_all = self.skipped > 0 && self.to_skip == 0;
        if self.tcp.received() > incoming.read || has_skipped_all || has_failed {
            end.wake(self.reader.take(), Cause::Work);
        }
        if self.writer.is_some()
            && (has_failed || self.tcp.makes_room(outgoing.written))
            && let Some((writer, cause)) = self.writer.take()
        {
            end.wake(Some(writer), cause);
        }
    }
}
