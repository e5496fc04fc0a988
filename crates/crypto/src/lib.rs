//! The algorithm catalogue, TLS provider, certificate chains, keys and file signatures.
