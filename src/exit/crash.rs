//! Catches what would end the process without a word: an exit that crashes or calls `exit`, as
//! COBOL's STOP RUN does, a mapped page that cannot be read, and a lack of memory.
//!
//! The thread that it happened on can do nothing safely, so it records the cause and sleeps. The
//! monitor finds the cause, reports it and ends the process. If the monitor cannot, the sleeping
//! thread ends it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const FATAL: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGABRT, "SIGABRT"),
];
/// The cause that stands for a call of `exit`.
const CALLED_EXIT: c_int = -1;
/// Long enough for the monitor to run a `notify` command.
const GRACE_SECONDS: u32 = 90;

/// The cause of the crash: a signal's number or [`CALLED_EXIT`]. It is 0 while there is none.
static CAUSE: AtomicI32 = AtomicI32::new(0);

/// Whether the crash was outside every exit.
static IS_OWN: AtomicBool = AtomicBool::new(false);
/// How many monitors there are to report a crash.
static MONITORS: AtomicUsize = AtomicUsize::new(0);
/// Memory that is given back at a crash, so that the monitor has some for its report.
static RESERVE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
const RESERVE_BYTES: usize = 4 << 20;

pub enum Crash {
    /// What an exit has done to the process.
    InExit(String),
    /// What has happened to keyroll itself.
    Own(&'static str),
}

thread_local! {
    static IS_MONITOR: Cell<bool> = const { Cell::new(false) };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `call`, and blames any crash during it on an exit.
#[inline]
pub fn inside_exit<T>(call: impl FnOnce() -> T) -> T {
    IS_INSIDE.set(true);
    let result = call();
    IS_INSIDE.set(false);
    result
}

/// Runs `observe` on a thread that will report the crash of another.
pub fn monitoring(observe: impl FnOnce()) {
    IS_MONITOR.set(true);
    MONITORS.fetch_add(1, SeqCst);
    observe();
    MONITORS.fetch_sub(1, SeqCst);
}

pub fn happened() -> Option<Crash> {
    let cause = Some(CAUSE.load(SeqCst)).filter(|&cause| cause != 0)?;
    if IS_OWN.load(SeqCst) {
        return own_failure(cause).map(Crash::Own);
    }
    let signal = FATAL.iter().find(|(signal, _)| *signal == cause);
    let how = signal.map(|(_, name)| format!("it crashed with {name}"));
    Some(Crash::InExit(how.unwrap_or("it tried to end the process".into())))
}

fn own_failure(signal: c_int) -> Option<&'static str> {
    match signal {
        libc::SIGBUS => Some(
            "a page of a stored file cannot be read, because its disk has failed or the file has been cut short; run `keyroll verify`",
        ),
        libc::SIGABRT => Some(
            "the process was aborted, most likely for lack of memory; allow it more, or lower --threads",
        ),
        _ => None,
    }
}

/// Ends the process without running the handlers that an exit may be stuck in.
pub fn end_process(code: u8) -> ! {
    // SAFETY: it takes no pointers, and does not return.
    unsafe { libc::_exit(code.into()) }
}

fn record_and_wait(cause: c_int) -> ! {
    CAUSE.store(cause, SeqCst);
    // SAFETY: `sleep` may be called in a signal handler.
    unsafe { libc::sleep(GRACE_SECONDS) };
    end_process(16)
}

fn fail_outside_exit(signal: c_int, failure: &str) -> ! {
    let reserve = RESERVE.swap(ptr::null_mut(), SeqCst);
    if !reserve.is_null() {
        // SAFETY: the mapping was made for this, and nothing points into it.
        unsafe { libc::munmap(reserve, RESERVE_BYTES) };
    }
    if MONITORS.load(SeqCst) > 0 && !IS_MONITOR.get() {
        IS_OWN.store(true, SeqCst);
        record_and_wait(signal);
    }
    // Of several threads that fail at once, one speaks.
    if IS_OWN.swap(true, SeqCst) && !IS_MONITOR.get() {
        record_and_wait(signal);
    }
    for part in ["error: the system has failed: ", failure, "\n"] {
        // SAFETY: `write` may be called in a signal handler, and the bytes are there.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    end_process(16)
}

extern "C" fn on_signal(signal: c_int) {
    if IS_INSIDE.get() {
        record_and_wait(signal);
    }
    if let Some(failure) = own_failure(signal) {
        fail_outside_exit(signal, failure);
    }
    // SAFETY: both may be called in a signal handler. Any other signal takes its course.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

extern "C" fn on_exit() {
    if IS_INSIDE.get() {
        record_and_wait(CALLED_EXIT);
    }
}

fn handle(signal: c_int) {
    // SAFETY: an all-zero `sigaction` is valid, and the handler calls only what a handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

/// Installs the handlers for exits. Only a process that has a monitor may call this.
pub fn catch() {
    FATAL.iter().for_each(|&(signal, _)| handle(signal));
    // SAFETY: the handler calls only what it may while the process ends.
    unsafe { libc::atexit(on_exit) };
}

/// Installs signal handlers for the whole process, so that it does not die without a word.
///
/// A write past a file size limit then fails as any write may. A page of a stored file that cannot
/// be read, or a lack of memory, is reported by [`Monitor::trouble`](crate::Monitor::trouble) if a
/// job is monitored, and else ends the process with a message and exit code 16.
pub fn catch_system_failures() {
    handle(libc::SIGBUS);
    handle(libc::SIGABRT);
    // SAFETY: the handler does nothing. Unlike an ignored signal, it is not handed on to `notify`.
    let _ = unsafe { signal_hook::low_level::register(libc::SIGXFSZ, || ()) };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the system picks the place, and the pages are never touched.
    let reserve =
        unsafe { libc::mmap(ptr::null_mut(), RESERVE_BYTES, libc::PROT_WRITE, flags, -1, 0) };
    if reserve != libc::MAP_FAILED {
        RESERVE.store(reserve, SeqCst);
    }
}

/// Whether the process was started with `signal` ignored, as `nohup` does with SIGHUP.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: the action is read into a valid place, and nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `start`, and then undoes what it did to the handling of signals.
pub(super) fn keeping_signals(start: impl FnOnce()) {
    let usual = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE];
    // SAFETY: each action is read into a valid place, and put back as it was.
    unsafe {
        let save = |signal| {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            (signal, action)
        };
        let saved: Vec<_> =
            FATAL.iter().map(|(signal, _)| *signal).chain(usual).map(save).collect();
        start();
        for (signal, action) in saved {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}
