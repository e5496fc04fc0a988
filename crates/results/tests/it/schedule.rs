//! Which engine gets which cells.

use std::time::Duration;

use pqlab_results::{CellState, Engine, Record, Schedule, Support, WarningKind};
use pqlab_study::{Cell, CellId, CongestionControl, Shard, Trials};

use crate::support::{CLASSICAL, Lab, QUANTUM, experiment, parsed};

const LIMIT: Duration = Duration::from_secs(120);
const BBR: &str = "X25519+Ed25519,cc=bbr";

/// Three suites at a size that can be measured, one that can be predicted, and one beyond both.
fn lab() -> Lab {
    Lab::new(Trials {
        suites: parsed(&[CLASSICAL, QUANTUM, BBR]),
        sizes: vec![1000, 1_000_000_000, 100_000_000_000],
        ..experiment("rtt=200ms,loss-down=2.5%", 10)
    })
}

fn support(lab: &Lab, engine: Engine) -> Support {
    Support::of(&lab.plan, engine, &mut |engine, cells: &[Cell]| {
        let is_bbr = |cell: &Cell| cell.suite.congestion_control == CongestionControl::Bbr;
        match engine == Engine::Model && cells.iter().any(is_bbr) {
            true => Err("the model has no BBR".to_owned()),
            false => Ok(()),
        }
    })
}

#[test]
fn the_model_fills_in_and_the_rest_is_listed() {
    let (lab, root) = (lab(), tempfile::tempdir().unwrap());
    let (kernel, model) = (support(&lab, Engine::Kernel), support(&lab, Engine::Model));
    let mut folder = lab.open(root.path()).unwrap();
    let alone = Schedule::new(&lab.plan, LIMIT, &kernel, None, folder.earlier());
    assert_eq!(alone.not_measured().len(), 2);

    let schedule = Schedule::new(&lab.plan, LIMIT, &kernel, Some(&model), folder.earlier());
    folder.adopt(&schedule).unwrap();
    for (engine, count) in [(Engine::Kernel, 30), (Engine::Model, 20)] {
        let trials = folder.pending(&schedule, engine);
        assert_eq!(trials.len(), count);
        for trial in trials {
            let mut sample = lab.sample(trial);
            sample.engine = engine;
            folder.record(Record::Sample(Box::new(sample))).unwrap();
        }
    }
    let summary = folder.finish().unwrap().summary;
    assert!(summary.progress.finished);
    assert!(matches!(
        summary.cells[5].state,
        CellState::Unsupported { .. }
    ));
    assert!(matches!(
        summary.cells[6].state,
        CellState::NotMeasured { .. }
    ));
    for kind in [
        WarningKind::Predicted,
        WarningKind::NotMeasured,
        WarningKind::Unsupported,
    ] {
        assert!(summary.warnings.iter().any(|w| w.kind == kind), "{kind:?}");
    }
}

#[test]
fn a_group_stays_with_the_engine_that_began_it() {
    let (lab, root) = (lab(), tempfile::tempdir().unwrap());
    lab.fill(root.path(), Shard::ALL, |sample| {
        sample.engine = Engine::Model;
        (sample.cell, sample.trial) == (CellId(3), 1)
    });
    let (kernel, model) = (support(&lab, Engine::Kernel), support(&lab, Engine::Model));
    let folder = lab.open(root.path()).unwrap();
    let ages = Duration::from_secs(1_000_000_000);
    let schedule = Schedule::new(&lab.plan, ages, &kernel, Some(&model), folder.earlier());
    assert_eq!(schedule.engine_of(CellId(4)), Some(Engine::Model));
    assert_eq!(schedule.engine_of(CellId(6)), Some(Engine::Kernel));
}

#[test]
fn shards_split_a_plan_that_one_machine_could_not_fit() {
    let lab = Lab::new(Trials {
        sizes: vec![1000, 1_000_000_000],
        ..experiment("rtt=200ms,loss-down=2.5%", 1_000_000)
    });
    let root = tempfile::tempdir().unwrap();
    let (kernel, folder) = (
        support(&lab, Engine::Kernel),
        lab.open(root.path()).unwrap(),
    );
    let whole = Schedule::new(&lab.plan, LIMIT, &kernel, None, folder.earlier());
    assert_eq!(whole.not_measured().len(), 2);
    let shard = Schedule::of_shard(&lab.plan, LIMIT, &kernel, None, folder.earlier());
    assert_eq!(shard.engine_of(CellId(0)), Some(Engine::Kernel));
    assert_eq!(shard.engine_of(CellId(2)), None);
}

#[test]
fn a_suite_that_was_typed_must_run() {
    let lab = lab();
    let model = support(&lab, Engine::Model);
    assert_eq!(model.objection(&lab.plan, &[]), None);
    assert_eq!(
        model.objection(&lab.plan, &parsed(&[BBR])),
        Some("the model has no BBR")
    );

    let nothing_left = Lab::new(Trials {
        suites: parsed(&[CLASSICAL, BBR]),
        ..experiment("4g", 5)
    });
    let model = support(&nothing_left, Engine::Model);
    assert!(model.objection(&nothing_left.plan, &[]).is_some());
}
