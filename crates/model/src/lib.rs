//! The engine that predicts, on virtual time.
//!
//! The real clients and servers run in memory, so bytes, negotiation and CPU time are measured.
//! Their packets cross the same link as in the engine that measures, with the same seeds. QUIC is
//! quinn itself; TCP is a model of Linux's. [`Validation`] compares the two engines.

mod engine;
mod limits;
mod tcp;
mod time;
mod trial;
mod validation;
mod world;

pub use engine::run;
pub use limits::{Error, check};
pub use validation::{Agreement, CellAgreement, Check, Criterion, Gap, Tally, Validation};
