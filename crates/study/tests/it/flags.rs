use pqlab_study::*;

use crate::{assert_refused, read};

fn each<T: std::str::FromStr<Err = Error>>(texts: &[&str]) -> Vec<T> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

fn only(experiment: &str) -> Overrides {
    Overrides {
        experiments: vec![experiment.to_owned()],
        ..Overrides::default()
    }
}

#[test]
fn flags_alone_make_a_study() {
    let overrides = Overrides {
        suites: each(&["x25519+Dilithium2"]),
        networks: each(&["4G,loss=1%"]),
        sizes: vec![5],
        set: each(&["initcwnd=30"]),
        trials: Some(7),
        seed: Some(9),
        ..Overrides::default()
    };
    let (study, notes) = Study::load(None, &overrides).unwrap();
    assert!(matches!(&notes[..], [note] if note.contains("ML-DSA-44")));
    let plan = study.plan().unwrap();
    let [cell] = &plan.cells[..] else {
        panic!("one cell")
    };
    assert_eq!(
        (&*cell.suite_label, &*cell.network_label),
        ("x25519+Dilithium2", "4G,loss=1%")
    );
    assert_eq!((cell.suite.initcwnd, &cell.work), (30, &Work::Download(5)));
    assert_eq!((study.seed, plan.trial_count()), (9, 7));
    assert_eq!(Study::from_toml(&study.to_toml(), "study.toml"), Ok(study));
}

#[test]
fn claims_stay_only_while_the_cells_are_the_claims_own() {
    let load = |overrides| {
        let (study, notes) = Study::load(Some("Website_Response"), &overrides).unwrap();
        let plan = study.plan().unwrap();
        (plan.claims.len(), plan.published.len(), notes.len())
    };
    assert_eq!(
        load(Overrides {
            trials: Some(5),
            ..only("matrix")
        }),
        (6, 24, 0)
    );
    assert_eq!(
        load(Overrides {
            networks: each(&["normal"]),
            ..only("matrix")
        }),
        (0, 8, 1)
    );
    assert_eq!(
        load(Overrides {
            set: each(&["cc=bbr"]),
            ..only("matrix")
        }),
        (0, 0, 1)
    );
    assert_eq!(
        load(Overrides {
            sizes: vec![1000],
            ..only("matrix")
        }),
        (0, 0, 1)
    );
}

#[test]
fn size_replaces_the_values_of_a_size_sweep() {
    let overrides = Overrides {
        sizes: vec![1000, 2048],
        ..only("size")
    };
    let (study, _) = Study::load(Some("website-response"), &overrides).unwrap();
    let points: Vec<_> = study
        .plan()
        .unwrap()
        .groups
        .into_iter()
        .map(|group| group.point)
        .collect();
    assert_eq!(points, ["size=1kB", "size=2KiB"]);
}

#[test]
fn one_suite_replaces_the_reference_of_the_mitigations() {
    let typed = "SecP384r1MLKEM1024+ML-DSA-87,chain=leaf";
    let overrides = Overrides {
        suites: each(&[typed]),
        networks: each(&["3g"]),
        ..Overrides::default()
    };
    let (study, notes) = Study::load(Some("mitigations"), &overrides).unwrap();
    let plan = study.plan().unwrap();
    for group in &plan.groups {
        let label = |place: usize| plan.cells[group.cells[place].0].suite_label.as_str();
        assert_eq!(
            [label(0), label(1), &group.network_label],
            ["X25519+ECDSA-P256", typed, "3g"]
        );
    }
    assert!(
        notes
            .iter()
            .any(|note| note.starts_with("no-intermediate is left out")),
        "{notes:?}"
    );
}

#[test]
fn a_flag_that_would_do_nothing_is_refused_or_noted() {
    let mut bench = read("kind = 'bench'\nalgorithms = ['Ed25519']").unwrap();
    let network = Overrides {
        networks: each(&["4g"]),
        ..Overrides::default()
    };
    assert_refused(bench.apply(&network), "--network applies to none");
    assert_refused(
        Study::load(Some("mitigations"), &only("rankng")),
        "did you mean ranking?",
    );
    assert_refused(
        Study::load(Some("website-respones"), &Overrides::default()),
        "did you mean website-response?",
    );
    let swept = Overrides {
        set: each(&["requests=3"]),
        ..only("reuse")
    };
    let (_, notes) = Study::load(Some("mitigations"), &swept).unwrap();
    assert!(notes[0].contains("sweeps requests"));
}
