//! `pqlab completions` and `pqlab man`.

use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::exit::{Exit, Outcome};
use crate::{Cli, output};

#[derive(clap::Args)]
pub(crate) struct CompletionArgs {
    shell: Shell,
}

#[derive(clap::Args)]
pub(crate) struct ManArgs {
    /// Such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub(crate) fn completions(args: CompletionArgs) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pqlab", &mut script);
    output::result(String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

pub(crate) fn man(args: ManArgs) -> Outcome {
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.folder))
        .with_context(|| format!("cannot write to {:?}", args.folder))?;
    Ok(Exit::Done)
}
