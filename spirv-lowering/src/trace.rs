//! A record of one lowering, for people who work on the compiler: the IR after chosen passes, and each pass's time.

use std::fmt::{self, Display, Formatter};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::ir::{Function, FunctionId, text};

#[derive(Default)]
pub struct Trace {
    /// In the order in which they were taken.
    pub snapshots: Vec<Snapshot>,
    /// In the order in which the passes first finished. The last is `write`.
    pub times: Vec<PassTime>,
    /// Why lowering stopped early, if it did.
    pub error: Option<Error>,
}

pub struct PassTime {
    pub pass: &'static str,
    pub runs: u32,
    /// Without the time of the passes that prepared a callee for this one.
    pub time: Duration,
}

/// One function after one pass. It displays as the IR's text form, under a comment that names both.
pub struct Snapshot {
    pass: &'static str,
    id: FunctionId,
    name: String,
    func: Function,
}

impl Snapshot {
    /// Checks that parsing the text gives the same function again.
    pub fn check_round_trip(&self) -> Result<(), Error> {
        if text::are_equal(&self.func, &text::parse(&self.to_string())?) {
            return Ok(());
        }
        Err(Error::Invalid(format!("this text is read as another function:\n{self}")))
    }
}

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "// {}, {}, after {}\n{}", self.name.escape_debug(), self.id, self.pass, self.func)
    }
}

pub(crate) struct Tracer {
    print_after: Vec<String>,
    pub trace: Trace,
}

pub(crate) struct Stopwatch {
    started: Instant,
    /// The time that had been given to passes by then.
    counted: Duration,
}

impl Tracer {
    pub fn new(print_after: &[String]) -> Self {
        Tracer { print_after: print_after.to_vec(), trace: Trace::default() }
    }

    fn counted(&self) -> Duration {
        self.trace.times.iter().map(|row| row.time).sum()
    }

    pub fn start(&self) -> Stopwatch {
        Stopwatch { counted: self.counted(), started: Instant::now() }
    }

    pub fn stop(&mut self, pass: &'static str, stopwatch: Stopwatch) {
        let time = stopwatch.started.elapsed().saturating_sub(self.counted() - stopwatch.counted);
        match self.trace.times.iter_mut().find(|row| row.pass == pass) {
            Some(row) => (row.runs, row.time) = (row.runs + 1, row.time + time),
            None => self.trace.times.push(PassTime { pass, runs: 1, time }),
        }
    }

    pub fn take_snapshot(&mut self, pass: &'static str, id: FunctionId, name: &str, func: &Function) {
        if self.print_after.iter().any(|wanted| wanted == pass) {
            self.trace.snapshots.push(Snapshot { pass, id, name: name.to_owned(), func: func.clone() });
        }
    }
}
