//! Machine code, and the parts of the program that it names.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::{Mutex, OnceLock, PoisonError};

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};

use super::scales::Scales;
use crate::view::program::{Lookup, Number, Route, Statement, Test, Text};

/// The room in which compiled code builds texts and keys. Nothing in it outlives a statement.
pub const SCRATCH_BYTES: usize = 4096;

/// What compiled code and its callbacks say of a statement.
pub const CONTINUED: i64 = 0;
pub const STOPPED: i64 = 1;
pub const FAILED: i64 = 2;
/// What a callback gives in place of a value that it cannot give.
pub const UNUSUAL: i64 = i64::MIN;

type Address = *mut c_void;

/// Compiled code. It takes the caller, the slots, the numbers, the counters, the scratch room, the
/// shortcuts and the summaries' rows.
pub type Entry =
    unsafe extern "C" fn(Address, Address, Address, Address, Address, Address, Address) -> i64;

/// The parts of the program that compiled code hands to the interpreter, by their positions here.
#[derive(Default)]
pub struct References<'a> {
    pub statements: Vec<&'a Statement>,
    pub lookups: Vec<(&'a Statement, &'a Lookup)>,
    pub writes: Vec<(&'a Statement, Route)>,
    pub numbers: Vec<&'a Number>,
    pub texts: Vec<&'a Text>,
    pub tests: Vec<&'a Test>,
}

pub struct Code {
    pub entry: Entry,
    references: References<'static>,
    _memory: Memory,
}

/// The pages that hold the code. The mutex only lets threads share them.
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            // SAFETY: the only pointer into the pages is the `entry` of the code that owns them,
            // and whoever calls that holds a reference to the code.
            unsafe { module.free_memory() };
        }
    }
}

/// The instruction set of this machine.
pub fn host() -> Result<OwnedTargetIsa, String> {
    if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
        return Err("it needs a little-endian 64-bit processor".into());
    }
    let sample: &[u8] = &[0; 3];
    // SAFETY: a slice is two words.
    let words = unsafe { std::mem::transmute::<&[u8], [*const u8; 2]>(sample) };
    if words.map(<*const u8>::addr) != [sample.as_ptr().addr(), sample.len()] {
        return Err("it needs slices that are an address and then a length".into());
    }
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [("opt_level", "speed"), ("enable_verifier", verifies)] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|why| why.to_string())
}

impl Code {
    /// `function` must have the signature of an [`Entry`]. The code must be kept in the [`Bodies`] of
    /// the stage that it was made for.
    pub fn new(
        host: OwnedTargetIsa,
        function: Function,
        references: References,
    ) -> Result<Self, String> {
        let mut module = JITModule::new(JITBuilder::with_isa(host, default_libcall_names()));
        let address = define(&mut module, function);
        let memory = Memory(Mutex::new(Some(module)));
        // SAFETY: the address is that of a finished function with this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address?) };
        // SAFETY: the stage borrows the program, so that outlives the code, and `references` lends
        // them out for no longer than the code is borrowed.
        let references =
            unsafe { std::mem::transmute::<References, References<'static>>(references) };
        Ok(Self { entry, references, _memory: memory })
    }

    pub fn references(&self) -> &References<'_> {
        &self.references
    }
}

fn define(module: &mut JITModule, function: Function) -> Result<*const u8, String> {
    let describe = |error: ModuleError| error.to_string();
    let id = module.declare_anonymous_function(&function.signature).map_err(describe)?;
    let mut context = cranelift_codegen::Context::for_function(function);
    module.define_function(id, &mut context).map_err(describe)?;
    module.finalize_definitions().map_err(describe)?;
    Ok(module.get_finalized_function(id))
}

#[derive(Default)]
pub struct Body {
    pub interpreted_runs: AtomicU32,
    /// The code, or the reason why there is none, once compiling has been tried.
    pub code: OnceLock<Result<Box<Code>, Obstacle>>,
}

pub enum Obstacle {
    TooLong,
    /// The machine cannot run compiled code, for this reason.
    Host(String),
}

/// The fusions and loop bodies of one step. Each is known by the counter of its first view or its loop.
pub struct Bodies {
    pub(super) by_counter: Vec<Body>,
    pub(super) scales: OnceLock<Scales>,
}

impl Bodies {
    pub fn new(counters: usize) -> Self {
        let by_counter = std::iter::repeat_with(Body::default).take(counters).collect();
        Self { by_counter, scales: OnceLock::new() }
    }
}
