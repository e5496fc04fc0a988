//! A web page as the network sees it: origins, sizes, waits and the order of requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Protocol;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub origins: Vec<Origin>,
    /// A request comes after the one that it waits for.
    pub requests: Vec<Request>,
    /// The site's real chain in DER, leaf first, for `twin=`. It may be empty.
    pub chain: Vec<Vec<u8>>,
}

/// An index into [`Page::origins`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OriginId(pub usize);

/// An index into [`Page::requests`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub usize);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// For display only: it is never resolved or contacted.
    pub name: String,
    /// False for plain `http://`, which is replayed without TLS.
    pub tls: bool,
    pub protocol: Protocol,
    pub third_party: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// For display only.
    pub label: String,
    pub origin: OriginId,
    /// What the request took on the wire above TLS, headers included.
    pub request_bytes: u64,
    /// The same for the response.
    pub response_bytes: u64,
    /// How long the server thinks before it answers.
    pub server_wait: Duration,
    pub start: Start,
    /// The browser's own time between `start` and issuing the request.
    pub pause: Duration,
}

/// What lets the browser issue a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    Navigation,
    FirstByteOf(RequestId),
    LastByteOf(RequestId),
}
