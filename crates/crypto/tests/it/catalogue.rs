use std::collections::HashSet;

use pqlab_crypto::{KeyExchange, SignatureAlgorithm, Status, library_versions};

#[test]
fn every_name_and_code_point_leads_back_to_its_entry() {
    for group in KeyExchange::all() {
        assert_eq!(group.name().parse(), Ok(group));
        assert_eq!(
            KeyExchange::from_code_point(group.code_point()),
            Some(group)
        );
    }
    for algorithm in SignatureAlgorithm::all() {
        assert_eq!(algorithm.name().parse(), Ok(algorithm));
        let json = serde_json::to_string(&algorithm).unwrap();
        assert_eq!(
            serde_json::from_str::<SignatureAlgorithm>(&json).unwrap(),
            algorithm
        );
    }
    let code_points: HashSet<u16> = SignatureAlgorithm::all().map(|a| a.code_point()).collect();
    assert_eq!(code_points.len(), 22, "only the sizes of RSA share one");
}

#[test]
fn case_dashes_and_underscores_do_not_matter() {
    for typed in ["mldsa65", "ML_DSA_65", " ml-dsa-65 "] {
        let named = SignatureAlgorithm::lookup(typed).unwrap();
        assert_eq!(
            (named.algorithm, named.note),
            (SignatureAlgorithm::ML_DSA_65, None)
        );
    }
    assert_eq!("x25519_mlkem768".parse(), Ok(KeyExchange::X25519_MLKEM768));
}

#[test]
fn a_former_name_never_selects_its_successor_silently() {
    for (former, successor) in [
        ("Dilithium3", "ML-DSA-65"),
        ("sphincssha2128fsimple", "SLH-DSA-SHA2-128f"),
        ("SPHINCS+-SHAKE-256s-simple", "SLH-DSA-SHAKE-256s"),
    ] {
        let named = SignatureAlgorithm::lookup(former).unwrap();
        assert_eq!(named.algorithm.name(), successor);
        assert!(named.note.unwrap().contains("not the same wire format"));
        assert_eq!(
            former.parse::<SignatureAlgorithm>().unwrap_err().nearest(),
            successor
        );
    }
    let named = KeyExchange::lookup("p384_kyber768").unwrap();
    assert_eq!(named.algorithm.status(), Status::PrivateCodePoint);
    assert!(named.note.is_some());
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    for (typed, nearest) in [
        ("ML-DAS-65", "ML-DSA-65"),
        ("ed2519", "Ed25519"),
        ("falcon-52", "Falcon-512"),
    ] {
        assert_eq!(
            SignatureAlgorithm::lookup(typed).unwrap_err().nearest(),
            nearest
        );
    }
    assert_eq!(
        KeyExchange::lookup("X25519MLKEM786").unwrap_err().nearest(),
        "X25519MLKEM768"
    );
}

#[test]
fn recorded_library_versions_are_those_of_the_lock_file() {
    let lock =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../Cargo.lock")).unwrap();
    let lock = lock.replace('\r', "");
    for (name, version) in library_versions()
        .into_iter()
        .filter(|(name, _)| *name != "AWS-LC")
    {
        assert!(
            lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"\n")),
            "{name} {version}"
        );
    }
}
