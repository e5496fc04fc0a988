//! The two things that AWS-LC has and its safe wrapper lacks: SHAKE256, and ML-DSA on a
//! message representative (external mu). Together they let ML-DSA stream.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use aws_lc_sys as sys;
use zeroize::Zeroizing;

use crate::SignatureAlgorithm;

/// FIPS 204's hash of the public key, the mode, the context and the message.
pub(super) type Mu = [u8; 64];

pub(super) struct Shake256(NonNull<sys::EVP_MD_CTX>);

impl Shake256 {
    pub(super) fn new() -> Self {
        // SAFETY: the call takes nothing, and its result is checked for null.
        let hash = Self(NonNull::new(unsafe { sys::EVP_MD_CTX_new() }).expect("out of memory"));
        // SAFETY: the context is live, and the digest is a static of the library.
        let status = unsafe {
            sys::EVP_DigestInit_ex(hash.0.as_ptr(), sys::EVP_shake256(), ptr::null_mut())
        };
        assert_eq!(status, 1, "out of memory");
        hash
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        // SAFETY: the context is live and not finished, and the length is the slice's own.
        let status =
            unsafe { sys::EVP_DigestUpdate(self.0.as_ptr(), bytes.as_ptr().cast(), bytes.len()) };
        assert_eq!(status, 1, "SHAKE256 takes any input");
    }

    pub(super) fn finish(self) -> [u8; 64] {
        let mut out = [0; 64];
        // SAFETY: the context is live, and the length is the array's own.
        let status =
            unsafe { sys::EVP_DigestFinalXOF(self.0.as_ptr(), out.as_mut_ptr(), out.len()) };
        assert_eq!(status, 1, "SHAKE256 gives any length");
        out
    }
}

impl Drop for Shake256 {
    fn drop(&mut self) {
        // SAFETY: the context is ours alone, and is not used again.
        unsafe { sys::EVP_MD_CTX_free(self.0.as_ptr()) }
    }
}

/// An ML-DSA key, public or private. The library wipes it when it is dropped.
pub(super) struct MlDsaKey {
    key: NonNull<sys::EVP_PKEY>,
    algorithm: SignatureAlgorithm,
}

// SAFETY: the key is never changed once made, and AWS-LC lets threads share such a key.
unsafe impl Send for MlDsaKey {}
// SAFETY: as for `Send`.
unsafe impl Sync for MlDsaKey {}

impl MlDsaKey {
    /// From a seed or an expanded key, which the library tells apart by length.
    pub(super) fn private(algorithm: SignatureAlgorithm, bytes: &[u8]) -> Option<Self> {
        // SAFETY: the length is the slice's own, and the library copies the bytes.
        let key = unsafe {
            sys::EVP_PKEY_pqdsa_new_raw_private_key(nid(algorithm), bytes.as_ptr(), bytes.len())
        };
        NonNull::new(key).map(|key| Self { key, algorithm })
    }

    pub(super) fn public(algorithm: SignatureAlgorithm, bytes: &[u8]) -> Option<Self> {
        // SAFETY: the length is the slice's own, and the library copies the bytes.
        let key = unsafe {
            sys::EVP_PKEY_pqdsa_new_raw_public_key(nid(algorithm), bytes.as_ptr(), bytes.len())
        };
        NonNull::new(key).map(|key| Self { key, algorithm })
    }

    pub(super) fn public_bytes(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.algorithm.public_key_bytes()];
        let mut length = bytes.len();
        // SAFETY: the key is live, and the library writes at most `length` bytes.
        let status = unsafe {
            sys::EVP_PKEY_get_raw_public_key(self.key.as_ptr(), bytes.as_mut_ptr(), &mut length)
        };
        (status == 1 && length == bytes.len()).then_some(bytes)
    }

    pub(super) fn expanded_bytes(&self) -> Option<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(vec![0; self.algorithm.private_key_bytes()]);
        let mut length = bytes.len();
        // SAFETY: the key is live, and the library writes at most `length` bytes.
        let status = unsafe {
            sys::EVP_PKEY_get_raw_private_key(self.key.as_ptr(), bytes.as_mut_ptr(), &mut length)
        };
        (status == 1 && length == bytes.len()).then_some(bytes)
    }

    /// Hedged: the library draws fresh randomness for each signature.
    pub(super) fn sign(&self, mu: &Mu) -> Option<Vec<u8>> {
        let mut signature = vec![0; self.algorithm.signature_bytes()];
        let mut length = signature.len();
        // SAFETY: the context is live, and both lengths are those of their buffers.
        let signed = self.with_context(|context| unsafe {
            sys::EVP_PKEY_sign_init(context) == 1
                && sys::EVP_PKEY_sign(
                    context,
                    signature.as_mut_ptr(),
                    &mut length,
                    mu.as_ptr(),
                    mu.len(),
                ) == 1
        });
        (signed && length == signature.len()).then_some(signature)
    }

    pub(super) fn verify(&self, mu: &Mu, signature: &[u8]) -> bool {
        // SAFETY: the context is live, and both lengths are those of their buffers.
        self.with_context(|context| unsafe {
            sys::EVP_PKEY_verify_init(context) == 1
                && sys::EVP_PKEY_verify(
                    context,
                    signature.as_ptr(),
                    signature.len(),
                    mu.as_ptr(),
                    mu.len(),
                ) == 1
        })
    }

    fn with_context(&self, operation: impl FnOnce(*mut sys::EVP_PKEY_CTX) -> bool) -> bool {
        // SAFETY: the key is live, and the context takes its own reference to it.
        let context = unsafe { sys::EVP_PKEY_CTX_new(self.key.as_ptr(), ptr::null_mut()) };
        let succeeded = !context.is_null() && operation(context);
        // SAFETY: the context is ours alone or null, and is not used again.
        unsafe { sys::EVP_PKEY_CTX_free(context) };
        succeeded
    }
}

impl Drop for MlDsaKey {
    fn drop(&mut self) {
        // SAFETY: this gives up the one reference that we hold.
        unsafe { sys::EVP_PKEY_free(self.key.as_ptr()) }
    }
}

fn nid(algorithm: SignatureAlgorithm) -> i32 {
    [sys::NID_MLDSA44, sys::NID_MLDSA65, sys::NID_MLDSA87][algorithm.variant()]
}
