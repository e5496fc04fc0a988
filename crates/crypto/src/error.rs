use std::io;

use crate::SignatureAlgorithm;

/// Why a key, certificate or message could not be used. No variant quotes a file's contents.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not what it should be.
    #[error("{0}")]
    Malformed(String),
    /// The input is sound, but asks for something that pqlab does not do.
    #[error("{0}")]
    Unsupported(String),
    #[error("this is a {found}, where a {wanted} is needed")]
    WrongKind {
        found: &'static str,
        wanted: &'static str,
    },
    #[error("the key is damaged: {0}")]
    DamagedKey(String),
    #[error("the key is protected by a passphrase")]
    PassphraseNeeded,
    #[error("the passphrase is wrong, or the key is damaged")]
    WrongPassphrase,
    #[error("{algorithm} needs the whole message in memory, and {reason}")]
    TooLarge {
        algorithm: SignatureAlgorithm,
        reason: String,
    },
    #[error("this is a folder, not a file")]
    Folder,
    #[error("the file changed while it was being read; try again when nothing is writing to it")]
    Changed,
    #[error("{0}")]
    WouldOverwrite(String),
    #[error("the cryptographic library failed to {0}")]
    Library(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}
