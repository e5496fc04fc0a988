//! The engine that measures: sandbox, device, scheduler and outside programs.

pub mod outside;
