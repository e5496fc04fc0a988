//! What to measure: suites, networks, pages and study files.
