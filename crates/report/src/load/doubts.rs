//! What a reader must know before trusting a load figure.

use pqlab_results::{LoadLimit, LoadRow, LoadSummary, LoadedServer};
use pqlab_study::{Load, Suite};

use super::whole;
use crate::units::{self, count};

/// Below this share of the resumed handshakes that were asked for, the mix is another one.
const NEARLY_ALL: f64 = 0.95;
/// Growth in the server's memory under a steady load that is worth a word: a share, and bytes.
const GROWTH: (f64, u64) = (0.25, 8 << 20);

pub(super) fn all(load: &Load, found: &LoadSummary) -> Vec<String> {
    let mut doubts = Vec::new();
    if !found.finished {
        doubts.push("The run ended early, so these figures cover only a part of it.".to_owned());
    }
    for row in &found.suites {
        let own = [
            limit(load, row),
            failures(row),
            resumption(row),
            memory(row),
        ];
        doubts.extend(
            own.into_iter()
                .flatten()
                .map(|text| format!("{}: {text}", row.suite)),
        );
    }
    let unread = |row: &LoadRow| row.handshakes > 0 && row.server_cpu_us.is_none();
    if let Some(row) = found
        .suites
        .iter()
        .find(|row| unread(row) && !row.cut_short)
    {
        doubts.push(
            match row.server {
                LoadedServer::Target => {
                    "The server's CPU and memory were not read; --server-pid does that."
                }
                _ => "This build cannot read another process's CPU and memory; the Linux one can.",
            }
            .to_owned(),
        );
    }
    let mut changes = found
        .comparisons
        .iter()
        .filter_map(|found| found.server_cpu_us);
    if changes.any(|change| change.difference.interval.is_none()) {
        doubts.push(
            "With fewer than three rounds, the differences have no interval; a longer --duration \
             gives one."
                .to_owned(),
        );
    }
    if load
        .resolved_suites()
        .unwrap_or_default()
        .iter()
        .any(tunes_tcp)
    {
        doubts.push("Load runs on no emulated path, so initcwnd and cc play no part.".to_owned());
    }
    doubts
}

fn tunes_tcp(suite: &Suite) -> bool {
    let plain = Suite::new(suite.key_exchange, suite.signature);
    (suite.initcwnd, suite.congestion_control) != (plain.initcwnd, plain.congestion_control)
}

fn limit(load: &Load, row: &LoadRow) -> Option<String> {
    let rate = whole(row.rate);
    let per_core = row.server_cpu_us.map_or_else(String::new, |cpu| {
        format!(
            " By its CPU time, a core of the server serves about {} a second.",
            whole(1e6 / cpu)
        )
    });
    let text = match (row.limit.filter(|_| !row.cut_short)?, row.held) {
        (LoadLimit::Client, true) => {
            format!("the client, not the server, was the limit, at {rate} a second.{per_core}")
        }
        (LoadLimit::Client, false) => format!(
            "{rate} a second was not held, and the client, not the server, was the limit. Try a \
             lower --rate{}.{per_core}",
            if load.verify_once {
                ""
            } else {
                " or --verify-once"
            }
        ),
        (LoadLimit::MaxRate, _) => {
            format!("the search stopped at --max-rate, {rate} a second.{per_core}")
        }
        (LoadLimit::Server, true) => return None,
        (LoadLimit::Server, false) => {
            format!("the server had no CPU to spare, and did not hold {rate} a second.")
        }
        (LoadLimit::Unknown, held) => format!(
            "{} {rate} a second was {}held, though neither end was seen to be short of CPU. The \
             server may have paused, or met a limit of its own or of the path, or the machine may \
             have had other work.",
            if held { "no more than" } else { "the rate of" },
            if held { "" } else { "not " },
        ),
    };
    Some(text)
}

fn failures(row: &LoadRow) -> Option<String> {
    (row.failures > 0).then(|| {
        format!(
            "{} of {} failed, {} by timeout and {} by negotiating something else. The first: {}. \
             Rounds with a failure are left out of comparisons and prices.",
            whole(row.failures as f64),
            count(
                row.handshakes.saturating_add(row.failures) as usize,
                "handshake"
            ),
            whole(row.timeouts as f64),
            whole(row.wrong_negotiations as f64),
            row.detail
        )
    })
}

fn resumption(row: &LoadRow) -> Option<String> {
    let asked = row.resumed_share * row.handshakes as f64;
    ((row.resumed as f64 + 1.0) < NEARLY_ALL * asked).then(|| {
        format!(
            "only {} of handshakes resumed, since the client had no ticket free for the others.",
            units::percent(100.0 * row.resumed as f64 / row.handshakes as f64)
        )
    })
}

fn memory(row: &LoadRow) -> Option<String> {
    let (early, late) = row
        .server_memory_early_bytes
        .zip(row.server_memory_late_bytes)?;
    let growth = late.checked_sub(early)?;
    (growth as f64 > GROWTH.0 * early as f64 && growth > GROWTH.1).then(|| {
        let [early, late] = [early, late].map(|bytes| units::bytes(bytes as f64));
        format!("the server's memory grew from {early} to {late} under this load.")
    })
}
