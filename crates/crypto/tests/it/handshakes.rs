use pqlab_crypto::{
    Chain, ChainKind, ChainSpec, KeyExchange, Purpose, SignatureAlgorithm, SignatureFamily,
    provider, verifier_for_roots,
};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use std::sync::Arc;

use crate::support::{
    HOST, client, connect, handshake, issue, named, quick_algorithms, server, spec,
};

const X25519: KeyExchange = KeyExchange::X25519;
const HYBRID: KeyExchange = KeyExchange::X25519_MLKEM768;
const ED25519: SignatureAlgorithm = SignatureAlgorithm::ED25519;

#[test]
fn every_group_is_negotiated_and_costs_the_bytes_in_the_catalogue() {
    let chain = issue(ChainKind::Leaf, ED25519);
    let baseline = connect(X25519, &chain).unwrap().flights;
    for group in KeyExchange::all() {
        let done = connect(group, &chain).unwrap();
        assert_eq!(done.group, group.code_point());
        assert_eq!(done.flights.len(), 3, "{group}");
        // A hello without a classical group also lacks the 6 bytes of `ec_point_formats`.
        let expected = baseline[0] - 32 + group.client_share_bytes();
        assert!(
            done.flights[0].abs_diff(expected) <= 6,
            "{group}: {:?}",
            done.flights
        );
        assert_eq!(
            done.flights[1],
            baseline[1] - 32 + group.server_share_bytes(),
            "{group}"
        );
    }
}

#[test]
fn hybrids_agree_with_those_of_rustls() {
    use rustls::crypto::aws_lc_rs::kx_group::{
        SECP256R1MLKEM768, SECP384R1MLKEM1024, X25519MLKEM768,
    };
    for theirs in [X25519MLKEM768, SECP256R1MLKEM768, SECP384R1MLKEM1024] {
        let ours =
            provider(&[KeyExchange::from_code_point(theirs.name().into()).unwrap()]).kx_groups[0];
        for (client, server) in [(ours, theirs), (theirs, ours)] {
            let started = client.start().unwrap();
            let answer = server.start_and_complete(started.pub_key()).unwrap();
            let secret = started.complete(&answer.pub_key).unwrap();
            assert_eq!(secret.secret_bytes(), answer.secret.secret_bytes());
        }
        assert!(ours.start_and_complete(&[0; 100]).is_err());
        assert!(ours.start().unwrap().complete(&[0; 100]).is_err());
    }
}

#[test]
fn a_client_sends_one_key_share_so_a_second_choice_costs_a_retry() {
    let chain = issue(ChainKind::Leaf, ED25519);
    let client = client(&[HYBRID, X25519], chain.server_verifier(false));
    let done = handshake(
        client,
        server(&[X25519], chain.certified_key(true), None),
        HOST,
    )
    .unwrap();
    assert_eq!((done.flights.len(), done.group), (5, X25519.code_point()));
}

#[test]
fn quick_algorithms_complete_a_handshake() {
    for algorithm in quick_algorithms() {
        let kind = if algorithm.family() == SignatureFamily::SlhDsa {
            ChainKind::Minimal
        } else {
            ChainKind::Web
        };
        let mut spec = spec(kind, algorithm);
        if algorithm.family() == SignatureFamily::Rsa {
            (spec.kind, spec.sct) = (ChainKind::Leaf, ED25519);
        }
        connect(HYBRID, &Chain::issue(&spec).unwrap())
            .unwrap_or_else(|error| panic!("{algorithm}: {error}"));
    }
}

#[test]
#[ignore = "needs time: SLH-DSA signs slowly"]
fn slh_dsa_sets_complete_a_handshake_under_a_small_ca() {
    // Unoptimised, these three take minutes, so only `--release` includes them.
    let is_too_slow =
        |name: &str| cfg!(debug_assertions) && name.contains("SHAKE") && name.ends_with('s');
    for leaf in SignatureAlgorithm::all()
        .filter(|a| a.family() == SignatureFamily::SlhDsa && !is_too_slow(a.name()))
    {
        let chain = Chain::issue(&ChainSpec {
            leaf,
            ..spec(ChainKind::Leaf, ED25519)
        })
        .unwrap();
        let done = connect(X25519, &chain).unwrap_or_else(|error| panic!("{leaf}: {error}"));
        assert!(done.flights[1] > leaf.signature_bytes());
    }
}

