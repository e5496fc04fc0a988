use std::io::{BufRead, BufReader};

use super::*;

/// Starts a server on loopback, and gives the flags that aim at it.
pub(super) fn serve(place: &Place, suite: &str, folder: &str) -> (Running, String) {
    let flags = format!("serve --suite {suite} --listen 127.0.0.1:0 --out {folder}");
    let mut server = Running::start(&mut place.pqlab(&flags));
    let mut url = String::new();
    let printed = server.child().stdout.as_mut().unwrap();
    BufReader::new(printed).read_line(&mut url).unwrap();
    let address = url.trim().strip_prefix("https://").unwrap();
    (server, format!("--target {address} --ca {folder}/root.pem"))
}

#[test]
fn without_its_process_a_targets_cpu_is_left_empty() {
    let place = Place::new();
    let (_server, target) = serve(&place, HYBRID, "server");
    let flags = format!("load {target} --suite {HYBRID} --rate 100 --duration 200ms --out out");
    let printed = expect(0, &mut place.pqlab(&flags));
    assert!(printed.contains("--server-pid"), "{printed}");
    let row = &place.rows("out/load.csv")[0];
    assert_eq!(
        [&row["handshakes"], &row["server_cpu_us"], &row["server"]],
        ["20", "", "target"]
    );
}

#[test]
fn a_target_that_is_not_what_was_asked_for_gets_no_load() {
    let place = Place::new();
    let (_server, target) = serve(&place, CLASSICAL, "server");
    let (_other, _) = serve(&place, CLASSICAL, "other");
    let other_root = target.replace("server/", "other/");
    for (flags, code, reason) in [
        (
            format!("{other_root} --suite {CLASSICAL}"),
            1,
            "invalid peer certificate",
        ),
        (
            format!("{target} --suite {CLASSICAL} --server-name b.test"),
            1,
            "not valid for name",
        ),
        (
            format!("{target} --suite X25519+ML-DSA-44"),
            1,
            "but got Ed25519",
        ),
        // With no suite it learns the signature, and then finds no hybrid key exchange.
        (target.clone(), 1, "did not serve X25519MLKEM768+Ed25519"),
        (
            format!("{target} --suite {CLASSICAL},mtls"),
            2,
            "`mtls` needs",
        ),
        (target.replace("root.pem", "absent.pem"), 2, "--ca"),
    ] {
        let error = expect(
            code,
            &mut place.pqlab(&format!("load {flags} --rate 200 --out out")),
        );
        assert!(error.contains(reason), "{flags}: {error}");
        assert!(!place.path().join("out").exists(), "{flags}");
    }
}
