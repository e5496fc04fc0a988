//! Counts TCP's retransmissions from its packets, which works whatever program owns the socket.

use std::collections::HashMap;

use etherparse::{IpNumber, Ipv4HeaderSlice, TcpHeaderSlice};
use pqlab_link::Direction;

use crate::net::address::Slot;

#[derive(Default)]
pub(super) struct Resends {
    /// The sequence number after the last that each flow has sent.
    next_new: HashMap<(Slot, Direction, u16, u16), u32>,
    count: u64,
}

impl Resends {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn note(&mut self, slot: Slot, direction: Direction, packet: &[u8]) {
        let Some((header, length)) = segment(packet).filter(|(_, length)| *length > 0) else {
            return;
        };
        let start = header.sequence_number();
        let flow = (
            slot,
            direction,
            header.source_port(),
            header.destination_port(),
        );
        let next_new = self.next_new.entry(flow).or_insert(start);
        // Sequence numbers wrap, so only differences compare.
        let is_before = |number: u32, other: u32| (number.wrapping_sub(other) as i32) < 0;
        self.count += u64::from(is_before(start, *next_new));
        if is_before(*next_new, start.wrapping_add(length)) {
            *next_new = start.wrapping_add(length);
        }
    }
}

/// The TCP header, and how many sequence numbers the segment takes.
fn segment(packet: &[u8]) -> Option<(TcpHeaderSlice<'_>, u32)> {
    let ip = Ipv4HeaderSlice::from_slice(packet)
        .ok()
        .filter(|ip| ip.protocol() == IpNumber::TCP)?;
    let segment = &packet[ip.slice().len()..];
    let header = TcpHeaderSlice::from_slice(segment).ok()?;
    let length = (segment.len() - header.slice().len()) as u32
        + u32::from(header.syn())
        + u32::from(header.fin());
    Some((header, length))
}
