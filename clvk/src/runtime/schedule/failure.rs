//! How the failure of one command reaches others, and the application. The rule is the same in every kind of queue:
//!
//! 1. A command fails if an event in its wait list has failed.
//! 2. It also fails if its queue's order puts it after a command that failed, unless the application knew of that
//!    failure when it enqueued the command. It knows once it has been told, or has itself set the error.
//! 3. `clFinish` tells of any failure in its queue that no other call has told of.
//!
//! So the outcome never depends on how far the device had got, and no command is lost in silence.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::error::Error;

/// How many failures a queue tells apart. Past that, it forgets known ones and merges unknown ones.
const MAX_TRACKED: usize = 64;

/// How many failures the application has come to know of.
static KNOWN: AtomicU64 = AtomicU64::new(0);

/// What first went wrong. All commands that fail because of it share it.
pub struct Failure {
    pub error: Error,
    /// The value of [`KNOWN`] from which on the application has known of it.
    known_from: AtomicU64,
    was_told: AtomicBool,
}

impl Failure {
    pub fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, known_from: AtomicU64::new(u64::MAX), was_told: AtomicBool::new(false) })
    }

    pub fn mark_known(&self) {
        if !self.is_known() {
            self.known_from.fetch_min(KNOWN.fetch_add(1, AcqRel) + 1, AcqRel);
        }
    }

    /// Call this when the failure is on its way to the application.
    pub fn tell(&self) -> Error {
        self.mark_known();
        self.was_told.store(true, Release);
        self.error.clone()
    }

    pub fn is_known(&self) -> bool {
        self.known_from.load(Acquire) != u64::MAX
    }
}

/// A command's place in its queue's order.
#[derive(Clone, Copy)]
pub struct Position {
    /// It counts from 1 in each queue.
    pub number: u64,
    /// It follows every earlier command of its queue.
    pub follows_all: bool,
    /// Every later command of its queue follows it.
    pub is_fence: bool,
    /// The value of [`KNOWN`] when it was enqueued.
    known: u64,
}

impl Position {
    /// For a command that is being enqueued now.
    #[inline]
    pub fn new(number: u64, follows_all: bool, is_fence: bool) -> Self {
        Self { number, follows_all, is_fence, known: KNOWN.load(Acquire) }
    }
}

/// The failures that have reached one queue.
#[derive(Default)]
pub struct Failures(Vec<Reach>);

struct Reach {
    failure: Arc<Failure>,
    /// The numbers of the first command that it failed, and of the first fence.
    first: u64,
    first_fence: u64,
    /// It has failed a command that the application may have expected to run.
    is_news: bool,
}

impl Failures {
    /// The failure that the queue's order passes on to a command.
    pub fn reaching(&self, position: Position) -> Option<Arc<Failure>> {
        let reaches = |reach: &&Reach| {
            let first = if position.follows_all { reach.first } else { reach.first_fence };
            first < position.number && position.known < reach.failure.known_from.load(Acquire)
        };
        self.0.iter().find(reaches).map(|reach| reach.failure.clone())
    }

    /// Notes that a command has failed, and returns the failure that its event is to carry.
    pub fn add(&mut self, failure: Arc<Failure>, position: Position, is_news: bool) -> Arc<Failure> {
        let index = self.0.iter().position(|reach| Arc::ptr_eq(&reach.failure, &failure)).unwrap_or_else(|| {
            if self.0.len() == MAX_TRACKED {
                let is_spent = |reach: &Reach| reach.failure.is_known() && !reach.is_untold();
                let is_known = |reach: &Reach| reach.failure.is_known();
                match self.0.iter().position(is_spent).or_else(|| self.0.iter().rposition(is_known)) {
                    Some(forgotten) => drop(self.0.remove(forgotten)),
                    None => return MAX_TRACKED - 1,
                }
            }
            self.0.push(Reach { failure, first: u64::MAX, first_fence: u64::MAX, is_news: false });
            self.0.len() - 1
        });
        let reach = &mut self.0[index];
        reach.first = reach.first.min(position.number);
        if position.is_fence {
            reach.first_fence = reach.first_fence.min(position.number);
        }
        reach.is_news |= is_news;
        reach.failure.clone()
    }

    /// Tells of all failures that are news. The first stands for them all.
    pub fn tell(&self) -> Option<Error> {
        let untold = self.0.iter().filter(|reach| reach.is_untold());
        untold.map(|reach| reach.failure.tell()).reduce(|first, _| first)
    }

    pub fn has_unknown(&self) -> bool {
        self.0.iter().any(|reach| !reach.failure.is_known())
    }
}

impl Reach {
    fn is_untold(&self) -> bool {
        self.is_news && !self.failure.was_told.load(Acquire)
    }
}
