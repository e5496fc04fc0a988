use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pqlab_crypto::{
    Chain, ChainKind, ChainSpec, KeyExchange, Purpose, SignatureAlgorithm, SignatureFamily,
    provider,
};
use rustls::client::danger::ServerCertVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};

pub(crate) const HOST: &str = "site.test";

pub(crate) fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/data")
        .join(path)
}

pub(crate) fn shared_json(path: &str) -> serde_json::Value {
    serde_json::from_slice(&fs::read(shared(path)).expect(path)).unwrap()
}

pub(crate) fn named(name: &str) -> SignatureAlgorithm {
    name.parse().unwrap()
}

/// All but SLH-DSA's slower sets, whose signing takes seconds in a debug build.
pub(crate) fn quick_algorithms() -> impl Iterator<Item = SignatureAlgorithm> {
    SignatureAlgorithm::all().filter(|algorithm| {
        algorithm.family() != SignatureFamily::SlhDsa || algorithm.name() == "SLH-DSA-SHA2-128f"
    })
}

pub(crate) fn spec(kind: ChainKind, algorithm: SignatureAlgorithm) -> ChainSpec {
    ChainSpec {
        kind,
        leaf: algorithm,
        ca: algorithm,
        sct: algorithm,
        names: vec![HOST.into()],
        purpose: Purpose::Server,
    }
}

pub(crate) fn issue(kind: ChainKind, algorithm: SignatureAlgorithm) -> Chain {
    Chain::issue(&spec(kind, algorithm)).unwrap()
}

pub(crate) fn client(
    groups: &[KeyExchange],
    verifier: Arc<dyn ServerCertVerifier>,
) -> ClientConfig {
    let mut config = ClientConfig::builder_with_provider(provider(groups).into())
        .with_protocol_versions(&[&TLS13])
        .unwrap()
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.cert_compressors.clear();
    config.kx_selector = pqlab_crypto::one_key_share();
    config
}

pub(crate) fn server(
    groups: &[KeyExchange],
    key: Arc<rustls::sign::CertifiedKey>,
    clients: Option<&Chain>,
) -> ServerConfig {
    let builder = ServerConfig::builder_with_provider(provider(groups).into())
        .with_protocol_versions(&[&TLS13])
        .unwrap();
    let builder = match clients {
        Some(chain) => builder.with_client_cert_verifier(chain.client_verifier()),
        None => builder.with_no_client_auth(),
    };
    let mut config =
        builder.with_cert_resolver(Arc::new(rustls::sign::SingleCertAndKey::from(key)));
    config.cert_compressors.clear();
    config.send_tls13_tickets = 0;
    config
}

#[derive(Debug)]
pub(crate) struct Handshake {
    /// The bytes of each flight, the client's first.
    pub(crate) flights: Vec<usize>,
    pub(crate) group: u16,
}

pub(crate) fn handshake(
    client: ClientConfig,
    server: ServerConfig,
    name: &str,
) -> Result<Handshake, String> {
    let name = name.to_owned().try_into().unwrap();
    let mut sender = Connection::from(ClientConnection::new(client.into(), name).unwrap());
    let mut receiver = Connection::from(ServerConnection::new(server.into()).unwrap());
    let mut flights = Vec::new();
    while sender.is_handshaking() || receiver.is_handshaking() {
        let mut flight = Vec::new();
        while sender.wants_write() {
            sender.write_tls(&mut flight).unwrap();
        }
        assert!(!flight.is_empty(), "the handshake stalled");
        flights.push(flight.len());
        for mut segment in flight.chunks(1448) {
            while !segment.is_empty() {
                receiver
                    .read_tls(&mut segment)
                    .map_err(|error| error.to_string())?;
                receiver
                    .process_new_packets()
                    .map_err(|error| error.to_string())?;
            }
        }
        std::mem::swap(&mut sender, &mut receiver);
    }
    let group = sender
        .negotiated_key_exchange_group()
        .unwrap()
        .name()
        .into();
    Ok(Handshake { flights, group })
}

pub(crate) fn connect(group: KeyExchange, chain: &Chain) -> Result<Handshake, String> {
    let server = server(&[group], chain.certified_key(true), None);
    handshake(
        client(&[group], chain.server_verifier(false)),
        server,
        &chain.server_name(),
    )
}
