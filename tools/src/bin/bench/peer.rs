//! The benchmark's end of the conversation with one worker process.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;
use std::{env, fmt, thread};

use tests::Sandbox;

use crate::worker::REPLY;

/// Why a workload has no time.
#[derive(Clone)]
pub enum Stop {
    Skipped(String),
    Failed(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Skipped(reason) => write!(f, "skipped: {reason}"),
            Self::Failed(reason) => write!(f, "FAILED: {reason}"),
        }
    }
}

struct Process {
    child: Child,
    replies: Receiver<String>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("starting a worker");
        let lines = BufReader::new(child.stdout.take().expect("a piped output")).lines().map_while(Result::ok);
        let (sender, replies) = channel();
        thread::spawn(move || {
            lines.filter_map(|line| Some(line.split_once(REPLY)?.1.to_owned())).try_for_each(|line| sender.send(line))
        });
        Self { child, replies }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// One driver's worker. After a failure the next request starts a new process.
pub struct Peer {
    pub description: String,
    pub is_gpu: bool,
    command: Command,
    process: Option<Process>,
    limit: Duration,
    _sandbox: Sandbox,
}

impl Peer {
    pub fn start(role: &str, library: PathBuf, settings: &[String], limit: u64) -> Result<Self, Stop> {
        let sandbox = Sandbox::plain(&library.canonicalize().unwrap_or(library.clone()));
        let mut command = sandbox.command(env::current_exe().expect("the program's own path"));
        command.args(["--role", role]).envs(settings.iter().map(|pair| pair.split_once('=').unwrap_or((pair, ""))));
        // NVIDIA's compiler has a cache that ignores XDG_CACHE_HOME.
        command.env("CUDA_CACHE_PATH", sandbox.path("cache"));
        let limit = Duration::from_secs(limit);
        let mut peer =
            Self { description: String::new(), is_gpu: false, command, process: None, limit, _sandbox: sandbox };
        peer.send("describe");
        peer.description = peer.reply().map_err(|stop| Stop::Failed(format!("{}: {stop}", library.display())))?;
        peer.is_gpu = peer.description.starts_with("GPU");
        Ok(peer)
    }

    pub fn send(&mut self, request: &str) {
        let process = self.process.get_or_insert_with(|| Process::start(&mut self.command));
        // A worker that has died is noticed when its reply is due.
        let _ = writeln!(process.child.stdin.as_mut().expect("a piped input"), "{request}");
    }

    pub fn reply(&mut self) -> Result<String, Stop> {
        let process = self.process.as_mut().expect("a request comes first");
        let failure = match process.replies.recv_timeout(self.limit) {
            Ok(line) => match line.split_once(' ') {
                Some(("ok", value)) => return Ok(value.into()),
                Some(("skip", reason)) => return Err(Stop::Skipped(reason.into())),
                _ => line,
            },
            Err(RecvTimeoutError::Timeout) => "no answer within the time limit".into(),
            Err(RecvTimeoutError::Disconnected) => {
                format!("the process ended: {}", process.child.wait().expect("waiting for a worker"))
            }
        };
        self.process = None;
        Err(Stop::Failed(failure))
    }
}
