//! A study's samples in memory, small enough to hold millions.

use pqlab_study::{Both, CellId, Metric};

use crate::{Engine, Negotiated, Sample, Status};

/// The samples of every cell.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    cells: Vec<CellSamples>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CellSamples {
    /// By rising trial number.
    pub(crate) rows: Vec<Row>,
    /// Of the first trial that succeeded, with its number.
    pub(crate) negotiated: Option<(u32, Negotiated)>,
    /// The detail of the first trial that failed, with its number.
    pub(crate) failure: Option<(u32, String)>,
}

/// What statistics need of a [`Sample`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub trial: u32,
    pub status: Status,
    pub engine: Engine,
    pub(crate) disturbed: bool,
    pub(crate) connect_ms: Option<f64>,
    pub(crate) handshake_ms: Option<f64>,
    pub(crate) ttfb_ms: Option<f64>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) bytes_per_s: Option<f64>,
    pub(crate) elapsed_ms: f64,
    pub(crate) lab_error_ms: f64,
    pub(crate) handshake_error_ms: f64,
    pub(crate) client_hello_bytes: Option<u32>,
    pub(crate) handshake_bytes: Both<Option<u32>>,
    pub(crate) handshake_packets: Both<u32>,
    pub(crate) packets: Both<u32>,
    pub(crate) dropped: Both<u32>,
    pub(crate) handshake_dropped: u32,
    pub(crate) ttfb_dropped: u32,
    pub(crate) retransmits: u32,
    pub(crate) connections: u32,
}

impl Samples {
    /// Every saved trial of a cell, by rising number.
    pub fn of(&self, cell: CellId) -> &[Row] {
        &self.cells[cell.0].rows
    }

    pub fn trial(&self, cell: CellId, number: u32) -> Option<&Row> {
        let rows = self.of(cell);
        let place = rows.binary_search_by_key(&number, |row| row.trial).ok()?;
        Some(&rows[place])
    }
}

impl Row {
    /// `None` if the trial did not get that far, or was not the trial that was asked for.
    pub fn value(&self, metric: Metric) -> Option<f64> {
        let succeeded = self.status == Status::Ok;
        match metric {
            _ if self.status == Status::WrongNegotiation => None,
            Metric::Handshake => self.handshake_ms,
            Metric::TlsHandshake => Some(self.handshake_ms? - self.connect_ms?),
            Metric::Ttfb => self.ttfb_ms,
            Metric::Ttlb => self.ttlb_ms.filter(|_| succeeded),
            Metric::Rate => self.bytes_per_s.filter(|_| succeeded),
            Metric::ClientHello => self.client_hello_bytes.map(f64::from),
        }
    }
}

impl From<&Sample> for Row {
    fn from(sample: &Sample) -> Self {
        let small = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let both = |up, down| Both {
            up: small(up),
            down: small(down),
        };
        Self {
            trial: sample.trial,
            status: sample.status,
            engine: sample.engine,
            disturbed: sample.disturbed,
            connect_ms: sample.connect_ms.map(|time| time.0),
            handshake_ms: sample.handshake_ms.map(|time| time.0),
            ttfb_ms: sample.ttfb_ms.map(|time| time.0),
            ttlb_ms: sample.ttlb_ms.map(|time| time.0),
            bytes_per_s: sample.bytes_per_s,
            elapsed_ms: sample.elapsed_ms.0,
            lab_error_ms: sample.lab_error_ms.0.abs(),
            handshake_error_ms: sample.handshake_error_ms.0.abs(),
            client_hello_bytes: sample.client_hello_bytes.map(small),
            handshake_bytes: Both {
                up: sample.handshake_bytes_up.map(small),
                down: sample.handshake_bytes_down.map(small),
            },
            handshake_packets: both(sample.handshake_packets_up, sample.handshake_packets_down),
            packets: both(sample.packets_up, sample.packets_down),
            dropped: both(sample.dropped_up, sample.dropped_down),
            handshake_dropped: small(sample.handshake_dropped),
            ttfb_dropped: small(sample.ttfb_dropped),
            retransmits: small(sample.retransmits),
            connections: sample.connections,
        }
    }
}
