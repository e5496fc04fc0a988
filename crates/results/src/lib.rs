//! What came out: samples, the results folder, statistics, verdicts and capacity.
