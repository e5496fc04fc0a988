//! What the kernel's packets meet on the link.

use std::process::Command;

use super::{Run, succeed};

const SMALL: &str = "X25519+Ed25519,chain=leaf";

#[test]
#[ignore = "needs a network namespace"]
fn packets_are_as_small_as_the_mtu_and_are_counted_on_the_link() {
    let hybrid = "X25519MLKEM768+Ed25519,chain=leaf";
    for (mtu, hello_packets) in [(1500, 1), (1000, 2), (576, 3)] {
        let run = Run::of(
            &[hybrid],
            &format!("--engine kernel --network rtt=50ms,mtu={mtu} --size 200000 --trials 1"),
        );
        let sample = &run.samples[0];
        let full_packets = 200_000 / (mtu - 52);
        assert!(
            (full_packets..full_packets * 11 / 10 + 10).contains(&sample.packets_down),
            "{sample:?}"
        );
        assert_eq!(
            sample.client_hello_bytes.unwrap().div_ceil(mtu - 52),
            hello_packets
        );
        // The SYN and its answer's ACK come first.
        assert!(
            sample.handshake_packets_up >= 2 + hello_packets,
            "{sample:?}"
        );
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn tcp_sees_and_repairs_the_loss_that_was_set() {
    let run = Run::of(
        &[SMALL],
        "--engine kernel --network rtt=20ms,loss-down=3% --size 200000 --trials 40",
    );
    let total =
        |figure: fn(&pqlab_results::Sample) -> u64| run.samples.iter().map(figure).sum::<u64>();
    let (packets, dropped) = (
        total(|sample| sample.packets_down),
        total(|sample| sample.dropped_down),
    );
    assert!(
        (0.022..0.038).contains(&(dropped as f64 / packets as f64)),
        "{dropped} of {packets}"
    );
    assert!(total(|sample| sample.retransmits) >= dropped * 8 / 10);
    assert_eq!(total(|sample| sample.dropped_up), 0);
}

#[test]
#[ignore = "needs a network namespace"]
fn suites_meet_the_same_losses_in_trials_of_one_number() {
    let other = "P-256+Ed25519,chain=leaf";
    let run = Run::of(
        &[SMALL, other],
        "--engine kernel --network rtt=100ms,loss-up=15% --size 0 --trials 40",
    );
    let [first, second] = [SMALL, other].map(|suite| {
        let lost_its_syn = run
            .samples_of(suite)
            .filter(|sample| sample.connect_ms.unwrap().0 > 1000.0);
        lost_its_syn
            .map(|sample| sample.trial)
            .collect::<std::collections::BTreeSet<_>>()
    });
    assert!(!first.is_empty() && first.len() < 20, "{first:?}");
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs a network namespace"]
fn nothing_arrives_faster_than_the_rate_allows() {
    let run = Run::of(
        &[SMALL, &format!("{SMALL},protocol=h3")],
        "--engine kernel --network rtt=20ms,rate=8Mbit --size 500000 --trials 1",
    );
    assert!(
        run.samples
            .iter()
            .all(|sample| sample.ttlb_ms.unwrap().0 > 500.0),
        "{:?}",
        run.samples
    );
}

/// With Nagle's algorithm, the request would wait for the acknowledgement of the client's Finished.
#[test]
#[ignore = "needs a network namespace and tshark"]
fn a_capture_decrypts_and_shows_the_request_right_behind_the_handshake() {
    let run = Run::of(
        &["X25519MLKEM768+ML-DSA-44,chain=leaf"],
        "--engine kernel --network rtt=300ms --size 1234 --trials 1 --pcap",
    );
    let stem = run.folder.path().join("captures/cell-0");
    let mut tshark = Command::new("tshark");
    tshark
        .arg("-r")
        .arg(stem.with_extension("pcap"))
        .arg("-o")
        .arg(format!(
            "tls.keylog_file:{}",
            stem.with_extension("keys").display()
        ));
    let listing = succeed(tshark.args([
        "-n",
        "-d",
        "tcp.port==1024-65535,tls",
        "-o",
        "tcp.check_checksum:TRUE",
    ]));
    let lines: Vec<_> = listing.lines().collect();
    let request = lines
        .iter()
        .position(|line| line.contains("GET /1234"))
        .unwrap_or_else(|| panic!("{listing}"));
    assert!(
        lines[request - 1].contains("Change Cipher Spec, Finished"),
        "{listing}"
    );
    assert!(
        listing.contains("200 OK") && !listing.contains("CHECKSUM INCORRECT"),
        "{listing}"
    );
}

#[test]
#[ignore = "needs a network namespace"]
fn quic_carries_a_large_chain_through_loss() {
    let suite = "X25519MLKEM768+ML-DSA-87,ca=SLH-DSA-SHA2-128f,protocol=h3";
    let run = Run::of(
        &[suite],
        "--engine kernel --network rtt=30ms,loss=5% --size 0 --trials 30",
    );
    assert!(
        run.samples
            .iter()
            .all(|sample| sample.handshake_bytes_down.unwrap() > 50_000)
    );
    assert!(
        run.samples
            .iter()
            .map(|sample| sample.handshake_dropped)
            .sum::<u64>()
            > 30
    );
}
