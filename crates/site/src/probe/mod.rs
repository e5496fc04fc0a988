//! A dozen ordinary connections, one after another, to the host that the user named.

pub(crate) mod connection;
pub(crate) mod http;
pub(crate) mod offer;
pub(crate) mod target;
mod trust;

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pqlab_crypto::{KeyExchange, SignatureAlgorithm};
use pqlab_results::site::{BrowserTrouble, Document, TlsFacts};
use rustls::{ClientConfig, ProtocolVersion};

use self::connection::Connection;
use self::offer::{Offer, POST_QUANTUM_GROUPS, Seen};
pub use self::target::{BadUrl, Target};
pub use self::trust::Roots;
use crate::{RealChain, printable};

const MOST_REDIRECTS: usize = 5;
/// The whole probe gets this many times a connection's patience.
const PATIENCE_IN_ALL: u32 = 6;

/// What the probe found, and what is needed to connect again.
#[derive(Clone, Debug)]
pub struct Probe {
    pub facts: TlsFacts,
    /// `None` if the server's certificates cannot be read.
    pub chain: Option<RealChain>,
    pub(crate) request_bytes: Option<u64>,
    /// What a client without post-quantum groups gets.
    pub(crate) classical_group: Option<KeyExchange>,
    pub(crate) address: SocketAddr,
    /// The URL after redirects within its origin.
    pub(crate) document: Target,
    /// The offer that got through.
    pub(crate) offer: Offer,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeError {
    #[error("cannot reach {0}: {1}; check the address, or leave it out and give --har and --cert")]
    Unreachable(Target, io::Error),
    #[error(
        "{0} completed no TLS handshake: {1}; check the port, and that the server has TLS 1.3, or \
         TLS 1.2 with ECDHE and AES-GCM or ChaCha20"
    )]
    NoHandshake(Target, String),
}

impl Probe {
    /// How long one connection may take.
    pub const PATIENCE: Duration = Duration::from_secs(8);

    /// Ends within six times `patience`, and two more for the name and the first connection.
    pub fn run(target: &Target, roots: &Roots, patience: Duration) -> Result<Self, ProbeError> {
        let unreachable = |error| ProbeError::Unreachable(target.clone(), error);
        let (stream, round_trip) = target.reach(patience).map_err(unreachable)?;
        let mut prober = Prober {
            target,
            address: stream.peer_addr().map_err(unreachable)?,
            unused: Some(stream),
            patience,
            deadline: Instant::now() + patience * PATIENCE_IN_ALL,
            round_trip,
            connections: 1,
        };
        let first = prober.first_contact()?;
        Ok(prober.examine(first, roots))
    }
}

struct Prober<'a> {
    target: &'a Target,
    /// Every connection goes here, so that all answers are one server's.
    address: SocketAddr,
    unused: Option<TcpStream>,
    patience: Duration,
    deadline: Instant,
    round_trip: Duration,
    connections: usize,
}

/// The first handshake that succeeded.
struct Contact {
    offer: Offer,
    trouble: Option<BrowserTrouble>,
    connection: Connection,
    group: KeyExchange,
    seen: Seen,
}

#[derive(Default)]
struct Fetched {
    document: Option<Document>,
    error: Option<String>,
    request_bytes: Option<u64>,
    http3_advertised: bool,
    resumption: Option<bool>,
}

