//! How far the lab can be trusted on this machine. Run it with nothing else running:
//!
//!     cargo bench --bench accuracy [-- PART...]
//!
//! Each line gives a figure beside its target, and the exit code says whether all were met.

mod concurrency;
mod link;
mod run;
mod statistics;

use std::process::ExitCode;

type Part = fn(&mut Score);

const PARTS: [(&str, Part); 7] = [
    ("round-trips", link::round_trips),
    ("link", link::settings),
    ("netem", link::published_percentiles),
    ("concurrency", concurrency::downloads),
    ("protocols", concurrency::protocols),
    ("quic-loss", concurrency::quic_under_loss),
    ("statistics", statistics::false_alarms_and_a_known_delay),
];

fn main() -> ExitCode {
    let asked: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
        .collect();
    if let Some(unknown) = asked
        .iter()
        .find(|name| !PARTS.iter().any(|(part, _)| part == name))
    {
        eprintln!("{unknown} is not one of {:?}", PARTS.map(|(name, _)| name));
        return ExitCode::from(2);
    }
    let mut score = Score { missed: 0 };
    for (name, part) in PARTS
        .iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|part| part == name))
    {
        println!("== {name}");
        part(&mut score);
    }
    ExitCode::from(u8::from(score.missed > 0))
}

struct Score {
    missed: u32,
}

impl Score {
    fn target(&mut self, is_met: bool, figure: String) {
        self.missed += u32::from(!is_met);
        println!("{} {figure}", if is_met { "met   " } else { "MISSED" });
    }
}
