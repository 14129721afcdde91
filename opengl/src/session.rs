//! The thread that has the driver's own context, and when that thread must stop.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::thread::JoinHandle;

use crate::binding::{self, Source};
use crate::{Error, Gl, Result};

type Job = Box<dyn FnOnce(&Gl) + Send>;

pub struct Session {
    source: Source,
    gl: Arc<Gl>,
    thread: Arc<Thread>,
}

/// `None` once it has stopped.
struct Thread(Mutex<Option<(Sender<Job>, JoinHandle<()>)>>);

/// OpenGL's own exit handlers are about to run.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Each open X display that has had a session, and their threads. No context may outlive its display.
static DISPLAYS: Mutex<Vec<(usize, Vec<Weak<Thread>>)>> = Mutex::new(Vec::new());

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    /// # Safety
    /// A GLX display is open. The context, and an EGL display, are checked.
    pub unsafe fn open(source: Source) -> Result<Self> {
        let ((jobs, inbox), (report, outcome)) = (channel::<Job>(), channel());
        let join = source.prepare()?;
        // SAFETY: by the caller's promise, and the thread stops before the display closes.
        let serve = move || match unsafe { join.finish() } {
            Err(cause) => drop(report.send(Err(cause))),
            Ok(context) => {
                // SAFETY: the context is current.
                let gl = Arc::new(unsafe { Gl::load(|name| context.find(name)) });
                drop(report.send(Ok(gl.clone())));
                inbox.iter().for_each(|job| job(&gl));
                if IS_EXITING.load(Relaxed) {
                    std::mem::forget(context);
                }
            }
        };
        let handle = os::signals::blocked(|| std::thread::Builder::new().name("clvk-opengl".into()).spawn(serve));
        let handle = handle.map_err(|cause| Error::Failed(format!("no thread can be started: {cause}")))?;
        let gl = outcome.recv().map_err(|_| stopped())??;
        let session = Self { source, gl, thread: Arc::new(Thread(Mutex::new(Some((jobs, handle))))) };

        static HANDLER: Once = Once::new();
        extern "C" fn note_exit() {
            IS_EXITING.store(true, Relaxed);
        }
        HANDLER.call_once(|| os::exit_handlers::register(note_exit));
        if let Source::Glx { display, .. } = source {
            // SAFETY: by the caller's promise.
            unsafe { session.stop_with(display) }?;
        }
        Ok(session)
    }

    /// # Safety
    /// The display is open.
    unsafe fn stop_with(&self, display: usize) -> Result<()> {
        extern "C" fn stop_all(display: usize, _: usize) -> c_int {
            let closed: Vec<_> = locked(&DISPLAYS).extract_if(.., |entry| entry.0 == display).collect();
            closed.iter().flat_map(|entry| &entry.1).filter_map(Weak::upgrade).for_each(|thread| thread.stop());
            0
        }
        let (mut displays, thread) = (locked(&DISPLAYS), Arc::downgrade(&self.thread));
        if let Some((_, threads)) = displays.iter_mut().find(|entry| entry.0 == display) {
            threads.retain(|thread| thread.strong_count() > 0);
            threads.push(thread);
            return Ok(());
        }
        displays.push((display, vec![thread]));
        // SAFETY: by the caller's promise.
        unsafe { binding::on_close_display(display, stop_all) }
    }

    /// Runs a job in the session's context, and waits for its result.
    pub fn run<T: Send + 'static>(&self, job: impl FnOnce(&Gl) -> Result<T> + Send + 'static) -> Result<T> {
        let (report, outcome) = channel();
        self.post(move |gl| {
            gl.take_error();
            drop(report.send(job(gl)));
        });
        outcome.recv().map_err(|_| stopped())?
    }

    /// Runs a job later, unless the session has stopped.
    pub fn post(&self, job: impl FnOnce(&Gl) + Send + 'static) {
        if let Some((jobs, _)) = locked(&self.thread.0).as_ref().filter(|_| !IS_EXITING.load(Relaxed)) {
            drop(jobs.send(Box::new(job)));
        }
    }

    /// See [`Gl::uuids`].
    pub fn uuids(&self) -> Option<[[u8; 16]; 2]> {
        self.gl.uuids
    }

    /// The calling thread's own context, if it has one.
    pub fn current(&self) -> Option<&Gl> {
        (!IS_EXITING.load(Relaxed) && self.source.current_context() != 0).then_some(&self.gl)
    }

    /// The calling thread's context, if that is the one that the application named, and it can copy and take turns
    /// with Vulkan by calls that touch none of its state.
    pub fn current_with_semaphores(&self) -> Option<&Gl> {
        let is_able = |gl: &&Gl| !gl.is_es && gl.version >= (4, 5) && gl.imports("GL_EXT_semaphore");
        self.current().filter(is_able).filter(|_| self.source.current_context() == self.source.context())
    }
}

fn stopped() -> Error {
    Error::Context("the application has closed its display, or is exiting".into())
}

impl Thread {
    /// The lock is held throughout, so that a second caller waits too.
    fn stop(&self) {
        let mut running = locked(&self.0);
        if let Some((jobs, handle)) = running.take() {
            drop(jobs);
            // A job that panicked has already failed its caller.
            let _ = handle.join();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !IS_EXITING.load(Relaxed) {
            self.thread.stop();
        }
    }
}
