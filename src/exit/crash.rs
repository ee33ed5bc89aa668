//! Catches an exit that crashes, or that ends the process as COBOL's STOP RUN does.
//!
//! The thread that it happened on can do nothing safely, so it records the cause and sleeps. The
//! monitor finds the cause, reports it and ends the process. If the monitor cannot, the sleeping
//! thread ends it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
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

thread_local! {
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

/// What an exit has done to the process, if anything.
pub fn happened() -> Option<String> {
    match CAUSE.load(SeqCst) {
        0 => None,
        cause => Some(
            FATAL
                .iter()
                .find(|(signal, _)| *signal == cause)
                .map_or("it tried to end the process".into(), |(_, name)| {
                    format!("it crashed with {name}")
                }),
        ),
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

extern "C" fn on_signal(signal: c_int) {
    if IS_INSIDE.get() {
        record_and_wait(signal);
    }
    // SAFETY: both may be called in a signal handler. Outside an exit, the signal takes its course.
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

/// Installs the handlers. Only a process that has a monitor may call this.
pub fn catch() {
    // SAFETY: an all-zero `sigaction` is valid, and the handlers call only what a handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for (signal, _) in FATAL {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        libc::atexit(on_exit);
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
