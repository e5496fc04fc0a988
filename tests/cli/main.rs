//! The two programs, run as a user runs them.

mod pq_sign;
mod run;
