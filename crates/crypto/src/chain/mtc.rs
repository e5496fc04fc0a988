//! A stand-in for a Merkle Tree Certificate. It has the size and the hashing work of one, but not
//! the draft's encoding, and its tree holds no other certificate.

use std::time::{Duration, UNIX_EPOCH};

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, UnixTime};

use super::Certificate;
use crate::asn1;
use crate::keys::{random, sha256};

/// The IETF draft's estimate for an inclusion proof: 23 hashes.
pub const MTC_PROOF_BYTES: usize = 736;

/// Under the enterprise number that RFC 5612 keeps for examples, so that nothing mistakes it.
const PROOF_ALGORITHM: &str = "1.3.6.1.4.1.32473.1.1";

pub(super) type TreeHead = [u8; 32];

/// The leaf with a proof where its signature would be, and the head that the proof leads to.
pub(super) fn prove(mut leaf: Certificate) -> (CertificateDer<'static>, TreeHead) {
    leaf.signature_algorithm = asn1::sequence(&[&asn1::oid(PROOF_ALGORITHM)]);
    let proof = random(MTC_PROOF_BYTES);
    (
        leaf.with_signature(&proof),
        climb(&leaf.to_be_signed(), &proof),
    )
}

pub(super) fn verify(der: &[u8], head: &TreeHead, now: UnixTime) -> Result<(), CertificateError> {
    let (leaf, proof) = Certificate::parse(der).map_err(|_| CertificateError::BadEncoding)?;
    let signed = asn1::fields(der).ok_or(CertificateError::BadEncoding)?[0];
    if climb(signed, proof) != *head {
        return Err(CertificateError::BadSignature);
    }
    let [from, until] = leaf.dates().ok_or(CertificateError::BadEncoding)?;
    match UNIX_EPOCH + Duration::from_secs(now.as_secs()) {
        now if now < from => Err(CertificateError::NotValidYet),
        now if now > until => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// RFC 6962's tree hash, from its leftmost leaf.
fn climb(entry: &[u8], proof: &[u8]) -> TreeHead {
    let leaf = sha256(&[&[0], entry].concat());
    proof.chunks(32).fold(leaf, |node, sibling| {
        sha256(&[&[1], &node[..], sibling].concat())
    })
}
