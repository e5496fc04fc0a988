//! `pqlab validate`.

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn impossible_counts_are_bad_usage() {
    for flags in [["--cells", "0"], ["--trials", "1"], ["--seed", "x"]] {
        cargo_bin_cmd!("pqlab")
            .arg("validate")
            .args(flags)
            .assert()
            .code(2);
    }
}

/// A busy machine may miss a target, so this asks only that the verdict follows from the figures.
#[test]
#[cfg(all(feature = "kernel", target_os = "linux"))]
#[ignore = "needs a network namespace"]
fn both_engines_run_the_same_cells_and_the_exit_code_is_the_verdict() {
    let flags = [
        "validate", "--seed", "1", "--cells", "2", "--trials", "3", "--json",
    ];
    let output = cargo_bin_cmd!("pqlab").args(flags).output().unwrap();
    let agreement: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&agreement["trials"], &agreement["failed_trials"]),
        (&12.into(), &0.into())
    );
    let cells = agreement["cells"].as_array().unwrap();
    assert!(
        cells
            .iter()
            .all(|cell| cell["checks"].as_array().unwrap().len() == 6)
    );
    let passed = (cells
        .iter()
        .flat_map(|cell| cell["checks"].as_array().unwrap()))
    .all(|check| check["is_within"] == true);
    assert_eq!(agreement["passed"], passed);
    assert_eq!(output.status.code(), Some(i32::from(!passed)));
}
