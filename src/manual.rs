//! The `completions` and `man` commands, which both programs have.

use std::io::{self, Write};
use std::path::PathBuf;

use clap_complete::Shell;

#[derive(clap::Subcommand)]
pub(crate) enum Manual {
    /// Print a completion script for a shell
    Completions { shell: Shell },
    /// Write the manual pages to a folder
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

impl Manual {
    pub(crate) fn run(self, mut program: clap::Command) -> io::Result<()> {
        match self {
            Self::Completions { shell } => {
                let (name, mut script) = (program.get_name().to_owned(), Vec::new());
                // Given stdout itself, it would panic on a closed pipe.
                clap_complete::generate(shell, &mut program, name, &mut script);
                io::stdout().write_all(&script)
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(program, &folder))
                .map_err(|cause| io::Error::other(format!("cannot write to {folder:?}: {cause}"))),
        }
    }
}
