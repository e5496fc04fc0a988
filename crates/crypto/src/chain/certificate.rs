//! An X.509 certificate as fields of raw DER.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustls::pki_types::CertificateDer;
use x509_cert::der::asn1::{GeneralizedTime, UtcTime};
use x509_cert::der::{Decode, Encode};
use x509_cert::time::Time;

use super::extensions::Extension;
use crate::keys::{identifiers, random};
use crate::{Error, PrivateKey, PublicKey, SignatureAlgorithm, asn1};

const VERSION_TAG: u8 = 0xa0;
const EXTENSIONS_TAG: u8 = 0xa3;
const VERSION_3: &[u8] = &[VERSION_TAG, 3, asn1::INTEGER, 1, 2];
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The signed part of a certificate. Each field is a whole element, header included.
#[derive(Clone)]
pub(crate) struct Certificate {
    pub(super) serial: Vec<u8>,
    pub(super) signature_algorithm: Vec<u8>,
    pub(super) issuer: Vec<u8>,
    pub(super) validity: Vec<u8>,
    pub(super) subject: Vec<u8>,
    pub(crate) public_key: Vec<u8>,
    pub(super) extensions: Vec<Extension>,
}

impl Certificate {
    /// With a random serial number, fresh dates and no extensions.
    pub(super) fn new(
        subject: Vec<u8>,
        key: &PublicKey,
        issuer: Vec<u8>,
        signer: SignatureAlgorithm,
    ) -> Self {
        let now = since_epoch();
        Self {
            serial: serial(16),
            signature_algorithm: asn1::sequence(&[&identifiers::of(signer).signature]),
            issuer,
            validity: asn1::sequence(&[&time(now.saturating_sub(DAY)), &time(now + 365 * DAY)]),
            subject,
            public_key: key.to_der(),
            extensions: Vec::new(),
        }
    }

    /// The certificate and its signature.
    pub(crate) fn parse(der: &[u8]) -> Result<(Self, &[u8]), Error> {
        Self::try_parse(der)
            .ok_or_else(|| Error::Malformed("a certificate is damaged or cut short".into()))
    }

    /// The TBSCertificate, always as version 3.
    pub(super) fn to_be_signed(&self) -> Vec<u8> {
        let extensions: Vec<Vec<u8>> = self.extensions.iter().map(Extension::to_der).collect();
        asn1::sequence(&[
            VERSION_3,
            &self.serial,
            &self.signature_algorithm,
            &self.issuer,
            &self.validity,
            &self.subject,
            &self.public_key,
            &asn1::element(EXTENSIONS_TAG, &[&asn1::sequence(&[&extensions.concat()])]),
        ])
    }

    pub(super) fn sign(&self, issuer: &PrivateKey) -> Result<CertificateDer<'static>, Error> {
        Ok(self.with_signature(&sign_at_usual_length(issuer, &self.to_be_signed())?))
    }

    pub(super) fn with_signature(&self, signature: &[u8]) -> CertificateDer<'static> {
        asn1::sequence(&[
            &self.to_be_signed(),
            &self.signature_algorithm,
            &asn1::bit_string(signature),
        ])
        .into()
    }

    pub(super) fn extension(&self, oid: &[u8]) -> Option<&Extension> {
        self.extensions
            .iter()
            .find(|extension| extension.oid == oid)
    }

    /// The algorithm of the key that made `signature`, if the catalogue has it.
    pub(super) fn signer(&self, signature: &[u8]) -> Option<SignatureAlgorithm> {
        let identifier = asn1::contents(asn1::SEQUENCE, &self.signature_algorithm)?;
        identifiers::signer_algorithm(identifier, signature.len())
    }

    /// The first and last moments of validity.
    pub(super) fn dates(&self) -> Option<[SystemTime; 2]> {
        let [from, until] = asn1::fields(&self.validity)?[..] else {
            return None;
        };
        let read = |der| Some(UNIX_EPOCH + Time::from_der(der).ok()?.to_unix_duration());
        Some([read(from)?, read(until)?])
    }

    fn try_parse(der: &[u8]) -> Option<(Self, &[u8])> {
        let [signed, _, signature] = asn1::fields(der)?[..] else {
            return None;
        };
        let fields = asn1::fields(signed)?;
        let versioned = usize::from(fields.first()?[0] == VERSION_TAG);
        let [
            serial,
            algorithm,
            issuer,
            validity,
            subject,
            key,
            ref rest @ ..,
        ] = fields[versioned..]
        else {
            return None;
        };
        let sequences = [algorithm, issuer, validity, subject, key];
        if serial[0] != asn1::INTEGER || sequences.iter().any(|field| field[0] != asn1::SEQUENCE) {
            return None;
        }
        let extensions = match rest
            .iter()
            .find_map(|field| asn1::contents(EXTENSIONS_TAG, field))
        {
            Some(list) => asn1::fields(list)?
                .into_iter()
                .map(Extension::parse)
                .collect::<Option<_>>()?,
            None => Vec::new(),
        };
        let certificate = Self {
            serial: serial.to_vec(),
            signature_algorithm: algorithm.to_vec(),
            issuer: issuer.to_vec(),
            validity: validity.to_vec(),
            subject: subject.to_vec(),
            public_key: key.to_vec(),
            extensions,
        };
        Some((
            certificate,
            asn1::contents(asn1::BIT_STRING, signature)?.get(1..)?,
        ))
    }
}

/// A random positive INTEGER of exactly this many bytes.
pub(super) fn serial(length: usize) -> Vec<u8> {
    let mut bytes = random(length.clamp(1, 20));
    bytes[0] = bytes[0] & 0x3f | 0x40;
    asn1::element(asn1::INTEGER, &[&bytes])
}

/// ECDSA's signatures vary by a byte or two. Signing until the commonest length comes up keeps a
/// chain's size, and so its packets, the same from run to run.
pub(super) fn sign_at_usual_length(key: &PrivateKey, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let usual = match key.algorithm() {
        algorithm @ (SignatureAlgorithm::ECDSA_P256 | SignatureAlgorithm::ECDSA_P384) => {
            algorithm.signature_bytes() - 1
        }
        algorithm => algorithm.signature_bytes(),
    };
    loop {
        let signature = key.sign(bytes)?;
        if signature.len() == usual {
            return Ok(signature);
        }
    }
}

pub(super) fn since_epoch() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
}

fn time(since_epoch: Duration) -> Vec<u8> {
    UtcTime::from_unix_duration(since_epoch)
        .and_then(|time| time.to_der())
        .or_else(|_| GeneralizedTime::from_unix_duration(since_epoch)?.to_der())
        .expect("the clock is before the year 10000")
}
