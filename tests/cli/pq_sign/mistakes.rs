use std::fs;

use super::Desk;

#[test]
fn what_cannot_be_checked_is_exit_2_with_its_own_message() {
    let desk = Desk::signed("ML-DSA-65");
    fs::create_dir(desk.path("folder")).unwrap();
    let public = desk.text("a.pub");
    desk.write("cut.pub", &public[..500]);
    desk.write("gap.pub", [&public[..92], &public[157..]].concat());
    desk.write("bad.pub", public.replacen("MII", "M!I", 1));
    desk.write("two.pub", public.repeat(2));
    desk.write("big", vec![0; 2_000_000]);
    for (words, phrase) in [
        (
            "verify folder file.sig a.pub",
            "file folder: this is a folder",
        ),
        (
            "verify file folder a.pub",
            "signature folder: this is a folder",
        ),
        ("verify file missing a.pub", "signature missing: "),
        (
            "verify file file.sig a.key",
            "this is a private key, where a public key",
        ),
        ("verify file a.pub file.sig", "holds no key"),
        ("verify file file.sig cut.pub", "cut short"),
        ("verify file file.sig gap.pub", "the key is damaged"),
        ("verify file file.sig bad.pub", "not valid base64"),
        ("verify file file.sig two.pub", "several public keys"),
        (
            "sign file a.pub",
            "this is a public key, where a private key",
        ),
        ("sign folder a.key", "an archive of the folder"),
        ("sign a.key big", "order of the arguments"),
        ("sign file a.key --out nowhere/x", "folder does not exist"),
        ("generate-keypair ML-DSA-66", "did you mean ML-DSA-65"),
        ("generate-keypair Ed25519 --out folder/", "needs a name"),
    ] {
        let text = desk.run(words, 2);
        assert!(
            text.contains(phrase) && !text.contains("Is signature valid"),
            "{words}: {text}"
        );
    }
}

#[test]
fn an_invalid_signature_is_exit_1_with_the_likely_reason() {
    let desk = Desk::signed("ML-DSA-65");
    desk.run("generate-keypair ML-DSA-65 --out same", 0);
    desk.run("generate-keypair ML-DSA-44 --out other", 0);
    let signature = desk.read("file.sig");
    desk.write("cut", &signature[..3000]);
    desk.write("long", [&signature[..], b"\n"].concat());
    desk.write("empty", "");
    for (words, phrase) in [
        (
            "cut a.pub",
            "truncated: it has 3000 bytes, where ML-DSA-65 makes 3309",
        ),
        ("long a.pub", "longer than the 3309 bytes"),
        ("empty a.pub", "signature file is empty"),
        ("a.pub a.pub", "signature file is text"),
        (
            "file.sig other.pub",
            "the key is ML-DSA-44, but the signature has the length of ML-DSA-65",
        ),
        ("file.sig same.pub", "another key made it"),
    ] {
        desk.says(&format!("verify file {words}"), 1, phrase);
    }
}

#[test]
fn nothing_of_value_is_overwritten() {
    let desk = Desk::signed("ECDSA-P256");
    desk.run("generate-keypair Ed25519 --out b", 0);
    desk.write("archive", vec![1; 100_000]);
    desk.write("c.pub", "something");
    let contents = || {
        desk.names()
            .iter()
            .map(|name| (name.clone(), desk.read(name)))
            .collect::<Vec<_>>()
    };
    let before = contents();
    desk.says("generate-keypair Ed25519 --out a", 2, "never overwritten");
    desk.says("generate-keypair Ed25519 --out c", 2, "never overwritten");
    for out in ["file", "./file", "a.key", "b.key", "b.pub", "archive"] {
        desk.says(&format!("sign file a.key --out {out}"), 2, "would replace");
    }
    desk.run("sign file a.key --prehash", 2);
    assert_eq!(contents(), before);
    desk.run("sign file a.key", 0);
    assert_ne!(contents(), before, "an older signature is replaced");
}
