//! Saved results as terminal tables, HTML and SVG.
//!
//! Each kind of experiment turns its results into the sections of one `Document`, which is then
//! rendered for the terminal, as Markdown, or as an offline page.

// The kit is ahead of its users.
#![allow(dead_code, unused_imports)]

mod chart;
mod document;
mod files;
mod text;
mod units;

pub use files::Error;
