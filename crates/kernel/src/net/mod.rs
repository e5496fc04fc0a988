//! The sandbox's network: one device, its routes, and sockets on it.

pub(crate) mod address;
pub(crate) mod device;
pub(crate) mod host;
pub(crate) mod routes;
mod sockets;
