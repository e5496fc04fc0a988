//! DER as uninterpreted elements. A twin must keep every byte that it does not replace, which
//! typed structures, with their sorting and defaults, would not.

use x509_cert::der::asn1::{AnyRef, ObjectIdentifier};
use x509_cert::der::{Decode, Reader, SliceReader};

pub(crate) const BOOLEAN: u8 = 0x01;
pub(crate) const INTEGER: u8 = 0x02;
pub(crate) const BIT_STRING: u8 = 0x03;
pub(crate) const OCTET_STRING: u8 = 0x04;
pub(crate) const OID: u8 = 0x06;
pub(crate) const SEQUENCE: u8 = 0x30;
pub(crate) const SET: u8 = 0x31;
pub(crate) const TRUE: &[u8] = &[BOOLEAN, 1, 0xff];

/// Allocates once, so that a secret leaves no copy behind.
pub(crate) fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let digits = length.to_be_bytes();
    let digits = &digits[length.leading_zeros() as usize / 8..];
    let mut der = Vec::with_capacity(2 + digits.len() + length);
    der.push(tag);
    if length < 0x80 {
        der.push(length as u8);
    } else {
        der.push(0x80 | digits.len() as u8);
        der.extend_from_slice(digits);
    }
    parts.iter().for_each(|part| der.extend_from_slice(part));
    der
}

pub(crate) fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, parts)
}

pub(crate) fn bit_string(bytes: &[u8]) -> Vec<u8> {
    element(BIT_STRING, &[&[0], bytes])
}

/// Only for identifiers written in the source.
pub(crate) fn oid(dotted: &str) -> Vec<u8> {
    element(OID, &[ObjectIdentifier::new_unwrap(dotted).as_bytes()])
}

/// The dotted form of the identifier that `der` starts with.
pub(crate) fn dotted(der: &[u8]) -> Option<String> {
    let oid: ObjectIdentifier = ObjectIdentifier::from_der(split(der)?.first()?).ok()?;
    Some(oid.to_string())
}

/// What is inside `der`, if that is exactly one element with this tag.
pub(crate) fn contents(tag: u8, der: &[u8]) -> Option<&[u8]> {
    let any = AnyRef::from_der(der).ok()?;
    (der[0] == tag).then(|| any.value())
}

/// The elements that lie end to end in `bytes`, each with its header.
pub(crate) fn split(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut reader = SliceReader::new(bytes).ok()?;
    let mut elements = Vec::new();
    while !reader.is_finished() {
        elements.push(reader.tlv_bytes().ok()?);
    }
    Some(elements)
}

pub(crate) fn fields(sequence: &[u8]) -> Option<Vec<&[u8]>> {
    split(contents(SEQUENCE, sequence)?)
}

/// The bytes of a bit string that has no unused bits.
pub(crate) fn bits(der: &[u8]) -> Option<&[u8]> {
    contents(BIT_STRING, der)?.strip_prefix(&[0])
}
