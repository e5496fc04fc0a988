//! Frees a server that answered early from a stall in quinn.
//!
//! If the client could not read the early answer, that answer fills the window for good: quinn stops
//! its probe timer as the handshake ends, and only sending starts it again. So one packet is let past.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

use crate::Host;

/// Does nothing unless HANDSHAKE_DONE is still unsent a round trip after the handshake.
pub(crate) async fn watch(
    host: Arc<dyn Host>,
    connection: quinn::Connection,
    handshake: quinn::ZeroRttAccepted,
) {
    handshake.await;
    host.sleep_until(host.now() + connection.rtt()).await;
    if connection.stats().frame_tx.handshake_done == 0
        && let Ok(gated) = connection.congestion_state().into_any().downcast::<Gated>()
    {
        gated.is_open.store(true, Ordering::Relaxed);
        // This changes nothing, but wakes the connection.
        connection.set_receive_window(quinn::VarInt::MAX);
    }
}

pub(super) struct GatedFactory(pub(super) Arc<dyn ControllerFactory + Send + Sync>);

impl ControllerFactory for GatedFactory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Gated {
            inner: self.0.clone().build(now, mtu),
            is_open: Arc::default(),
        })
    }
}

/// The controller within, except that it has no limit from when it is opened until the next packet.
struct Gated {
    inner: Box<dyn Controller>,
    is_open: Arc<AtomicBool>,
}

impl Controller for Gated {
    fn window(&self) -> u64 {
        if self.is_open.load(Ordering::Relaxed) {
            u64::from(u32::MAX)
        } else {
            self.inner.window()
        }
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet_number: u64) {
        self.is_open.store(false, Ordering::Relaxed);
        self.inner.on_sent(now, bytes, last_packet_number);
    }

    fn on_ack(
        &mut self,
        now: Instant,
        sent: Instant,
        bytes: u64,
        app_limited: bool,
        rtt: &RttEstimator,
    ) {
        self.inner.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(
        &mut self,
        now: Instant,
        in_flight: u64,
        app_limited: bool,
        largest: Option<u64>,
    ) {
        self.inner.on_end_acks(now, in_flight, app_limited, largest);
    }

    fn on_congestion_event(
        &mut self,
        now: Instant,
        sent: Instant,
        is_persistent: bool,
        lost_bytes: u64,
    ) {
        self.inner
            .on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self {
            inner: self.inner.clone_box(),
            is_open: self.is_open.clone(),
        })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
