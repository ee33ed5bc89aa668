//! Exits in shared libraries, through the ABI of `include/keyroll_exit.h`.
//!
//! An exit is trusted code: every `unsafe` here rests on its keeping to that header. What can be
//! checked all the same, such as a length, is checked.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;
use std::{ptr, slice};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::call::{Action, Call, Code};
use super::crash;
use super::declaration::{Declaration, ExitKind};
use super::traits::Exit;
use crate::copybook::MAX_RECORD_BYTES;
use crate::error::{Error, Result};

const ABI: i32 = 1;
const ENTITY_BYTES: usize = 72;
const MESSAGE_BYTES: usize = 256;

#[repr(i32)]
enum Phase {
    Open = 1,
    Call,
    Close,
}

/// The structure that the header declares for a call.
#[repr(C)]
struct RawCall {
    abi: i32,
    exit_abi: i32,
    kind: i32,
    phase: i32,
    date: i32,
    repeat: i32,
    action: i32,
    record_len: i32,
    parameter_len: i32,
    reserved: i32,
    state: *mut c_void,
    record: *mut u8,
    parameter: *const u8,
    get: unsafe extern "C" fn(*mut RawCall, *const u8, i32, *mut *const u8, *mut i32) -> i32,
    insert: unsafe extern "C" fn(*mut RawCall, *const u8, *const u8, i32) -> i32,
    /// The [`Call`] in progress, or null.
    host: *mut c_void,
    entity: [u8; ENTITY_BYTES],
    message: [u8; MESSAGE_BYTES],
}

/// An exit's function in a loaded library.
#[derive(Clone, Copy)]
pub struct EntryPoint(unsafe extern "C" fn(*mut RawCall) -> i32);

impl EntryPoint {
    /// Loads the library for good: its runtime may leave handlers behind, so it is never unloaded.
    /// Every symbol that it needs is resolved now, since one found missing later ends the process.
    pub fn load(declaration: &Declaration, path: &Path, symbol: &str) -> Result<Self> {
        let refuse = |problem: String| {
            Error::refused(
                format!("the exit `{}` cannot be loaded: {problem}", declaration.name),
                None,
            )
        };
        let explain = |error: libloading::Error| {
            refuse(std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
        };
        // A path without a folder would be searched for among the system's libraries.
        let path = std::path::absolute(path).map_err(|error| refuse(error.to_string()))?;
        // SAFETY: loading runs the library's initialisers, which are trusted as the exit is.
        let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) };
        let library = Box::leak(Box::new(library.map_err(explain)?));
        // SAFETY: the header gives the entry point's type.
        let find = |symbol: &str| unsafe { library.get(symbol) }.map(|entry| Self(*entry));
        // GnuCOBOL exports the program ADD-FEE as ADD__FEE.
        let entry =
            find(symbol).or_else(|missing| find(&symbol.replace('-', "__")).or(Err(missing)));
        let entry = entry.map_err(explain)?;
        // SAFETY: this is the type of GnuCOBOL's `cob_init`, which a COBOL module links to.
        let start =
            unsafe { library.get::<unsafe extern "C" fn(c_int, *mut *mut c_char)>("cob_init") };
        if let Ok(start) = start {
            if !declaration.is_serial {
                return Err(refuse(
                    "GnuCOBOL's runtime is not thread-safe, so it needs `threads = \"one\"`".into(),
                ));
            }
            // SAFETY: it takes an empty argument list, and does nothing when called again.
            crash::keeping_signals(|| unsafe { start(0, ptr::null_mut()) });
        }
        Ok(entry)
    }

    pub fn instance(self, kind: ExitKind) -> Foreign {
        let raw = RawCall {
            abi: ABI,
            exit_abi: 0,
            kind: kind as i32,
            phase: 0,
            date: 0,
            repeat: 0,
            action: 0,
            record_len: 0,
            parameter_len: 0,
            reserved: 0,
            state: ptr::null_mut(),
            record: ptr::null_mut(),
            parameter: ptr::null(),
            get,
            insert,
            host: ptr::null_mut(),
            entity: [0; ENTITY_BYTES],
            message: [0; MESSAGE_BYTES],
        };
        Foreign { entry: self, raw, parameter: vec![0], table_parameter: Vec::new() }
    }
}

/// One instance of an exit in a shared library.
pub struct Foreign {
    entry: EntryPoint,
    raw: RawCall,
    /// The current call's parameter, with a NUL after it.
    parameter: Vec<u8>,
    /// The parameter of the exit's table, with a NUL after it. It lasts until the exit is closed.
    table_parameter: Vec<u8>,
}

// SAFETY: the pointers are the exit's state, which may move between threads by its declaration,
// and ones that are set anew for each call.
unsafe impl Send for Foreign {}

impl Foreign {
    #[inline]
    fn enter(&mut self, phase: Phase) -> Result<Code, String> {
        self.raw.phase = phase as i32;
        self.raw.action = 0;
        self.raw.entity[0] = 0;
        self.raw.message[0] = 0;
        // SAFETY: every pointer in the structure is null or valid for the call, as the header says.
        let answer = crash::inside_exit(|| unsafe { (self.entry.0)(&raw mut self.raw) });
        Code::of(answer)
            .ok_or_else(|| format!("it answered {answer}, which is none of 0, 4, 8, 12 and 16"))
    }

    fn open_or_close(&mut self, phase: Phase) -> Result<(), String> {
        self.raw.record = ptr::null_mut();
        self.raw.record_len = 0;
        self.raw.host = ptr::null_mut();
        self.raw.parameter = self.table_parameter.as_ptr();
        self.raw.parameter_len = self.table_parameter.len() as i32 - 1;
        match (self.enter(phase)?, text(&self.raw.message)) {
            (Code::GoOn, _) => Ok(()),
            (code, message) if message.is_empty() => Err(format!("it answered {}", code as i32)),
            (_, message) => Err(message),
        }
    }

