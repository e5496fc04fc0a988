//! Facts for advice: who can make each change, and the sizes at which things break in the field.

use serde::{Deserialize, Serialize};

use crate::Suite;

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

pub static FIELD_LIMITS: &[FieldLimit] = &[];

impl Mitigation {
    /// The mitigations that `changed` has and `reference` lacks.
    pub fn between(_reference: &Suite, _changed: &Suite) -> Vec<&'static Self> {
        todo!()
    }
}
