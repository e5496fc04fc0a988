//! TLS over a stream, and the evidence of what a handshake really was.

mod negotiated;
mod stream;
mod transcript;
mod wallet;
mod witness;

pub use negotiated::Negotiated;
pub(crate) use stream::TlsStream;
pub(crate) use wallet::Wallet;
pub use witness::KeyLog;
pub(crate) use witness::Witness;