#[test]
fn a_flight_over_64_kb_is_refused() {
    let chain = issue(ChainKind::Leaf, named("SLH-DSA-SHA2-192f"));
    assert!(connect(X25519, &chain).is_err());
}

#[test]
fn minimal_flights_are_within_five_percent_of_openssl() {
    for (name, openssl) in [
        ("Ed25519", 2164),
        ("ECDSA-P256", 2298),
        ("RSA-2048", 3277),
        ("ML-DSA-44", 11841),
        ("ML-DSA-65", 15788),
        ("ML-DSA-87", 21022),
    ] {
        let chain = issue(ChainKind::Minimal, named(name));
        let ours = connect(HYBRID, &chain).unwrap().flights[1];
        println!("{name}: {ours} against {openssl}");
        assert!(
            ours.abs_diff(openssl) * 20 <= openssl,
            "{name}: {ours} against {openssl}"
        );
    }
}

#[test]
fn another_root_another_name_or_another_key_is_refused() {
    for (kind, algorithm) in [
        (ChainKind::Web, SignatureAlgorithm::FALCON_512),
        (ChainKind::Mtc, SignatureAlgorithm::ML_DSA_44),
    ] {
        let (chain, other) = (issue(kind, algorithm), issue(kind, algorithm));
        let attempt = |key, name| {
            handshake(
                client(&[X25519], chain.server_verifier(false)),
                server(&[X25519], key, None),
                name,
            )
        };
        attempt(chain.certified_key(true), HOST).unwrap();
        assert!(
            attempt(other.certified_key(true), HOST)
                .unwrap_err()
                .contains("BadSignature")
        );
        assert!(
            attempt(chain.certified_key(true), "other.test")
                .unwrap_err()
                .contains("not valid for name")
        );
        let stolen = CertifiedKey::new(
            chain.certificates().to_vec(),
            other.certified_key(true).key.clone(),
        );
        assert!(
            attempt(stolen.into(), HOST)
                .unwrap_err()
                .contains("BadSignature")
        );
    }
}

#[test]
fn an_intermediate_may_be_left_out_only_if_the_client_holds_it() {
    let chain = issue(ChainKind::Web, SignatureAlgorithm::ML_DSA_44);
    let attempt = |holds| {
        handshake(
            client(&[X25519], chain.server_verifier(holds)),
            server(&[X25519], chain.certified_key(false), None),
            HOST,
        )
    };
    assert!(attempt(false).unwrap_err().contains("UnknownIssuer"));
    let saved = connect(X25519, &chain).unwrap().flights[1] - attempt(true).unwrap().flights[1];
    assert_eq!(saved, chain.certificates()[1].len() + 5);
}

#[test]
fn mutual_tls_verifies_the_clients_own_chain() {
    let site = issue(ChainKind::Leaf, ED25519);
    for kind in ChainKind::ALL {
        let spec = ChainSpec {
            purpose: Purpose::Client,
            ..spec(kind, SignatureAlgorithm::ML_DSA_44)
        };
        let (user, stranger) = (Chain::issue(&spec).unwrap(), Chain::issue(&spec).unwrap());
        let attempt = |chain: Option<&Chain>| {
            let mut client = client(&[X25519], site.server_verifier(false));
            if let Some(chain) = chain {
                client.client_auth_cert_resolver =
                    Arc::new(SingleCertAndKey::from(chain.certified_key(true)));
            }
            handshake(
                client,
                server(&[X25519], site.certified_key(true), Some(&user)),
                HOST,
            )
        };
        assert!(attempt(Some(&user)).unwrap().flights[2] > 2420 + 1312);
        assert!(attempt(Some(&stranger)).is_err());
        assert!(attempt(None).is_err());
    }
}

#[test]
fn a_root_certificate_alone_verifies_its_server() {
    let chain = issue(ChainKind::Minimal, SignatureAlgorithm::FALCON_512);
    let verifier = verifier_for_roots(std::slice::from_ref(chain.root())).unwrap();
    handshake(
        client(&[X25519], verifier),
        server(&[X25519], chain.certified_key(true), None),
        HOST,
    )
    .unwrap();
    assert!(verifier_for_roots(&[]).is_err());
}
