//! The CPU time and memory of another process.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::{Pid, SysconfVar, sysconf};

use super::{OutsideError, Result};

/// A process with its descendants, since a server's work is often done by its workers.
#[derive(Clone, Copy, Debug)]
pub struct ProcessTree {
    root: u32,
}

impl ProcessTree {
    pub fn new(root: u32) -> Result<Self> {
        let tree = Self { root };
        if root == 0 || tree.cpu().is_none() {
            return Err(OutsideError::NotFound(format!(
                "no process {root} is running here; give the id of the server's main process"
            )));
        }
        Ok(tree)
    }

    /// User and system time of every thread, ended workers included. `None` once it has ended.
    pub fn cpu(&self) -> Option<Duration> {
        own_cpu(self.root)?;
        let members = self.members()?.into_iter();
        let each = |stat: Stat| own_cpu(stat.pid).unwrap_or_default() + stat.ended_children_cpu;
        Some(members.map(each).sum())
    }

    /// Resident memory that no file backs: heap and stacks, without the kernel's socket buffers.
    pub fn memory_bytes(&self) -> Option<u64> {
        let members = self.members()?.into_iter();
        members
            .filter_map(|stat| anonymous_bytes(stat.pid))
            .reduce(|sum, bytes| sum + bytes)
    }

    /// The threads of all its processes: the most cores that it can keep busy.
    pub fn threads(&self) -> Option<u32> {
        Some(self.members()?.iter().map(|stat| stat.threads).sum())
    }

    fn members(&self) -> Option<Vec<Stat>> {
        let mut members = vec![Stat::read(self.root)?];
        let mut children: HashMap<u32, Vec<Stat>> = HashMap::new();
        for entry in fs::read_dir("/proc").ok()?.flatten() {
            let pid = entry.file_name().to_str().and_then(|n| n.parse().ok());
            if let Some(stat) = pid.and_then(Stat::read) {
                children.entry(stat.parent).or_default().push(stat);
            }
        }
        let mut next = 0;
        while let Some(member) = members.get(next) {
            members.extend(children.remove(&member.pid).unwrap_or_default());
            next += 1;
        }
        Some(members)
    }
}

/// The fields that matter of `/proc/PID/stat`.
#[derive(Debug, PartialEq)]
struct Stat {
    pid: u32,
    parent: u32,
    threads: u32,
    ended_children_cpu: Duration,
}

impl Stat {
    fn read(pid: u32) -> Option<Self> {
        let ticks_per_s = sysconf(SysconfVar::CLK_TCK).ok()??;
        let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&text), ticks_per_s as f64)
    }

    fn parse(pid: u32, text: &str, ticks_per_s: f64) -> Option<Self> {
        // The name before this may hold spaces and brackets. proc(5) numbers the next field 3.
        let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid,
            parent: field(4)? as u32,
            threads: field(20)? as u32,
            ended_children_cpu: Duration::from_secs_f64(
                (field(16)? + field(17)?) as f64 / ticks_per_s,
            ),
        })
    }
}

/// From the scheduler's own count, since `/proc` rounds to a hundredth of a second.
fn own_cpu(pid: u32) -> Option<Duration> {
    let clock = clock_getcpuclockid(Pid::from_raw(pid.try_into().ok()?)).ok()?;
    clock.now().ok().map(Duration::from)
}

fn anonymous_bytes(pid: u32) -> Option<u64> {
    let kibibytes = |file: &str, key: &str| {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    // The first is exact, but only a process's owner may read it.
    let found = kibibytes("smaps_rollup", "Anonymous:").or_else(|| kibibytes("status", "RssAnon:"));
    found.map(|count| count * 1024)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::outside::Supervised;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let text = "7 (a) b) S 3 7 7 0 -1 0 1 2 3 4 11 12 150 50 20 0 9 0 100";
        let expected = Stat {
            pid: 7,
            parent: 3,
            threads: 9,
            ended_children_cpu: Duration::from_secs(2),
        };
        assert_eq!(Stat::parse(7, text, 100.0), Some(expected));
    }

    #[test]
    fn a_workers_cpu_counts_toward_its_master() {
        let script = "(i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; echo done; \
                      exec sleep 2) & wait";
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let master = Supervised::spawn("sh", command).unwrap();
        let done = || master.output().contains("done").then_some(());
        master.wait_for(Duration::from_secs(30), done).unwrap();

        let tree = ProcessTree::new(master.pid()).unwrap();
        assert_eq!(tree.threads(), Some(2));
        assert!(tree.cpu().unwrap() > 2 * own_cpu(master.pid()).unwrap());
        assert!(tree.memory_bytes().is_some());
        drop(master);
        assert_eq!(tree.cpu(), None);
    }

    #[test]
    fn a_missing_process_is_bad_input() {
        for pid in [0, u32::MAX, 1 << 23] {
            assert!(ProcessTree::new(pid).unwrap_err().is_bad_input());
        }
    }
}
