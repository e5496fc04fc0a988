use std::path::PathBuf;
use std::process::ExitCode;

use pqlab_crypto::PublicKey;
use pqlab_crypto::signing::{self, Flaw};
use serde_json::json;

use crate::options::{self, ModeArgs};
use crate::{Failure, Outcome, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file that was signed, or - for standard input
    file: PathBuf,
    /// Its signature
    #[arg(value_name = "SIG")]
    signature: PathBuf,
    /// A public key or a certificate, as PEM or DER
    public_key: PathBuf,
    #[command(flatten)]
    mode: ModeArgs,
}

/// Exit 1 says that the signature is invalid, so every failure to check it is exit 2.
pub(crate) fn run(args: &Args, json: bool) -> Outcome {
    let mut input = options::open(&args.file)?;
    let signature = signing::read_signature(&args.signature)
        .map_err(Failure::in_file("signature", &args.signature))?;
    let (key, from_certificate) = signing::read_key_file(&args.public_key)
        .and_then(|file| PublicKey::read(&file))
        .map_err(Failure::in_file("public key", &args.public_key))?;
    let mode = args.mode.checked(key.algorithm())?;

    terminal::note(&options::key_line(&key));
    if from_certificate {
        terminal::note(
            "note: the key was taken from a certificate, whose chain and dates were not checked",
        );
    }
    options::note_memory(&input, key.algorithm(), mode);
    let length = input.length();
    let message = input.read(&key, mode, &mut terminal::progress(length));
    let valid = message
        .map_err(Failure::in_file("file", &args.file))?
        .verify(&signature);

    let flaw = (!valid).then(|| Flaw::of(key.algorithm(), &signature).to_string());
    let line = format!(
        "Is signature valid: {}",
        if valid { "True" } else { "False" }
    );
    let value = json!({
        "valid": valid,
        "reason": flaw,
        "algorithm": key.algorithm(),
        "fingerprint": key.fingerprint(),
        "from_certificate": from_certificate,
    });
    terminal::result(json, &[line], &value)?;
    match flaw {
        Some(flaw) => Err(Failure::failed(flaw)),
        None => Ok(ExitCode::SUCCESS),
    }
}
