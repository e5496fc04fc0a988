use std::fs::{self, OpenOptions};
use std::io::{Seek, SeekFrom, Write};

use pqlab_crypto::signing::Input;
use pqlab_crypto::{Error, Mode, PrivateKey, SignatureAlgorithm};

use super::Desk;

#[test]
fn every_family_signs_and_notices_a_change() {
    for algorithm in [
        "Dilithium3",
        "falcon512",
        "sphincssha2128fsimple",
        "Ed25519",
        "ECDSA-P384",
        "RSA-2048",
    ] {
        let desk = Desk::signed(algorithm);
        assert_eq!(desk.names(), ["a.key", "a.pub", "file", "file.sig"]);
        desk.command("verify file file.sig a.pub")
            .assert()
            .success()
            .stdout("Is signature valid: True\n");
        desk.write("empty", "");
        desk.command("verify empty file.sig a.pub")
            .assert()
            .code(1)
            .stdout("Is signature valid: False\n");
        desk.run("sign empty a.key", 0);
        desk.run("verify empty empty.sig a.pub", 0);
        let mut signature = desk.read("file.sig");
        signature[30] ^= 4;
        desk.write("file.sig", signature);
        desk.says(
            "verify file file.sig a.pub",
            1,
            "the file or the signature has changed",
        );
    }
}

#[test]
fn ls_shows_the_whole_catalogue() {
    let desk = Desk::new();
    let listed: serde_json::Value = serde_json::from_str(&desk.run("ls --json", 0)).unwrap();
    assert_eq!(listed.as_array().unwrap().len(), 24);
    let text = desk.run("ls", 0);
    let line = text
        .lines()
        .find(|line| line.starts_with("ML-DSA-65"))
        .unwrap();
    let words: Vec<_> = line.split_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "ML-DSA-65 category 3 1952 4032 3309 yes FIPS 204"
    );
    assert!(text.contains("pre-standard"));
}

#[test]
fn every_command_shows_the_same_fingerprint() {
    let desk = Desk::new();
    let made = desk.run("generate-keypair Dilithium2 --out v1.2", 0);
    assert!(made.contains("not the same wire format"));
    let line = made.lines().next().unwrap();
    assert!(line.starts_with("Key: ML-DSA-44 SHA256:"));
    desk.says("sign file v1.2.key", 0, line);
    desk.says("verify file file.sig v1.2.pub", 0, line);
}

#[test]
fn mode_and_context_must_match() {
    let desk = Desk::signed("ML-DSA-44");
    let command = "verify file file.sig a.pub --prehash --context release";
    desk.says("sign file a.key --prehash --context release", 0, command);
    desk.run(command, 0);
    for other in [
        " --prehash",
        " --context release",
        " --prehash --context beta",
        "",
    ] {
        desk.says(
            &format!("verify file file.sig a.pub{other}"),
            1,
            "another mode",
        );
    }
    for algorithm in ["Falcon-512", "Ed25519"] {
        let desk = Desk::signed(algorithm);
        desk.says("sign file a.key --prehash", 2, "ML-DSA and SLH-DSA only");
        desk.says(
            "verify file file.sig a.pub --context x",
            2,
            "ML-DSA and SLH-DSA only",
        );
    }
}

#[test]
fn pipes_work_in_both_directions() {
    let long = vec![b'x'; 1_000_000];
    for (algorithm, streams) in [("ML-DSA-44", true), ("Ed25519", false)] {
        let desk = Desk::signed(algorithm);
        let output = desk
            .command("sign - a.key --out -")
            .write_stdin(long.clone())
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stderr).contains("whole file in memory"),
            !streams
        );
        desk.write("long", &long);
        desk.write("long.sig", output.stdout);
        desk.run("verify long long.sig a.pub", 0);
        desk.command("verify - long.sig a.pub")
            .write_stdin(long.clone())
            .assert()
            .success();
        desk.says("sign - a.key", 2, "needs --out");
    }
}

#[test]
fn a_passphrase_comes_from_a_file() {
    let desk = Desk::new();
    desk.write("unix", "pass phrase\n");
    desk.write("windows", "\u{feff}pass phrase\r\n");
    desk.write("blank", "\n");
    desk.says(
        "generate-keypair Ed25519 --out a --passphrase-file blank",
        2,
        "empty",
    );
    desk.says(
        "generate-keypair Ed25519 --out a --encrypt",
        2,
        "--passphrase-file",
    );
    desk.run("generate-keypair Ed25519 --out a --passphrase-file unix", 0);
    assert!(
        desk.text("a.key")
            .starts_with("-----BEGIN ENCRYPTED PRIVATE KEY")
    );
    desk.says("sign file a.key", 2, "--passphrase-file");
    desk.says(
        "sign file a.key --passphrase-file file",
        2,
        "passphrase is wrong",
    );
    desk.run("sign file a.key --passphrase-file windows", 0);
}

#[test]
fn key_files_work_as_people_save_them() {
    let desk = Desk::signed("ML-DSA-44");
    for name in ["a.key", "a.pub"] {
        desk.write(
            name,
            format!("\u{feff}Our key:\n\n{}Regards", desk.text(name)).replace('\n', "\r\n"),
        );
    }
    desk.run("sign file a.key", 0);
    desk.run("verify file file.sig a.pub", 0);
}

#[test]
#[cfg(unix)]
fn a_private_key_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let desk = Desk::signed("ML-DSA-44");
    assert_eq!(
        fs::metadata(desk.path("a.key"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert!(!desk.run("sign file a.key", 0).contains("warning"));
    fs::set_permissions(desk.path("a.key"), PermissionsExt::from_mode(0o644)).unwrap();
    desk.says("sign file a.key", 0, "other users can read");
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_what_is_printed() {
    let desk = Desk::signed("ML-DSA-44");
    desk.write("it's;$(x)\u{1b}[2J", "");
    let text = desk.run("sign it's;$(x)\u{1b}[2J a.key", 0);
    assert!(
        text.contains("verify 'it'\\''s;$(x)\u{fffd}[2J'") && !text.contains('\u{1b}'),
        "{text}"
    );
}

/// The progress callback stands in for another process, at a moment that a test can choose.
#[test]
fn a_file_that_changes_under_the_signer_is_an_error() {
    type Change = fn(&Desk, &mut fs::File);
    let changes: [Change; 4] = [
        |_, file| file.set_len(1000).unwrap(),
        |_, file| {
            file.seek(SeekFrom::End(0)).unwrap();
            file.write_all(b"more").unwrap();
        },
        |_, file| file.write_all(b"same length").unwrap(),
        |desk, _| {
            desk.write("other", vec![1; 400_000]);
            fs::rename(desk.path("other"), desk.path("file")).unwrap();
        },
    ];
    for algorithm in [SignatureAlgorithm::ML_DSA_44, SignatureAlgorithm::ED25519] {
        let key = PrivateKey::generate(algorithm).unwrap();
        for change in changes {
            let desk = Desk::new();
            desk.write("file", vec![0; 400_000]);
            let mut file = OpenOptions::new()
                .write(true)
                .open(desk.path("file"))
                .unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            let mut change = Some(change);
            let mut meanwhile = |_| {
                change
                    .take()
                    .into_iter()
                    .for_each(|change| change(&desk, &mut file))
            };
            let result = Input::open(&desk.path("file")).unwrap().sign(
                &key,
                Mode::default(),
                &mut meanwhile,
            );
            assert!(matches!(result, Err(Error::Changed)), "{result:?}");
        }
    }
}
