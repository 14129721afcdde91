//! Turns an entry point's `Result`, or its panic, into what C expects, and reports the cause.

use std::collections::BTreeSet;
use std::ffi::c_void;

use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};

use crate::api::ffi::args::{Handle, In, Out};
use crate::error::{Error, Result, contain};
use crate::object::{ApiObject, Ref};
use crate::runtime::process::{exit, fork};
use crate::trace;

/// An entry point's first argument, which leads to the context that hears of its errors.
pub trait Subject: Copy {
    fn notify(self, _message: &str) {}
}

impl Subject for () {}
impl Subject for cl_uint {}
impl<T> Subject for In<T> {}

impl<T: ApiObject> Subject for Handle<T> {
    fn notify(self, message: &str) {
        if let Ok(object) = self.get()
            && let Some(context) = object.context()
        {
            context.notify(message);
        }
    }
}

/// What an entry point returns to C in place of a status.
pub trait Created {
    type C;
    const NONE: Self::C;

    fn into_c(self) -> Self::C;
}

impl<T: ApiObject> Created for Ref<T> {
    type C = Handle<T>;
    const NONE: Handle<T> = Handle::NULL;

    fn into_c(self) -> Handle<T> {
        Handle::give(self)
    }
}

impl Created for *mut c_void {
    type C = Self;
    const NONE: Self = std::ptr::null_mut();

    fn into_c(self) -> Self {
        self
    }
}

#[inline]
pub fn status(name: &str, subject: impl Subject, body: impl FnOnce() -> Result<()>) -> cl_int {
    // A forked child's destructors release what it has inherited. That is left to the operating system.
    if fork::is_orphaned()
        && (name.starts_with("clRelease") || ["clSVMFree", "clMemFreeINTEL", "clMemBlockingFreeINTEL"].contains(&name))
    {
        return CL_SUCCESS;
    }
    run(name, body).map_or_else(|error| report(name, subject, error), |()| CL_SUCCESS)
}

#[inline]
pub fn create<T: Created>(
    name: &str,
    subject: impl Subject,
    code: Option<Out<cl_int>>,
    body: impl FnOnce() -> Result<T>,
) -> T::C {
    let (value, outcome) = match run(name, body) {
        Ok(value) => (value.into_c(), CL_SUCCESS),
        Err(error) => (T::NONE, report(name, subject, error)),
    };
    if let Some(code) = code {
        code.set(outcome);
    }
    value
}

#[inline]
fn run<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    if fork::is_orphaned() {
        fork::check_call(name)?;
    }
    exit::before_call(name)?;
    let _mode = os::float_mode::DefaultMode::enter();
    let outcome = trace::span(|| trace::Label::new("api", name), || contain(body));
    exit::after_call();
    outcome
}

#[cold]
fn report(name: &str, subject: impl Subject, error: Error) -> cl_int {
    let message = format!("{name}: {error} (error {})", error.code);
    crate::settings::get();
    // Programs try queries that a driver may lack, some of them again and again.
    if !(name.contains("Info") && error.code == opencl_sys::CL_INVALID_VALUE && is_repeated(&message)) {
        log::info!("{message}");
    }
    subject.notify(&message);
    error.code
}

fn is_repeated(message: &str) -> bool {
    static LOGGED: locks::Mutex<BTreeSet<String>> = locks::Mutex::new(BTreeSet::new());
    log::log_enabled!(log::Level::Info) && !LOGGED.lock().insert(message.into())
}

