use std::time::Duration;

use pqlab_study::*;
use proptest::prelude::*;

use crate::{assert_refused, seeded};

fn path(text: &str) -> Path {
    text.parse::<Network>().unwrap().path().clone()
}

#[test]
fn named_networks_have_their_sources_figures() {
    let profiles = [
        ("fios", 20_000, 5000, 4),
        ("cable", 5000, 1000, 28),
        ("dsl", 1500, 384, 50),
        ("lte", 12_000, 12_000, 70),
        ("4g", 9000, 9000, 170),
        ("3g-fast", 1600, 768, 150),
        ("3G", 1600, 768, 300),
        ("3g_slow", 400, 400, 400),
        ("2g", 280, 256, 800),
        ("slow-4g", 1600, 750, 150),
    ];
    for (name, down, up, rtt) in profiles {
        let rate = Both {
            down: BitRate::new(down * 1000),
            up: BitRate::new(up * 1000),
        };
        let rtt = Duration::from_millis(rtt);
        assert_eq!(
            path(name),
            Path {
                rtt,
                rate,
                ..Path::default()
            },
            "{name}"
        );
    }
    assert_eq!(path("ideal"), Path::default());
    assert_eq!(path("congested"), path("rtt=200ms,loss-down=2.5%"));
}

#[test]
fn every_key_sets_its_part_of_the_path() {
    let typed =
        "4g, RTT=80ms, jitter=5ms, loss=1%, loss-up=2%, burst=3, up=unlimited, queue=40, mtu=1400";
    let expected = Path {
        rtt: Duration::from_millis(80),
        jitter: Duration::from_millis(5),
        loss: Both {
            down: Probability::new(0.01).unwrap(),
            up: Probability::new(0.02).unwrap(),
        },
        burst: Some(3.0),
        rate: Both {
            down: BitRate::new(9_000_000),
            up: None,
        },
        queue: Some(40),
        mtu: 1400,
    };
    let network: Network = typed.parse().unwrap();
    assert_eq!((network.label(), network.path()), (typed, &expected));
}

#[test]
fn impossible_networks_are_refused_with_the_reason() {
    let cases = [
        ("", "empty"),
        ("cabel", "did you mean cable?"),
        ("wifi", "choose from fios"),
        ("rtt=10ms,los=1%", "did you mean loss?"),
        ("loss=1%,4g", "must come first"),
        ("rtt", "needs a value"),
        ("rtt=10ms,rtt=20ms", "twice"),
        ("rtt=10ms,loss=1,5%", "decimals with a point"),
        ("rtt=-5ms", "negative"),
        ("rtt=1h", "at most 30s"),
        ("loss=100%", "nothing arrives"),
        ("loss=150%", "more than 100%"),
        ("loss=1%,burst=0.5", "at least 1"),
        ("loss=75%,burst=2", "at least 3"),
        ("rtt=100ms,jitter=30ms", "at most 25ms"),
        ("mtu=575", "576 to 9000"),
        ("mtu=9001", "576 to 9000"),
        ("rate=1Mbit,queue=0", "from 1 to"),
        ("queue=10", "no bottleneck"),
        ("4g,initcwnd=30", "option of the suite"),
    ];
    for (text, reason) in cases {
        assert_refused(text.parse::<Network>(), reason);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_canonical_spelling_gives_the_same_path(
        text in "(4g|iot|normal)(,jitter=[0-9]ms)?(,loss(-up|-down)?=[0-9]\\.[0-9]{1,3}%)?(,burst=[1-9]\\.[0-9])?(,(rate|up|down)=[1-9][0-9]{0,3}kbit(,queue=[1-9])?)?"
    ) {
        let typed = path(&text);
        prop_assert_eq!(path(Network::from(typed.clone()).label()), typed);
    }
}
