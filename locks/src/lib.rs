//! Mutexes with a declared order, which rules out deadlocks between them. [`rank`] has the order. Debug builds check
//! it at every `lock`, and in release builds these types are `parking_lot`'s with nothing added.

pub mod rank;

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use self::rank::Rank;

thread_local! {
    /// One bit for the rank of each lock that this thread holds.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Call this before waiting for a device, or calling the application back. Either may take any time, during which
/// other threads must be able to go on.
#[track_caller]
#[inline]
pub fn assert_none_held() {
    if cfg!(debug_assertions) {
        let held = HELD.get() & !(1 << rank::JOB);
        assert!(held == 0, "locks are held across a wait or a callback: ranks {held:#b}");
    }
}

/// Counts a lock as held by this thread until it is dropped.
struct Held<const RANK: Rank>;

impl<const RANK: Rank> Held<RANK> {
    #[track_caller]
    #[inline]
    fn new() -> Self {
        if cfg!(debug_assertions) {
            let held = HELD.get();
            assert!(held >> RANK == 0, "the lock order is broken: rank {RANK} is taken with ranks {held:#b} held");
            HELD.set(held | 1 << RANK);
        }
        Self
    }
}

impl<const RANK: Rank> Drop for Held<RANK> {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() & !(1 << RANK));
        }
    }
}

/// Access to what a lock guards. `G` is the guard of the lock underneath.
pub struct Guard<G, const RANK: Rank> {
    inner: G,
    _held: Held<RANK>,
}

pub type MutexGuard<'a, T, const RANK: Rank = { rank::LEAF }> = Guard<parking_lot::MutexGuard<'a, T>, RANK>;

impl<G: Deref, const RANK: Rank> Deref for Guard<G, RANK> {
    type Target = G::Target;

    #[inline]
    fn deref(&self) -> &G::Target {
        &self.inner
    }
}

impl<G: DerefMut, const RANK: Rank> DerefMut for Guard<G, RANK> {
    #[inline]
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.inner
    }
}

#[derive(Debug, Default)]
pub struct Mutex<T, const RANK: Rank = { rank::LEAF }>(parking_lot::Mutex<T>);

impl<T, const RANK: Rank> Mutex<T, RANK> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    #[track_caller]
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T, RANK> {
        Guard { _held: Held::new(), inner: self.0.lock() }
    }

    /// `None` if the lock does not become free in time.
    #[track_caller]
    pub fn try_lock_for(&self, limit: Duration) -> Option<MutexGuard<'_, T, RANK>> {
        Some(Guard { inner: self.0.try_lock_for(limit)?, _held: Held::new() })
    }

    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T, RANK>> {
        Some(Guard { inner: self.0.try_lock()?, _held: Held::new() })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

/// Every one of these is a leaf.
#[derive(Debug, Default)]
pub struct RwLock<T>(parking_lot::RwLock<T>);

impl<T> RwLock<T> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::RwLock::new(value))
    }

    #[track_caller]
    #[inline]
    pub fn read(&self) -> Guard<parking_lot::RwLockReadGuard<'_, T>, { rank::LEAF }> {
        Guard { _held: Held::new(), inner: self.0.read() }
    }

    #[track_caller]
    pub fn write(&self) -> Guard<parking_lot::RwLockWriteGuard<'_, T>, { rank::LEAF }> {
        Guard { _held: Held::new(), inner: self.0.write() }
    }
}

#[derive(Debug, Default)]
pub struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub const fn new() -> Self {
        Self(parking_lot::Condvar::new())
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    #[inline]
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait<T, const RANK: Rank>(&self, guard: &mut MutexGuard<T, RANK>) {
        self.0.wait(&mut guard.inner);
    }

    /// Returns false if the time ran out.
    pub fn wait_for<T, const RANK: Rank>(&self, guard: &mut MutexGuard<T, RANK>, limit: Duration) -> bool {
        !self.0.wait_for(&mut guard.inner, limit).timed_out()
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    fn locks_nest_in_the_declared_order_and_are_released_in_any() {
        let (outer, inner) = (Mutex::<u32, { rank::QUEUE }>::new(1), Mutex::<u32, { rank::EVENT }>::new(2));
        let (first, second) = (outer.lock(), inner.lock());
        drop(first);
        assert_eq!(HELD.get(), 1 << rank::EVENT);
        drop(second);
        assert_eq!(HELD.get(), 0);
    }

    #[test]
    #[should_panic(expected = "lock order")]
    fn the_wrong_order_is_refused() {
        let (outer, inner) = (Mutex::<(), { rank::QUEUE }>::new(()), Mutex::<(), { rank::EVENT }>::new(()));
        let _both = (inner.lock(), outer.lock());
    }

    #[test]
    #[should_panic(expected = "across a wait")]
    fn waiting_with_a_lock_is_refused() {
        let lock = Mutex::<()>::new(());
        let _guard = lock.lock();
        assert_none_held();
    }
}
