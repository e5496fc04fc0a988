//! Warnings about stand-ins, and about sizes that cost a round trip or break things in the field.

use std::collections::HashSet;

use pqlab_crypto::{ChainKind, SignatureAlgorithm, Status};
use pqlab_study::{AddressValidation, Cell, Direction, FIELD_LIMITS, FieldLimit, LimitOn, Suite};

use super::list;
use crate::analysis::Analysis;
use crate::analysis::causes::{QUIC_DATAGRAM_BYTES, is_quic, packet_payload};
use crate::{Causes, CellSummary, HandshakeProfile, Warning, WarningKind as Kind};

/// Stands for a classical flight in a study that has none: Cloudflare's median chain of 2024.
const USUAL_CLASSICAL_FLIGHT: u64 = 3200;
/// About what headers and tags take of a QUIC Initial packet.
const QUIC_INITIAL_OVERHEAD: u64 = 60;
const QUIC_AMPLIFICATION: u64 = 3;

/// A cell in which a handshake succeeded.
struct Seen<'a> {
    cell: &'a Cell,
    causes: Causes,
    profile: Option<&'a HandshakeProfile>,
}

pub(super) fn warnings(analysis: &Analysis, cells: &[CellSummary]) -> Vec<Warning> {
    let seen = cells.iter().filter_map(|summary| {
        Some(Seen {
            cell: &analysis.plan.cells[summary.id.0],
            causes: summary.causes?,
            profile: analysis.contents.handshakes.get(&summary.id),
        })
    });
    let seen: Vec<_> = seen.collect();
    let of_sizes = FIELD_LIMITS.iter().filter(|l| l.on != LimitOn::ClientHello);
    [
        stand_in(&seen),
        pre_standard(&seen),
        private_code_point(&seen),
        client_hello(&seen),
        first_window(&seen),
        amplification(&seen),
    ]
    .into_iter()
    .chain(of_sizes.map(|limit| field_limit(&seen, limit)))
    .flatten()
    .collect()
}

fn stand_in(seen: &[Seen]) -> Option<Warning> {
    let suites = suites_with(seen, |suite| suite.chain == ChainKind::Mtc)?;
    Some(Warning::new(
        Kind::StandIn,
        format!(
            "chain=mtc is a stand-in: a certificate of the size that the draft on Merkle Tree \
             Certificates estimates, not the protocol. It is in {suites}."
        ),
        "Read its figures as an estimate of that size's cost alone.",
    ))
}

fn pre_standard(seen: &[Seen]) -> Option<Warning> {
    let is_early = |algorithm: SignatureAlgorithm| algorithm.status() == Status::PreStandard;
    let suites = suites_with(seen, |suite| {
        let of_third_parties = suite.third_parties.map(|(_, signature)| signature);
        let others = [
            suite.ca,
            suite.sct,
            suite.client_certificate,
            of_third_parties,
        ];
        is_early(suite.signature) || others.into_iter().flatten().any(is_early)
    })?;
    Some(Warning::new(
        Kind::PreStandard,
        format!("Falcon is not yet a standard, and its format may change. It is in {suites}."),
        "Do not plan to deploy it before FIPS 206 is final.",
    ))
}

fn private_code_point(seen: &[Seen]) -> Option<Warning> {
    let suites = suites_with(seen, |suite| {
        suite.key_exchange.status() == Status::PrivateCodePoint
    })?;
    Some(Warning::new(
        Kind::PrivateCodePoint,
        format!("This key exchange has no TLS code point, so pqlab uses a private one: {suites}."),
        "No browser speaks it. X25519MLKEM768 and SecP384r1MLKEM1024 are the nearest that are assigned.",
    ))
}

fn client_hello(seen: &[Seen]) -> Option<Warning> {
    let spans = |one: &Seen| {
        let bytes = one.causes.client_hello_bytes?;
        (one.hello_packets() > 1).then(|| one.with_bytes(bytes))
    };
    let suites = list(seen.iter().filter_map(spans))?;
    let published = FIELD_LIMITS.iter().find(|l| l.on == LimitOn::ClientHello);
    Some(Warning {
        source: published.map(|limit| limit.source.to_owned()),
        ..Warning::new(
            Kind::ClientHelloSpansPackets,
            format!("The ClientHello takes more than one packet: {suites}."),
            "Some servers and middleboxes expect it in one read, and fail. Test the proxies and \
             firewalls in front of your site.",
        )
    })
}

fn first_window(seen: &[Seen]) -> Option<Warning> {
    let suites = passing(seen, |one| {
        let window = one.causes.first_window_bytes;
        let binds_first = one.amplification_limit().is_none_or(|limit| limit > window);
        binds_first.then_some(window)
    })?;
    Some(Warning {
        source: Some("RFC 6928, and section 7.2 of RFC 9002 for QUIC".to_owned()),
        ..Warning::new(
            Kind::FirstWindow,
            format!("The server's handshake passes its first congestion window.{suites}"),
            "Raise initcwnd, or shorten the chain; `pqlab run mitigations` ranks the choices.",
        )
    })
}

fn amplification(seen: &[Seen]) -> Option<Warning> {
    let suites = passing(seen, |one| one.amplification_limit())?;
    Some(Warning {
        source: Some("Section 8.1 of RFC 9000".to_owned()),
        ..Warning::new(
            Kind::AmplificationLimit,
            format!(
                "A QUIC server may send only three times what a new address has sent it, and the \
                 handshake is larger.{suites}"
            ),
            "A larger initcwnd does not lift this limit. A token from an earlier visit \
             (validate=token) or a smaller chain does.",
        )
    })
}

