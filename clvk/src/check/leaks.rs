//! Counts the objects to which the application holds a reference.

use std::collections::BTreeMap;

use locks::Mutex;

use super::{Finding, Kind};
use crate::settings;

/// By the name of their type.
static HELD: Mutex<BTreeMap<&'static str, i64>> = Mutex::new(BTreeMap::new());

/// Notes that the application has got its first reference to an object, or with -1 that it has given up its last.
#[inline]
pub fn note(type_name: &'static str, change: i64) {
    if settings::get().check.leaks {
        *HELD.lock().entry(type_name).or_default() += change;
    }
}

pub(super) fn report() {
    let held = HELD.lock().clone();
    for (name, count) in held.into_iter().filter(|&(_, count)| count > 0) {
        let message = format!("leak: {count} of type {name} not released at exit");
        super::report(&Finding { object: Some(name.into()), ..Finding::new(Kind::Leak, message) }, count as u64);
    }
}
