//! CPU cost: cryptographic primitives and server load.

mod load;
pub mod primitives;

pub use load::{
    BuiltinServer, Identity, LoadError, LoadEvent, LoadWatcher, Peer, ServerProcess, Target,
    run_load,
};
