//! Real nginx against real curl, on loopback.

use std::path::PathBuf;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pqlab_crypto::{Chain, ChainSpec, KeyExchange, Purpose, SignatureAlgorithm};
use pqlab_results::Status;
use pqlab_study::{Protocol, Suite};
use tempfile::TempDir;

use super::*;

const NAME: &str = "site.test";
const BODY_BYTES: u64 = 100_000;

fn peer(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PQLAB_PEERS").expect("PQLAB_PEERS is set")).join(path)
}

fn chain(suite: &Suite, leaf: SignatureAlgorithm, purpose: Purpose) -> Chain {
    let spec = ChainSpec {
        kind: suite.chain,
        leaf,
        ca: suite.ca.unwrap_or(leaf),
        sct: leaf,
        names: vec![NAME.into()],
        purpose,
    };
    Chain::issue(&spec).unwrap()
}

/// In a folder whose name would break a configuration file, a shell and curl's `--cert`.
fn credentials(suite: &Suite) -> (TempDir, Credentials) {
    let folder = TempDir::with_prefix("a b \"c' $host;{#:d").unwrap();
    let server = chain(suite, suite.signature, Purpose::Server);
    let client = (suite.client_certificate).map(|leaf| chain(suite, leaf, Purpose::Client));
    let written = Credentials::write(folder.path(), &server, client.as_ref(), suite).unwrap();
    (folder, written)
}

fn serve(suite: &Suite, credentials: &Credentials) -> Result<Nginx> {
    let listen = "127.0.0.1:0".parse().unwrap();
    NginxProgram::at(peer("sbin/nginx"))?.start(suite, credentials, listen, &[BODY_BYTES])
}

fn fetch(suite: &Suite, credentials: &Credentials, nginx: &Nginx) -> CurlReport {
    let curl = CurlProgram::at(peer("bin/curl")).unwrap();
    curl.check(suite).unwrap();
    let mut command = curl.command(suite, credentials, NAME, nginx.address(), BODY_BYTES);
    curl::read_output(&command.output().unwrap())
}

fn download(suite: &Suite) -> CurlReport {
    let (_folder, credentials) = credentials(suite);
    let report = fetch(suite, &credentials, &serve(suite, &credentials).unwrap());
    assert_eq!(report.status, Status::Ok, "{suite:?}: {}", report.detail);
    assert_eq!(report.body_bytes, BODY_BYTES);
    assert_eq!(report.group, Some(suite.key_exchange));
    assert_eq!(report.signature, Some(suite.signature));
    assert_eq!(report.hello_retry, suite.hello_retry);
    assert_eq!(
        report.client_certificate,
        suite.client_certificate.is_some()
    );
    assert_eq!(report.protocol, suite.protocol.or(Some(Protocol::H1)));
    assert!(report.connect < report.handshake && report.handshake < report.last_byte);
    report
}

fn post_quantum() -> Suite {
    Suite::new(KeyExchange::X25519_MLKEM768, SignatureAlgorithm::ML_DSA_65)
}

#[test]
#[ignore = "needs nginx and curl in PQLAB_PEERS"]
fn every_algorithm_that_openssl_has_is_negotiated_and_named() {
    let groups = KeyExchange::all().filter(|group| group.openssl_name().is_some());
    let leaves = SignatureAlgorithm::all().filter(|leaf| leaf.openssl_name().is_some());
    for (leaf, group) in leaves.zip(groups.cycle()) {
        let mut suite = Suite::new(group, leaf);
        suite.ca = Some(SignatureAlgorithm::ECDSA_P256);
        download(&suite);
    }
}

#[test]
#[ignore = "needs nginx and curl in PQLAB_PEERS"]
fn handshake_bytes_grow_by_exactly_the_key_shares() {
    let [classical, hybrid] = [KeyExchange::X25519, KeyExchange::X25519_MLKEM768]
        .map(|group| download(&Suite::new(group, SignatureAlgorithm::ED25519)));
    let more = |figure: fn(&CurlReport) -> Option<u64>| {
        figure(&hybrid).unwrap() - figure(&classical).unwrap()
    };
    assert_eq!(more(|report| report.handshake_bytes_down), 1088);
    assert_eq!(
        more(|report| report.handshake_bytes_up),
        more(|report| report.client_hello_bytes)
    );
    // After its hello the client sends a ChangeCipherSpec and a Finished.
    let after_hello = hybrid.handshake_bytes_up.unwrap() - hybrid.client_hello_bytes.unwrap();
    assert_eq!(after_hello, 6 + 58);
}

#[test]
#[ignore = "needs nginx and curl in PQLAB_PEERS"]
fn each_variant_happens() {
    let with = |change: fn(&mut Suite)| {
        let mut suite = post_quantum();
        change(&mut suite);
        download(&suite)
    };
    assert_eq!(with(|s| s.protocol = Some(Protocol::H2)).certificates, 2);
    assert_eq!(with(|s| s.no_intermediate = true).certificates, 1);
    assert!(with(|s| s.hello_retry = true).client_hello_bytes < Some(400));
    with(|s| (s.hello_retry, s.key_exchange) = (true, KeyExchange::X25519));
    with(|s| s.ca = SignatureAlgorithm::from_code_point(0x0912));
    let mutual = with(|s| s.client_certificate = Some(SignatureAlgorithm::ML_DSA_44));
    assert!(mutual.handshake_bytes_up > Some(3 * 2420));
}

#[test]
#[ignore = "needs nginx and curl in PQLAB_PEERS"]
fn a_client_with_another_group_or_root_fails_with_curls_text() {
    let suite = post_quantum();
    let (_folder, own) = credentials(&suite);
    let nginx = serve(&suite, &own).unwrap();
    let classical = Suite::new(KeyExchange::X25519, suite.signature);
    let (_other_folder, other) = credentials(&suite);
    for report in [
        fetch(&classical, &own, &nginx),
        fetch(&suite, &other, &nginx),
    ] {
        assert_eq!(report.status, Status::HandshakeFailed);
        assert!(report.detail.starts_with("curl: "), "{}", report.detail);
    }
}

#[test]
#[ignore = "needs nginx in PQLAB_PEERS"]
fn nginx_explains_a_failure_to_start_and_its_death() {
    let mut suite = post_quantum();
    let (folder, credentials) = credentials(&suite);
    let nginx = serve(&suite, &credentials).unwrap();
    assert_eq!(nginx.failure(), None);
    kill(Pid::from_raw(nginx.pid() as i32), Signal::SIGKILL).unwrap();
    let failure = (0..3000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        nginx.failure()
    });
    assert!(failure.unwrap().contains("SIGKILL"));

    suite.compress = true;
    assert!(serve(&suite, &credentials).unwrap_err().is_bad_input());

    std::fs::write(folder.path().join("key.pem"), "no key").unwrap();
    let error = serve(&post_quantum(), &credentials).unwrap_err();
    assert!(error.to_string().contains("cannot load certificate key"));
}