/// Defines one exported function. The kind says which of C's closing arguments and which result it has:
///
/// | Kind | Closing arguments | The Rust function returns |
/// |---|---|---|
/// | `status` | | `()` |
/// | `info` | the size, the value and the size returned | `Info` |
/// | `command` | the wait list and the event | the `Command` to enqueue; it gets the queue itself |
/// | `enqueue` | the wait list and the event, passed on as `Events` | `()` |
/// | `recorded` | a `clCommand*KHR`'s opening and closing ones | as for `command` |
/// | `mutable` | the same, passed on as `Recorded` | `()` |
/// | `create<T>` | the error code | `Ref<T>` |
/// | `map` | those of `enqueue`, then the error code | a pointer |
/// | `allocate` | the error code | a pointer |
/// | `pointer` | | a pointer |
/// | `void` | | `()` |
/// | `raw<T>` | | C's own result, and must contain its panics |
macro_rules! entry_point {
    // Each step names one argument. Hygiene keeps the names apart.
    ($name:ident [$($named:tt)*] [$next:ty $(, $rest:ty)*] $($tail:tt)*) => {
        entry_point!($name [$($named)* (argument: $next)] [$($rest),*] $($tail)*);
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] status $body:path) => {
        entry_point!(@export $name($($a: $t),*) -> cl_int {
            boundary::status(stringify!($name), entry_point!(@first $($a)*), || $body($($a),*))
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] info $body:path) => {
        entry_point!(@export $name($($a: $t,)* capacity: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
            let body = || $body($($a),*)?.write(capacity, value, size);
            boundary::status(stringify!($name), entry_point!(@first $($a)*), body)
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] enqueue $body:path) => {
        entry_point!(@export $name($($a: $t,)* count: cl_uint, list: In<Handle<Event>>, out: Out<Handle<Event>>) -> cl_int {
            let body = || $body($($a,)* Events { count, list, out });
            boundary::status(stringify!($name), entry_point!(@first $($a)*), body)
        });
    };
    ($name:ident [($queue:ident: $q:ty) $(($a:ident: $t:ty))*] [] command $body:path) => {
        entry_point!(@export $name(
            $queue: $q, $($a: $t,)* count: cl_uint, list: In<Handle<Event>>, out: Out<Handle<Event>>
        ) -> cl_int {
            let body = || Events { count, list, out }.enqueue($queue, |queue| $body(queue, $($a),*));
            boundary::status(stringify!($name), $queue, body)
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] recorded $body:path) => {
        entry_point!(@recorded $name($($a: $t),*) |recorded: Recorded| recorded.fixed(|queue| $body(queue, $($a),*)));
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] mutable $body:path) => {
        entry_point!(@recorded $name($($a: $t),*) |recorded| $body(recorded, $($a),*));
    };
    (@recorded $name:ident($($a:ident: $t:ty),*) $body:expr) => {
        entry_point!(@export $name(
            buffer: Handle<CommandBuffer>, queue: Handle<Queue>, properties: In<u64>, $($a: $t,)*
            count: cl_uint, list: In<cl_uint>, point: Out<cl_uint>, command: Out<Handle<KernelCommand>>
        ) -> cl_int {
            let (body, recorded) = ($body, Recorded { buffer, queue, properties, count, list, point, command });
            boundary::status(stringify!($name), buffer, || body(recorded))
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] create<$object:ty> $body:path) => {
        entry_point!(@export $name($($a: $t,)* code: Out<cl_int>) -> Handle<$object> {
            boundary::create::<Ref<$object>>(stringify!($name), entry_point!(@first $($a)*), Some(code), || $body($($a),*))
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] map $body:path) => {
        entry_point!(@export $name(
            $($a: $t,)* count: cl_uint, list: In<Handle<Event>>, out: Out<Handle<Event>>, code: Out<cl_int>
        ) -> *mut c_void {
            let body = || $body($($a,)* Events { count, list, out });
            boundary::create(stringify!($name), entry_point!(@first $($a)*), Some(code), body)
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] allocate $body:path) => {
        entry_point!(@export $name($($a: $t,)* code: Out<cl_int>) -> *mut c_void {
            boundary::create(stringify!($name), entry_point!(@first $($a)*), Some(code), || $body($($a),*))
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] pointer $body:path) => {
        entry_point!(@export $name($($a: $t),*) -> *mut c_void {
            boundary::create(stringify!($name), entry_point!(@first $($a)*), None, || $body($($a),*))
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] void $body:path) => {
        entry_point!(@export $name($($a: $t),*) -> () {
            boundary::status(stringify!($name), entry_point!(@first $($a)*), || $body($($a),*));
        });
    };
    ($name:ident [$(($a:ident: $t:ty))*] [] raw<$result:ty> $body:path) => {
        entry_point!(@export $name($($a: $t),*) -> $result { $body($($a),*) });
    };
    (@first) => { () };
    (@first $first:ident $($rest:ident)*) => { $first };
    (@export $name:ident($($a:ident: $t:ty),*) -> $result:ty $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($a: $t),*) -> $result $body
    };
}

/// Makes the exported functions, the loader's dispatch table and the look-up by name from one list. The `dispatched`
/// entry points have a place in the table; the `named` ones are reached only by name. The `absent` ones have a place
/// but no name, so that an application which looks for their extension does not find it.
macro_rules! entry_points {
    (
        dispatched { $($name:ident($($t:ty),*) $kind:ident $(<$of:ty>)? = $body:path;)* }
        absent { $($name3:ident($($t3:ty),*) $kind3:ident $(<$of3:ty>)? = $body3:path;)* }
        named { $($name2:ident($($t2:ty),*) $kind2:ident $(<$of2:ty>)? = $body2:path;)* }
    ) => {
        $(entry_point!($name [] [$($t),*] $kind $(<$of>)? $body);)*
        $(entry_point!($name2 [] [$($t2),*] $kind2 $(<$of2>)? $body2);)*
        $(entry_point!($name3 [] [$($t3),*] $kind3 $(<$of3>)? $body3);)*

        #[allow(clippy::missing_transmute_annotations, reason = "each field has a type of its own")]
        pub fn dispatch_table() -> &'static cl_icd::cl_icd_dispatch {
            static TABLE: std::sync::LazyLock<cl_icd::cl_icd_dispatch> = std::sync::LazyLock::new(|| {
                // SAFETY: every field is an optional function pointer or an integer, for which zero is valid. Each
                // function has the C signature of its field, with pointers wrapped in transparent types.
                unsafe {
                    let mut table: cl_icd::cl_icd_dispatch = std::mem::zeroed();
                    $(table.$name = std::mem::transmute($name as *const c_void);)*
                    $(table.$name3 = std::mem::transmute($name3 as *const c_void);)*
                    table
                }
            });
            &TABLE
        }

        /// The entry point of this name, or null.
        pub fn look_up(name: &[u8]) -> *mut c_void {
            let all = [$((stringify!($name), $name as *mut c_void),)* $((stringify!($name2), $name2 as *mut c_void),)*];
            all.iter().find(|(known, _)| known.as_bytes() == name).map_or(std::ptr::null_mut(), |found| found.1)
        }
    };
}

pub(in crate::api) use {entry_point, entry_points};