impl Prober<'_> {
    fn first_contact(&mut self) -> Result<Contact, ProbeError> {
        let offers = [
            (Offer::browser(), None),
            // Once more, so that a passing fault is not taken for one of the two below.
            (Offer::browser(), None),
            (
                Offer::browser().classical(),
                Some(BrowserTrouble::LargeHello),
            ),
            (Offer::wide(), Some(BrowserTrouble::NotOffered)),
        ];
        let mut first_error = None;
        let mut timeouts = 0;
        for (offer, trouble) in offers {
            // A host that is silent to a small hello too is not waited for again.
            if timeouts == 3 {
                break;
            }
            let (config, witness) = offer.client();
            match self.open(config) {
                Ok(connection) => {
                    if let Some(group) = connection.group() {
                        let seen = witness.seen();
                        return Ok(Contact {
                            offer,
                            trouble,
                            connection,
                            group,
                            seen,
                        });
                    }
                }
                Err(error) => {
                    timeouts += usize::from(error.kind() == io::ErrorKind::TimedOut);
                    first_error.get_or_insert_with(|| describe(&error));
                }
            }
        }
        Err(ProbeError::NoHandshake(
            self.target.clone(),
            first_error.unwrap_or_default(),
        ))
    }

    fn examine(mut self, contact: Contact, roots: &Roots) -> Probe {
        let Contact {
            offer,
            trouble,
            connection,
            group,
            seen,
        } = contact;
        let sent = connection
            .tls
            .peer_certificates()
            .unwrap_or_default()
            .to_vec();
        let modern = connection.tls.protocol_version() == Some(ProtocolVersion::TLSv1_3);
        let cipher_suite = connection
            .tls
            .negotiated_cipher_suite()
            .and_then(|it| it.suite().as_str());
        let http2 = connection.tls.alpn_protocol() == Some(b"h2");
        let hello_retry = connection.was_retried();
        drop(connection);

        let mut document = self.target.clone();
        let fetched = self.fetch(&offer, &mut document);
        let classical = match group.is_post_quantum() {
            true => self
                .attempt(&offer.classical())
                .map(|accepted| accepted?.group()),
            false => Some(Some(group)),
        };
        let (mut post_quantum_groups, mut unanswered_groups) = (Vec::new(), Vec::new());
        // Post-quantum groups exist only in TLS 1.3.
        for other in POST_QUANTUM_GROUPS.into_iter().filter(|_| modern) {
            match (other == group)
                .then_some(true)
                .or_else(|| self.accepts(&offer.with_groups(&[other])))
            {
                Some(true) => post_quantum_groups.push(other),
                Some(false) => {}
                None => unanswered_groups.push(other),
            }
        }
        let cnsa_2 = match KeyExchange::ML_KEM_1024 {
            needed if post_quantum_groups.contains(&needed) => self.meets_cnsa_2(),
            needed if unanswered_groups.contains(&needed) => None,
            _ => Some(false),
        };

        let versions = [("http/1.1", fetched.document.is_some()), ("h2", http2)];
        let facts = TlsFacts {
            origin: self.target.to_string(),
            version: if modern { "1.3" } else { "1.2" }.to_owned(),
            group,
            group_code: group.code_point(),
            cipher_suite: cipher_suite.unwrap_or_default().to_owned(),
            hello_retry,
            browser_trouble: trouble,
            post_quantum_groups,
            unanswered_groups,
            classical_accepted: classical.map(|group| group.is_some()),
            safe_from_later_decryption: group.is_post_quantum(),
            cnsa_2,
            trust: roots.judge(&sent, self.target),
            ocsp_staple_bytes: seen.ocsp_staple_bytes,
            certificate_compression: seen.compression.map(|it| format!("{it:?}").to_lowercase()),
            resumption: fetched.resumption,
            http_versions: versions
                .iter()
                .filter(|it| it.1)
                .map(|it| it.0.to_owned())
                .collect(),
            http3_advertised: fetched.http3_advertised,
            round_trip_ms: self.round_trip.into(),
            document: fetched.document,
            document_error: fetched.error,
            connections: self.connections,
        };
        Probe {
            facts,
            chain: RealChain::from_server(&sent).ok(),
            request_bytes: fetched.request_bytes,
            classical_group: classical.flatten(),
            address: self.address,
            document,
            offer,
        }
    }

    /// Gets the document, moving `url` along redirects within its origin, and then tries to resume.
    fn fetch(&mut self, offer: &Offer, url: &mut Target) -> Fetched {
        let (config, _) = offer.http1().client();
        let mut fetched = Fetched::default();
        for redirects_followed in 0..=MOST_REDIRECTS {
            let response = self
                .open(config.clone())
                .and_then(|mut it| http::get(&mut it, url));
            let response = match response {
                Ok(response) => response,
                Err(error) => {
                    fetched.error = Some(describe(&error));
                    fetched.document = None;
                    return fetched;
                }
            };
            let next = response.redirect().map(|location| url.follow(location));
            let wait = (response.first_byte - response.sent).saturating_sub(self.round_trip);
            let services = response.header("alt-svc").unwrap_or_default();
            fetched.http3_advertised = services.split(',').any(|it| it.trim().starts_with("h3"));
            fetched.request_bytes = Some(response.request_bytes);
            fetched.document = Some(Document {
                status: response.status,
                bytes: response.bytes,
                complete: response.cut_short.is_none(),
                server_wait_ms: wait.into(),
                redirects_followed,
                redirect_to: next
                    .clone()
                    .and_then(Result::err)
                    .map(|it| printable(&it, 300)),
                server: response.header("server").map(|name| printable(name, 60)),
            });
            match next {
                Some(Ok(next)) => *url = next,
                _ => break,
            }
        }
        fetched.resumption = self
            .open(config)
            .ok()
            .map(|connection| connection.was_resumed());
        fetched
    }

    /// `None` if the server neither completed the handshake nor refused it.
    fn accepts(&mut self, offer: &Offer) -> Option<bool> {
        self.attempt(offer).map(|connection| connection.is_some())
    }

    fn meets_cnsa_2(&mut self) -> Option<bool> {
        let Some(connection) = self.attempt(&Offer::cnsa_2())? else {
            return Some(false);
        };
        let chain = RealChain::from_server(connection.tls.peer_certificates()?).ok()?;
        Some(chain.uses_only(SignatureAlgorithm::ML_DSA_87))
    }

    fn attempt(&mut self, offer: &Offer) -> Option<Option<Connection>> {
        let (stream, deadline) = self.connect().ok()?;
        match Connection::open(stream, offer.client().0, self.target, deadline) {
            Ok(connection) => Some(Some(connection)),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => None,
            Err(_) => Some(None),
        }
    }

    fn open(&mut self, config: Arc<ClientConfig>) -> io::Result<Connection> {
        let (stream, deadline) = self.connect()?;
        Connection::open(stream, config, self.target, deadline)
    }

    fn connect(&mut self) -> io::Result<(TcpStream, Instant)> {
        let deadline = self.deadline.min(Instant::now() + self.patience);
        if let Some(stream) = self.unused.take() {
            return Ok((stream, deadline));
        }
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(io::Error::new(
                io::ErrorKind::TimedOut,
                "the probe ran out of time",
            ));
        }
        self.connections += 1;
        let (stream, took) = target::connect(self.address, left)?;
        self.round_trip = self.round_trip.min(took);
        Ok((stream, deadline))
    }
}

pub(crate) fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the server closed the connection".to_owned(),
        _ => printable(&error.to_string(), 200),
    }
}
