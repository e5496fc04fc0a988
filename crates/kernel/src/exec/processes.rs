//! Keeping track of whatever a user's commands start.

use std::fs;
use std::io;
use std::time::{Duration, Instant};

use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, getpid};

/// How long a process has to end by itself once asked.
const GRACE: Duration = Duration::from_millis(500);

/// While this lives, orphans and daemons become our children. Dropping it ends them all.
pub(super) struct Descendants;

impl Descendants {
    pub(super) fn adopt() -> io::Result<Self> {
        set_child_subreaper(true)?;
        Ok(Self)
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        let started = Instant::now();
        let mut asked = Vec::new();
        // Each one that ends hands its own children to us.
        while let children @ [_, ..] = &children()[..] {
            for child in children {
                if started.elapsed() > GRACE {
                    let _ = kill(*child, Signal::SIGKILL);
                } else if !asked.contains(child) {
                    asked.push(*child);
                    let _ = kill(*child, Signal::SIGTERM);
                }
                let _ = waitpid(*child, Some(WaitPidFlag::WNOHANG));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn children() -> Vec<Pid> {
    let own = getpid().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("stat")).ok()?;
        // The name before the parenthesis may hold anything; the state and the parent follow it.
        (status.rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(Pid::from_raw(pid))
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(child)
        .collect()
}

/// Reading the socket tables, unlike connecting, is nothing that the server can notice.
pub(super) fn is_anything_listening() -> io::Result<bool> {
    const TCP_LISTENING: &str = "0A";
    const UDP_UNCONNECTED: &str = "07";
    for (table, state) in [
        ("tcp", TCP_LISTENING),
        ("tcp6", TCP_LISTENING),
        ("udp", UDP_UNCONNECTED),
        ("udp6", UDP_UNCONNECTED),
    ] {
        match fs::read_to_string(format!("/proc/self/net/{table}")) {
            Ok(rows)
                if rows
                    .lines()
                    .any(|row| row.split_whitespace().nth(3) == Some(state)) =>
            {
                return Ok(true);
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(false)
}
