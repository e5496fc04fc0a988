//! The engine that predicts, on virtual time.
