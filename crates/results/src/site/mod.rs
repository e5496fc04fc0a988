//! What `pqlab site` learned of a site, saved beside the samples of its study.

mod page;
mod tls;

use serde::{Deserialize, Serialize};

pub use page::{Guess, HarPage, OriginFacts, PageFacts, PageSource, Skip};
pub use tls::{BrowserTrouble, CertificateFacts, ChainFacts, Document, TlsFacts, Trust};

/// What the inputs showed. Each part is absent if no input gave it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The site's host, as far as any input names it.
    pub site: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<PageFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<ChainFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<TlsFacts>,
    pub warnings: Vec<String>,
}
