//! The algorithm catalogue, TLS provider, certificate chains, keys and file signatures.

mod catalogue;
mod chain;

pub use catalogue::{
    KeyExchange, Named, Security, SignatureAlgorithm, SignatureFamily, Status, UnknownAlgorithm,
};
pub use chain::ChainKind;
