use std::io::{self, Read};

use pqlab_crypto::{
    Error, MAX_WHOLE_MESSAGE_BYTES, Message, Mode, PrivateKey, PublicKey, SignatureAlgorithm,
    SignatureFamily,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;

use crate::support::{named, quick_algorithms};

fn read<'a>(key: &'a PublicKey, mode: Mode<'_>, mut bytes: &[u8]) -> Message<'a> {
    Message::read(key, mode, &mut bytes, None).unwrap()
}

#[test]
fn keys_survive_their_files_and_signatures_notice_any_change() {
    let long = vec![7; 300_000];
    for algorithm in quick_algorithms() {
        let made = PrivateKey::generate(algorithm).unwrap();
        let key = PrivateKey::read(made.to_pem().unwrap().as_bytes(), None).unwrap();
        let (public, _) = PublicKey::read(made.public_key().to_pem().as_bytes()).unwrap();
        assert_eq!((key.public_key(), public.algorithm()), (&public, algorithm));
        assert_eq!(public.as_bytes().len(), algorithm.public_key_bytes());

        let signature = key.sign(b"").unwrap();
        assert!(
            read(&public, Mode::default(), b"").verify(&signature),
            "{algorithm}"
        );
        let mut signature = key
            .sign_message(&read(&public, Mode::default(), &long))
            .unwrap();
        assert!(public.verify(&long, &signature), "{algorithm}");
        let slack = if algorithm.family() == SignatureFamily::Ecdsa {
            6
        } else {
            0
        };
        assert!(
            algorithm.signature_bytes() - signature.len() <= slack,
            "{algorithm}"
        );

        assert!(!public.verify(&long[1..], &signature), "{algorithm}");
        assert!(
            !public.verify(&long, &signature[..signature.len() / 2]),
            "{algorithm}"
        );
        assert!(
            !public.verify(&long, &[&signature[..], &[0]].concat()),
            "{algorithm}"
        );
        assert!(!public.verify(&long, &[]), "{algorithm}");
        signature[20] ^= 1;
        assert!(!public.verify(&long, &signature), "{algorithm}");
    }
}

#[test]
fn a_signature_is_bound_to_its_mode_and_context() {
    let modes = [
        (false, &b""[..]),
        (false, b"release"),
        (true, b""),
        (true, b"release"),
    ]
    .map(|(prehash, context)| Mode { prehash, context });
    for algorithm in [SignatureAlgorithm::ML_DSA_44, named("SLH-DSA-SHA2-128f")] {
        let key = PrivateKey::generate(algorithm).unwrap();
        for signed in modes {
            let signature = key
                .sign_message(&read(key.public_key(), signed, b"file"))
                .unwrap();
            for checked in modes {
                assert_eq!(
                    read(key.public_key(), checked, b"file").verify(&signature),
                    checked == signed
                );
            }
        }
        assert!(
            Mode {
                prehash: false,
                context: &[0; 255]
            }
            .check(algorithm)
            .is_ok()
        );
        assert!(
            Mode {
                prehash: false,
                context: &[0; 256]
            }
            .check(algorithm)
            .is_err()
        );
    }
    for name in ["Ed25519", "ECDSA-P256", "RSA-2048", "Falcon-512"] {
        assert!(
            modes[1..]
                .iter()
                .all(|mode| mode.check(named(name)).is_err())
        );
    }
}

#[test]
fn a_message_over_the_limit_is_refused_before_it_is_read() {
    let key = PrivateKey::generate(SignatureAlgorithm::ED25519).unwrap();
    let mut reader = io::repeat(0).take(10);
    let result = Message::read(
        key.public_key(),
        Mode::default(),
        &mut reader,
        Some(MAX_WHOLE_MESSAGE_BYTES + 1),
    );
    assert!(matches!(result, Err(Error::TooLarge { .. })));
    assert_eq!(reader.limit(), 10);
}

#[test]
fn ml_dsa_is_written_as_its_seed() {
    let key = PrivateKey::from_seed(SignatureAlgorithm::ML_DSA_65, &[9; 32]).unwrap();
    let der = PrivatePkcs8KeyDer::from_pem_slice(key.to_pem().unwrap().as_bytes()).unwrap();
    assert_eq!(
        der.secret_pkcs8_der()[20..],
        [&[0x80, 32][..], &[9; 32]].concat()
    );
}

#[test]
fn a_passphrase_protects_a_key() {
    let key = PrivateKey::generate(SignatureAlgorithm::ML_DSA_44).unwrap();
    let pem = key.to_encrypted_pem(b"correct horse").unwrap();
    assert!(matches!(
        PrivateKey::read(pem.as_bytes(), None),
        Err(Error::PassphraseNeeded)
    ));
    assert!(matches!(
        PrivateKey::read(pem.as_bytes(), Some(b"wrong")),
        Err(Error::WrongPassphrase)
    ));
    assert_eq!(
        PrivateKey::read(pem.as_bytes(), Some(b"correct horse"))
            .unwrap()
            .public_key(),
        key.public_key()
    );
}

#[test]
fn a_damaged_key_is_refused_or_still_makes_valid_signatures() {
    for name in [
        "Ed25519",
        "ECDSA-P256",
        "RSA-2048",
        "ML-DSA-44",
        "Falcon-512",
    ] {
        let key = PrivateKey::generate(named(name)).unwrap();
        let private = PrivatePkcs8KeyDer::from_pem_slice(key.to_pem().unwrap().as_bytes()).unwrap();
        let (private, public) = (private.secret_pkcs8_der(), key.public_key().to_der());
        let signature = key.sign(b"file").unwrap();
        let config = Config {
            cases: 60,
            rng_seed: RngSeed::Fixed(2),
            failure_persistence: None,
            ..Config::default()
        };
        proptest!(config, |(at in 0..10_000_usize, flip in 1..=255_u8)| {
            let damage = |der: &[u8]| {
                let mut der = der.to_vec();
                let at = at % der.len();
                der[at] ^= flip;
                der
            };
            if let Ok(key) = PrivateKey::read(&damage(private), None) {
                prop_assert!(key.public_key().verify(b"file", &key.sign(b"file").unwrap()));
            }
            if let Ok((other, _)) = PublicKey::read(&damage(&public)) {
                prop_assert!(&other == key.public_key() || !other.verify(b"file", &signature));
            }
        });
    }
}
