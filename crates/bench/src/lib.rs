//! CPU cost: cryptographic primitives and server load.
