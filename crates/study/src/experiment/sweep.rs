//! One setting, varied on both sides of every comparison.

use serde::{Deserialize, Serialize};

/// A sweep, with its steps or doublings written out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    /// `size`, a network key or a suite option.
    pub over: String,
    /// Such as `50ms`.
    pub values: Vec<String>,
}
