//! Makes chosen libraries' exit handlers and static destructors run last.
//!
//! `exit` runs handlers newest first. A library that is loaded on demand is therefore taken apart before the objects
//! that the application made earlier, whose destructors may still want to use it. C has no way to change that order,
//! so this moves the entries within glibc's list:
//!
//! ```text
//! runs first                                          runs last
//! library   application   dynamic linker
//!           application   dynamic linker   library
//! ```
//!
//! The moved handlers then run when the dynamic linker finalises their library, exactly as they would at `dlclose`.
//!
//! The list is private to glibc, though its layout has been the same since version 2.1. Nothing is written unless an
//! entry that this module has just registered is found where that layout puts it.

use std::ffi::c_void;
use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use crate::libraries::{self, Library};

const WORD: usize = size_of::<usize>();
const BLOCK_ENTRIES: usize = 32;

const KIND_EMPTY: usize = 0;
/// An entry that is empty, or that another thread is filling, has a lower kind than this.
const FIRST_FILLED_KIND: usize = 2;
/// An entry from `atexit` or a static object, which names its library.
const KIND_WITH_LIBRARY: usize = 4;

/// glibc's `struct exit_function`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct ExitFunction {
    kind: usize,
    scrambled_function: usize,
    argument: usize,
    /// An address within the library that registered it.
    library: usize,
}

impl ExitFunction {
    fn belongs_to(&self, libraries: &[Library]) -> bool {
        self.kind == KIND_WITH_LIBRARY && libraries.iter().any(|library| library.addresses.contains(&self.library))
    }
}

/// glibc's `struct exit_function_list`. The newest block comes first, and within a block the newest entry comes last.
#[repr(C)]
struct Block {
    next: *mut Block,
    count: usize,
    entries: [ExitFunction; BLOCK_ENTRIES],
}

unsafe extern "C" {
    fn __cxa_atexit(function: extern "C" fn(*mut c_void), argument: *mut c_void, library: *mut c_void) -> libc::c_int;
    fn on_exit(function: extern "C" fn(libc::c_int, *mut c_void), argument: *mut c_void) -> libc::c_int;
    fn __cxa_finalize(library: *mut c_void);
}

/// What the application passed to `exit`, once [`note_status`] has learnt it.
static STATUS: OnceLock<libc::c_int> = OnceLock::new();

pub fn note_status() {
    extern "C" fn note(status: libc::c_int, _: *mut c_void) {
        STATUS.get_or_init(|| status);
    }
    // SAFETY: the handler is a plain function.
    unsafe { on_exit(note, std::ptr::null_mut()) };
}

/// # Safety
/// The process is exiting, on this thread.
pub unsafe fn skip_finalisers() {
    let Some(&status) = STATUS.get() else { return };
    // SAFETY: `exit` would do all of this.
    unsafe {
        __cxa_finalize(std::ptr::null_mut());
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status);
    }
}

/// # Safety
/// No other thread is running exit handlers or unloading a library.
pub unsafe fn postpone(chosen: &[Library]) -> bool {
    // SAFETY: by the caller's promise. The sort is stable, so each group keeps its own order.
    unsafe { edit(|entries| entries.sort_by_cached_key(|entry| entry.belongs_to(chosen))) }
}

/// # Safety
/// As for [`postpone`].
pub unsafe fn discard(chosen: &[Library]) -> bool {
    let empty = |entry: &mut ExitFunction| entry.kind = if entry.belongs_to(chosen) { KIND_EMPTY } else { entry.kind };
    // SAFETY: by the caller's promise.
    unsafe { edit(|entries| entries.iter_mut().for_each(empty)) }
}

/// Lets `change` at the entries, in the order in which they would run.
///
/// # Safety
/// As for [`postpone`].
unsafe fn edit(change: impl FnOnce(&mut [ExitFunction])) -> bool {
    static HEAD: OnceLock<Option<usize>> = OnceLock::new();
    let Some(head) = *HEAD.get_or_init(find_head) else { return false };

    let mut places = Vec::new();
    // SAFETY: `head` is glibc's variable, and only the thread that runs the handlers frees blocks. Other threads may
    // add entries, but not in the places that are already filled.
    unsafe {
        let mut block = std::ptr::with_exposed_provenance::<*mut Block>(head).read_volatile();
        while !block.is_null() {
            let entries = (0..(*block).count.min(BLOCK_ENTRIES)).rev().map(|index| &raw mut (*block).entries[index]);
            places.extend(entries.filter(|entry| (**entry).kind >= FIRST_FILLED_KIND));
            block = (*block).next;
        }
        let mut entries: Vec<ExitFunction> = places.iter().map(|place| place.read()).collect();
        change(&mut entries);
        for (place, entry) in places.into_iter().zip(entries) {
            place.write(entry);
        }
    }
    true
}

/// Reads memory by way of a pipe, which unlike a load gives an error at a bad address.
fn read_words((output, input): &(PipeReader, PipeWriter), start: usize, count: usize) -> Option<Vec<usize>> {
    let mut bytes = vec![0; count * WORD];
    for (index, part) in bytes.chunks_mut(libc::PIPE_BUF).enumerate() {
        let address = std::ptr::with_exposed_provenance(start.checked_add(index * libc::PIPE_BUF)?);
        // SAFETY: the system checks the address.
        let written = usize::try_from(unsafe { libc::write(input.as_raw_fd(), address, part.len()) }).ok()?;
        { output }.read_exact(&mut part[..written]).ok().filter(|()| written == part.len())?;
    }
    Some(bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect())
}

/// The address of glibc's pointer to the newest block: its only variable that leads to a block with a new marker.
fn find_head() -> Option<usize> {
    extern "C" fn nothing(_: *mut c_void) {}
    static MARKER: u8 = 0;
    let pipe = std::io::pipe().ok()?;
    let words = |start: usize, count: usize| read_words(&pipe, start, count);
    let marker = (&raw const MARKER).cast_mut().cast::<c_void>();
    // The optimiser deletes the registration of a handler that it knows to be empty.
    let nothing = std::hint::black_box(nothing as extern "C" fn(_));
    // SAFETY: the handler does nothing.
    if unsafe { __cxa_atexit(nothing, marker, std::ptr::null_mut()) } != 0 {
        return None;
    }
    let has_marker = |address: usize| {
        let Some(block) = words(address, size_of::<Block>() / WORD) else { return false };
        let (count, entries) = (block[1], block[2..].as_chunks::<4>().0);
        let is_marker = |&[kind, _, argument, _]: &[usize; 4]| kind == KIND_WITH_LIBRARY && argument == marker.addr();
        entries.get(..count).is_some_and(|filled| filled.iter().any(is_marker))
    };

    let inside_libc = __cxa_atexit as *const () as usize;
    let libc = libraries::loaded().into_iter().find(|library| library.addresses.contains(&inside_libc))?;
    let mut found = Vec::new();
    for segment in libc.data {
        let start = segment.start.next_multiple_of(WORD);
        for (index, value) in words(start, segment.end.saturating_sub(start) / WORD)?.into_iter().enumerate() {
            if value >= 1 << 16 && value.is_multiple_of(WORD) && has_marker(value) {
                found.push(start + index * WORD);
            }
        }
    }
    if let [head] = found[..] { Some(head) } else { None }
}
