//! Encrypted PKCS#8 (PBES2).

use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::der::{Decode, Encode};
use pkcs8::pkcs5::{EncryptionScheme, pbes2};
use zeroize::Zeroizing;

use super::random;
use crate::{Error, asn1};

/// OWASP's advice for PBKDF2 with SHA-256. Scrypt would be stronger, but OpenSSL refuses it
/// at a worthwhile cost in memory.
const ITERATIONS: u32 = 600_000;

/// Limits on what a file may ask for, so that a damaged one cannot hang the program.
const MAX_ITERATIONS: u32 = 20_000_000;
const MAX_SCRYPT_BYTES: u128 = 1 << 30;

pub(super) fn encrypt(der: &[u8], passphrase: &[u8]) -> Result<Vec<u8>, Error> {
    let iv = random(16)[..].try_into().expect("16 bytes were asked for");
    let encrypt = || {
        let scheme =
            pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(ITERATIONS, &random(16), iv)
                .ok()?;
        let ciphertext = scheme.encrypt(passphrase, der).ok()?;
        let identifier = EncryptionScheme::from(scheme).to_der().ok()?;
        Some(asn1::sequence(&[
            &identifier,
            &asn1::element(asn1::OCTET_STRING, &[&ciphertext]),
        ]))
    };
    encrypt().ok_or(Error::Library("encrypt the key"))
}

pub(super) fn decrypt(der: &[u8], passphrase: Option<&[u8]>) -> Result<Zeroizing<Vec<u8>>, Error> {
    let info = EncryptedPrivateKeyInfoRef::from_der(der).map_err(|_| unsupported())?;
    let scheme = info.encryption_algorithm.pbes2().ok_or_else(unsupported)?;
    check_cost(&scheme.kdf)?;
    let passphrase = passphrase.ok_or(Error::PassphraseNeeded)?;
    let plain = match scheme.decrypt(passphrase, info.encrypted_data.as_bytes()) {
        Ok(plain) => Zeroizing::new(plain),
        Err(pkcs8::pkcs5::Error::UnsupportedAlgorithm { .. }) => return Err(unsupported()),
        Err(_) => return Err(Error::WrongPassphrase),
    };
    // One wrong passphrase in 256 leaves valid padding.
    asn1::fields(&plain).ok_or(Error::WrongPassphrase)?;
    Ok(plain)
}

pub(super) fn unsupported() -> Error {
    Error::Unsupported(
        "the key is damaged, or encrypted with something other than PBES2 and AES; \
         `openssl pkcs8 -topk8 -v2 aes-256-cbc` converts older keys"
            .into(),
    )
}

fn check_cost(kdf: &pbes2::Kdf) -> Result<(), Error> {
    let affordable = match kdf {
        pbes2::Kdf::Pbkdf2(params) => params.iteration_count <= MAX_ITERATIONS,
        pbes2::Kdf::Scrypt(params) => {
            let blocks = u128::from(params.block_size) * u128::from(params.parallelization);
            128 * blocks * u128::from(params.cost_parameter) <= MAX_SCRYPT_BYTES
        }
        _ => return Err(unsupported()),
    };
    affordable.then_some(()).ok_or_else(|| {
        Error::Unsupported(format!(
            "the key's encryption asks for more than {MAX_ITERATIONS} rounds of PBKDF2 or 1 GiB of scrypt"
        ))
    })
}
