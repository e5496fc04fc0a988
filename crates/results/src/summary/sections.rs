//! The parts of a summary that are not about trials, or that look at them in their own way.

use serde::{Deserialize, Serialize};

use crate::{Error, Saved};

/// Each is a field here, with a module of its own, and is absent if the study has nothing for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sections {}

impl Sections {
    /// `saved` is whole but for these. A section's own files are in its folder.
    pub(crate) fn of(_saved: &Saved) -> Result<Self, Error> {
        Ok(Self {})
    }
}
