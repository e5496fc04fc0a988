//! Facts for advice: who can make each change, and the sizes at which things break in the field.

mod mitigations;

use pqlab_crypto::{ChainKind, Status};
use serde::{Deserialize, Serialize};

use crate::{AddressValidation, CongestionControl, Protocol, Suite};

/// A change that can win back time.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Mitigation {
    /// The suite option that stands for it, such as `initcwnd` or `chain=mtc`.
    pub option: &'static str,
    /// What to do, as the start of a sentence: `Raise the server's first congestion window`.
    pub action: &'static str,
    pub who: Actor,
    /// Whether it can be done today, for visitors with current browsers.
    pub deployable: bool,
    /// False if it helps only visitors who have been before.
    pub helps_first_visit: bool,
    /// A sentence on what it needs, or on what stands in its way.
    pub status: &'static str,
    /// A sentence.
    pub gives_up: &'static str,
}

/// Who can make a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    Site,
    Ca,
    Browsers,
}

/// A size beyond which clients or middleboxes are known to fail.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct FieldLimit {
    pub on: LimitOn,
    pub bytes: u64,
    /// A clause on what happens beyond it.
    pub effect: &'static str,
    pub source: &'static str,
}

/// What a [`FieldLimit`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LimitOn {
    ClientHello,
    /// The server's handshake bytes beyond those of a classical handshake.
    AddedBytes,
    /// All of the server's handshake messages.
    ServerFlight,
    /// The Certificate message.
    Certificate,
    /// The CertificateVerify message.
    CertificateVerify,
}

pub static FIELD_LIMITS: &[FieldLimit] = &[
    FieldLimit {
        on: LimitOn::ClientHello,
        bytes: 1448,
        effect: "it needs a second packet, and servers and middleboxes that expect it in one read fail",
        source: "github.com/apache/trafficserver/issues/11758, github.com/golang/go/issues/70047",
    },
    FieldLimit {
        on: LimitOn::AddedBytes,
        bytes: 10_000,
        effect: "failures rose in a test with real clients and middleboxes",
        source: "Cloudflare, Sizing Up Post-Quantum Signatures (2021)",
    },
    FieldLimit {
        on: LimitOn::AddedBytes,
        bytes: 30_000,
        effect: "failures rose a second time in a test with real clients and middleboxes",
        source: "Cloudflare, Sizing Up Post-Quantum Signatures (2021)",
    },
    FieldLimit {
        on: LimitOn::CertificateVerify,
        bytes: 16 * 1024,
        effect: "older releases of OpenSSL refuse the message",
        source: "github.com/open-quantum-safe/oqs-provider/issues/121",
    },
    FieldLimit {
        on: LimitOn::ServerFlight,
        bytes: Suite::LARGEST_FLIGHT,
        effect: "clients built on rustls refuse the handshake",
        source: "rustls 0.23",
    },
    FieldLimit {
        on: LimitOn::Certificate,
        bytes: 100 * 1024,
        effect: "OpenSSL refuses the chain unless its limit is raised",
        source: "github.com/openssl/openssl/issues/28720",
    },
];

impl Mitigation {
    pub fn all() -> &'static [Self] {
        mitigations::ALL
    }

    /// The mitigations that `changed` has and `reference` lacks.
    pub fn between(reference: &Suite, changed: &Suite) -> Vec<&'static Self> {
        let (old, new) = (reference, changed);
        let chain = |kind| old.chain != kind && new.chain == kind;
        let protocol = |version| old.protocol != Some(version) && new.protocol == Some(version);
        let validation = |way| old.address_validation != way && new.address_validation == way;
        let new_signature = (new.signature != old.signature).then(|| new.signature.status());
        let bbr = CongestionControl::Bbr;
        let made = [
            ("initcwnd", new.initcwnd > old.initcwnd),
            (
                "cc=bbr",
                old.congestion_control != bbr && new.congestion_control == bbr,
            ),
            ("compress", new.compress && !old.compress),
            ("0rtt", new.early_data && !old.early_data),
            (
                "resumed",
                new.resumed > old.resumed && (old.early_data || !new.early_data),
            ),
            ("protocol=h2", protocol(Protocol::H2)),
            ("protocol=h3", protocol(Protocol::H3)),
            ("validate=token", validation(AddressValidation::Token)),
            ("validate=retry", validation(AddressValidation::Retry)),
            ("reconnect=off", old.reconnect && !new.reconnect),
            ("retry=off", old.hello_retry && !new.hello_retry),
            (
                "without-origin",
                new.without_origin.is_some() && new.without_origin != old.without_origin,
            ),
            ("key-exchange", new.key_exchange != old.key_exchange),
            ("signature", new_signature == Some(Status::Standard)),
            (
                "signature=Falcon",
                new_signature == Some(Status::PreStandard),
            ),
            ("ca", new.ca != old.ca),
            ("sct", new.sct != old.sct),
            (
                "no-intermediate",
                new.no_intermediate && !old.no_intermediate,
            ),
            ("chain=minimal", chain(ChainKind::Minimal)),
            ("chain=leaf", chain(ChainKind::Leaf)),
            ("chain=mtc", chain(ChainKind::Mtc)),
        ];
        Self::all()
            .iter()
            .filter(|entry| made.contains(&(entry.option, true)))
            .collect()
    }
}
