//! One emulated network link, as a pure state machine.
