//! What came out: samples, the results folder, statistics, verdicts and capacity.

mod record;
mod sample;
mod trace;

pub use record::{Calibration, Record, Sink};
pub use sample::{Engine, Millis, Sample, Status};
pub use trace::{HandshakeMessage, HandshakeProfile, PacketTrace, RequestTrace, Trace};
