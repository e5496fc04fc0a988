//! `pqlab ls`, and the page on writing a study.

use assert_cmd::Command;
use pqlab_crypto::{KeyExchange, SignatureAlgorithm};
use pqlab_study::{BUILT_IN_STUDIES, NAMED_NETWORKS, Network, Study, Suite};
use serde_json::Value;

const MANUAL: &str = include_str!("../../docs/studies.md");

fn pqlab_ls(args: &[&str]) -> assert_cmd::assert::Assert {
    Command::new(env!("CARGO_BIN_EXE_pqlab"))
        .arg("ls")
        .args(args)
        .assert()
}

fn printed(args: &[&str]) -> String {
    String::from_utf8(pqlab_ls(args).success().get_output().stdout.clone()).unwrap()
}

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = MANUAL.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect()
}

#[test]
fn every_algorithm_network_and_study_has_a_row() {
    let text = printed(&[]);
    let names = (KeyExchange::all().map(KeyExchange::name))
        .chain(SignatureAlgorithm::all().map(SignatureAlgorithm::name))
        .chain(NAMED_NETWORKS.iter().map(|network| network.name))
        .chain(BUILT_IN_STUDIES.iter().map(|study| study.name));
    for name in names {
        assert!(text.contains(&format!("\n{name} ")), "{name} is missing");
    }
    let row = text
        .lines()
        .find(|line| line.starts_with("SLH-DSA-SHA2-128f"))
        .unwrap();
    assert!(row.contains(" 51328 ") && row.contains(" 85504*"), "{row}");
}

#[test]
fn json_says_which_chains_are_unsupported_and_why() {
    let listed: Value = serde_json::from_str(&printed(&["--json"])).unwrap();
    for signature in listed["signatures"].as_array().unwrap() {
        for chain in signature["tls"].as_array().unwrap() {
            let [name, kind] =
                [&signature["name"], &chain["chain"]].map(|name| name.as_str().unwrap());
            let suite = format!("X25519+{name},chain={kind}").parse::<Suite>();
            assert_eq!(chain["supported"], suite.is_ok(), "{name} {kind}");
            assert_eq!(chain["why_not"].is_null(), suite.is_ok());
        }
    }
}

#[test]
fn a_printed_study_is_the_built_in_one() {
    for built_in in BUILT_IN_STUDIES {
        let copy = Study::from_toml(&printed(&[built_in.name]), "copy.toml").unwrap();
        assert_eq!(copy, built_in.study().unwrap());
    }
}

#[test]
fn a_misspelt_study_gets_the_nearest() {
    let refused = pqlab_ls(&["mitigation"]).code(2).stdout("");
    let message = String::from_utf8_lossy(&refused.get_output().stderr);
    assert!(message.contains("did you mean mitigations?"), "{message}");
}

#[test]
fn the_manuals_studies_load() {
    let examples = blocks("toml\n");
    assert!(examples.len() >= 5);
    for example in examples {
        let heading = if example.contains("format = 1") {
            ""
        } else {
            "format = 1\n"
        };
        if let Err(error) = Study::from_toml(&format!("{heading}{example}"), "example") {
            panic!("{error}");
        }
    }
}

#[test]
fn the_manuals_error_is_what_pqlab_says() {
    let broken = blocks("toml\n")[0].replace("networks", "netwroks");
    let error = Study::from_toml(&broken, "shop.toml").unwrap_err();
    assert!(MANUAL.contains(&format!("error: {error}\n")), "{error}");
}

#[test]
fn the_manual_gives_each_named_network() {
    for named in NAMED_NETWORKS {
        let network: Network = named.name.parse().unwrap();
        let settings = Network::from(network.path().clone());
        let row = format!("| `{}` | `{settings}` |", named.name);
        assert!(MANUAL.contains(&row), "{row}");
    }
}
