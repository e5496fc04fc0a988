//! OpenSSL as a second opinion on chains. Keys and signatures are compared in `pq-sign`'s tests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pqlab_crypto::{Chain, ChainKind, read_certificates};

use crate::support::{HOST, issue, named, shared};

fn openssl(folder: &Path, arguments: &str) -> String {
    let peers = PathBuf::from(env::var_os("PQLAB_PEERS").expect("PQLAB_PEERS is not set"));
    let mut command = Command::new(peers.join("bin/openssl"));
    let output = command
        .args(arguments.split(' '))
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn check(chain: &Chain, name: &str, strictness: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (file, text) in [
        ("root", chain.root_pem()),
        ("chain", chain.chain_pem()),
        ("key", chain.key_pem()),
    ] {
        fs::write(folder.join(file), text).unwrap();
    }
    let verify = "verify -CAfile root -untrusted chain -check_ss_sig -purpose sslserver";
    openssl(
        folder,
        &format!("{verify} {strictness}-verify_hostname {name} chain"),
    );
    assert_eq!(
        openssl(folder, "pkey -in key -pubout"),
        openssl(folder, "x509 -in chain -noout -pubkey")
    );
    openssl(folder, "x509 -in chain -noout -text")
}

#[test]
#[ignore = "needs OpenSSL 3.5 or later in $PQLAB_PEERS"]
fn openssl_verifies_our_chains_and_loads_their_keys() {
    for name in [
        "Ed25519",
        "ECDSA-P256",
        "ECDSA-P521",
        "RSA-2048",
        "ML-DSA-44",
        "ML-DSA-87",
    ] {
        for kind in [ChainKind::Leaf, ChainKind::Minimal, ChainKind::Web] {
            let text = check(&issue(kind, named(name)), HOST, "-x509_strict ");
            // OpenSSL reads only the SCTs of RFC 6962's two algorithms.
            if kind == ChainKind::Web && matches!(name, "ECDSA-P256" | "RSA-2048") {
                assert_eq!(text.matches("Signed Certificate Timestamp").count(), 2);
            }
        }
    }
    check(
        &issue(ChainKind::Leaf, named("SLH-DSA-SHA2-128f")),
        HOST,
        "-x509_strict ",
    );
}

#[test]
#[ignore = "needs ../shared, and OpenSSL 3.5 or later in $PQLAB_PEERS"]
fn openssl_verifies_twins() {
    for file in ["github-ecdsa.pem", "duckduckgo-rsa-with-root.pem"] {
        let real = read_certificates(&fs::read(shared("chains").join(file)).unwrap()).unwrap();
        let twin = Chain::twin(&real, None, None).unwrap();
        check(&twin, &twin.server_name(), "");
    }
}
