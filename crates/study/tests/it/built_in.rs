use pqlab_study::*;

fn plan_of(name: Option<&str>) -> Plan {
    let (study, notes) = Study::load(name, &Overrides::default()).unwrap();
    assert_eq!(notes, [""; 0]);
    study.plan().unwrap()
}

#[test]
fn each_is_an_ordinary_file_that_reads_back() {
    for built_in in BUILT_IN_STUDIES {
        let study = built_in.study().unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(study.name, built_in.name);
        assert_eq!(Study::from_toml(&study.to_toml(), "study.toml"), Ok(study));
    }
}

#[test]
fn a_bare_run_is_forecast_to_take_seconds() {
    let plan = plan_of(None);
    let fit = plan.fit(Study::DEFAULT_TIME_LIMIT);
    assert_eq!((plan.cells.len(), fit.not_measured.len()), (9, 0));
    assert!(fit.estimate.as_secs() <= 20, "{:?}", fit.estimate);
}

#[test]
fn only_the_largest_downloads_miss_the_default_time_limit() {
    for name in ["website-response", "time-to-last-byte", "mitigations"] {
        let plan = plan_of(Some(name));
        let fit = plan.fit(Study::DEFAULT_TIME_LIMIT);
        for left_out in &fit.not_measured {
            let group = &plan.groups[left_out.group.0];
            assert!(group.size_bytes > 3_000_000, "{name}: {group:?}");
        }
    }
}

#[test]
fn website_response_has_the_papers_grid() {
    let plan = plan_of(Some("website-response"));
    let groups = |name| {
        plan.groups
            .iter()
            .filter(move |group| group.experiment == name)
    };
    let trials: usize = groups("matrix")
        .map(|group| group.cells.len() * group.trials as usize)
        .sum();
    assert_eq!(trials, 1200);
    assert_eq!(
        ["size", "latency", "loss"].map(|name| groups(name).count()),
        [27, 9, 11]
    );
    assert_eq!(groups("size").next_back().unwrap().size_bytes, 244 << 26);
}

#[test]
#[ignore = "needs ../shared"]
fn published_figures_are_the_papers() {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/data/published/tadepalli-scenarios.csv"
    );
    let plan = plan_of(Some("website-response"));
    let mut checked = 0;
    for row in std::fs::read_to_string(file).unwrap().lines().skip(1) {
        let [network, suite, handshake, download] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let suite = format!("{suite},chain=leaf")
            .parse::<SuiteSpec>()
            .unwrap()
            .resolve(&[])
            .unwrap();
        let ours = plan.published.iter().filter(|figure| {
            let cell = &plan.cells[figure.cell.0];
            cell.network_label == network && cell.suite == suite
        });
        for figure in ours {
            let seconds = if figure.figure.metric == Metric::Handshake {
                handshake
            } else {
                download
            };
            assert_eq!(Ok(figure.value), format!("{seconds}s").parse());
            checked += 1;
        }
    }
    assert_eq!(checked, 24);
}

#[test]
fn every_ranked_change_says_who_makes_it() {
    let plan = plan_of(Some("mitigations"));
    assert_eq!(plan.rankings.len(), 3);
    for change in &plan.rankings[0].changes {
        assert_eq!(
            change.mitigations.len(),
            change.label.split(',').count(),
            "{}",
            change.label
        );
    }
}
