//! curl as a trial's client.

use std::io;
use std::net::SocketAddr;
use std::process::Output;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pqlab_results::{Engine, Sample, Status, Trace};
use pqlab_study::{Cell, Protocol, Trial};
use pqlab_traffic::{PacketLog, bytes_per_second};

use super::rig::Rig;
use crate::Error;
use crate::outside::{CurlReport, curl};

/// It is killed if dropped before it ends.
pub(super) struct CurlClient {
    thread: Option<JoinHandle<io::Result<Output>>>,
    pid: Arc<OnceLock<u32>>,
}

impl CurlClient {
    /// `None` if the cell has the built-in client.
    pub(super) fn start(
        cell: &Cell,
        rig: &Rig,
        addresses: &[SocketAddr],
    ) -> io::Result<Option<Self>> {
        let ends = rig
            .prepared
            .origins()
            .first()
            .and_then(|origin| origin.ends());
        let Some(((outside, program), ends)) = rig
            .outside
            .as_ref()
            .and_then(|outside| Some((outside, outside.curl.as_ref()?)))
            .zip(ends)
        else {
            return Ok(None);
        };
        let mut command = program.command(
            &cell.suite,
            &outside.credentials,
            &ends.chain().server_name(),
            addresses[0],
            cell.work.size_bytes(),
        );
        let pid = Arc::new(OnceLock::new());
        let own_pid = pid.clone();
        // Starting a process takes too long for the emulator's thread.
        let thread = thread::Builder::new().spawn(move || {
            let child = command.spawn()?;
            own_pid.get_or_init(|| child.id());
            child.wait_with_output()
        })?;
        Ok(Some(Self {
            thread: Some(thread),
            pid,
        }))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// One that has not ended has timed out.
    pub(super) fn finish(
        mut self,
        cell: &Cell,
        trial: &Trial,
        packets: &PacketLog,
        retransmits: u64,
        elapsed: Duration,
    ) -> Result<(Sample, Option<Trace>), Error> {
        let mut sample = Sample::new(cell, trial, Engine::Kernel, Status::Timeout);
        (sample.elapsed_ms, sample.retransmits, sample.connections) =
            (elapsed.into(), retransmits, 1);
        match self
            .thread
            .take_if(|thread| thread.is_finished())
            .map(JoinHandle::join)
        {
            Some(Ok(output)) => describe(
                &mut sample,
                cell,
                &curl::read_output(
                    &output.map_err(|cause| Error::Failed(format!("cannot run curl: {cause}")))?,
                ),
            ),
            _ => sample.detail = format!("not done after {:.0} ms", sample.elapsed_ms.0),
        }
        let started = packets.first_sent().unwrap_or_else(Instant::now);
        packets.count_into(&mut sample, started);
        let trace = packets.trace(&sample, started);
        Ok((sample, trace))
    }
}

impl Drop for CurlClient {
    fn drop(&mut self) {
        if let Some(pid) = self.pid.get().filter(|_| !self.has_ended()) {
            let _ = kill(Pid::from_raw(*pid as i32), Signal::SIGKILL);
        }
    }
}

fn describe(sample: &mut Sample, cell: &Cell, report: &CurlReport) {
    let suite = &cell.suite;
    // RSA keys of every size share one scheme.
    let signature = report.signature.map(|seen| {
        if seen.code_point() == suite.signature.code_point() {
            suite.signature
        } else {
            seen
        }
    });
    (sample.status, sample.detail) = (report.status, report.detail.clone());
    sample.connect_ms = report.connect.map(Into::into);
    sample.handshake_ms = report.handshake.map(Into::into);
    sample.ttfb_ms = report.first_byte.map(Into::into);
    sample.client_hello_bytes = report.client_hello_bytes;
    (sample.handshake_bytes_up, sample.handshake_bytes_down) =
        (report.handshake_bytes_up, report.handshake_bytes_down);
    sample.group = report
        .group
        .map(|group| group.to_string())
        .unwrap_or_default();
    sample.group_code = report.group.map(|group| group.code_point());
    sample.signature = signature
        .map(|signature| signature.to_string())
        .unwrap_or_default();
    sample.signature_code = signature.map(|signature| signature.code_point());
    sample.protocol = report
        .protocol
        .map(|protocol| format!("{protocol:?}").to_lowercase())
        .unwrap_or_default();
    (
        sample.hello_retry,
        sample.client_certificate,
        sample.certificates,
    ) = (
        report.hello_retry,
        report.client_certificate,
        report.certificates,
    );
    if sample.status != Status::Ok {
        return;
    }
    let checks = [
        ("group", report.group == Some(suite.key_exchange)),
        ("signature", signature == Some(suite.signature)),
        (
            "protocol",
            report.protocol == Some(suite.protocol.unwrap_or(Protocol::H1)),
        ),
        ("HelloRetryRequest", report.hello_retry == suite.hello_retry),
        (
            "client certificate",
            report.client_certificate == suite.client_certificate.is_some(),
        ),
        ("chain", !suite.no_intermediate || report.certificates == 1),
    ];
    if let Some((what, _)) = checks.iter().find(|(_, is_as_asked)| !is_as_asked) {
        (sample.status, sample.detail) = (
            Status::WrongNegotiation,
            format!("curl's {what} was not the suite's"),
        );
    } else if report.body_bytes != sample.size_bytes {
        (sample.status, sample.detail) = (
            Status::TransferFailed,
            format!(
                "the body had {} bytes, not {}",
                report.body_bytes, sample.size_bytes
            ),
        );
    } else if let Some(last_byte) = report.last_byte {
        (sample.ttlb_ms, sample.elapsed_ms) = (Some(last_byte.into()), last_byte.into());
        sample.bytes_per_s = bytes_per_second(sample.size_bytes as f64, sample.elapsed_ms.0);
    }
}
