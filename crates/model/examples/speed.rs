//! How much faster than real time the model runs each experiment of `website-response`.
//!
//! `cargo run --release -p pqlab-model --example speed -- [EXPERIMENT]...`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Instant;

use pqlab_results::{Record, Status};
use pqlab_study::{Job, Overrides, Study};

#[derive(Default)]
struct Totals {
    trials: u64,
    failures: u64,
    virtual_seconds: f64,
    packets: u64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let overrides = Overrides {
        experiments: std::env::args().skip(1).collect(),
        ..Overrides::default()
    };
    let (study, _) = Study::load(Some("website-response"), &overrides)?;
    let plan = study.plan()?;
    println!(
        "experiment     trials  failed     packets  sum of trials      wall     faster  peak memory"
    );
    for experiment in &study.experiments {
        let trials = plan.trials("1/1".parse()?);
        let job = Job {
            cells: plan.cells.clone(),
            trials: trials
                .filter(|t| plan.cells[t.cell.0].experiment == experiment.name())
                .collect(),
            most_in_flight: None,
            time_limit: None,
            capture_folder: None,
        };
        let mut cells = job.trials.iter().map(|trial| &job.cells[trial.cell.0]);
        if let Err(refusal) = cells.try_for_each(pqlab_model::check) {
            println!("{:<14} {refusal}", experiment.name());
            continue;
        }
        let started = Instant::now();
        let Totals {
            trials,
            failures,
            virtual_seconds,
            packets,
        } = run(&job)?;
        let wall = started.elapsed().as_secs_f64();
        println!(
            "{:<14} {trials:>6} {failures:>7} {packets:>11} {virtual_seconds:>12.0} s {wall:>7.2} s {:>9.0}x {:>12}",
            experiment.name(),
            virtual_seconds / wall,
            peak_memory().unwrap_or_else(|| "unknown".into()),
        );
    }
    Ok(())
}

fn run(job: &Job) -> Result<Totals, pqlab_model::Error> {
    let mut totals = Totals::default();
    pqlab_model::run(job, &mut |record| {
        if let Record::Sample(sample) = record {
            totals.trials += 1;
            totals.failures += u64::from(sample.status != Status::Ok);
            totals.virtual_seconds += sample.elapsed_ms.0 / 1000.0;
            totals.packets += sample.packets_up + sample.packets_down;
        }
        ControlFlow::Continue(())
    })?;
    Ok(totals)
}

/// Of the whole process so far, where the system tells it.
fn peak_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().into())
}