/// Sentences that name the suites whose flight passes a limit, by whether their times show a wait.
fn passing(seen: &[Seen], limit: impl Fn(&Seen) -> Option<u64>) -> Option<String> {
    let named = |one: &Seen| {
        let (flight, limit) = (one.flight()?, limit(one)?);
        (flight > limit).then(|| one.against(flight, limit))
    };
    let waiting = || seen.iter().filter(|one| one.waits());
    let shown: HashSet<_> = waiting().map(|one| &one.cell.suite_label).collect();
    let others = seen
        .iter()
        .filter(|one| !shown.contains(&one.cell.suite_label));
    let costly = list(waiting().filter_map(named)).map(|suites| {
        format!(" The rest waits, for up to a round trip each time the window doubles: {suites}.")
    });
    let unseen = list(others.filter_map(named))
        .map(|suites| format!(" No wait shows on these networks, but may on others: {suites}."));
    costly.into_iter().chain(unseen).reduce(|a, b| a + &b)
}

fn field_limit(seen: &[Seen], limit: &FieldLimit) -> Option<Warning> {
    let classical = seen.iter().filter(|one| one.is_classical_in_full());
    let classical = classical.filter_map(Seen::flight).max();
    let size = |one: &Seen| match limit.on {
        LimitOn::ClientHello => one.causes.client_hello_bytes,
        LimitOn::ServerFlight => one.flight(),
        LimitOn::AddedBytes => one
            .flight()?
            .checked_sub(classical.unwrap_or(USUAL_CLASSICAL_FLIGHT)),
        LimitOn::Certificate => one.message_bytes("Certificate"),
        LimitOn::CertificateVerify => one.message_bytes("CertificateVerify"),
    };
    let passes = |one: &Seen| {
        size(one)
            .filter(|s| *s > limit.bytes)
            .map(|s| one.with_bytes(s))
    };
    let suites = list(seen.iter().filter_map(passes))?;
    let what = match limit.on {
        LimitOn::ClientHello => "The ClientHello",
        LimitOn::AddedBytes => "What the server's handshake adds to a classical one",
        LimitOn::ServerFlight => "The server's handshake",
        LimitOn::Certificate => "The Certificate message",
        LimitOn::CertificateVerify => "The CertificateVerify message",
    };
    Some(Warning {
        source: Some(limit.source.to_owned()),
        ..Warning::new(
            Kind::FieldLimit,
            format!(
                "{what} passes {}: {suites}. Beyond that, {}.",
                kilobytes(limit.bytes),
                limit.effect
            ),
            "Choose a smaller signature or a shorter chain, or first try it on a share of real visitors.",
        )
    })
}

impl Seen<'_> {
    fn flight(&self) -> Option<u64> {
        self.causes.handshake_bytes.down
    }

    fn message_bytes(&self, name: &str) -> Option<u64> {
        let mut messages = self.profile?.messages.iter();
        let found = messages.find(|m| m.direction == Direction::Down && m.name == name)?;
        Some(found.bytes)
    }

    fn is_classical_in_full(&self) -> bool {
        let suite = &self.cell.suite;
        let mut signatures = [Some(suite.signature), suite.ca, suite.sct]
            .into_iter()
            .flatten();
        !suite.key_exchange.is_post_quantum()
            && !signatures.any(SignatureAlgorithm::is_post_quantum)
            && suite.resumed.get() == 0.0
    }

    /// Whether the handshake took more round trips than its protocol dictates.
    fn waits(&self) -> bool {
        let suite = &self.cell.suite;
        let least = 1
            + u32::from(!is_quic(self.cell))
            + u32::from(suite.hello_retry)
            + u32::from(suite.address_validation == AddressValidation::Retry);
        self.causes.handshake_round_trips > Some(least)
    }

    fn hello_packets(&self) -> u64 {
        let overhead = if is_quic(self.cell) {
            QUIC_INITIAL_OVERHEAD
        } else {
            0
        };
        let hello = self.causes.client_hello_bytes.unwrap_or(0);
        hello.div_ceil(packet_payload(self.cell) - overhead)
    }

    /// What the server may send before the client answers, if the address is not yet validated.
    fn amplification_limit(&self) -> Option<u64> {
        let unvalidated = self.cell.suite.address_validation == AddressValidation::None
            && !self.cell.suite.hello_retry;
        let received = self.hello_packets().max(1) * QUIC_DATAGRAM_BYTES;
        (is_quic(self.cell) && unvalidated).then_some(QUIC_AMPLIFICATION * received)
    }

    fn with_bytes(&self, bytes: u64) -> String {
        format!("{} ({})", self.cell.suite_label, kilobytes(bytes))
    }

    fn against(&self, bytes: u64, limit: u64) -> String {
        let label = &self.cell.suite_label;
        format!(
            "{label} ({} against {})",
            kilobytes(bytes),
            kilobytes(limit)
        )
    }
}

fn suites_with(seen: &[Seen], has_it: impl Fn(&Suite) -> bool) -> Option<String> {
    let cells = seen.iter().filter(|one| has_it(&one.cell.suite));
    list(cells.map(|one| one.cell.suite_label.clone()))
}

fn kilobytes(bytes: u64) -> String {
    format!("{:.1} kB", bytes as f64 / 1000.0)
}
