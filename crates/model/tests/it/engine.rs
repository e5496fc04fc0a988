//! What the engine promises its caller: refusals, order, limits and warnings.

use std::ops::ControlFlow;
use std::time::Duration;

use pqlab_results::{Millis, Record, Status};
use pqlab_study::{CellId, ClientProgram, CongestionControl, Protocol, ServerProgram, Suite, Work};

use crate::{cell, classical, job, records, samples, with};

#[test]
fn what_cannot_be_modelled_is_refused_by_name() {
    let refusal = |change: fn(&mut Suite)| {
        let job = job(
            cell(with(classical(), change), "rtt=10ms", Work::Download(0)),
            1,
        );
        let early = pqlab_model::check(&job.cells[0]).unwrap_err().to_string();
        let late = pqlab_model::run(&job, &mut |_| panic!("it ran")).unwrap_err();
        assert_eq!(early, late.to_string());
        early
    };
    assert!(refusal(|s| s.server = ServerProgram::Nginx).contains("server=nginx"));
    assert!(refusal(|s| s.client = ClientProgram::Curl).contains("client=curl"));
    assert!(refusal(|s| s.congestion_control = CongestionControl::Bbr).contains("cc=bbr"));

    let mut job = job(cell(classical(), "rtt=10ms", Work::Download(0)), 1);
    job.capture_folder = Some("captures".into());
    let error = pqlab_model::run(&job, &mut |_| panic!("it ran")).unwrap_err();
    assert!(error.to_string().contains("--pcap"));
}

#[test]
fn bbr_over_quic_is_quinns_own_and_runs() {
    let suite = with(classical(), |s| {
        (s.congestion_control, s.protocol) = (CongestionControl::Bbr, Some(Protocol::H3));
    });
    let job = job(cell(suite, "rtt=50ms", Work::Download(50_000)), 1);
    assert_eq!(samples(&job)[0].status, Status::Ok);
}

#[test]
fn a_cell_without_trials_is_left_to_another_engine() {
    let mut job = job(cell(classical(), "rtt=10ms", Work::Download(0)), 3);
    let mut other = job.cells[0].clone();
    (other.id, other.suite.server) = (CellId(1), ServerProgram::Nginx);
    job.cells.push(other);
    let records = records(&job);
    let count = |is: fn(&Record) -> bool| records.iter().filter(|record| is(record)).count();
    assert!(matches!(records[0], Record::Handshake(CellId(0), _)));
    assert_eq!(count(|record| matches!(record, Record::Handshake(..))), 1);
    assert_eq!(count(|record| matches!(record, Record::Sample(_))), 3);
    assert_eq!(count(|record| matches!(record, Record::Trace(_))), 3);
    assert_eq!(count(|record| matches!(record, Record::Warning(_))), 0);
}

#[test]
fn a_seed_decides_the_losses() {
    let job = job(
        cell(
            classical(),
            "rtt=100ms,loss-down=5%",
            Work::Download(200_000),
        ),
        8,
    );
    let dropped = || {
        samples(&job)
            .iter()
            .map(|sample| sample.dropped_down)
            .collect::<Vec<_>>()
    };
    let first = dropped();
    assert_eq!(first, dropped());
    assert!(first.iter().any(|count| *count != first[0]));
}

#[test]
fn a_timeout_is_on_virtual_time_and_keeps_what_was_reached() {
    let mut cell = cell(
        classical(),
        "rtt=100ms,rate=1Mbit",
        Work::Download(100_000_000),
    );
    cell.timeout = Duration::from_secs(20);
    let sample = samples(&job(cell, 1)).remove(0);
    assert_eq!((sample.status, sample.ttlb_ms), (Status::Timeout, None));
    assert!((Millis(19_900.0)..=Millis(20_000.0)).contains(&sample.elapsed_ms));
    assert!(sample.handshake_ms.is_some());
}

#[test]
fn a_dead_path_fails_when_linux_would_give_up() {
    let mut cell = cell(classical(), "rtt=100ms", Work::Download(0));
    cell.path.loss.up = pqlab_study::Probability::ALWAYS;
    let sample = samples(&job(cell, 1)).remove(0);
    assert_eq!(
        (sample.status, sample.packets_up),
        (Status::ConnectFailed, 7)
    );
    assert!((Millis(127_000.0)..Millis(136_000.0)).contains(&sample.elapsed_ms));
}

#[test]
fn the_caller_can_stop_an_endless_trial() {
    let job = job(
        cell(classical(), "rtt=10ms,rate=1Gbit", Work::Download(1 << 50)),
        4,
    );
    let mut stop_at_progress = |record| match record {
        Record::Progress { in_flight: 1.. } => ControlFlow::Break(()),
        Record::Sample(_) => panic!("an unfinished trial gave a sample"),
        _ => ControlFlow::Continue(()),
    };
    pqlab_model::run(&job, &mut stop_at_progress).unwrap();
}

#[test]
fn no_trial_starts_after_the_time_limit() {
    let mut job = job(cell(classical(), "rtt=10ms", Work::Download(0)), 5);
    job.time_limit = Some(Duration::ZERO);
    assert!(samples(&job).is_empty());
}

#[test]
fn a_prediction_outside_the_validated_range_is_warned_of() {
    let warnings = |network, bytes| -> Vec<_> {
        let only_warnings = |record| match record {
            Record::Warning(text) => Some(text),
            _ => None,
        };
        let job = job(cell(classical(), network, Work::Download(bytes)), 1);
        records(&job)
            .into_iter()
            .filter_map(only_warnings)
            .collect()
    };
    for (network, bytes, reason) in [
        ("rtt=0ms", 0, "round trips under 4ms"),
        ("rtt=50ms,loss=8%", 0, "loss over 5%"),
        ("rtt=50ms,jitter=1ms", 0, "jitter"),
        ("rtt=50ms,rate=100Mbit", 11_000_000, "transfers over 10MB"),
        ("rtt=5ms", 1_000_000, "outrun 200 Mbit/s"),
    ] {
        let found = warnings(network, bytes);
        assert!(found.len() == 1 && found[0].contains(reason), "{found:?}");
    }
}
