//! What to measure: suites, networks, pages and study files.

mod cell;
mod page;
mod suite;

pub use cell::{Cell, CellId, Job, Trial, Work};
pub use page::{Origin, OriginId, Page, Request, RequestId, Start};
pub use pqlab_link::{BitRate, Both, Direction, Path, Probability};
pub use suite::{
    AddressValidation, ClientProgram, CongestionControl, Protocol, ServerProgram, Suite, Twin,
};
