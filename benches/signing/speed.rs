//! Each primitive beside `openssl speed`, one after the other.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use pqlab_bench::primitives::{self, Settings};
use pqlab_crypto::{KeyExchange, SignatureAlgorithm, SignatureFamily};
use pqlab_results::bench::{BenchRow, Library, name_of};
use pqlab_study::{Algorithm, Experiment, Operation};

use crate::{openssl, output_of};

/// Of the algorithms whose names start with one of `prefixes`, or of all.
pub(crate) fn compare(prefixes: &[&str]) -> Result<()> {
    let signatures = SignatureAlgorithm::all().map(Algorithm::Signature);
    let all = signatures.chain(KeyExchange::all().map(Algorithm::KeyExchange));
    let is_chosen = |&algorithm: &Algorithm| {
        prefixes.is_empty()
            || prefixes
                .iter()
                .any(|prefix| name_of(algorithm).starts_with(prefix))
    };
    println!("Mean ms, pqlab / OpenSSL; bold where pqlab takes over 10% longer.\n");
    println!(
        "| Algorithm | Make keys | Sign or encapsulate | Verify or decapsulate |\n|---|---|---|---|"
    );
    for algorithm in all.filter(is_chosen) {
        let steps = match algorithm {
            Algorithm::Signature(_) => [Operation::Keygen, Operation::Sign, Operation::Verify],
            Algorithm::KeyExchange(_) => [
                Operation::Keygen,
                Operation::Encapsulate,
                Operation::Decapsulate,
            ],
        };
        let (ours, theirs) = (ours(algorithm, steps)?, theirs(algorithm)?);
        let entries = steps.map(|operation| {
            let own = ours
                .iter()
                .find(|row| row.operation == operation && row.library.serves_as(Library::Pqlab));
            let other = theirs.iter().find(|(timed, _)| *timed == operation);
            let (own, other) = (own.map(|row| row.mean_ms), other.map(|&(_, mean)| mean));
            let bold = if own.zip(other).is_some_and(|(own, other)| own > 1.1 * other) {
                "**"
            } else {
                ""
            };
            format!("{bold}{} / {}{bold}", show(own), show(other))
        });
        println!("| {} | {} |", name_of(algorithm), entries.join(" | "));
    }
    Ok(())
}

/// Half a second's worth of runs, or three where that would be fewer.
fn ours(algorithm: Algorithm, steps: [Operation; 3]) -> Result<Vec<BenchRow>> {
    let name = name_of(algorithm);
    let is_slow = name.starts_with("RSA") || (name.starts_with("SLH") && name.ends_with('s'));
    let mut study = primitives::study(vec![name.parse()?], Vec::new());
    study.time_limit = Duration::from_millis(500);
    if let [Experiment::Bench(bench)] = &mut study.experiments[..] {
        bench.operations = steps.into();
        bench.runs = is_slow.then_some(4);
    }
    let observer = &mut |_: primitives::Progress<'_>| ControlFlow::Continue(());
    Ok(primitives::run(
        &study,
        Settings {
            limit_is_strict: false,
            probe_command: None,
            observer,
        },
    )?)
}

/// Mean milliseconds of each operation, over a second of wall time.
fn theirs(algorithm: Algorithm) -> Result<Vec<(Operation, f64)>> {
    let Some(name) = speed_name(algorithm) else {
        return Ok(Vec::new());
    };
    let text = output_of(openssl().args(["speed", "-mr", "-elapsed", "-seconds", "1", &name]))?;
    // A line such as `+DTP:ML-DSA-44:signs:1` is followed by `+R19:COUNT:ML-DSA-44:SECONDS`.
    let lines: Vec<&str> = text.lines().collect();
    let time = |pair: &[&str]| {
        let announced = pair[0].strip_prefix("+DTP:")?;
        let words = [
            ("keygen", Operation::Keygen),
            ("sign", Operation::Sign),
            ("verify", Operation::Verify),
            ("encaps", Operation::Encapsulate),
            ("decaps", Operation::Decapsulate),
        ];
        let (_, operation) = words
            .into_iter()
            .find(|(word, _)| announced.contains(word))?;
        let fields: Vec<&str> = pair[1].strip_prefix("+R")?.split(':').collect();
        let (count, seconds): (f64, f64) =
            (fields.get(1)?.parse().ok()?, fields.last()?.parse().ok()?);
        Some((operation, seconds * 1000.0 / count))
    };
    Ok(lines.windows(2).filter_map(time).collect())
}

fn speed_name(algorithm: Algorithm) -> Option<String> {
    let name = name_of(algorithm);
    match algorithm {
        Algorithm::KeyExchange(KeyExchange::P256 | KeyExchange::P384) => Some(format!("EC{name}")),
        Algorithm::KeyExchange(group) => group.openssl_name().map(|_| name.to_owned()),
        Algorithm::Signature(signature) => match signature.family() {
            SignatureFamily::Falcon => None,
            SignatureFamily::MlDsa | SignatureFamily::SlhDsa => Some(name.to_owned()),
            _ => Some(name.to_lowercase().replace('-', "")),
        },
    }
}

/// With three significant digits.
fn show(milliseconds: Option<f64>) -> String {
    milliseconds.map_or("–".to_owned(), |time| {
        let decimals = (2.0 - time.log10().floor()).max(0.0) as usize;
        format!("{time:.decimals$}")
    })
}
