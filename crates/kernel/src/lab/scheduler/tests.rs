use pqlab_study::{Overrides, Study};

use super::*;

const LIGHT: Demand = Demand {
    cpu: Duration::from_millis(4),
    cpu_elsewhere: Duration::ZERO,
    sockets: 3,
    alone: false,
};

/// Cells 0 and 1 are on the first network, 2 and 3 on the second.
fn job(networks: &[&str], trials: u32) -> Job {
    let overrides = Overrides {
        suites: ["X25519+Ed25519", "P-256+Ed25519"]
            .map(|suite| suite.parse().unwrap())
            .into(),
        networks: networks
            .iter()
            .map(|network| network.parse().unwrap())
            .collect(),
        trials: Some(trials),
        ..Overrides::default()
    };
    let cells = Study::load(None, &overrides)
        .unwrap()
        .0
        .plan()
        .unwrap()
        .cells
        .clone();
    let trials = cells
        .iter()
        .flat_map(|cell| {
            (1..=trials).map(|number| Trial {
                cell: cell.id,
                number,
                seed: number.into(),
            })
        })
        .collect();
    Job {
        cells,
        trials,
        most_in_flight: None,
        time_limit: None,
        capture_folder: None,
    }
}

/// Starts all that can start without any trial ending.
fn start_all(scheduler: &mut Scheduler) -> Vec<(Instant, Turn)> {
    std::iter::from_fn(|| {
        scheduler
            .next_start()
            .and_then(|at| Some((at, scheduler.start(at)?)))
    })
    .collect()
}

fn span(starts: &[(Instant, Turn)]) -> f64 {
    (starts[starts.len() - 1].0 - starts[0].0).as_secs_f64()
}

#[test]
fn long_trials_go_first_and_pairs_go_side_by_side_in_either_order() {
    let starts = start_all(&mut Scheduler::new(
        &job(&["rtt=10ms", "rtt=400ms"], 20),
        |_| LIGHT,
        1000,
    ));
    let order: Vec<_> = starts
        .iter()
        .map(|(_, turn)| (turn.trial.cell.0, turn.trial.number))
        .collect();
    assert_eq!(order.len(), 80);
    assert!(order[..40].iter().all(|(cell, _)| *cell >= 2));
    assert!(
        order
            .chunks(2)
            .all(|pair| pair[0].1 == pair[1].1 && pair[0].0 != pair[1].0)
    );
    let baseline_first = order.chunks(2).filter(|pair| pair[0].0 < pair[1].0).count();
    assert!((10..=30).contains(&baseline_first), "{baseline_first}");
}

#[test]
fn starts_are_paced_by_cpu_time_and_slow_down_under_strain() {
    let job = job(&["rtt=100ms"], 200);
    let calm = span(&start_all(&mut Scheduler::new(&job, |_| LIGHT, 2000)));
    assert!(
        (calm * FULL_BUDGET / (400.0 * 0.004) - 1.0).abs() < 0.05,
        "{calm}"
    );
    let mut strained = Scheduler::new(&job, |_| LIGHT, 2000);
    for second in 1..=3 {
        strained.adapt(Instant::now() + Duration::from_millis(600 * second), true);
    }
    assert!(span(&start_all(&mut strained)) > calm * 1.5);
}

#[test]
fn jobs_and_sockets_cap_the_trials_in_flight() {
    let unlimited = job(&["rtt=100ms"], 20);
    assert_eq!(
        start_all(&mut Scheduler::new(&unlimited, |_| LIGHT, 15)).len(),
        5
    );
    assert_eq!(
        start_all(&mut Scheduler::new(
            &Job {
                most_in_flight: Some(7),
                ..unlimited
            },
            |_| LIGHT,
            1000
        ))
        .len(),
        7
    );
}

#[test]
fn a_cpu_bound_trial_and_its_baseline_run_alone() {
    let mut scheduler = Scheduler::new(
        &job(&["rtt=1ms", "rtt=100ms"], 1),
        |cell| Demand {
            alone: cell.0 == 1,
            ..LIGHT
        },
        1000,
    );
    let mut waves = Vec::new();
    while !scheduler.is_finished() {
        let wave = start_all(&mut scheduler);
        wave.iter().for_each(|(_, turn)| scheduler.done(*turn));
        waves.push(wave.len());
    }
    assert_eq!(waves, [2, 1, 1]);
}

#[test]
fn a_disturbed_trial_is_rerun_with_its_seed_three_times() {
    let mut only = job(&["rtt=100ms"], 1);
    only.trials.truncate(1);
    let mut scheduler = Scheduler::new(&only, |_| LIGHT, 1000);
    let mut attempts = Vec::new();
    while let [(at, turn)] = start_all(&mut scheduler)[..] {
        attempts.push((turn.trial, turn.attempt));
        if turn.is_last() {
            scheduler.done(turn)
        } else {
            scheduler.again(turn, at)
        }
    }
    assert_eq!(
        attempts,
        [1, 2, 3, 4].map(|attempt| (only.trials[0], attempt))
    );
    assert!(scheduler.is_finished());
}
