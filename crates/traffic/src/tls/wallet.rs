//! What a client remembers of one origin: session tickets and QUIC address tokens.

use std::sync::Mutex;

use bytes::Bytes;
use rustls::NamedGroup;
use rustls::client::{ClientSessionStore, Tls12ClientSessionValue, Tls13ClientSessionValue};
use rustls::pki_types::ServerName;

use crate::lock;

#[derive(Debug, Default)]
pub(crate) struct Wallet {
    /// How many of the tickets and tokens that servers send are kept.
    room: usize,
    tickets: Mutex<Vec<Tls13ClientSessionValue>>,
    tokens: Mutex<Vec<Bytes>>,
}

impl Wallet {
    pub(crate) fn with_room(room: usize) -> Self {
        Self {
            room,
            ..Self::default()
        }
    }

    pub(crate) fn give_ticket_to(&self, other: &Self) {
        let ticket = lock(&self.tickets).pop();
        lock(&other.tickets).extend(ticket);
    }

    pub(crate) fn give_token_to(&self, other: &Self) {
        let token = lock(&self.tokens).pop();
        lock(&other.tokens).extend(token);
    }

    fn keep<T>(&self, pocket: &Mutex<Vec<T>>, item: T) {
        let mut pocket = lock(pocket);
        if pocket.len() < self.room {
            pocket.push(item);
        }
    }
}

impl ClientSessionStore for Wallet {
    // A remembered group would spare later connections the retry that a suite asks for.
    fn set_kx_hint(&self, _: ServerName<'static>, _: NamedGroup) {}

    fn kx_hint(&self, _: &ServerName<'_>) -> Option<NamedGroup> {
        None
    }

    fn set_tls12_session(&self, _: ServerName<'static>, _: Tls12ClientSessionValue) {}

    fn tls12_session(&self, _: &ServerName<'_>) -> Option<Tls12ClientSessionValue> {
        None
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {}

    fn insert_tls13_ticket(&self, _: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        self.keep(&self.tickets, ticket);
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        lock(&self.tickets).pop()
    }
}

impl quinn::TokenStore for Wallet {
    fn insert(&self, _: &str, token: Bytes) {
        self.keep(&self.tokens, token);
    }

    fn take(&self, _: &str) -> Option<Bytes> {
        lock(&self.tokens).pop()
    }
}
