//! NIST's test vectors, and certificates made by other implementations.
#![allow(unsafe_code)]

use std::{fs, ptr};

use aws_lc_rs::kem;
use aws_lc_sys as sys;
use pqlab_crypto::{
    KeyExchange, Message, Mode, PrivateKey, PublicKey, describe, provider, read_certificates,
};
use serde_json::Value;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::support::{named, shared, shared_json};

/// Runs `check` on each case with its group, and makes sure that none was missed.
fn each_case(file: &str, count: usize, check: impl Fn(&Value, &Value)) {
    let json = shared_json(&format!("acvp/{file}.json"));
    let mut seen = 0;
    for group in json["testGroups"].as_array().unwrap() {
        for case in group["tests"].as_array().unwrap() {
            check(group, case);
            seen += 1;
        }
    }
    assert_eq!(seen, count, "{file}");
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap_or_default()).unwrap()
}

fn set(group: &Value) -> &str {
    group["parameterSet"].as_str().unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn signature_keys_from_seeds() {
    for (file, count, seeds) in [
        ("ML-DSA-keyGen", 9, &["seed"][..]),
        ("SLH-DSA-keyGen", 24, &["skSeed", "skPrf", "pkSeed"]),
    ] {
        each_case(file, count, |group, case| {
            let algorithm = named(set(group));
            let seed: Vec<u8> = seeds.iter().flat_map(|name| bytes(&case[name])).collect();
            let key = PrivateKey::from_seed(algorithm, &seed).unwrap();
            assert_eq!(key.public_key().as_bytes(), bytes(&case["pk"]));
            assert_eq!(algorithm.private_key_bytes(), bytes(&case["sk"]).len());
        });
    }
}

#[test]
#[ignore = "needs ../shared"]
fn signature_verification() {
    for (file, count) in [
        ("ML-DSA-sigVer", 24),
        ("SLH-DSA-sigVer", 3),
        ("SLH-DSA-sigVer-internal", 15),
        ("SLH-DSA-sigVer-from-certs-NOT-NIST", 24),
    ] {
        each_case(file, count, |group, case| {
            let key = PublicKey::from_bytes(named(set(group)), &bytes(&case["pk"])).unwrap();
            let (text, context) = (bytes(&case["message"]), bytes(&case["context"]));
            let message = if group["signatureInterface"] == "internal" {
                Message::internal(&key, &text)
            } else if group["preHash"] == "preHash" {
                let (oid, digest) = hash(case["hashAlg"].as_str().unwrap(), &text);
                Message::prehashed(&key, &context, &oid, &digest).unwrap()
            } else {
                Message::read(
                    &key,
                    Mode {
                        prehash: false,
                        context: &context,
                    },
                    &mut &text[..],
                    None,
                )
                .unwrap()
            };
            assert_eq!(
                case["testPassed"],
                message.verify(&bytes(&case["signature"])),
                "{file} {}",
                case["tcId"]
            );
        });
    }
}

#[test]
#[ignore = "needs ../shared"]
fn ml_kem_keys_from_seeds() {
    each_case("ML-KEM-keyGen", 9, |group, case| {
        let seed = [bytes(&case["d"]), bytes(&case["z"])].concat();
        let (public, private) = seeded_kem_key(kem_of(group).1, &seed);
        assert_eq!(
            public.len(),
            set(group)
                .parse::<KeyExchange>()
                .unwrap()
                .client_share_bytes()
        );
        assert_eq!((public, private), (bytes(&case["ek"]), bytes(&case["dk"])));
    });
}

/// A TLS group draws its own randomness, so its ciphertext is checked by opening it with NIST's
/// private key, after that has opened NIST's ciphertext.
#[test]
#[ignore = "needs ../shared"]
fn ml_kem_encapsulation_and_key_checks() {
    each_case("ML-KEM-encapDecap", 24, |group, case| {
        let tls = provider(&[set(group).parse().unwrap()]).kx_groups[0];
        let open = |ciphertext: &[u8]| {
            let key = kem::DecapsulationKey::new(kem_of(group).0, &bytes(&case["dk"])).ok()?;
            Some(key.decapsulate(ciphertext.into()).ok()?.as_ref().to_vec())
        };
        match group["function"].as_str().unwrap() {
            "encapsulationKeyCheck" => assert_eq!(
                case["testPassed"],
                tls.start_and_complete(&bytes(&case["ek"])).is_ok()
            ),
            "decapsulationKeyCheck" => {
                let length = set(group)
                    .parse::<KeyExchange>()
                    .unwrap()
                    .server_share_bytes();
                assert_eq!(case["testPassed"], open(&vec![0; length]).is_some());
            }
            function => {
                assert_eq!(open(&bytes(&case["c"])), Some(bytes(&case["k"])));
                if function == "encapsulation" {
                    let answer = tls.start_and_complete(&bytes(&case["ek"])).unwrap();
                    assert_eq!(open(&answer.pub_key).unwrap(), answer.secret.secret_bytes());
                }
            }
        }
    });
}

#[test]
#[ignore = "needs ../shared"]
fn certificates_of_other_implementations_verify() {
    let expected = shared_json("pkix/expected.json");
    let expected = expected.as_object().unwrap();
    assert_eq!(expected.len(), 18);
    for (file, expected) in expected {
        let contents = fs::read(shared("pkix").join(file)).unwrap();
        let der = read_certificates(&contents).unwrap().remove(0);
        let info = describe(&der).unwrap();
        assert_eq!(expected["der_bytes"], info.der_bytes);
        assert_eq!(expected["signature_bytes"], info.signature_bytes);

        let certificate = Certificate::from_der(&der).unwrap();
        let mut signed = certificate.tbs_certificate().to_der().unwrap();
        let prehash = file.contains("with-sha512");
        let key = if file.contains("ML-KEM") {
            assert!(
                PublicKey::read(&contents)
                    .unwrap_err()
                    .to_string()
                    .contains("ML-KEM")
            );
            PublicKey::read(&fs::read(shared("pkix/lamps/ML-DSA-65.pub")).unwrap())
                .unwrap()
                .0
        } else {
            PublicKey::read(&contents).unwrap().0
        };
        let verify = |mut signed: &[u8]| {
            let message = Message::read(
                &key,
                Mode {
                    prehash,
                    context: &[],
                },
                &mut signed,
                None,
            )
            .unwrap();
            message.verify(certificate.signature().raw_bytes())
        };
        assert!(verify(&signed), "{file}");
        signed[10] ^= 1;
        assert!(!verify(&signed), "{file}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_ietf_example_seed_gives_the_ietf_example_keys() {
    for name in ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"] {
        let key = PrivateKey::from_seed(named(name), &Vec::from_iter(0..32)).unwrap();
        let published = fs::read_to_string(shared(&format!("pkix/lamps/{name}.pub"))).unwrap();
        assert_eq!(key.public_key().to_pem().trim(), published.trim());
    }
}

fn kem_of(group: &Value) -> (&'static kem::Algorithm, i32) {
    match set(group) {
        "ML-KEM-512" => (&kem::ML_KEM_512, sys::NID_MLKEM512),
        "ML-KEM-768" => (&kem::ML_KEM_768, sys::NID_MLKEM768),
        _ => (&kem::ML_KEM_1024, sys::NID_MLKEM1024),
    }
}

fn seeded_kem_key(nid: i32, seed: &[u8]) -> (Vec<u8>, Vec<u8>) {
    // SAFETY: each pointer is checked by the call that follows, and each length is its buffer's.
    unsafe {
        let context = sys::EVP_PKEY_CTX_new_id(sys::EVP_PKEY_KEM, ptr::null_mut());
        assert_eq!(sys::EVP_PKEY_CTX_kem_set_params(context, nid), 1);
        assert_eq!(sys::EVP_PKEY_keygen_init(context), 1);
        let mut key = ptr::null_mut();
        assert_eq!(
            sys::EVP_PKEY_keygen_deterministic(context, &mut key, seed.as_ptr(), &mut seed.len()),
            1
        );
        let parts = [
            sys::EVP_PKEY_get_raw_public_key,
            sys::EVP_PKEY_get_raw_private_key,
        ]
        .map(|get| {
            let (mut bytes, mut length) = (vec![0; 4096], 4096);
            assert_eq!(get(key, bytes.as_mut_ptr(), &mut length), 1);
            bytes.truncate(length);
            bytes
        });
        sys::EVP_PKEY_free(key);
        sys::EVP_PKEY_CTX_free(context);
        parts.into()
    }
}

/// The DER of a hash function's identifier, and its digest of `text`.
fn hash(name: &str, text: &[u8]) -> (Vec<u8>, Vec<u8>) {
    type Function = unsafe extern "C" fn() -> *const sys::EVP_MD;
    let (function, arc, mut length): (Function, u8, u32) = match name {
        "SHA2-256" => (sys::EVP_sha256, 1, 32),
        "SHA2-384" => (sys::EVP_sha384, 2, 48),
        "SHA2-224" => (sys::EVP_sha224, 4, 28),
        "SHA2-512/256" => (sys::EVP_sha512_256, 6, 32),
        "SHA3-224" => (sys::EVP_sha3_224, 7, 28),
        "SHA3-256" => (sys::EVP_sha3_256, 8, 32),
        "SHA3-384" => (sys::EVP_sha3_384, 9, 48),
        "SHAKE-128" => (sys::EVP_shake128, 11, 32),
        "SHAKE-256" => (sys::EVP_shake256, 12, 64),
        _ => panic!("{name}"),
    };
    let mut digest = vec![0; length as usize];
    // SAFETY: the output has room for `length` bytes, and the input's length is its own.
    let status = unsafe {
        sys::EVP_Digest(
            text.as_ptr().cast(),
            text.len(),
            digest.as_mut_ptr(),
            &mut length,
            function(),
            ptr::null_mut(),
        )
    };
    assert_eq!(status, 1);
    (vec![6, 9, 0x60, 0x86, 0x48, 1, 0x65, 3, 4, 2, arc], digest)
}
