//! Merging the shards of a study.

use std::path::{Path, PathBuf};

use pqlab_results::{Error, Inputs, Sample, Saved, WarningKind};
use pqlab_study::Trials;

use crate::support::{Lab, experiment, parsed, refusal};

fn lab(trials: u32) -> Lab {
    Lab::new(Trials {
        networks: parsed(&["4g", "dsl"]),
        ..experiment("4g", trials)
    })
}

fn run(lab: &Lab, path: PathBuf, shard: &str, has_ended: fn(&mut Sample) -> bool) -> PathBuf {
    lab.fill(&path, shard.parse().unwrap(), has_ended);
    path
}

fn merge(folders: &[&PathBuf], out: &Path) -> Result<Saved, Error> {
    let folders: Vec<_> = folders.iter().copied().cloned().collect();
    let Inputs::Shards(shards) = Inputs::of(&folders)? else {
        panic!("they were not taken for shards");
    };
    shards.merge(out)?;
    Saved::load(out)
}

#[test]
fn merged_shards_equal_one_run_and_missing_ones_are_named() {
    let (lab, root) = (lab(10), tempfile::tempdir().unwrap());
    let shard = |i: u32| {
        run(
            &lab,
            root.path().join(i.to_string()),
            &format!("{i}/3"),
            |_| true,
        )
    };
    let (one, two, three) = (shard(1), shard(2), shard(3));
    let out = root.path().join("merged");

    let partial = merge(&[&three, &one], &out).unwrap().summary;
    let missing = partial
        .warnings
        .iter()
        .find(|w| w.kind == WarningKind::MissingShards);
    assert!(missing.unwrap().message.contains("2/3"));
    assert_eq!(partial.comparisons[0].pairs, 7);

    let merged = merge(&[&two, &three, &one], &out).unwrap().summary;
    let whole = lab.results(|_| ()).summary;
    assert_eq!(merged.cells, whole.cells);
    assert_eq!(merged.comparisons, whole.comparisons);
    assert_eq!(merged.warnings, whole.warnings);

    assert!(refusal(merge(&[&one, &two], &out)).contains("would overwrite"));
    assert!(refusal(merge(&[&one, &two], &one)).contains("would overwrite"));
    assert!(refusal(lab.open(&out)).contains("merged shards"));
}

#[test]
fn each_unfinished_shard_counts_up_to_its_own_gap() {
    let (lab, root) = (lab(10), tempfile::tempdir().unwrap());
    let one = run(&lab, root.path().join("1"), "1/2", |sample| {
        sample.trial != 5
    });
    let two = run(&lab, root.path().join("2"), "2/2", |_| true);
    let merged = merge(&[&one, &two], &root.path().join("merged"))
        .unwrap()
        .summary;
    // Trials 1 and 3, and all five even ones.
    assert_eq!(merged.comparisons[0].pairs, 7);
    assert!(!merged.progress.finished);
}

#[test]
fn repeated_and_foreign_shards_are_all_named() {
    let root = tempfile::tempdir().unwrap();
    let shard =
        |name: &str, trials, shard| run(&lab(trials), root.path().join(name), shard, |_| true);
    let folders = [
        &shard("stranger", 5, "3/3"),
        &shard("first", 4, "1/3"),
        &shard("again", 4, "1/3"),
        &shard("half", 4, "2/2"),
    ];
    let out = root.path().join("merged");
    let message = refusal(merge(&folders, &out));
    for fault in [
        "stranger is from another study",
        "shard 1/3 is repeated",
        "half is shard 2/2",
    ] {
        assert!(message.contains(fault), "{message}");
    }
    assert!(!out.exists());
}
