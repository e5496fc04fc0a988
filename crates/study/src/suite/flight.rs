//! The size of a handshake, from the catalogue's figures alone.

use pqlab_crypto::{ChainKind, MTC_PROOF_BYTES};

use crate::Suite;

impl Suite {
    /// The most handshake bytes that the TLS library takes in one flight.
    pub const LARGEST_FLIGHT: u64 = 0xffff;

    /// False if keys and signatures alone pass [`Suite::LARGEST_FLIGHT`]. Engines check the
    /// exact size once they have the chain.
    pub fn fits_one_flight(&self) -> bool {
        self.authentication_bytes() <= Self::LARGEST_FLIGHT
    }

    /// The keys and signatures with which the server proves its name in a full handshake. Its
    /// flight is these, its key share, and a kilobyte or so of names and framing.
    pub fn authentication_bytes(&self) -> u64 {
        let ca = self.ca.unwrap_or(self.signature);
        let logs = self.sct.unwrap_or(self.signature);
        let intermediate = match self.no_intermediate {
            true => 0,
            false => ca.public_key_bytes() + ca.signature_bytes(),
        };
        let endorsement = match self.chain {
            ChainKind::Leaf => ca.signature_bytes(),
            ChainKind::Minimal => ca.signature_bytes() + intermediate,
            ChainKind::Web => ca.signature_bytes() + intermediate + 2 * logs.signature_bytes(),
            ChainKind::Mtc => MTC_PROOF_BYTES,
        };
        (self.signature.public_key_bytes() + self.signature.signature_bytes() + endorsement) as u64
    }
}
