//! `pqlab load`, capacity, and nginx and curl as the ends. Every server here is the test's own.

mod builtin;
#[cfg(all(target_os = "linux", feature = "kernel"))]
mod processes;
#[cfg(all(target_os = "linux", feature = "kernel"))]
mod real_servers;
mod target;

use std::collections::HashMap;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use pqlab_study::BuiltInStudy;
use tempfile::TempDir;

const CLASSICAL: &str = "X25519+Ed25519";
const HYBRID: &str = "X25519MLKEM768+Ed25519";

type Row = HashMap<String, String>;

/// A working folder whose name would break a shell or a configuration file. It is TMPDIR too.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        Self(TempDir::with_prefix("a b \"c' $d;").unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// It finds no nginx, whatever the machine has. Arguments are parted at spaces.
    fn pqlab(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pqlab"));
        command
            .current_dir(self.path())
            .env("TMPDIR", self.path())
            .env("PQLAB_NGINX", "absent")
            .args(arguments.split_whitespace());
        command
    }

    /// `hybrid-overhead` with less of everything, as `short.toml`.
    fn write_short_study(&self) {
        let mut text = BuiltInStudy::named("hybrid-overhead")
            .unwrap()
            .text
            .to_owned();
        for (long, short) in [
            ("trials = 100", "trials = 3"),
            ("trials = 6", "trials = 1"),
            ("\"100MB\"", "\"100kB\""),
            ("rate = 1000", "rate = 50"),
            ("\"10s\"", "\"200ms\""),
        ] {
            assert!(text.contains(long), "{long}");
            text = text.replace(long, short);
        }
        std::fs::write(self.path().join("short.toml"), text).unwrap();
    }

    fn rows(&self, file: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path().join(file)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.path().join(file)).unwrap()
    }
}

/// What a command printed, with its lines joined, once it has given this exit code.
#[track_caller]
fn expect(code: i32, command: &mut Command) -> String {
    Running::start(command).expect(code)
}

fn number(row: &Row, column: &str) -> f64 {
    row[column]
        .parse()
        .unwrap_or_else(|_| panic!("{column} in {row:?}"))
}

/// It is killed if its test fails first.
struct Running(Option<Child>);

impl Running {
    fn start(command: &mut Command) -> Self {
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(Some(piped.spawn().unwrap()))
    }

    fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    #[track_caller]
    fn expect(mut self, code: i32) -> String {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
