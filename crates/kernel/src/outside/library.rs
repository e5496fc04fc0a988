//! The TLS library under an outside program, and which suites it can speak.

use std::fmt;

use pqlab_crypto::{ChainKind, KeyExchange, SignatureAlgorithm, SignatureFamily};
use pqlab_study::Suite;

use super::program::{INSTALL, Version};

const POST_QUANTUM_SINCE: Version = Version(3, 5, 0);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Library {
    OpenSsl(Version),
    /// Its version says nothing that we know how to read, so the program has the last word.
    Other(String),
}

impl Library {
    /// Reads `OpenSSL 3.6.5 29 Sep 2026` or `OpenSSL/3.6.5`.
    pub(super) fn parse(text: &str) -> Self {
        let openssl = text
            .strip_prefix("OpenSSL")
            .filter(|rest| !rest.contains("compatible"))
            .and_then(|rest| Version::parse(rest.trim_start_matches([' ', '/'])));
        openssl.map_or_else(|| Self::Other(text.to_owned()), Self::OpenSsl)
    }

    /// Gives the reason, to follow the program's name, if the suite is beyond this library.
    pub(super) fn check(&self, suite: &Suite) -> Result<(), String> {
        if suite.chain == ChainKind::Mtc {
            return Err("cannot use chain=mtc, a stand-in that only the built-in ends know".into());
        }
        if suite.key_exchange.openssl_name().is_none() {
            return Err(no_release_has(suite.key_exchange));
        }
        let leaves = [Some(suite.signature), suite.client_certificate];
        let mut leaves = leaves.into_iter().flatten();
        if let Some(leaf) = leaves.clone().find(|leaf| leaf.openssl_name().is_none()) {
            return Err(no_release_has(format!("{leaf} as a TLS leaf")));
        }
        if let Some(ca) = suite.ca.filter(|ca| ca.family() == SignatureFamily::Falcon) {
            return Err(no_release_has(ca));
        }

        if !matches!(self, Self::OpenSsl(version) if *version < POST_QUANTUM_SINCE) {
            return Ok(());
        }
        let group = Some(suite.key_exchange).filter(|group| group.is_post_quantum());
        let signature = leaves
            .find(|leaf| leaf.is_post_quantum())
            .or(suite.ca.filter(|ca| ca.is_post_quantum()));
        let missing = group
            .map(KeyExchange::name)
            .or(signature.map(SignatureAlgorithm::name));
        missing.map_or(Ok(()), |name| {
            Err(format!(
                "lacks {name}, which OpenSSL has from 3.5 on; {INSTALL}"
            ))
        })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OpenSsl(version) => write!(f, "OpenSSL {version}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

fn no_release_has(what: impl fmt::Display) -> String {
    format!("lacks {what}, as does every OpenSSL up to 3.6; the built-in ends have it")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: Library = Library::OpenSsl(Version(3, 0, 19));
    const NEW: Library = Library::OpenSsl(Version(3, 6, 5));

    #[test]
    fn an_old_openssl_is_told_which_version_has_the_algorithm() {
        let mut suite = Suite::new(KeyExchange::X25519, SignatureAlgorithm::RSA_2048);
        assert_eq!(OLD.check(&suite), Ok(()));
        suite.ca = Some(SignatureAlgorithm::ML_DSA_44);
        assert!(OLD.check(&suite).unwrap_err().contains("ML-DSA-44"));
        suite.key_exchange = KeyExchange::X25519_MLKEM768;
        let reason = OLD.check(&suite).unwrap_err();
        assert!(reason.starts_with("lacks X25519MLKEM768, which OpenSSL has from 3.5"));
        assert_eq!(NEW.check(&suite), Ok(()));
    }

    #[test]
    fn slh_dsa_may_sign_a_certificate_but_not_a_handshake() {
        let slh_dsa = SignatureAlgorithm::from_code_point(0x0911).unwrap();
        let mut suite = Suite::new(KeyExchange::X25519, SignatureAlgorithm::ML_DSA_44);
        suite.ca = Some(slh_dsa);
        assert_eq!(NEW.check(&suite), Ok(()));
        suite.signature = slh_dsa;
        assert!(NEW.check(&suite).unwrap_err().contains("as a TLS leaf"));
    }

    #[test]
    fn a_fork_is_not_taken_for_openssl() {
        assert_eq!(Library::parse("OpenSSL/3.6.5"), NEW);
        let fork = Library::parse("OpenSSL 1.1.1 (compatible; BoringSSL)");
        assert!(matches!(fork, Library::Other(_)));
    }
}