    #[inline]
    pub fn call(&mut self, call: &mut Call) -> Code {
        self.try_call(call).unwrap_or_else(|problem| {
            call.message = problem;
            Code::Abort
        })
    }

    #[inline]
    fn try_call(&mut self, call: &mut Call) -> Result<Code, String> {
        self.parameter.clear();
        self.parameter.extend_from_slice(call.parameter.as_bytes());
        self.parameter.push(0);
        let given = call.record.as_mut_ptr();
        let given_len = call.record.len();
        let raw = &mut self.raw;
        raw.parameter = self.parameter.as_ptr();
        raw.parameter_len = call.parameter.len() as i32;
        raw.record = given;
        raw.record_len = given_len as i32;
        raw.date = call.date as i32;
        raw.repeat = call.repeat as i32;
        raw.host = ptr::from_mut(call).cast();
        let code = self.enter(Phase::Call)?;
        let raw = &self.raw;
        if raw.message[0] != 0 || raw.entity[0] != 0 {
            call.message = text(&raw.message);
            call.entity = text(&raw.entity);
        }
        if !matches!(code, Code::GoOn | Code::Again) {
            return Ok(code);
        }
        let actions = [Action::AsItIs, Action::Delete, Action::Update];
        call.action = *actions
            .get(raw.action as usize)
            .ok_or_else(|| format!("it set the unknown action {}", raw.action))?;
        let len = usize::try_from(raw.record_len)
            .ok()
            .filter(|&len| len <= MAX_RECORD_BYTES && !raw.record.is_null());
        match (
            len,
            raw.record.addr().checked_sub(given.addr()).filter(|&start| start < given_len.max(1)),
        ) {
            (Some(len), Some(0)) if len == given_len => {}
            (Some(len), Some(start)) if start + len <= given_len => {
                call.record.truncate(start + len);
                call.record.drain(..start);
            }
            (Some(len), None) => {
                call.record.clear();
                // SAFETY: the exit has pointed at so many bytes of its own, which outlive the call.
                call.record.extend_from_slice(unsafe { slice::from_raw_parts(raw.record, len) });
            }
            _ => {
                return Err(format!(
                    "it gave a record of {} bytes, which its pointer cannot lead to",
                    raw.record_len
                ));
            }
        }
        Ok(code)
    }
}

impl Exit for Foreign {
    fn open(&mut self, parameter: &str) -> Result<(), String> {
        self.table_parameter = parameter.bytes().chain([0]).collect();
        self.open_or_close(Phase::Open)?;
        match self.raw.exit_abi {
            1..=ABI => Ok(()),
            0 => Err("it did not set `exit_abi`, so it may not be a keyroll exit".into()),
            other => Err(format!("it is built for ABI {other}, and this keyroll has up to {ABI}")),
        }
    }

    fn close(&mut self) -> Result<(), String> {
        self.open_or_close(Phase::Close)
    }
}

/// The text up to a NUL, without spaces at the end.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(
        bytes.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end(),
    )
    .into_owned()
}

/// The call in progress, and the entity that `name` names.
///
/// # Safety
/// `raw` must be the structure of that call, and `name` null or text that ends with a NUL or a space.
unsafe fn context<'c>(raw: *mut RawCall, name: *const u8) -> Option<(&'c mut Call<'c>, &'c str)> {
    // SAFETY: by the caller's promise. `host` is null outside a call, and no byte after the end
    // of the name is read.
    unsafe {
        let call = raw.as_ref()?.host.cast::<Call>().as_mut()?;
        let len = if name.is_null() {
            0
        } else {
            (0..ENTITY_BYTES).take_while(|&at| !b"\0 ".contains(&*name.add(at))).count()
        };
        Some((
            call,
            if len == 0 {
                ""
            } else {
                str::from_utf8(slice::from_raw_parts(name, len)).unwrap_or("?")
            },
        ))
    }
}

unsafe extern "C" fn get(
    raw: *mut RawCall,
    entity: *const u8,
    index: i32,
    record: *mut *const u8,
    len: *mut i32,
) -> i32 {
    // SAFETY: the exit passes its own call, a name, and two places to fill.
    let (Some((call, entity)), Some(record), Some(len)) =
        (unsafe { (context(raw, entity), record.as_mut(), len.as_mut()) })
    else {
        return Code::Abort as i32;
    };
    let found = call.get_copy(entity, usize::try_from(index).unwrap_or(usize::MAX));
    (*record, *len) = found
        .map_or((ptr::null(), 0), |found| (found.as_mut_ptr().cast_const(), found.len() as i32));
    (match (record.is_null(), &call.error) {
        (_, Some(_)) => Code::Abort,
        (true, None) => Code::NOT_FOUND,
        (false, None) => Code::GoOn,
    }) as i32
}

unsafe extern "C" fn insert(
    raw: *mut RawCall,
    entity: *const u8,
    record: *const u8,
    len: i32,
) -> i32 {
    // SAFETY: the exit passes its own call, and a name.
    let Some((call, entity)) = (unsafe { context(raw, entity) }) else { return Code::Abort as i32 };
    let record = match usize::try_from(len) {
        // SAFETY: the exit has pointed at so many bytes.
        Ok(len @ ..=MAX_RECORD_BYTES) if !record.is_null() => unsafe {
            slice::from_raw_parts(record, len)
        },
        _ => &[],
    };
    (if call.insert(entity, record) { Code::GoOn } else { Code::Abort }) as i32
}
