//! Chains as people keep them, and their twins.

use pqlab_crypto::{ChainKind, SignatureAlgorithm};
use pqlab_site::{ChainError, RealChain};
use serde_json::Value;

use crate::server::chain;
use crate::shared;

#[test]
fn any_order_with_a_root_a_key_and_comments_gives_the_served_chain() {
    let issued = chain(SignatureAlgorithm::ECDSA_P256);
    let pem = issued.chain_pem();
    let blocks: Vec<_> = pem.split_inclusive("-----END CERTIFICATE-----\n").collect();
    let (leaf, intermediate, root) = (blocks[0], blocks[1], issued.root_pem());
    let key = issued.key_pem();
    let muddled = format!("\u{feff}# chain\n{root}{key}{intermediate}subject=x\n{leaf}{leaf}");
    let read = RealChain::read(muddled.replace('\n', "\r\n").as_bytes()).unwrap();
    assert_eq!(read.served(), issued.certificates());
    let facts = read.facts();
    assert_eq!((facts.certificates, facts.scts, facts.ignored), (3, 2, 1));
    assert_eq!(facts.root_bytes, issued.root().len());
    assert!(facts.reordered);
    assert!(!format!("{read:?}").contains(key.lines().nth(1).unwrap()));

    let der = [
        issued.certificates()[1].to_vec(),
        issued.certificates()[0].to_vec(),
    ]
    .concat();
    assert_eq!(
        RealChain::read(&der).unwrap().served(),
        issued.certificates()
    );
    assert!(!RealChain::read(pem.as_bytes()).unwrap().facts().reordered);
}

#[test]
fn two_chains_or_a_bundle_of_roots_are_refused() {
    let lone =
        |algorithm| crate::server::chain_of(ChainKind::Leaf, algorithm, "localhost").chain_pem();
    let two = lone(SignatureAlgorithm::ED25519) + &lone(SignatureAlgorithm::ECDSA_P256);
    assert!(matches!(
        RealChain::read(two.as_bytes()),
        Err(ChainError::Several(2))
    ));
    assert!(matches!(
        RealChain::read(two.repeat(9).as_bytes()),
        Err(ChainError::TooMany(18))
    ));
}

#[test]
#[ignore = "needs the public test data"]
fn real_chains_give_their_known_figures_and_twins_within_two_percent() {
    let expected: Value = serde_json::from_slice(&shared("chains/expected.json")).unwrap();
    let files = expected.as_object().unwrap();
    assert!(files.len() >= 4);
    for (name, expected) in files {
        let chain = RealChain::read(&shared(&format!("chains/{name}"))).unwrap();
        let facts = chain.facts();
        let certificates = expected["certificates"].as_array().unwrap();
        assert_eq!(facts.der_bytes, expected["total_der_bytes"], "{name}");
        assert_eq!(facts.certificates, certificates.len(), "{name}");
        assert_eq!(facts.scts, certificates[0]["scts"], "{name}");
        for (found, expected) in facts.list.iter().zip(certificates) {
            assert_eq!(found.der_bytes, expected["der_bytes"], "{name}");
            assert_eq!(found.signature_bytes, expected["signature_bytes"], "{name}");
            assert_eq!(found.not_after, expected["not_after"], "{name}");
            assert_eq!(found.self_issued, expected["self_issued"], "{name}");
        }

        let bytes = |swap| {
            let twin = chain.twin(swap).unwrap();
            twin.certificates()
                .iter()
                .map(|der| der.len())
                .sum::<usize>()
        };
        let (real, twin) = (facts.der_bytes - facts.root_bytes, bytes(None));
        println!("{name}: {real} bytes, twin {twin}");
        assert!(
            real.abs_diff(twin) * 50 <= real,
            "{name}: {real} against {twin}"
        );
        let count = chain.served().len();
        let signatures_and_keys = (count + facts.scts) * 2420 + count * 1312;
        let post_quantum = bytes(Some(SignatureAlgorithm::ML_DSA_44));
        assert!(
            (signatures_and_keys..signatures_and_keys + real).contains(&post_quantum),
            "{name}"
        );
    }
}
