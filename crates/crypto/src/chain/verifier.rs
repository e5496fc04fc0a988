//! Verifies a lab chain, for either end of a connection.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, OtherError, RootCertStore,
    SignatureScheme,
};

use super::{Certificate, mtc, sct};
use crate::tls::algorithms;
use crate::{Error, KeyExchange, asn1, provider};

/// What a peer holds beforehand.
#[derive(Debug)]
pub(super) enum Trust {
    Root {
        store: Arc<RootCertStore>,
        clients: Arc<dyn ClientCertVerifier>,
        logs: sct::Logs,
    },
    TreeHead(mtc::TreeHead),
}

impl Trust {
    pub(super) fn root(root: &Certificate, logs: sct::Logs) -> Result<Self, Error> {
        let inside = |der| {
            asn1::contents(asn1::SEQUENCE, der)
                .unwrap_or_default()
                .to_vec()
                .into()
        };
        let anchor = TrustAnchor {
            subject: inside(&root.subject),
            subject_public_key_info: inside(&root.public_key),
            name_constraints: None,
        };
        let store = Arc::new(RootCertStore {
            roots: vec![anchor],
        });
        let provider = Arc::new(provider(&[KeyExchange::X25519]));
        let clients = WebPkiClientVerifier::builder_with_provider(store.clone(), provider)
            .build()
            .map_err(|_| Error::Library("accept the root"))?;
        Ok(Self::Root {
            store,
            clients,
            logs,
        })
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    trust: Arc<Trust>,
    held: Vec<CertificateDer<'static>>,
}

impl Verifier {
    pub(super) fn new(trust: Arc<Trust>, held: Vec<CertificateDer<'static>>) -> Self {
        Self { trust, held }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("an SCT is missing or invalid")]
struct InvalidSct;

/// The part that rustls's two verifier traits have in common.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            verify_tls12_signature(message, leaf, signature, &algorithms())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            verify_tls13_signature(message, leaf, signature, &algorithms())
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            algorithms().supported_schemes()
        }
    };
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        match &*self.trust {
            Trust::Root { store, logs, .. } => {
                let intermediates = if sent.is_empty() {
                    &self.held[..]
                } else {
                    sent
                };
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    store,
                    intermediates,
                    now,
                    algorithms().all,
                )?;
                if !logs.have_signed(leaf) {
                    return Err(CertificateError::Other(OtherError(Arc::new(InvalidSct))).into());
                }
            }
            Trust::TreeHead(head) => mtc::verify(leaf, head, now)?,
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    handshake_signatures!();
}

impl ClientCertVerifier for Verifier {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        match &*self.trust {
            Trust::Root { clients, .. } => clients.root_hint_subjects(),
            Trust::TreeHead(_) => &[],
        }
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        match &*self.trust {
            Trust::Root { clients, .. } => clients.verify_client_cert(leaf, sent, now),
            Trust::TreeHead(head) => {
                mtc::verify(leaf, head, now)?;
                Ok(ClientCertVerified::assertion())
            }
        }
    }

    handshake_signatures!();
}
