//! How a check ended, and how a child process that ran it tells its parent.

use std::process::ExitCode;

use crate::Output;

const FAILED: u8 = 1;
/// As in Automake's and Meson's test runners.
const SKIPPED: u8 = 77;

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// Why the device cannot run the check.
    Skipped(String),
    /// What went wrong.
    Failed(String),
}

impl Verdict {
    /// In the child: prints the reason, and gives the code to exit with.
    pub fn send(outcome: anyhow::Result<Self>) -> ExitCode {
        match outcome.unwrap_or_else(|error| Self::Failed(format!("{error:#}"))) {
            Self::Passed => ExitCode::SUCCESS,
            Self::Skipped(reason) => {
                println!("{reason}");
                SKIPPED.into()
            }
            Self::Failed(reason) => {
                eprintln!("{reason}");
                FAILED.into()
            }
        }
    }

    /// In the parent: what the child sent. A crash or a hang is a failure.
    pub fn receive(child: &Output) -> Self {
        let printed = format!("{}{}", child.stderr, child.stdout);
        match child.status.and_then(|status| status.code()) {
            Some(0) => Self::Passed,
            Some(code) if code == SKIPPED.into() => Self::Skipped(child.stdout.trim().to_owned()),
            Some(code) if code == FAILED.into() && !printed.is_empty() => Self::Failed(printed),
            _ => Self::Failed(format!("{}\n{printed}", child.ending())),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    fn verdict_of(script: &str, limit: Duration) -> Verdict {
        Verdict::receive(&crate::try_run_with_limit(Command::new("sh").args(["-c", script]), limit).unwrap())
    }

    #[test]
    fn every_way_for_a_child_to_end_has_its_verdict() {
        let (long, short) = (Duration::from_secs(600), Duration::from_millis(50));
        let fails_with = |verdict, start| matches!(verdict, Verdict::Failed(reason) if reason.starts_with(start));
        assert_eq!(verdict_of("true", long), Verdict::Passed);
        assert_eq!(verdict_of("echo no images; exit 77", long), Verdict::Skipped("no images".into()));
        assert!(fails_with(verdict_of("echo 1, not 2 >&2; exit 1", long), "1, not 2"));
        assert!(fails_with(verdict_of("exit 1", long), "exit status: 1"));
        assert!(fails_with(verdict_of("kill -KILL $$", long), "signal: 9"));
        assert!(fails_with(verdict_of("exec sleep 600", short), "stopped at its limit"));
        assert!(fails_with(verdict_of("exec yes", long), "stopped at its limit"));
    }
}
