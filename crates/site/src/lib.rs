//! A URL, certificate chain or HAR file, read into a study.
